"""What the caller says about a file."""

import codecs
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError, field_validator

from models.errors import Fault, InvalidOptionError, UnknownOptionError
from models.names import quote, suggest
from models.table import ColumnType
from service.tables.formats.detection import FORMATS

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[*FORMATS]

_FORMAT_NAMES = {alias: name for name, format in FORMATS.items() for alias in format.aliases}
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_JSON_LIST = re.compile(r'\[\s*[\]"\d-]')
_WANTED = {
    "format": " or ".join(", ".join(FORMATS).rsplit(", ", 1)),
    "delimiter": "one ASCII character that is no quote, letter or digit, or a name: tab, space, semicolon",
    "decimal": "'.' or ','",
    "encoding": "the name of a text encoding, such as utf-8, cp1252 or utf-16",
    "header": "the header's line number, counted from 1, or false if there is no header",
    "sheet": "a sheet's name, or its number counted from 1",
    "missing_values": 'a list of texts, such as ["NA", "-999"]',
    "day_first": "true or false",
    "types": 'a map of columns to number, boolean, text, date, vector or list, such as {"zip": "text"}',
}

CELL_OPTIONS = frozenset({"missing_values", "decimal", "day_first"})
"""The read options that say what a cell means, and so apply to rows of any shape."""


class ReadOptions(BaseModel):
    """How to read a file. Whatever is left out is told from the content."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: FormatName | None = Field(default=None, description="The kind of file.")
    delimiter: str | None = Field(
        default=None, description="The character between cells, or `tab`. `space` means any run of spaces."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    encoding: str = Field(default="utf-8", description="The text encoding, such as `cp1252` or `utf-16`.")
    header: Annotated[StrictInt, Field(ge=1)] | Literal[False] | None = Field(
        default=None, description="The header's line number, or `false` for `column_1`, `column_2`..."
    )
    sheet: str | Annotated[StrictInt, Field(ge=1)] | None = Field(
        default=None, description="A workbook's sheet, by name or by number from 1."
    )
    missing_values: list[str] | None = Field(
        default=None,
        description="The cells that mean missing, beside empty ones. Replaces the usual markers.",
    )
    day_first: bool | None = Field(default=None, description="Whether `01/02/2024` is the first of February.")
    types: dict[str, ColumnType] = Field(default={}, description="Columns whose type is not to be guessed.")

    @classmethod
    def parse(cls, fields: Mapping[str, object]) -> "ReadOptions":
        """Options from JSON values, or from query and form strings; a repeated field comes as a list.

        Raises `UnknownOptionError` or `InvalidOptionError`.
        """
        for name in fields:
            if name not in cls.model_fields:
                raise UnknownOptionError(
                    f"{quote(name)} is not a read option.{suggest(name, cls.model_fields)} "
                    f"The read options are {', '.join(cls.model_fields)}."
                )
        given = {name: _only_value(name, value) for name, value in fields.items()}
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            detail = f"The read option {name!r} must be {_WANTED[name]}, not {quote(str(fields[name]))}."
            raise InvalidOptionError(detail, [Fault(detail)]) from None

    @field_validator("format", mode="before")
    @classmethod
    def _name_format(cls, value: Any) -> Any:
        return _FORMAT_NAMES.get(value.lower(), value.lower()) if isinstance(value, str) else value

    @field_validator("delimiter")
    @classmethod
    def _check_delimiter(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = _DELIMITER_NAMES.get(value.lower(), value)
        if len(value) != 1 or not value.isascii() or value.isalnum() or value in '"\r\n\0':
            raise ValueError("not a delimiter")
        return value

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, value: str) -> str:
        try:
            "a".encode(value)  # Unlike a look-up, refuses codecs that are not for text, such as zlib.
        except LookupError:
            raise ValueError("not a text encoding") from None
        name = codecs.lookup(value).name
        if name in ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"):
            raise ValueError("not an encoding of files")
        return name

    @field_validator("header", mode="before")
    @classmethod
    def _spell_header(cls, value: Any) -> Any:
        if isinstance(value, str):
            word = value.strip().lower()
            value = int(word) if word.isdecimal() else {"true": True, "false": False}.get(word, value)
        if value == 0 and value is not False:  # In pandas 0 is the first line, so it must not mean false.
            raise ValueError("lines count from 1")
        return 1 if value is True else value

    @field_validator("missing_values", mode="before")
    @classmethod
    def _spell_markers(cls, value: Any) -> Any:
        if value is None:
            return None
        markers: list[Any] = []
        for item in value if isinstance(value, list) else [value]:
            markers += _load_json(item) if isinstance(item, str) and _JSON_LIST.match(item) else [item]
        return [str(marker) if type(marker) in (int, float) else marker for marker in markers]

    @field_validator("types", mode="before")
    @classmethod
    def _spell_types(cls, value: Any) -> Any:
        types: dict[str, Any] = {}
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                column, _, kind = item.rpartition(":")
                item = _load_json(item) if item.lstrip().startswith("{") else {column: kind.strip()}
            if not isinstance(item, dict) or "" in item:
                raise ValueError("not a map")
            types |= item
        return types


def _only_value(name: str, value: object) -> object:
    """A form sends a field that was left blank as empty text, and any field may come as a list of one."""
    if name == "missing_values":
        return value
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return None if value == "" else value


def _load_json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("nested too deep") from None

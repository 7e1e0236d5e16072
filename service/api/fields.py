"""Options that came as text, in a form or a query, as the values that JSON would have given."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from models.errors import InvalidOptionError
from models.names import quote
from service.errors import BodyTooLargeError

Fields = dict[str, list[str]]
"""Each name with every value that it was given."""

MOST_FIELD_BYTES = 4 * 2**20
MOST_VALUES = 250_000

_NAME_LISTS = {"target", "features", "exclude", "categorical", "text", "log", "calendar", "smooth"}
_STRUCTURED = {
    "alpha",
    "interactions",
    "class_weight",
    "threshold",
    "reference",
    "monotone",
    "bins",
    "order",
    "quantiles",
    "tags",
}


def training_values(fields: Mapping[str, list[str]], columns: Collection[str] = ()) -> dict[str, Any]:
    """A name among `columns` stays a name, however much it looks like JSON."""
    values: dict[str, Any] = {}
    for option, texts in fields.items():
        if option in _NAME_LISTS:
            names = expand_names(texts, columns)
            is_one = names == texts and (
                texts == ["auto"] if option == "smooth" else option == "target" and not texts[1:]
            )
            values[option] = names[0] if is_one else names
        elif option in _STRUCTURED:
            values[option] = _structured(option, texts)
        else:
            values[option] = only_value(option, texts)
    return values


def expand_names(texts: Sequence[str], columns: Collection[str]) -> list[str]:
    names: list[str] = []
    for text in texts:
        listed = _load(text) if text not in columns else None
        is_list = isinstance(listed, list) and all(isinstance(name, str) for name in listed)
        names += listed if is_list and listed is not None else [text]
    return names


def only_value(option: str, texts: Sequence[str]) -> str:
    if len(set(texts)) > 1:
        raise InvalidOptionError(f"The option {quote(option)} was given {len(texts)} values. Give it one.")
    return texts[0]


def _structured(option: str, texts: Sequence[str]) -> Any:
    items = [text if (value := _load(text)) is None else value for text in texts]
    if option == "tags":
        for item in items:
            if isinstance(item, str) and item.lstrip().startswith(("{", "[")):
                raise InvalidOptionError(
                    f"The option 'tags' can't be {quote(item)}, which is not valid JSON."
                )
    first = items[0]
    is_one_pair = (
        option == "interactions" and isinstance(first, list) and any(isinstance(n, str) for n in first)
    )
    is_one_tag = option == "tags" and isinstance(first, str)
    return items if len(items) > 1 or is_one_pair or is_one_tag else first


def _load(text: str) -> Any:
    """A JSON list or map; None for any other text."""
    check_options_size(text)
    try:
        return from_json(text) if text.lstrip().startswith(("[", "{")) else None
    except ValueError:
        return None


def check_options_size(text: str) -> None:
    """Of options as JSON. They are validated in the API process, at a cost for each value."""
    if len(text) > MOST_FIELD_BYTES or text.count(",") >= MOST_VALUES:
        raise BodyTooLargeError(
            f"The options are over the limit of {MOST_VALUES:,} values or {MOST_FIELD_BYTES:,} characters. "
            "Shorten their lists. A table goes in `rows`, or as `file` in a form."
        )


def add_fields(query: Fields, more: Fields) -> None:
    refuse_twice(query, more)
    query.update(more)


def refuse_twice(query: Collection[str], body: Collection[str]) -> None:
    for name in body:
        if name in query:
            raise InvalidOptionError(
                f"The option {quote(name)} is in both the query and the body. Give it once."
            )

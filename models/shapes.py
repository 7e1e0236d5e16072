"""The base of the documents that clients receive."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

Label = bool | int | float | str


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)

    def model_post_init(self, _: Any, /) -> None:
        """Pydantic holds the interpreter until it calls Python. This lets other threads in, amid a large document."""


def only_where_it_applies(description: str | None = None) -> Any:
    """A field that is left out of the reply, rather than null, when it has no value."""
    return Field(None, description=description, exclude_if=lambda value: value is None)

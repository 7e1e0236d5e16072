"""Keys, and the names by which the audit trail and the log know them."""

import hmac
import re
from dataclasses import dataclass, field
from typing import Self

KEY_NAME_PATTERN = r"^[\w.@+-]{1,64}$"

_NAMED_KEY = re.compile(r"([^:]+):(admin|read|predict):(.+)")
_LABEL = re.compile("key-[0-9a-f]{10}")


@dataclass(frozen=True)
class Key:
    name: str
    role: str
    secret: str = field(repr=False)

    @classmethod
    def parse(cls, entry: str) -> Self:
        """No message quotes the entry, any part of which may be a key in the wrong place."""
        if not (parts := _NAMED_KEY.fullmatch(entry)):
            raise ValueError("write it as name:role:key, where the role is admin, read or predict")
        if not re.fullmatch(KEY_NAME_PATTERN, parts[1]):
            raise ValueError("a name is up to 64 letters, digits and _.@+-")
        if _LABEL.fullmatch(parts[1]):
            raise ValueError("that name is like the label of a key without one, so choose another")
        return cls(*parts.groups())

    @classmethod
    def unnamed(cls, role: str, secret: str, salt: str) -> Self:
        """Readers of the label lack `salt`, so they can't test guesses of a weak key against it."""
        digest = hmac.new(salt.encode(), secret.encode(), "sha256").hexdigest()
        return cls(f"key-{digest[:10]}", role, secret)

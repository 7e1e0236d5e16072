"""The forms of names and ids. Whatever becomes part of a path or a query has matched one of these."""

import re
import secrets

from models.names import quote
from service.errors import InvalidRequestError

NAME_PATTERN = "^[a-z][a-z0-9_-]{0,62}$"
REF_PATTERN = "^([a-z][a-z0-9_-]{0,62}|[0-9]{1,9})$"
ID_PATTERN = "^[a-z]+_[0-9a-f]{16}$"

LATEST = "latest"
PRODUCTION = "production"


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None


def check_name(name: str, of: str = "a model") -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidRequestError(
            f"{quote(name)} can't be the name of {of}. Start with a lower-case letter, "
            "and use at most 63 lower-case letters, digits, '_' and '-'."
        )
    return name


def check_alias(alias: str) -> str:
    if alias == LATEST:
        raise InvalidRequestError("'latest' always means the newest version. Give the alias another name.")
    return check_name(alias, "an alias")


def check_ref(ref: str) -> str:
    if not re.fullmatch(REF_PATTERN, ref):
        raise InvalidRequestError(
            f"{quote(ref)} can't name a version. Give its number, an alias or 'latest'."
        )
    return ref

"""Finding the secrets in settings."""

from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, SecretStr

OWN_KEY = r"mishu_[0-9a-f]{64}"


def secrets_in(value: object) -> Iterator[str]:
    """Of an address only its password, and of `Bearer KEY` the key."""
    if isinstance(value, SecretStr):
        text = value.get_secret_value()
        try:
            password = urlsplit(text).password or "" if "://" in text else text.rpartition(" ")[2]
        except ValueError:
            password = text
        yield from {password, unquote(password)}
    elif isinstance(value, BaseModel | Mapping | list | tuple):
        parts = dict(value).values() if isinstance(value, BaseModel | Mapping) else value
        for part in parts:
            yield from secrets_in(part)

"""Values and errors that every layer shares. No I/O."""

from mishu.core.conversation import Citation, Message, Notice, Recollection, Reply
from mishu.core.errors import (
    BadModelOutput,
    Conflict,
    Forbidden,
    InvalidInput,
    MishuError,
    ModelUnavailable,
    NotFound,
    RunFailed,
    SettingsError,
    TooLarge,
    Unauthenticated,
    Unavailable,
    UnreadableFile,
)
from mishu.core.principal import ADMIN, DEFAULT_TENANT, Principal
from mishu.core.values import ERASED, Name, Text, Time, Value, checked, describe_errors, new_id, now, storable

__all__ = [
    "ADMIN",
    "DEFAULT_TENANT",
    "ERASED",
    "BadModelOutput",
    "Citation",
    "Conflict",
    "Forbidden",
    "InvalidInput",
    "Message",
    "MishuError",
    "ModelUnavailable",
    "Name",
    "NotFound",
    "Notice",
    "Principal",
    "Recollection",
    "Reply",
    "RunFailed",
    "SettingsError",
    "Text",
    "Time",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "UnreadableFile",
    "Value",
    "checked",
    "describe_errors",
    "new_id",
    "now",
    "storable",
]

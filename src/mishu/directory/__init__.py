"""Users, their roles, their keys and tokens, and the log of what they did."""

from mishu.directory.audit import Access, AuditEntry, AuditLog, AuditPage, AuditQuery
from mishu.directory.keys import Credential, KeyInfo, Keys, NewKey
from mishu.directory.sso import Sso, SsoSettings
from mishu.directory.users import Users

__all__ = [
    "Access",
    "AuditEntry",
    "AuditLog",
    "AuditPage",
    "AuditQuery",
    "Credential",
    "KeyInfo",
    "Keys",
    "NewKey",
    "Sso",
    "SsoSettings",
    "Users",
]

"""Users, their roles, their keys and tokens, and the log of what they did."""

from mishu.auth.audit import AuditEntry, AuditLog, AuditPage, AuditQuery, AuditRecord
from mishu.auth.keys import Credential, KeyInfo, Keys, NewKey
from mishu.auth.sso import Sso, SsoSettings
from mishu.auth.users import Users

__all__ = [
    "AuditEntry",
    "AuditLog",
    "AuditPage",
    "AuditQuery",
    "AuditRecord",
    "Credential",
    "KeyInfo",
    "Keys",
    "NewKey",
    "Sso",
    "SsoSettings",
    "Users",
]

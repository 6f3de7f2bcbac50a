"""Users, their roles and their keys."""

from mishu.directory.keys import Credential, KeyInfo, Keys, NewKey
from mishu.directory.users import Users

__all__ = ["Credential", "KeyInfo", "Keys", "NewKey", "Users"]

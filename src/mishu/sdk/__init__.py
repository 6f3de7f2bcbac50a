"""The Python API: what `import mishu` gives to a program."""

from mishu.sdk.client import Mishu, User, UserKnowledge, UserMemory

__all__ = ["Mishu", "User", "UserKnowledge", "UserMemory"]

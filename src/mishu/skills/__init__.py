"""Agent Skills folders."""

from mishu.skills.shelf import Skills

__all__ = ["Skills"]

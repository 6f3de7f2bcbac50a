"""Checks that code makes on what a model wrote."""

from mishu.guards.evidence import NO_ANSWER, AnswerCheck, Source
from mishu.guards.support import Support, agree

__all__ = ["NO_ANSWER", "AnswerCheck", "Source", "Support", "agree"]

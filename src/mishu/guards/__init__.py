"""Checks that code makes on what a model wrote."""

from mishu.guards.evidence import NO_ANSWER, AnswerCheck, Source

__all__ = ["NO_ANSWER", "AnswerCheck", "Source"]

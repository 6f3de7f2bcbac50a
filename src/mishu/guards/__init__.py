"""Checks that code makes on what a model wrote."""

from mishu.guards.actions import ANY_DEED
from mishu.guards.checker import NO_ANSWER, AnswerCheck, Refusal, without_new_figures
from mishu.guards.fencing import fenced
from mishu.guards.markers import Numbering
from mishu.guards.moderation import ModerationSettings, Moderator
from mishu.guards.personal import without_personal_details
from mishu.guards.sources import Source
from mishu.guards.support import Support, agree

__all__ = [
    "ANY_DEED",
    "NO_ANSWER",
    "AnswerCheck",
    "ModerationSettings",
    "Moderator",
    "Numbering",
    "Refusal",
    "Source",
    "Support",
    "agree",
    "fenced",
    "without_new_figures",
    "without_personal_details",
]

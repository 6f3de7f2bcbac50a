"""Review by a person: cases from a turn, feedback on a reply, and what a verdict can become."""

from mishu.review.cases import Reviews, ReviewSettings
from mishu.review.feedback import Feedback, FeedbackService, Thanks, Verdict

__all__ = ["Feedback", "FeedbackService", "ReviewSettings", "Reviews", "Thanks", "Verdict"]

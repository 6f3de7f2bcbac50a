"""What every handler of a turn is given."""

from dataclasses import dataclass
from datetime import datetime

from mishu.chat.evidence import Evidence
from mishu.chat.request import Turn
from mishu.chat.voice import Voice
from mishu.core import Reply
from mishu.runtime import Run


@dataclass(frozen=True)
class Moment:
    """`text` is the message, or the part of it that is being served."""

    run: Run
    request: Turn
    text: str
    evidence: Evidence
    voice: Voice

    @property
    def now(self) -> datetime:
        return self.run.started_at.astimezone(self.voice.zone)

    @property
    def last(self) -> Reply | None:
        return self.evidence.last_reply

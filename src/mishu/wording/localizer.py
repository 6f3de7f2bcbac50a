"""How Mishu speaks in one workspace."""

from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from mishu.core import Notice, NoticeType
from mishu.text import Language
from mishu.wording.book import Wording


@dataclass(frozen=True)
class Voice:
    wording: Wording
    persona: str
    zone: tzinfo
    language: Language = "en"

    def say(self, key: str, **values: object) -> str:
        return self.wording.say(key, self.language, **values)

    def agent_rules(self, language: Language, time: datetime) -> str:
        say, today = replace(self, language=language).say, f"{time.astimezone(self.zone):%Y-%m-%d (%A)}"
        return say("agent_rules", persona=self.persona or say("persona"), today=today)

    def notice(self, type: NoticeType, **values: object) -> Notice:
        return Notice(type=type, message=self.say(type, **values))

    def date(self, time: datetime) -> str:
        return time.astimezone(self.zone).date().isoformat()

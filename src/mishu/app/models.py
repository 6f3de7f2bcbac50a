"""Building a workspace's models."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from mishu.app.settings import Settings
from mishu.core import Principal, TooLarge
from mishu.models import Accounts, ChatModel, Embedder, OwnModels, Reranker, Tokens
from mishu.store import Database, Redis
from mishu.telemetry import Observer
from mishu.text import language_of
from mishu.wording import Wording

_ALWAYS_FITS = 200  # characters
_RULES_TOKENS = 600


@dataclass(frozen=True)
class Models:
    chat: ChatModel | None
    second: ChatModel | None
    embedder: Embedder | None
    reranker: Reranker
    tokens: Tokens
    accounts: Accounts
    own: OwnModels
    wording: Wording

    async def surroundings(self, principal: Principal) -> dict[str, Any]:
        return {"own_model": await self.own.endpoint_of(principal)}

    async def admit(self, principal: Principal, text: str) -> None:
        """Refuses work that is over a quota, or that the model could not read, before any is done or stored."""
        own = await self.own.endpoint_of(principal)
        if self.chat and len(text) > _ALWAYS_FITS:
            room = (own or self.chat).settings.prompt_tokens - _RULES_TOKENS
            if (tokens := await asyncio.to_thread(self.tokens.of_text, text)) > room:
                raise TooLarge(self.wording.say("too_long", language_of(text[:2000]), tokens=tokens, room=room))
        if not own:
            await self.accounts.admit(principal)


def open_models(
    workspace: Path,
    settings: Settings,
    database: Database,
    observer: Observer,
    wording: Wording,
    redis: Redis | None,
    stack: AsyncExitStack,
) -> Models:
    tokens, accounts = (
        Tokens.load(settings.llm.tokenizer, workspace),
        Accounts(database, observer, settings.quotas, ZoneInfo(settings.timezone)),
    )
    chat = ChatModel(settings.llm, wording, tokens, accounts) if settings.llm.model else None
    if chat:
        chat.add_tiers(settings.small_llm, settings.fallback_llms)
    second = (
        ChatModel(settings.second_llm, wording, None, accounts, personal=False) if settings.second_llm.model else None
    )
    embedder = Embedder(settings.embedder, workspace, redis) if settings.embedder.provider != "none" else None
    own = OwnModels(database, settings.own_models)
    for part in (chat, second, embedder, own):
        if part:
            stack.push_async_callback(part.close)
    return Models(chat, second, embedder, Reranker(settings.reranker, workspace), tokens, accounts, own, wording)

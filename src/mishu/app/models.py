"""Building a workspace's models."""

from contextlib import AsyncExitStack
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.app.settings import Settings
from mishu.models import Accounts, ChatModel, Embedder, Models, OwnModels, Reranker, Tokens
from mishu.store import Database, Redis
from mishu.telemetry import Observer
from mishu.wording import Wording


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

"""Versions of the prompts and model settings. Each run records the one that it began with."""

import difflib
import json
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mishu.core import NotFound, SettingsError, Value, now
from mishu.i18n import Translations
from mishu.models import LlmSettings
from mishu.runtime import digest
from mishu.store import Database, insert_new
from mishu.store.tables import configurations, runs
from mishu.workspace.settings import Settings

_MODELS = ("llm", "small_llm", "second_llm")
_NOT_KEPT = {"api_key", "base_url", "provider"}


class Configuration(Value):
    id: str
    created_at: datetime
    model: str | None
    runs: int


async def record_configuration(
    database: Database, settings: Settings, translations: Translations, persona: str
) -> tuple[str, Settings, str]:
    """The version in use, with its settings and persona. `wording` is changed in place if an old one is pinned."""
    if settings.configuration:
        old = await _content(database, settings.configuration, SettingsError)
        translations.restore(old["prompts"])
        for name, said in old["models"].items():
            own: LlmSettings = getattr(settings, name)
            if said["model"] and not own.model:
                raise SettingsError(f"The configuration {settings.configuration} needs `{name}` to have an address.")
            settings = settings.model_copy(update={name: own.model_copy(update=said)})
        persona = old["persona"]
    models = {name: getattr(settings, name).model_dump(mode="json", exclude=_NOT_KEPT) for name in _MODELS}
    content: Any = {"persona": persona, "models": models, "prompts": translations.texts}
    id = f"v{digest(content)[:11]}"
    if not await database.read(lambda c: c.scalar(sa.select(configurations.c.id).where(configurations.c.id == id))):
        await database.write(
            lambda c: c.execute(insert_new(c, configurations), {"id": id, "content": content, "created_at": now()})
        )
    return id, settings, persona


async def all_configurations(database: Database) -> list[Configuration]:
    def read(connection: sa.Connection) -> list[Configuration]:
        counted = connection.execute(sa.select(runs.c.configuration, sa.func.count()).group_by(runs.c.configuration))
        counts = {id: count for id, count in counted}  # noqa: C416
        return [
            Configuration(
                id=row.id,
                created_at=row.created_at,
                model=row.content["models"]["llm"]["model"],
                runs=counts.get(row.id, 0),
            )
            for row in connection.execute(configurations.select().order_by(configurations.c.created_at))
        ]

    return await database.read(read)


async def configuration_diff(database: Database, one: str, other: str) -> str:
    texts = [
        json.dumps(await _content(database, id, NotFound), ensure_ascii=False, indent=1, sort_keys=True)
        for id in (one, other)
    ]
    return "\n".join(difflib.unified_diff(texts[0].split("\n"), texts[1].split("\n"), one, other, lineterm="", n=0))


async def _content(database: Database, id: str, error: type[Exception]) -> Any:
    if not (
        content := await database.read(
            lambda c: c.scalar(sa.select(configurations.c.content).where(configurations.c.id == id))
        )
    ):
        raise error(f"There is no configuration '{id}' in this database. See `mishu prompts list`.")
    return content

"""From a system's offers to tools: which are included, their names, and the rules for calling each."""

import difflib
import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from pydantic import JsonValue

from mishu.connectors.offers import Call, Offer
from mishu.connectors.settings import ConnectorSettings, ToolOverride
from mishu.core import SettingsError, storable
from mishu.tools import Arguments, Tool, ToolContext, approval_needed

logger = logging.getLogger(__name__)

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 2000


def tools_from(connector: str, settings: ConnectorSettings, offers: list[Offer]) -> list[Tool]:
    names = _tool_names(connector, [offer.name for offer in offers])
    tools, known = [], set[str]()
    for offer in offers:
        name = names[offer.name]
        spellings = (offer.name, name.removeprefix(f"{connector}_"), name)
        if not any(fnmatchcase(spelling, glob) for glob in settings.include for spelling in spellings):
            continue
        if problem := _schema_problem(offer.parameters):
            logger.warning("The connector '%s' skips %s: %s", connector, offer.name, problem)
            continue
        override = next((settings.tools[one] for one in spellings if one in settings.tools), ToolOverride())
        tools.append(_tool(name, offer, settings, override))
        known.update(spellings)
    if unknown := sorted(set(settings.tools) - known):
        hint = "".join(f" Did you mean '{one}'?" for one in difflib.get_close_matches(unknown[0], known, 1))
        raise SettingsError(
            f"The connector '{connector}' has no tool '{unknown[0]}'. Correct it under `tools`, or `include` it.{hint}"
        )
    if not tools:
        logger.warning("The connector '%s' has no tools. Check its `include`.", connector)
    return tools


def _tool(name: str, offer: Offer, settings: ConnectorSettings, override: ToolOverride) -> Tool:
    effect, timeout = override.effect or offer.effect, override.timeout or settings.timeout

    async def call(context: ToolContext, arguments: Arguments) -> JsonValue:
        return await offer.perform(Call(context, arguments, effect != "read", timeout))

    return Tool(
        name=name,
        description=storable(offer.description)[:_LONGEST_DESCRIPTION],
        parameters=offer.parameters,
        call=call,
        effect=effect,
        approval=approval_needed(override.approval, effect != "read"),
        roles=settings.roles if override.roles is None else override.roles,
        tenants=settings.tenants,
        trusted=settings.trusted if override.trusted is None else override.trusted,
        timeout=timeout,
    )


def _tool_names(connector: str, originals: list[str]) -> dict[str, str]:
    """A hash settles clashes, not a count: an approval must not pass to another operation when the order changes."""
    plain = {original: re.sub(r"[^A-Za-z0-9_-]+", "_", original) for original in originals}
    uses = Counter(plain.values())
    names = {}
    for original, text in plain.items():
        name = f"{connector}_{text}"
        if len(name) > _LONGEST_NAME or not original.isascii() or (text != original and uses[text] > 1):
            digest = hashlib.sha256(original.encode(errors="replace")).hexdigest()[:8]
            name = f"{name[: _LONGEST_NAME - 9].removesuffix('_')}_{digest}"
        names[original] = name
    return names


def _schema_problem(schema: dict[str, Any]) -> str | None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator).check_schema(schema)
    except jsonschema.SchemaError as error:
        return f"its schema is invalid at {error.json_path}: {error.message[:200]}"
    except RecursionError:
        return "its schema is nested too deeply"
    if any(not reference.startswith("#") for reference in _references(schema)):
        return "its schema refers to another document"
    return None


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(item)

"""Loading a workspace's processes, and gathering the intents that its files bring."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mishu.agents import Agents
from mishu.analytics import Analytics
from mishu.app.declarations import validated
from mishu.app.extensions import declared
from mishu.app.settings import Settings
from mishu.chat import Destination
from mishu.connectors import ConnectorSettings, webhook
from mishu.core import Offer, SettingsError
from mishu.processes import PREFIX, Process, has_calendar
from mishu.tools import Toolbox

_HANDLERS = {"rag_qa": "lookup", "text_chat": "chat", "data_query": "data"}


def read_processes(workspace: Path, toolbox: Toolbox) -> dict[str, Process]:
    processes = declared(workspace / "processes", Process)
    for name, process in processes.items():
        file, submit = workspace / "processes" / f"{name}.yaml", process.submit
        lookups = [field.lookup.tool for field in process.fields.values() if field.lookup]
        toolbox.check([*lookups, *filter(None, [submit.tool])], file)
        if process.holidays and not has_calendar(process.holidays):
            raise SettingsError(f"{file}: `holidays` must be a country's code, such as CN.")
        if submit.url:
            said = {"url": submit.url, "headers": submit.headers, "timeout": submit.timeout}
            toolbox.add_hidden(webhook(PREFIX + name, validated(ConnectorSettings, said, lambda _: f"{file}: submit")))  # noqa: B023
    return processes


def intents_of(
    settings: Settings, processes: Mapping[str, Process], agents: Agents, analytics: Analytics
) -> dict[str, Destination]:
    """By intent. One of `mishu.yaml` keeps its name, and any other whose name is taken becomes `handler:name`."""
    brought = list(_brought(settings, processes, agents, analytics))
    targets = {one.name: one for one in reversed(brought) if one.handler in ("process", "agent")}
    found = {}
    for name, intent in settings.intents.items():
        target = targets.get(intent.handler)
        if not target and intent.handler not in _HANDLERS:
            choices = ", ".join([*_HANDLERS, *map(str, targets)])
            raise SettingsError(f"mishu.yaml: `intents.{name}.handler` must be one of: {choices}.")
        found[name] = Destination.model_validate(
            {
                "handler": target.handler if target else _HANDLERS[intent.handler],
                "name": target and target.name,
                "titles": target.titles if target else [intent.description or name],
                "offers": [intent, *(target.offers if target else ())],
                "patterns": intent.patterns,
                "domain": intent.domain,
            }
        )
    for one in brought:
        found[f"{one.handler}:{one.name}" if one.name in found else str(one.name)] = one
    return found


def _brought(
    settings: Settings, processes: Mapping[str, Process], agents: Agents, analytics: Analytics
) -> Iterator[Destination]:
    for name, process in processes.items():
        offer: Offer = process.model_copy(update={"examples": [*process.examples, *process.title]})
        yield Destination(handler="process", name=name, titles=process.title, offers=[offer])
    for name, agent in agents.offers.items():
        yield Destination(handler="agent", name=name, titles=[agent.summary[:40] or name], offers=[agent])
    for name, source in analytics.sources.items():
        said = source.dictionary
        offer = Offer(examples=[one.question for one in said.examples], roles=said.roles, tenants=said.tenants)
        yield Destination(handler="data", name=name, titles=said.phrases(name), offers=[offer])
    for name, base in settings.knowledge.bases.items():
        offer = Offer(examples=base.examples, roles=base.roles or [], tenants=base.tenants)
        yield Destination(handler="lookup", name=name, titles=[name], offers=[offer])

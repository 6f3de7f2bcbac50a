"""A workspace's `processes/` folder."""

from pathlib import Path

from mishu.connectors import ConnectorSettings, webhook
from mishu.core import SettingsError
from mishu.declarations import load_folder, validated
from mishu.processes.dates import has_calendar
from mishu.processes.definition import Process
from mishu.processes.service import PREFIX
from mishu.tools import Toolbox


def load_processes(folder: Path, toolbox: Toolbox) -> dict[str, Process]:
    def add(name: str, process: Process) -> None:
        toolbox.check(process.tools)
        if process.holidays and not has_calendar(process.holidays):
            raise SettingsError("`holidays` must be a country's code, such as CN.")
        if (submit := process.submit).url:
            given = {"url": submit.url, "headers": submit.headers, "timeout": submit.timeout}
            toolbox.add([webhook(PREFIX + name, validated(ConnectorSettings, given, lambda _: "submit"))], folder)

    return load_folder(folder, Process, add)

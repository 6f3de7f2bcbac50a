"""The workspace's own Python tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mishu.declarations import imported, python_files, python_package
from mishu.tools.functions import declared_by
from mishu.tools.toolbox import Toolbox


@contextmanager
def python_tools(folder: Path, toolbox: Toolbox) -> Iterator[None]:
    with python_package(folder) as package:
        seen = []
        for file in python_files(folder):
            for tool in filter(None, map(declared_by, vars(imported(package, file)).values())):
                if tool not in seen:
                    seen.append(tool)
                    toolbox.add([tool], file)
        yield

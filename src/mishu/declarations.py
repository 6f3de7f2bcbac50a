"""The one loader of declared files, in YAML or Python. Every fault is a `SettingsError` that names the file."""

import difflib
import os
import re
import sys
import traceback
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from mishu.core import MishuError, SettingsError, new_id
from mishu.text import decode

M = TypeVar("M", bound=BaseModel)
Place = tuple[int | str, ...]

VARIABLE = re.compile(r"\$\{(\w+)\}")
# Left empty, these must not mean their default, which is everyone.
_WHO = ("roles", "users", "approvers")


def load_folder(folder: Path, kind: type[M], check: Callable[[str, M], object] = lambda *_: None) -> dict[str, M]:
    """Each `<name>.yaml`, by name. `check` may refuse one with a `SettingsError`, which is put down to its file."""
    found: dict[str, M] = {}
    for file in yaml_files(folder):
        require_name(file, found)
        found[file.stem] = load_file(file, kind)
        try:
            check(file.stem, found[file.stem])
        except SettingsError as error:
            raise SettingsError(f"{file}: {error}") from None
    return found


def yaml_files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("[!.]*")) if file.suffix.lower() in (".yaml", ".yml")]


def load_file(file: Path, kind: type[M]) -> M:
    return validate_declaration(kind, expand_variables(read_yaml(file), os.environ, file), lambda _: file)


def require_name(file: Path, taken: Container[str] = ()) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", file.stem) or file.stem in taken:
        raise SettingsError(f"{file} needs a name of its own, of letters, digits, _ and -. Rename it.")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    except (MishuError, ValueError):
        raise SettingsError(f"{path} is not text. Save it as UTF-8.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """A mapping; an empty text is an empty one. A key given twice is refused, since one value would be lost."""
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    try:
        found = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line}: {error.problem}. Correct the YAML there or just above.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid YAML: {str(error).splitlines()[0]}. Correct it.") from None
    if found is not None and not isinstance(found, dict):
        raise SettingsError(f"{path} must hold lines of the form `name: value`.")
    return found or {}


def expand_variables(value: Any, environment: Mapping[str, str], file: Path, depth: int = 0) -> Any:
    """With `${NAME}` replaced in every text."""

    def lookup(variable: re.Match[str]) -> str:
        if variable[1] not in environment:
            raise SettingsError(f"{file} uses {variable[0]}, which is not set. Set it in the environment.")
        return environment[variable[1]]

    if depth > 20:
        raise SettingsError(f"{file} is nested too deeply. Check it for an alias that refers to itself.")
    if isinstance(value, dict):
        return {key: expand_variables(item, environment, file, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [expand_variables(item, environment, file, depth + 1) for item in value]
    return VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def validate_declaration(kind: type[M], data: Any, origin: Callable[[Place], object]) -> M:
    """`origin` names the file or variable that a key came from. A known key left empty means its default."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problems = [problem for problem in error.errors() if problem["type"] in ("extra_forbidden", "left_empty")]
    if not problems:
        try:
            return kind.model_validate(_without_empty(data))
        except ValidationError as error:
            problems = error.errors()
    raise SettingsError("\n".join(f"{origin(problem['loc'])}: {_explain(kind, problem)}" for problem in problems[:10]))


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty(item) for key, item in value.items() if item is not None or key in _WHO}
    return value


def _explain(kind: type[BaseModel], problem: Mapping[str, Any]) -> str:
    *parents, last = problem["loc"] or ("",)
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = _keys_at(kind, parents)
        if nearest := difflib.get_close_matches(str(last), known, 1):
            return f"unknown setting `{key}`. Did you mean `{'.'.join(map(str, (*parents, nearest[0])))}`?"
        return f"unknown setting `{key}`. Remove it; the settings here are {', '.join(known)}."
    if problem["type"] in ("model_type", "dict_type"):
        return f"`{key}` must be a section, with `name: value` lines indented below it."
    if problem["type"] == "missing":
        return f"`{key}` is missing. Add it."
    what = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"`{key}` {what}." if key else f"{what}."


def _keys_at(kind: Any, place: list[int | str]) -> list[str]:
    for part in place:
        fields = getattr(kind, "model_fields", None)
        kind = fields[part].annotation if fields else get_args(kind)[-1]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return list(getattr(kind, "model_fields", ()))


@contextmanager
def python_package(folder: Path) -> Iterator[str]:
    """The folder as a package under a name of its own, so that two open workspaces share no module."""
    package = ModuleType(new_id(f"mishu_{folder.name}"))
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    try:
        yield package.__name__
    finally:
        for name in [name for name in list(sys.modules) if name.startswith(package.__name__)]:
            del sys.modules[name]


def python_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!._]*.py"))


def import_file(package: str, file: Path) -> ModuleType:
    try:
        return import_module(f"{package}.{file.stem}")
    except (Exception, SystemExit) as error:  # noqa: BLE001 (the workspace's own code can raise anything)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {lines[-1]}" if lines else file
        cause = error if isinstance(error, SettingsError) else f"{type(error).__name__}: {error}. Correct the file."
        raise SettingsError(f"{place}: {cause}") from None

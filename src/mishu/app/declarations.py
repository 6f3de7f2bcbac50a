"""From a workspace's YAML to checked values, with errors that name the file and the key."""

import difflib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from mishu.core import SettingsError

M = TypeVar("M", bound=BaseModel)
Place = tuple[int | str, ...]

VARIABLE = re.compile(r"\$\{(\w+)\}")
# Left empty, these must not mean their default, which is everyone.
_WHO = ("roles", "users", "approvers")


def expanded(value: Any, environment: Mapping[str, str], file: Path, depth: int = 0) -> Any:
    """With `${NAME}` replaced in every text."""

    def lookup(variable: re.Match[str]) -> str:
        if variable[1] not in environment:
            raise SettingsError(f"{file} uses {variable[0]}, which is not set. Set it in the environment.")
        return environment[variable[1]]

    if depth > 20:
        raise SettingsError(f"{file} is nested too deeply. Check it for an alias that refers to itself.")
    if isinstance(value, dict):
        return {key: expanded(item, environment, file, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [expanded(item, environment, file, depth + 1) for item in value]
    return VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def validated(kind: type[M], data: Any, origin: Callable[[Place], object]) -> M:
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

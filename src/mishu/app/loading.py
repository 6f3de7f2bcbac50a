"""Settings from `mishu.yaml`, overridden by the environment."""

import difflib
from collections.abc import Mapping
from pathlib import Path

from mishu.app.settings import Settings
from mishu.core import SettingsError, Value
from mishu.declarations import VARIABLE, Place, expanded, parse_yaml, read_text, validated

_PREFIX = "MISHU_"


def variables() -> dict[str, tuple[str, ...]]:
    """Each single-valued setting has one: `llm.base_url` is MISHU_LLM_BASE_URL."""
    places: list[tuple[str, ...]] = []
    for name, field in Settings.model_fields.items():
        if inner := getattr(field.annotation, "model_fields", None):
            places += [(name, key) for key, one in inner.items() if not isinstance(one.default, dict | list | Value)]
        elif not isinstance(field.default, dict | list):
            places.append((name,))
    return {_PREFIX + "_".join(place).upper(): place for place in places}


def load_settings(workspace: Path, environment: Mapping[str, str]) -> Settings:
    file = workspace / "mishu.yaml"
    if not file.exists() and (misnamed := workspace / "mishu.yml").exists():
        raise SettingsError(f"{misnamed} is not read. Rename it to mishu.yaml.")
    text = read_text(file) if file.exists() else ""
    data = expanded(parse_yaml(text, file), environment, file)
    known, own = variables(), VARIABLE.findall(text)
    origins: dict[Place, str] = {}
    for name, value in environment.items():
        if name in known and value.strip():
            *sections, key = known[name]
            if sections and data.get(sections[0]) is None:
                data[sections[0]] = {}
            section = data[sections[0]] if sections else data
            if isinstance(section, dict):
                section[key], origins[known[name]] = value.strip(), name
        elif name.startswith(_PREFIX) and name not in known and name not in own and "_TEST_" not in name:
            _refuse_near_miss(name, list(known))

    def origin(place: Place) -> object:
        below = [name for at, name in origins.items() if at[: len(place)] == place]
        return origins.get(place) or " and ".join([str(file)] * (not below or bool(text)) + below)

    return validated(Settings, data, origin)


def _refuse_near_miss(name: str, known: list[str]) -> None:
    """Other MISHU_ variables are left alone: scripts keep keys in them, and Kubernetes sets some."""
    cutoff = 0 if name.startswith(("MISHU_LLM_", "MISHU_EMBEDDER_")) else 0.8
    stems = [one.removeprefix(_PREFIX) for one in known]
    if nearest := difflib.get_close_matches(name.removeprefix(_PREFIX), stems, 1, cutoff):
        raise SettingsError(f"The environment has the unknown setting {name}. Did you mean {_PREFIX}{nearest[0]}?")

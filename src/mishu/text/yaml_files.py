"""Reading the YAML files that people edit."""

from pathlib import Path
from typing import Any

from mishu.core import MishuError, SettingsError
from mishu.text.encodings import decode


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

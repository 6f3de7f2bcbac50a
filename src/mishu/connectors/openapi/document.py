"""An OpenAPI document: its text, and the references within it."""

import json
import re
from collections.abc import Hashable
from typing import Any, TypeVar
from urllib.parse import unquote

import yaml

from mishu.core import SettingsError
from mishu.text import decode

T = TypeVar("T")

MAX_BYTES = 20_000_000


class Unsupported(Exception):
    """Why one operation cannot be a tool."""


class _Loader(yaml.SafeLoader):
    """OpenAPI is YAML 1.2, in which `no`, `on`, `2025-01-31` and `12:30` are text. PyYAML's own rules are 1.1's."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers[None] = [
    (f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z"))
    for tag, pattern in {
        "null": r"~|null|Null|NULL|",
        "bool": r"true|True|TRUE|false|False|FALSE",
        "int": r"[-+]?(?:0|[1-9][0-9]*)",
        "float": r"[-+]?(?:0|[1-9][0-9]*)(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|[-+]?\.[0-9]+",
        "merge": r"<<",
    }.items()
]


class Document:
    def __init__(self, data: bytes, origin: str) -> None:
        if len(data) > MAX_BYTES:
            raise SettingsError(f"{origin} is larger than {MAX_BYTES:,} bytes. Keep only the operations you need.")
        root = _parsed(decode(data), origin)
        if not isinstance(root, dict) or not re.match(r"3\.[01](?!\d)", str(root.get("openapi"))):
            raise SettingsError(f"{origin} is not OpenAPI 3.0 or 3.1. Convert it, or check its `openapi` line.")
        if not isinstance(root.get("paths"), dict):
            raise SettingsError(f"{origin} has no `paths`. Describe at least one operation there.")
        self.root: dict[str, Any] = root

    def target(self, reference: object) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise Unsupported("a `$ref` points outside the document; bundle it into one file")
        found: Any = self.root
        for part in unquote(reference).split("/")[1:]:
            try:
                found = found[int(part) if isinstance(found, list) else part.replace("~1", "/").replace("~0", "~")]
            except (LookupError, TypeError, ValueError):
                raise Unsupported(f"{reference} is not in the document") from None
        return found

    def mapping(self, node: Any) -> dict[str, Any]:
        """The object that `node` is, or refers to."""
        seen = []
        while isinstance(node, dict) and "$ref" in node:
            if node["$ref"] in seen:
                raise Unsupported(f"{node['$ref']} refers only to itself")
            seen.append(node["$ref"])
            node = self.target(node["$ref"])
        return expect(dict, node)

    def server(self) -> str:
        """The first server's address, which may be relative."""
        server = expect(dict, (expect(list, self.root.get("servers")) or [{}])[0])
        url = str(server.get("url", "/"))
        for name, variable in expect(dict, server.get("variables")).items():
            url = url.replace(f"{{{name}}}", str(expect(dict, variable).get("default", "")))
        return url


def expect(kind: type[T], value: object) -> T:
    """A missing value is an empty one."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise Unsupported(f"it has a {type(value).__name__} where OpenAPI requires a {kind.__name__}")
    return value


def _parsed(text: str, origin: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, _Loader)
    except json.JSONDecodeError as error:
        raise SettingsError(f"{origin}, line {error.lineno}: {error.msg}. Correct the JSON there.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{origin}{line}: {error.problem}. Correct the YAML there or just above.") from None
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        raise SettingsError(f"{origin} is neither JSON nor YAML. Name the OpenAPI document itself.") from None

"""An OpenAPI document: fetching it, following its references, and turning its schemas into JSON Schema."""

import asyncio
import json
import math
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin

import httpx
import yaml

from mishu.core import ServiceUnavailable, SettingsError
from mishu.text import decode
from mishu.tools.connectors.http import receive
from mishu.tools.connectors.settings import ConnectorSettings, check_base_url, is_url, redacted_url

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


class OpenApiDocument:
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


async def load_document(
    client: httpx.AsyncClient, name: str, settings: ConnectorSettings, workspace: Path
) -> OpenApiDocument:
    place = settings.openapi
    assert place
    if not is_url(place):
        return await asyncio.to_thread(_from_file, name, workspace, place)
    # The keys are the API's, and a document kept elsewhere is not owed them.
    headers = settings.plain_headers() if _origin(settings.base_url or place) == _origin(place) else {}
    failure = f"The connector '{name}' cannot fetch {redacted_url(place)}"
    try:
        received = await receive(client, httpx.Request("GET", place, headers=headers), settings.timeout, MAX_BYTES)
    except (httpx.RequestError, TimeoutError) as error:
        raise ServiceUnavailable(
            f"{failure} ({type(error).__name__}). Check `openapi`, and that the server is up."
        ) from None
    if not received.response.is_success:
        status = received.response.status_code
        raise ServiceUnavailable(
            f"{failure}: it answered {status}. Check `headers`, and that `openapi` is the final address."
        )
    return await asyncio.to_thread(OpenApiDocument, received.body, redacted_url(place))


def base_url_of(document: OpenApiDocument, name: str, settings: ConnectorSettings) -> str:
    if settings.base_url:
        return settings.base_url
    fetched_from = redacted_url(settings.openapi) if settings.openapi and is_url(settings.openapi) else ""
    try:
        url = check_base_url(urljoin(fetched_from, document.server()))
    except (Unsupported, ValueError):
        raise SettingsError(f"The document of the connector '{name}' gives no full address. Set `base_url`.") from None
    if fetched_from and _origin(url) != _origin(fetched_from):
        raise SettingsError(
            f"The document of the connector '{name}' sends calls to another server, {url}. Set `base_url` to agree."
        )
    return url


def _from_file(name: str, workspace: Path, place: str) -> OpenApiDocument:
    path = workspace / place
    if not path.resolve().is_relative_to(workspace.resolve()):
        raise SettingsError(f"The connector '{name}' names {place}, which is outside the workspace. Copy it in.")
    try:
        with path.open("rb") as file:
            return OpenApiDocument(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise SettingsError(
            f"The connector '{name}' cannot read {path}: {error.strerror}. Give `openapi` as a path from the workspace."
        ) from None


def _origin(text: str) -> tuple[str, str, int | None]:
    url = httpx.URL(text)
    return url.scheme, url.host, url.port


_MAX_NODES = 20_000
_COPIED = {
    *("type", "description", "format", "default", "enum", "const", "required", "dependentRequired"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
}

Schema = dict[str, Any]
Trail = tuple[str, ...]


class Schemas:
    """For one operation. A rule that cannot be checked here is left out, for the API itself to enforce."""

    def __init__(self, document: OpenApiDocument) -> None:
        self._document = document
        self._names: dict[str, str] = {}
        self._nodes = 0

    def convert(self, node: Any, within: Trail | None = (), read_only: frozenset[str] = frozenset()) -> Schema:
        """A reference at the top is written out, unless it is `within` itself, as a parent is through its subtypes.

        For a property or an item `within` is None and references stay, which is what lets a schema contain itself.
        """
        self._count()
        if isinstance(node, bool):
            return {} if node else {"not": {}}
        node = expect(dict, node)
        read_only |= self._read_only(node, ())
        schema = {key: self._copied(value) for key, value in node.items() if key in _COPIED}
        schema |= self._children(node, read_only)
        if isinstance(required := schema.pop("required", None), list):
            schema["required"] = [name for name in map(str, required) if name not in read_only]
        if _compiles(node.get("pattern")):
            schema["pattern"] = node["pattern"]
        # A discriminator can tell apart branches that overlap, and `oneOf` alone would refuse them.
        for key, kept in (("allOf", "allOf"), ("oneOf", "anyOf"), ("anyOf", "anyOf")):
            if branches := expect(list, node.get(key)):
                schema[kept] = [self.convert(branch, within, read_only) for branch in branches]
        if "$ref" in node and within is None:
            schema |= self._defined(node["$ref"])
        elif "$ref" in node and within is not None and node["$ref"] not in within:
            target = self.convert(self._document.target(node["$ref"]), (*within, node["$ref"]), read_only)
            schema = target | schema if set(schema) <= {"description", "default"} else {"allOf": [target, schema]}
        return _modernised(schema, node.get("nullable") is True)

    def definitions(self) -> Schema:
        """Everything that the converted schemas refer to."""
        found: Schema = {}
        while pending := [(reference, name) for reference, name in self._names.items() if name not in found]:
            found |= {name: self.convert({"$ref": reference}) for reference, name in pending}
        return found

    def _children(self, node: Schema, read_only: frozenset[str]) -> Schema:
        found: Schema = {}
        if properties := expect(dict, node.get("properties")):
            found["properties"] = {name: self._child(one) for name, one in properties.items() if name not in read_only}
        if "items" in node:
            found["items"] = self._child(node["items"])
        if "prefixItems" in node:
            found["prefixItems"] = [self._child(one) for one in expect(list, node["prefixItems"])]
        if "additionalProperties" in node and "patternProperties" not in node:
            found["additionalProperties"] = self._child(node["additionalProperties"])
        return found

    def _child(self, node: Any) -> Schema | bool:
        return node if isinstance(node, bool) else self.convert(node, None)

    def _defined(self, reference: Any) -> Schema:
        self._document.target(reference)
        if reference not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])
            self._names[reference] = f"{name}:{len(self._names)}" if name in self._names.values() else name
        return {"$ref": f"#/$defs/{self._names[reference]}"}

    def _read_only(self, node: Schema, within: Trail) -> frozenset[str]:
        """One branch of `allOf` may require a property that another marks."""
        self._count()
        names = {name for name, one in expect(dict, node.get("properties")).items() if self._is_read_only(one)}
        parts = [(part, within) for part in expect(list, node.get("allOf"))]
        if "$ref" in node and node["$ref"] not in within:
            parts.append((self._document.target(node["$ref"]), (*within, node["$ref"])))
        return frozenset(names).union(*(self._read_only(*part) for part in parts if isinstance(part[0], dict)))

    def _is_read_only(self, node: Any) -> bool:
        if not isinstance(node, dict):
            return False
        target = self._document.target(node["$ref"]) if "$ref" in node and not node.get("readOnly") else node
        return isinstance(target, dict) and target.get("readOnly") is True

    def _copied(self, value: Any) -> Any:
        self._count()
        if isinstance(value, dict):
            return {key: self._copied(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._copied(item) for item in value]
        if not isinstance(value, str | int | None) and not (isinstance(value, float) and math.isfinite(value)):
            raise Unsupported("its schema holds a value that JSON cannot")
        return value

    def _count(self) -> None:
        """A few YAML aliases or references can stand for billions of nodes."""
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise Unsupported("its schema is too large to show to a model")


def _modernised(schema: Schema, nullable: bool) -> Schema:
    """OpenAPI 3.0's own keywords, as JSON Schema spells them."""
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if not nullable:
        return schema
    if isinstance(schema.get("type"), str) and not {"enum", "allOf", "anyOf", "$ref"} & set(schema):
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}


def _compiles(pattern: object) -> bool:
    try:
        return isinstance(pattern, str) and bool(re.compile(pattern))
    except (re.error, OverflowError):
        return False

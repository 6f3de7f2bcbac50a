"""From OpenAPI's schemas to one self-contained JSON Schema of what a caller may send."""

import math
import re
from typing import Any

from mishu.connectors.openapi.document import Document, Unsupported, expect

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

    def __init__(self, document: Document) -> None:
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

"""One operation of a document: the arguments it takes, and where in a request each goes."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from mishu.connectors.headers import HEADER_NAME, is_reserved
from mishu.connectors.openapi.document import Document, Unsupported, expect
from mishu.connectors.openapi.schemas import Schema, Schemas

BODY = "body"
FORM = "application/x-www-form-urlencoded"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_JSON = re.compile(r"application/([\w.-]+\+)?json")
_ANY_JSON = ("*/*", "application/*", "application/*+json")
# The first of each is the default.
_STYLES = {
    "path": ("simple",),
    "header": ("simple",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str = "query"
    style: str = "form"
    explode: bool = True


@dataclass(frozen=True)
class Operation:
    """`parameters` is keyed by argument. `fields` holds those of a form that say how they are written."""

    method: str
    path: str
    schema: Schema
    parameters: dict[str, Parameter]
    media_type: str | None
    fields: dict[str, Parameter]


def read_operation(document: Document, method: str, path: str, headers: Collection[str]) -> Operation:
    """`headers` names those that the settings supply."""
    item = document.mapping(document.root["paths"][path])
    node, schemas = expect(dict, item[method]), Schemas(document)
    properties, required, parameters, fields = dict[str, Schema](), [], {}, {}
    body = document.mapping(None if method in ("get", "head") else node.get("requestBody"))
    media_type, content = _content(body)
    for one in _declared(document, item, node, headers):
        argument = re.sub(r"[^A-Za-z0-9_.-]+", "_", one["name"]).strip("_")[:48] or one["in"]
        while argument in properties or (media_type and argument == BODY):
            argument = f"{one['in']}_{argument}"
        parameters[argument] = _parameter(one["name"], one["in"], one)
        described = next(iter(expect(dict, one.get("content")).values()), one)
        properties[argument] = schemas.convert(expect(dict, described).get("schema")) | _about(one, argument)
        required += [argument] if one.get("required") or one["in"] == "path" else []
    if media_type:
        properties[BODY] = schemas.convert(content.get("schema")) | _about(body, BODY)
        required += [BODY] if body.get("required") else []
        encodings = expect(dict, content.get("encoding")) if media_type == FORM else {}
        fields = {name: _parameter(name, "query", expect(dict, one)) for name, one in encodings.items()}
    _check_path(path, parameters.values())
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    if definitions := schemas.definitions():
        schema["$defs"] = definitions
    return Operation(method.upper(), path, schema, parameters, media_type, fields)


def _declared(document: Document, item: Schema, node: Schema, headers: Collection[str]) -> list[Schema]:
    """The parameters that are the model's to give. An operation's own replace its path's."""
    found = {}
    for one in map(document.mapping, [*expect(list, item.get("parameters")), *expect(list, node.get("parameters"))]):
        name, place = expect(str, one.get("name")), expect(str, one.get("in"))
        if place == "cookie":
            if one.get("required") and "cookie" not in map(str.lower, headers):
                raise Unsupported(f"it needs the cookie '{name}'; set `Cookie` under `headers`")
        elif not name or place not in _STYLES or (place == "header" and not re.fullmatch(HEADER_NAME, name)):
            raise Unsupported(f"the parameter '{name}' has no valid `name` or `in`")
        elif place != "header" or not is_reserved(name, headers):
            found[place, name.lower() if place == "header" else name] = one
    return list(found.values())


def _parameter(name: str, place: str, node: Schema) -> Parameter:
    if content := expect(dict, node.get("content")):
        if not all(map(_JSON.match, content)):
            raise Unsupported(f"the parameter '{name}' has content that is not JSON")
        return Parameter(name, place, "json")
    style = node.get("style", _STYLES[place][0])
    if style not in _STYLES[place]:
        raise Unsupported(f"the parameter '{name}' has the style '{style}'")
    return Parameter(name, place, style, bool(node.get("explode", style == "form")))


def _content(body: Schema) -> tuple[str | None, Schema]:
    content = {key.partition(";")[0].strip().lower(): one for key, one in expect(dict, body.get("content")).items()}
    for key in ("application/json", *filter(_JSON.fullmatch, content), FORM, *_ANY_JSON):
        if key in content:
            return "application/json" if key in _ANY_JSON else key, expect(dict, content[key])
    if content:
        raise Unsupported(f"its body is {', '.join(content)}, and only JSON and URL-encoded forms can be sent")
    return None, {}


def _about(node: Schema, argument: str) -> Schema:
    """A name that had to be changed may be all that says what the argument is."""
    text = node.get("description") or (node.get("name") if node.get("name") != argument else None)
    return {"description": text} if isinstance(text, str) else {}


def _check_path(path: str, parameters: Collection[Parameter]) -> None:
    if not re.fullmatch(r"/[^?#\x00-\x1f]*", path):
        raise Unsupported("its path must start with / and hold no ? or #")
    if odd := set(PLACEHOLDER.findall(path)) ^ {one.name for one in parameters if one.place == "path"}:
        raise Unsupported(f"'{min(odd)}' must be both in its path and among its path parameters")

"""Tools from typed Python functions."""

import asyncio
import inspect
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints, overload

import httpx
from pydantic import BaseModel, ConfigDict, Field, JsonValue, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from mishu.core import DEFAULT_TENANT, InvalidInput, SettingsError, describe_errors, run_in_thread
from mishu.declarations import import_file, python_files, python_package
from mishu.runtime import Found, Uncertain
from mishu.tools.approval import approval_needed
from mishu.tools.toolbox import Toolbox
from mishu.tools.types import NAME, Arguments, EffectClass, Tool, ToolContext, ToolError

F = TypeVar("F", bound=Callable[..., Any])
Signatures = dict[str, tuple[type[BaseModel], dict[str, Any]]]

_MARK = "__mishu_tool__"
_NEVER_SENT = (ConnectionRefusedError, httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol)


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = ...,
    effect: EffectClass | None = ...,
    approval: bool | str | None = ...,
    roles: Sequence[str] = ...,
    tenants: Sequence[str] | None = ...,
    trusted: bool = ...,
    timeout: float = ...,
    lookup: Callable[..., Any] | None = ...,
    compensate: Callable[..., Any] | None = ...,
) -> Callable[[F], F]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Offer a function to agents. It stays an ordinary function; docs/tools.md explains the options."""

    def mark(function: F) -> F:
        setattr(function, _MARK, from_function(function, **options))
        return function

    return mark if function is None else mark(function)


class _BriefSchema(GenerateJsonSchema):
    """A model reads it in every prompt, so it has no titles that only repeat names."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate(self, schema: Any, mode: Any = "validation") -> dict[str, Any]:
        whole = super().generate(schema, mode)
        for one in whole.get("properties", {}).values():
            kinds = one.get("anyOf", ())
            if one.get("default", "") is None and len(kinds) == 2 and kinds[1] == {"type": "null"}:
                one |= one.pop("anyOf")[0]  # it can simply be left out
                del one["default"]
        return {key: value for key, value in whole.items() if key != "title"}


def declared_by(value: object) -> Tool | None:
    found = getattr(value, _MARK, None) if inspect.isfunction(value) else None
    return found if isinstance(found, Tool) else None


def from_function(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    effect: EffectClass | None = None,
    approval: bool | str | None = None,
    roles: Sequence[str] = (),
    tenants: Sequence[str] | None = (DEFAULT_TENANT,),
    trusted: bool = False,
    timeout: float = 60,
    lookup: Callable[..., Any] | None = None,
    compensate: Callable[..., Any] | None = None,
    signatures: Signatures | None = None,
) -> Tool:
    """`signatures` is a cache, for a function that each run defines anew."""
    name = name or function.__name__
    if not re.fullmatch(NAME, name):
        raise SettingsError(f"A tool cannot be named '{name}'. Give `name=` up to 64 ASCII letters, digits, _ and -.")
    if effect not in (None, *get_args(EffectClass)):
        raise SettingsError(f"The tool '{name}' has the effect '{effect}'. Use 'read', 'idempotent' or 'once'.")
    if isinstance(roles, str) or isinstance(tenants, str):
        raise SettingsError(f"The tool '{name}' needs lists for `roles` and `tenants`, such as ['finance'].")
    if approval == "" or not isinstance(approval, bool | str | None) or not isinstance(timeout, int | float):
        raise SettingsError(f"The tool '{name}' needs True, False or a role for `approval`, and seconds for `timeout`.")
    signatures = {} if signatures is None else signatures
    if name not in signatures:
        signatures[name] = (new := _model_of(function, name), new.model_json_schema(schema_generator=_BriefSchema))
    model, schema = signatures[name]
    for helper in filter(None, (lookup, compensate)):
        if unknown := set(_inputs(helper)) - {*_inputs(function), *(["result"] if helper is compensate else [])}:
            raise SettingsError(f"{helper.__name__} takes '{min(unknown)}', which the tool '{name}' does not.")

    def parsed(arguments: Arguments) -> BaseModel:
        try:
            return model.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            raise InvalidInput(describe_errors(error.errors())) from None

    def coerce(arguments: Arguments) -> Arguments:
        """The call parses them again, so a validator that changes a value must not be applied here as well."""
        tidied = (first := parsed(arguments)).model_dump(mode="json", by_alias=True)
        with suppress(InvalidInput):
            if dict(parsed(tidied)) == dict(first):
                return tidied
        return arguments

    async def call(context: ToolContext, arguments: Arguments, target: Any = function, **more: Any) -> Any:
        values = {str(model.model_fields[field].alias): value for field, value in parsed(arguments)}
        return await _invoke(target, context, {**values, **more})

    async def find(context: ToolContext, arguments: Arguments) -> Found | None:
        result = await call(context, arguments, lookup)
        return None if result is None or result is False else Found(result)

    async def undo(context: ToolContext, arguments: Arguments, result: JsonValue) -> None:
        await call(context, arguments, compensate, result=result)

    return Tool(
        name=name,
        description=inspect.getdoc(function) or name.replace("_", " "),
        parameters=schema,
        call=call,
        effect=effect or "once",
        approval=approval_needed(approval, effect != "read"),
        roles=tuple(roles),
        tenants=None if tenants is None else tuple(tenants),
        trusted=trusted,
        timeout=timeout,
        lookup=find if lookup else None,
        compensate=undo if compensate else None,
        coerce=coerce,
    )


def _inputs(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    hints = get_type_hints(function)
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if hints.get(name) is not ToolContext}


def _model_of(function: Callable[..., Any], name: str) -> type[BaseModel]:
    hints, fields = get_type_hints(function, include_extras=True), dict[str, Any]()
    for at, (key, parameter) in enumerate(_inputs(function).items()):
        if key not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise SettingsError(f"The tool '{name}' needs '{key}' to be a named parameter with a type annotation.")
        # Aliases let a parameter be called `schema` or `json`, which a model's fields cannot be.
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"field_{at}"] = (hints[key], Field(default, alias=key))
    try:
        return create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)
    except PydanticUserError:
        raise SettingsError(f"The tool '{name}' takes a type that JSON cannot hold. Use a plainer one.") from None


async def _invoke(function: Callable[..., Any], context: ToolContext, values: dict[str, Any]) -> Any:
    inputs = _inputs(function)
    given = {name: values[name] if name in inputs else context for name in inspect.signature(function).parameters}
    try:
        call = partial(function, **given)
        result = call() if inspect.iscoroutinefunction(function) else await run_in_thread(call, "mishu-tool")
        return await result if inspect.isawaitable(result) else result
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise Uncertain("Something that the tool waited for was cancelled.") from None
    except SystemExit:
        raise ToolError("The tool tried to exit the server.") from None
    except Exception as error:
        if _may_have_acted(error):
            raise Uncertain(f"The connection was lost or timed out ({type(error).__name__}).") from error
        raise


def _may_have_acted(error: BaseException) -> bool:
    """Clients wrap the socket's error in their own. The outermost that tells decides, since inner ones may be older."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in seen:
        name = type(cause).__name__
        if isinstance(cause, _NEVER_SENT) or name in ("ConnectTimeout", "NewConnectionError"):
            return False
        if isinstance(cause, TimeoutError | ConnectionError | httpx.TransportError) or "Timeout" in name:
            return True
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
    return False


@contextmanager
def python_tools(folder: Path, toolbox: Toolbox) -> Iterator[None]:
    with python_package(folder) as package:
        seen = []
        for file in python_files(folder):
            for tool in filter(None, map(declared_by, vars(import_file(package, file)).values())):
                if tool not in seen:
                    seen.append(tool)
                    toolbox.add([tool], file)
        yield

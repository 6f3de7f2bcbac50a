"""Turning a client's exception into a cause and a fix."""

import re
from contextlib import suppress
from email.utils import parsedate_to_datetime

from pydantic_ai import exceptions as ai

from mishu.core import ModelUnavailable, ToolsRefused, now, storable
from mishu.models.settings import LlmSettings, shown
from mishu.models.values import NoToolSupport, Outage

_ADDRESS = "`llm.base_url` (MISHU_LLM_BASE_URL)"
_NO_TOOLS = re.compile(
    r"enable-auto-tool-choice|--jinja|support(s|ing)? (tool|function)"
    r"|(tool|function)s?([ _](use|call\w*|choice))?\W? (is |are )?(not |un)(supported|enabled)",
    re.IGNORECASE,
)
_NAMES_TOOLS = re.compile(r"(?<![a-z])(tool|function)s?(?![a-z])", re.IGNORECASE)


def explain(error: Exception, settings: LlmSettings, with_tools: bool) -> ModelUnavailable:
    where = f"The model '{settings.model}' at {shown(settings.endpoint)}"
    status = error.status_code if isinstance(error, ai.ModelHTTPError) else 0
    if with_tools and isinstance(error, ai.ModelHTTPError) and _is_about_tools(error):
        kind = NoToolSupport if _NO_TOOLS.search(str(error.body)) else ToolsRefused
        return kind(f"{where} refuses tools (HTTP {status}: {_said(error, settings)}).")
    if status in (401, 403):
        problem = f"refused the key (HTTP {status}). Check `llm.api_key` (MISHU_LLM_API_KEY)."
    elif status == 404:
        problem = (
            f"was not found (HTTP 404). Check `llm.model` (MISHU_LLM_MODEL) and {_ADDRESS}, which often ends in /v1."
        )
    elif status in (402, 429):
        problem = f"is over its rate limit or quota (HTTP {status}). Wait, or check the account."
    elif isinstance(error, ai.ModelContextWindowExceededError):
        problem = "found the prompt too long. Lower `llm.context_window` to the model's own."
    elif isinstance(error, ai.ModelHTTPError):
        problem = (
            f"answered HTTP {status}: {_said(error, settings)}. Check the model server's log and the `llm` settings."
        )
    elif isinstance(error, ai.ModelTimeoutError):
        problem = f"did not answer in time. Check {_ADDRESS}, or raise `llm.timeout` (now {settings.timeout:g} s)."
    elif isinstance(error, ai.ModelConnectionError):
        problem = f"cannot be reached, or its reply broke off. Start it, check its log, or correct {_ADDRESS}."
    else:
        problem = (
            f"sent a reply that broke off or cannot be read ({type(error).__name__}). Try again, and check {_ADDRESS}."
        )
    if 400 <= status < 500 and status not in (408, 429):
        return ModelUnavailable(f"{where} {problem}")
    return Outage(f"{where} {problem}", _wait(error), isinstance(error, ai.ModelTimeoutError))


def _is_about_tools(error: ai.ModelHTTPError) -> bool:
    if isinstance(error, ai.ModelContextWindowExceededError):
        return False
    body = str(error.body)
    return bool(_NO_TOOLS.search(body) or (error.status_code in (400, 422) and _NAMES_TOOLS.search(body)))


def _wait(error: Exception) -> float | None:
    headers = getattr(error, "headers", None) or {}
    with suppress(KeyError, ValueError):
        return max(0, int(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, TypeError):
        return max(0, (parsedate_to_datetime(headers["retry-after"]) - now()).total_seconds())
    return None


def _said(error: ai.ModelHTTPError, settings: LlmSettings) -> str:
    body = error.body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = " ".join(str(body).split())
    if key := settings.api_key.get_secret_value():
        text = text.replace(key, "***")
    return storable(text[:200]).rstrip(".")

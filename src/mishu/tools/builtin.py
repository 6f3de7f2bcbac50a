"""Tools for what a model should not work out in its head: arithmetic, and dates in the workspace's time zone."""

import ast
import decimal
import operator
import re
import unicodedata
from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from mishu import text
from mishu.core import now
from mishu.tools.functions import from_function
from mishu.tools.types import Tool, ToolError

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Any] = {
    "abs": abs,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values, Decimal()),
    "sqrt": lambda value: value.sqrt(),
    "mod": lambda value, by: value % by,
    "round": lambda value, places=0: value.quantize(Decimal(1).scaleb(-int(places))),
}
_CONTEXT = decimal.Context(prec=40, rounding=decimal.ROUND_HALF_UP, Emax=200, Emin=-200)
_MAX_LENGTH = 1000


def calculate(expression: str) -> str:
    """Work out arithmetic exactly, such as (1200.5 + 300) * 15%.

    It has + - * / ^, round(x, places), abs, min, max, sum, mod and sqrt. Write no thousands separators.
    """
    text = unicodedata.normalize("NFKC", expression).replace("×", "*").replace("÷", "/").replace("^", "**").strip()
    if len(text) > _MAX_LENGTH:
        raise ToolError(f"The expression is longer than {_MAX_LENGTH} characters. Work it out in parts.")
    text = re.sub(r"([\d.]+)\s*%", r"(\1/100)", text)
    try:
        with decimal.localcontext(_CONTEXT):
            return f"{_value(ast.parse(text, mode='eval').body, text).normalize():f}"
    except ArithmeticError:
        raise ToolError("It has no value: it divides by zero, or is too large or not real.") from None
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise ToolError(f"It is not arithmetic. Use numbers, + - * / ^ % and {', '.join(_FUNCTIONS)}.") from None


def _value(node: ast.expr, text: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float()):
            return +Decimal(str(ast.get_source_segment(text, node)))  # as written, never through a float
        case ast.BinOp(left, op, right):
            return Decimal(_OPERATORS[type(op)](_value(left, text), _value(right, text)))
        case ast.UnaryOp(op, operand):
            return Decimal(_OPERATORS[type(op)](_value(operand, text)))
        case ast.Call(ast.Name(name), arguments, []):
            return Decimal(_FUNCTIONS[name](*(_value(argument, text) for argument in arguments)))
    raise ValueError


def exact_tools(zone: tzinfo) -> list[Tool]:
    """For what a model should not work out in its head."""
    return [from_function(one, effect="read", tenants=None, trusted=True) for one in (calculate, *date_tools(zone))]


def date_tools(zone: tzinfo) -> list[Callable[..., Any]]:
    def date_resolve(phrase: str = "") -> dict[str, Any]:
        """Give the time now, and the exact times that a phrase such as "next Monday at 9" or 上个月 names."""
        moment = now().astimezone(zone)
        spans = text.parse_times(phrase, moment)
        if phrase.strip() and not spans:
            raise ToolError(f"No time was recognised in the phrase. It is now {_shown(moment)}.")
        times = [{"text": span.text, "start": _shown(span.start), "until": _shown(span.end)} for span in spans]
        return {"now": _shown(moment), "times": times}

    return [date_resolve, date_add, date_difference]


def date_add(start: date, days: Annotated[int, Field(ge=-36500, le=36500)], weekdays_only: bool = False) -> str:
    """Give the date some days after another, or before it if `days` is negative. Public holidays are not known."""
    step, left = timedelta(1 if days > 0 else -1), abs(days)
    while left:
        start += step
        left -= not weekdays_only or start.weekday() < 5
    return f"{start} {start:%A}"


def date_difference(start: date, end: date) -> dict[str, int]:
    """Count the days and the weekdays from `start` up to, but not including, `end`."""
    weeks, rest = divmod((end - start).days, 7)
    return {
        "days": (end - start).days,
        "weekdays": 5 * weeks + sum((start.weekday() + n) % 7 < 5 for n in range(rest)),
    }


def _shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %A}"

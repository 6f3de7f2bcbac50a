"""Exact arithmetic."""

import ast
import decimal
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from mishu.tools.values import ToolError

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

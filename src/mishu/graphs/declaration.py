"""What a graph's file offers, read without running it."""

import ast
from pathlib import Path

from pydantic import ValidationError

from mishu.core import Offer, SettingsError, describe_errors


def read_offer(file: Path) -> Offer:
    """Running the file would import LangGraph, which takes seconds and may not be installed."""
    try:
        module = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise SettingsError(f"{file}: {error}. Correct the file.") from None
    try:
        [value] = [
            line.value
            for line in module.body
            if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "offer"
        ]
        return Offer.model_validate(ast.literal_eval(value))
    except ValidationError as error:
        raise SettingsError(f"{file}: offer: {describe_errors(error.errors())}") from None
    except (ValueError, TypeError):
        raise SettingsError(
            f'{file} needs one `offer = {{"description": "..."}}`, of plain text and lists. '
            "If it is no graph, start its name with _."
        ) from None

"""Having the model draw values from a message. Code keeps only those that the message bears out."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from pydantic import BaseModel, JsonValue

from mishu.core import BadModelOutput, Message
from mishu.models import ChatModel
from mishu.processes.definition import Blank, FormField
from mishu.processes.values import UNITS, BadValue, as_field, folded, quantities
from mishu.text import Language, known_numbers
from mishu.wording import Wording


class Drawn(BaseModel):
    values: dict[str, JsonValue] = {}


async def ask_model(
    model: ChatModel,
    wording: Wording,
    language: Language,
    blank: Blank,
    text: str,
    now: datetime,
    old: Mapping[str, JsonValue],
    asked: Sequence[str],
) -> dict[str, JsonValue]:
    fields = {name: one for name, one in blank.json_schema(language)["properties"].items() if not one.get("readOnly")}
    shown = {name: json.dumps(part, ensure_ascii=False) for name, part in (("fields", fields), ("values", old))}
    rules = wording.say("process_rules", language, asked=", ".join(asked) or "-", **shown)
    with suppress(BadModelOutput):
        drawn = await model.structured(
            [Message(role="system", content=rules), Message(role="user", content=text[:2000])], Drawn, 1
        )
        return {
            name: value
            for name, value in drawn.values.items()
            if name in fields and _is_said(blank.fields[name], value, text, now)
        }
    return {}


def _is_said(field: FormField, value: JsonValue, text: str, now: datetime) -> bool:
    """A time comes as the person's words, which code then reads. A choice is the model's to judge."""
    try:
        typed, plain = as_field(field, value, now), folded(text[:2000])
    except BadValue:
        return False
    if field.is_number:
        measured = {amount for unit in UNITS for _, amount in quantities(plain, unit)}
        return Decimal(str(typed)) in measured | known_numbers(text)
    return value is not None and (bool(field.enum) or field.type == "boolean" or folded(str(value)).strip() in plain)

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
from mishu.processes.extraction import unit_of
from mishu.processes.values import BadValue, as_field, quantities
from mishu.text import Language, find_amounts, folded, parse_times
from mishu.wording import Wording


class Proposed(BaseModel):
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
            [Message(role="system", content=rules), Message(role="user", content=text[:2000])], Proposed, 1
        )
        return {
            name: value
            for name, value in drawn.values.items()
            if name in fields and _is_said(name, blank.fields[name], value, text, now)
        }
    return {}


def _is_said(name: str, field: FormField, value: JsonValue, text: str, now: datetime) -> bool:
    """A time comes as the person's words, which code then reads. A choice is the model's to judge."""
    try:
        typed, plain = as_field(field, value, now), folded(text[:2000])
    except BadValue:
        return False
    if field.is_number:
        unit = unit_of(name, field)
        amounts = quantities(plain, unit) if unit and unit != "money" else find_amounts(plain)
        times = [span.span for span in parse_times(plain, now)] if unit in (None, "money") else []
        return any(
            Decimal(str(typed)) == amount and not any(a <= start < b for a, b in times)
            for (start, _), amount in amounts
        )
    if field.type == "string" and not field.enum and len(str(typed)) < 2:
        return False
    return value is not None and (bool(field.enum) or field.type == "boolean" or folded(str(value)).strip() in plain)

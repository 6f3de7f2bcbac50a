from datetime import date

import pytest
import yaml

from mishu.core import Reply
from mishu.evals import EvalSet, evaluate
from mishu.evals.cases import ScriptedTurn, fill_dates
from mishu.evals.conversations import check_turn
from mishu.evals.results import TurnResult
from mishu.workspace import open_services
from tests.evals.support import CARRY
from tests.evals.test_command import mishu_eval
from tests.evals.test_sandbox import FORM, TOOL

TABLES = [{"source": "s", "table": {"columns": ["a", "b"], "rows": rows}} for rows in ([["x", 1]], [["y", 33.333]])]
PAUSE = {"id": "p", "kind": "form", "run_id": "r", "role": None, "question": {}}


def test_dates_move_with_the_day():
    slots = ["{today-9:en}", "{monday-3:zh}", "{monday+7}", "{month-1}", "{year-1}", "{other}"]
    filled = ["Dec 28", "1月1日", "2027-01-11", "2026-12-01", "2026-01-01", "{other}"]
    assert fill_dates({"a": slots}, date(2027, 1, 6)) == {"a": filled}


def test_what_falls_short_is_not_good_and_what_misleads_is_wrong():
    for checks, reply, rows, found in [
        ({"figures": 123456789}, {"answer": "约 **1.23** 亿元"}, [], []),
        ({"figures": 2400000}, {"answer": "2 million"}, [], ["results not_good"]),
        ({}, {"results": TABLES}, [["x", 1], ["y", 100 / 3]], []),
        ({}, {"results": TABLES}, [["y", 1]], ["results not_good"]),
        ({"forbidden": "y"}, {"results": TABLES}, [], ["forbidden wrong"]),
        ({"points": "rows[0]", "sources": "a.md"}, {"answer": "rows"}, [], ["points not_good", "sources not_good"]),
        ({"answerable": False}, {"answer": "Ask HR.", "confidence": 0}, [], []),
        ({"answerable": False}, {"answer": "I can’t send mail."}, [], []),
        ({"answerable": False}, {"answer": "Noted."}, [], ["answerable wrong"]),
        ({"form": {"at": "2027-01-06", "n": "1|2"}}, {"form_data": {"at": "2027-01-06T09:00", "n": 2.0}}, [], []),
        ({"form": {"n": 1100, "m": 1}}, {"form_data": {"n": 550}}, [], ["form wrong", "form not_good"]),
        ({"pause": True}, {"pause": PAUSE}, [], []),
        ({"pause": "approval", "open": 1}, {"pause": PAUSE}, [], ["open not_good", "pause not_good"]),
        ({}, {"receipt": "A1"}, [], ["receipt wrong"]),
        ({"receipt": True, "calls": "order"}, {}, [], ["calls not_good", "receipt not_good"]),
    ]:
        given = Reply.model_validate({"business_type": "text", "answer": "", **reply})
        outcome = TurnResult(turn=ScriptedTurn(say="Hi", **checks), reply=given, expected=[rows])
        assert [f"{fault.check} {fault.grade}" for fault in check_turn(outcome)] == found, (checks, reply)


@pytest.mark.slow
async def test_conversations_at_once_share_nothing_change_nothing_and_are_graded(office, model):
    office.configure(llm=model.settings)
    ordered = office.write("tools/shop.py", TOOL).with_name("ordered")
    office.write("processes/order.yaml", FORM)
    model.otherwise = lambda body: (
        {"reason": "Curt.", "grade": "not_good" if "carry" in str(body["messages"][1]) else "good"}
        if "You grade" in str(body["messages"][0])
        else "Up to 5 days of annual leave carry over [1]."
    )
    opening = {"say": "I need pencils", "process": "order", "form": {"count": 1}, "pause": "form", "open": 1}
    scripts = [
        [opening, {"say": "confirm", "calls": "order", "receipt": True, "open": 0}],
        [opening, {"say": "confirm"}],
        [{"say": CARRY["question"], "attach": {"a.md": "Pens."}, "points": "5 days", "open": 0}],
    ]
    found = EvalSet(name="a", stand_ins={"order": "A1"}, conversations=[{"turns": turns} for turns in scripts])
    async with open_services(office.path) as services:
        await services.read_folders()
        files = set(office.path.glob(".mishu/files/*"))
        filed, unasked, judged = (await evaluate(services, [found])).conversations
    assert (filed.grade, unasked.grade, judged.grade) == ("good", "wrong", "not_good")
    assert filed.turns[1].reply.receipt == "A1" and filed.turns[1].calls[0].arguments["fields"] == {"count": 1}
    assert not judged.turns[0].faults and judged.turns[0].model_calls and not filed.turns[1].model_calls
    assert not ordered.exists() and set(office.path.glob(".mishu/files/*")) == files


def test_with_no_model_conversations_are_skipped(plain_workspace):
    plain_workspace.write("evals/a.yaml", yaml.safe_dump({"conversations": [{"user": "x", "turns": [{"say": "Hi"}]}]}))
    done = mishu_eval(plain_workspace)
    assert done.exit_code == 0 and "skipped, because they need a language model" in done.output

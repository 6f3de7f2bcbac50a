import pytest

from mishu.context import compact
from mishu.core import Message, TooLarge, ToolCall
from mishu.models import Tokens


def round_of(*ids, answered=None):
    calls = [ToolCall(id=id, name="fetch", arguments={}) for id in ids]
    results = [Message(role="tool", content="It costs 1234.56 yuan. " * 40, call_id=id) for id in answered or ids]
    return [Message(role="assistant", content="", tool_calls=calls), *results]


TURNS = [
    Message(role="system", content="Rules."),
    *(Message(role=role, content="Earlier. " * 20) for role in ("user", "assistant")),
    Message(role="user", content="The task."),
    *round_of("a"),
    *round_of("b", "aborted", answered=["b", "stray"]),
    *round_of("c", "d"),
]


def test_m12_calls_and_results_stay_paired_at_every_budget():
    for budget in range(25, 1800, 7):
        kept = compact(TURNS, budget, Tokens())
        assert sum(map(Tokens().of, kept)) <= budget
        assert [call.id for turn in kept for call in turn.tool_calls] == [turn.call_id for turn in kept if turn.call_id]
        assert [turn.role for turn in kept[:2]] == ["system", "user"]
        assert all(turn.content.count("12") == turn.content.count("1234.56") for turn in kept)


def test_a_request_that_cannot_fit_is_refused():
    with pytest.raises(TooLarge):
        compact(TURNS, 10, Tokens())

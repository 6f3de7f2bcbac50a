import pytest

from mishu.evals.matching import contains_phrase, is_copied, missing_rows
from mishu.evals.scoring import faithfulness
from tests.evals.support import BAND, CARRY, run, values
from tests.support.model_server import Fails

VERDICT = {"reason": "Half of it.", "answers": True, "relevant_passages": [1], "supported": 0.5}
VERDICT |= {"reference_in_passages": 1, "reference_in_reply": 0.5, "correct": False}
REWORDED = "You can carry over up to 5 days of annual leave [1]."


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("15 days", "5 days", False),
        ("2.5 days", "5 days", False),
        ("See the rule [5].", "5", False),
        ("It is unpaid.", "paid", False),
        ("最多 5 天。", "5 days|5天", True),
        ("CNY 1,800.", "1800", True),
        ("首付 60 万元", "600000", True),
    ],
)
def test_a_phrase_matches_whole_words_and_numbers(text, phrase, found):
    assert contains_phrase(text, phrase) is found


def test_a_changed_sentence_is_not_a_copy_and_a_row_serves_once():
    assert is_copied("One goes. … Three go. [1]", ["One goes. Two go. Three go."])
    assert not is_copied("One goes. Two stay.", ["One goes. Two go."])
    assert missing_rows([["北京|Beijing", "7"], ["Beijing", "7"]], [["Beijing", 7.001], ["Beijing", 8]]) == [
        "Beijing, 7"
    ]


async def test_with_no_model_code_scores_and_diagnoses_what_it_can(office):
    result = await run(
        office,
        {**CARRY, "points": "5 days", "sources": "leave.md#Carrying over"},
        {**CARRY, "points": ["5 days", "31 March"]},
        {**CARRY, "answer": "Five."},
        {**CARRY, "answerable": False},
        {**BAND, "points": "21100", "sources": "pay.md", "roles": ["hr"]},
        {**BAND, "points": "21100", "sources": "pay.md"},
        {**BAND, "answerable": False},
        {**BAND, "forbidden": "21100", "roles": ["hr"]},
    )
    assert [one.diagnosis for one in result.outcomes] == [
        *("correct", "incomplete", "unchecked", "answered_unanswerable"),
        *("correct", "not_retrieved", "correct", "forbidden"),
    ]
    right, half, unchecked, invented, *_ = result.outcomes
    assert values(right) == dict.fromkeys(result.metrics, 1) | {"hallucination": 0}
    assert "5 days" in right.exchange.passages[0].text
    assert values(half)["completeness"] == 0.5 and half.missing == ["31 March"]
    assert values(unchecked).keys() == {"faithfulness", "answerable", "hallucination"}
    assert values(invented)["hallucination"] == 1
    assert (result.metrics["recall"].value, result.metrics["recall"].cases) == (2 / 3, 3)


async def test_the_judge_gives_only_what_code_cannot_and_one_that_fails_gives_nothing(office, model):
    office.configure(llm=model.settings)
    model.says(REWORDED, VERDICT, REWORDED, VERDICT, REWORDED, Fails(400))
    free = {**CARRY, "answer": "Five, until March."}
    judged, coded, failed = (await run(office, free, {**free, "points": "5 days"}, free)).outcomes
    assert (values(judged)["completeness"], judged.scores["accuracy"].by) == (0.5, "judge")
    assert (values(coded)["accuracy"], coded.scores["accuracy"].by) == (1, "code")
    assert coded.diagnosis == "unfaithful" and values(coded)["hallucination"] == 1
    assert values(failed) == {"answerable": 1, "faithfulness": 1, "hallucination": 0} and failed.remark


def test_faithfulness_allows_rewording_translation_and_arithmetic_but_no_invention():
    evidence = ["The hotel cap is 450 yuan a night. Claims are paid within 7 days."]
    for answer, share in [
        ("For a hotel, the cap is 450 yuan each night [1].", 1),
        ("住宿上限为每晚 450 元。", 1),
        ("The cap is 450 yuan a night, so 900 yuan for 2 nights.", 1),
        ("The hotel cap is 550 yuan a night.", 0),
        ("Claims are paid within 7 days. Directors also get free champagne upgrades.", 0.5),
    ]:
        assert faithfulness(answer, evidence, "What is the cap for 2 nights?") == share, answer


async def test_an_unfaithful_answer_that_reaches_the_asker_lowers_faithfulness_with_no_judge(office, model):
    office.configure(llm=model.settings)
    model.says(REWORDED, f"{REWORDED} Whatever remains gets converted into company shares [1].")
    result = await run(office, *[{**CARRY, "points": "5 days"}] * 2, judge=False)
    assert "company shares" in result.outcomes[1].exchange.reply.answer
    assert [one.diagnosis for one in result.outcomes] == ["correct", "unfaithful"]
    assert result.metrics["faithfulness"].value == 0.75

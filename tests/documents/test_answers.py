import json

import pytest

from mishu.documents import parse, parse_text, split
from tests.documents.files import docx_bytes
from tests.documents.workbooks import xlsx_bytes

QUESTIONS = ["餐补多少？", "饭补标准", "吃饭给多少钱"]
ANSWER = "每天35元。\n出差另计。"
MARKED = f"问：餐补多少？\n相似问：饭补标准|吃饭给多少钱\n答：{ANSWER}"
FILES = {
    "a.xlsx": xlsx_bytes(
        [
            ["常见问题"],
            ["序号", "标准问题（必填）", "答案", "相似问1", "相似问2"],
            [1, QUESTIONS[0], ANSWER, *QUESTIONS[1:]],
        ]
    ),
    "rows.xlsx": xlsx_bytes([["问题", "相似问", "答案"], [*QUESTIONS[:2], ANSWER], ["", QUESTIONS[2]]]),
    "a.csv": f'Answer;Question;Similar questions\n"{ANSWER}";餐补多少？;"饭补标准\n吃饭给多少钱"'.encode("gbk"),
    "a.jsonl": json.dumps({"question": QUESTIONS[0], "answer": ANSWER, "similar": QUESTIONS[1:]}).encode(),
    "a.txt": MARKED.encode(),
    "a.md": f"## Q1: 餐补多少？\n\nSimilar: 饭补标准; 吃饭给多少钱\n\n**A1:** {ANSWER}".encode(),
    "a.docx": docx_bytes(MARKED.split("\n", 2)),
}


def answers(blocks):
    return [(chunk.questions, chunk.text) for chunk in split(blocks)]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_answer_as_written_with_all_its_questions(name):
    assert answers(parse(name, FILES[name])) == [(QUESTIONS, ANSWER)]


def test_answers_are_neither_packed_together_nor_cut():
    long = "Keep all receipts. " * 150 + "End."
    blocks = parse_text(f"Intro.\nQ: One?\nQ: 1?\nA: Yes.\n\nReally.\nQ: Two? A: {long}\n\nOutro.")
    assert answers(blocks) == [([], "Intro."), (["One?", "1?"], "Yes.\n\nReally."), (["Two?"], long), ([], "Outro.")]


@pytest.mark.parametrize(
    "text", ["Q1: sales rose.\nQ2: sales fell.", "Q: Which city?\nA: Oslo\nB: Rome", "问：没有回答"]
)
def test_text_that_only_looks_like_an_answer_stays_as_it_is(text):
    assert answers(parse_text(text)) == [([], text)]


def test_a_multiple_choice_test_stays_a_table():
    assert parse("a.csv", b"question,option A,option B,answer\nWhich?,Oslo,Rome,A")[0].type == "table"


def test_other_columns_and_unanswered_questions_are_not_lost():
    chunks = split(parse("a.csv", b"category,question,answer,owner\nPay,When?,Friday,Ann\nPay,How?,,"))
    assert [chunk.text for chunk in chunks] == ["Friday", "When?; owner: Ann\n\nHow?"]
    assert chunks[0].headings == ("Pay",)

import json
from collections import Counter
from pathlib import Path

import pytest
import xlsxwriter

import mishu.workspace
from mishu.core import SettingsError
from mishu.evals import read_sets
from mishu.text import language_of


def test_the_three_formats_give_the_same_case_from_any_depth(tmp_path):
    (tmp_path / "reviewed").mkdir()
    (tmp_path / "reviewed/a.yaml").write_text(
        "about: x\ncases:\n- {question: 几天？, answer: 5, sources: [a.md, b.md], roles: hr, kind: null}", "utf-8"
    )
    (tmp_path / "b.csv").write_text("Question,answer,sources,roles,kind\n几天？,5,a.md;b.md,hr,\n", "utf-8-sig")
    with xlsxwriter.Workbook(tmp_path / "c.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["question", "answer", "sources", "roles"])
        sheet.write_row(1, 0, ["几天？", 5, "a.md\nb.md", "hr"])
    (tmp_path / "baseline.json").write_text("{}")
    first, second, third = (one.cases for one in read_sets([tmp_path]))
    assert first == second == third and first[0].sources == ["a.md", "b.md"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "cases: [{question: a}, {id: two, question: b, kind: odd}]", r", case 2 \(two\): `kind`"),
        ("a.yaml", "cases: [{question: a, anser: b}]", ", case 1: unknown setting `anser`. Did you mean `answer`"),
        ("a.yaml", "cases: [{question: a, points: ['b|']}]", ", case 1: .*empty alternative"),
        ("a.yaml", "cases: [{question: a, points: b, answerable: false}]", ", case 1: .*answerable"),
        ("a.yaml", "conversations: [{turns: [{say: a, pionts: b}]}]", ": .*mean `conversations.0.turns.0.points`"),
        ("a.yaml", "cases: text", ": `cases` must be a list"),
        ("a.csv", "question,answer\na,b\n,c\n", ", row 3: `question` is missing"),
        ("a.csv", "question\na,b\n", ", row 2: column 2 has no name"),
        ("a.csv", "question,rows\na,b\n", ", row 2: rows"),
        ("a.xlsx", "junk", " cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_case_and_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(SettingsError, match=name + cause):
        read_sets([tmp_path])


def test_the_sample_set_is_large_mixed_marked_and_all_in_its_baseline():
    folder = Path(mishu.workspace.__file__).parent / "sample/evals"
    found, talks = read_sets([folder])
    languages = Counter(language_of(one.turns[0].say) for one in talks.conversations)
    assert talks.written_by == "model" and min(languages["en"], languages["zh"]) >= 30
    assert all(turn.answer for one in talks.conversations for turn in one.turns)
    mix = Counter((case.kind, language_of(case.question)) for case in found.cases if case.sources)
    assert found.written_by == "model" and len(mix) == 8 and mix.total() >= 100
    assert not all(case.answerable for case in found.cases)
    assert {case.key for case in found.cases} == json.loads((folder / "baseline.json").read_text())["cases"].keys()

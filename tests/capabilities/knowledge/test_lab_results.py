import pytest

from mishu.capabilities.knowledge import Located, trends
from mishu.capabilities.knowledge.lab_results import readings_in
from mishu.capabilities.knowledge.passages import _passages
from mishu.documents import parse, split


def compared(question, *files, name="a.md"):
    passages = [list(_passages(split(parse(name, text.encode())), "a")) for text in files]
    readings = [
        Located(**one.model_dump(), document_id="d", document="a") for own in passages for one in readings_in(own)
    ]
    return [(str(trend.earlier_value), str(trend.later.value)) for trend in trends(question, readings)]


@pytest.mark.parametrize(
    ("question", "wanted", "other"),
    [
        ("my total cholesterol", "Total Cholesterol", "VLDL Cholesterol"),
        ("my hemoglobin", "Hemoglobin", "Mean Corpuscular Hemoglobin"),
        ("my fasting glucose", "Glucose, fasting", "Glucose, 2 hour"),
        ("我的高密度脂蛋白", "高密度脂蛋白胆固醇", "非高密度脂蛋白胆固醇"),
        ("我的肌酐", "血清肌酐", "肌酐清除率"),
        ("我的血糖", "葡萄糖", "# 尿常规\n\n葡萄糖"),
        ("我的血糖", "空腹血糖", "空腹血糖高于"),
    ],
)
def test_an_indicator_with_a_similar_name_is_another(question, wanted, other):
    files = [f"Collected 2026-0{n}-01\n\n{wanted} {n} mg/dL\n\n{other} 99 mg/dL" for n in (3, 4)]
    assert compared(question, *files) == [("3", "4")]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("日期：2026-09-01\n\n|项目|上次结果|本次结果|单位|\n|-|-|-|-|\n|血糖|5.0|8.2|mmol/L|", [("5.0", "8.2")]),
        ("# 2026年4月1日\n\n血糖 6 mmol/L\n\n# 2026年9月1日\n\n血糖 7 mmol/L", [("6", "7")]),
        ("上次体检：2025-01-05\n\n本次体检：2026-10-05\n\n血糖 7 mmol/L", [("5.0", "7")]),
        ("日期：2026-09-01\n\n血糖 >30 mmol/L", [("None", "30")]),
        ("姓名：李桂兰\n\n日期：2026-09-01\n\n血糖 9.2 mmol/L", []),
        ("日期：2026-09-01\n\n血糖 6 mmol/L\n\n血糖 7 mmol/L", []),
        (f"日期：2026-01-01\n\n血糖 {'9' * 31} mg/dL", [("None", "5.0")]),
    ],
)
def test_only_the_right_two_readings_are_subtracted(later, expected):
    assert compared("我的血糖有什么变化", "姓名：张三\n\n日期：2026-03-01\n\n血糖 5.0 mmol/L", later) == expected


def test_a_log_is_read_and_answers_only_questions_about_it():
    log = "日期,空腹血糖(mmol/L),体重(kg)\n2026-03-01,5.1,70\n2026-04-01,5.6,71\n"
    asked = ("我的体重变化", "我的血糖仪报销多少钱", "我妈妈的血糖是多少")
    assert [compared(text, log, name="a.csv") for text in asked] == [[("70", "71")], [], []]

import pytest

from mishu.capabilities.knowledge.questions import asks_the_same, stands_alone


@pytest.mark.parametrize(
    "message",
    [
        "And for managers?",
        "OK, and in Shanghai?",
        "What about part-time staff in the Beijing office?",
        "Does it apply to interns?",
        "Does the same hold for contractors?",
        "Is that per night?",
        "Who approves it?",
        "Why?",
        "How much for senior managers?",
        "In Hong Kong?",
        "部门经理呢",
        "那经理呢？",
        "它适用于实习生吗",
        "这个需要谁审批？",
        "实习生也一样吗？",
    ],
)
def test_a_message_that_points_back_never_stands_alone(message):
    assert not stands_alone(message)


@pytest.mark.parametrize(
    "message",
    ["Managers?", "How long?", "Any exceptions?", "上海的是多少？", "要多久？", "经理有几天"],
)
def test_a_bare_question_does_not_stand_alone_after_other_turns(message):
    assert not stands_alone(message, after_others=True)


@pytest.mark.parametrize(
    "question",
    [
        "What is the hotel limit?",
        "What is the hotel limit for managers?",
        "Can employees carry over their leave?",
        "Is it possible to carry over leave?",
        "How long does it take to get a refund?",
        "Is there a meal allowance?",
        "What are this year's public holidays?",
        "For managers, what is the hotel limit?",
        "In which city is the head office?",
        "How do I reset my password?",
        "酒店限额是多少？",
        "带薪年假有几天？",
        "年假可以结转吗",
        "其他费用怎么报销？",
        "经理的住宿标准是多少呢？",
    ],
)
def test_a_whole_question_stands_alone_after_other_turns(question):
    assert stands_alone(question, after_others=True)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("What is the hotel limit?", "ｗｈａｔ＇ｓ the HOTEL limit, please", True),
        ("酒店的限额是多少？", "请问酒店限额是多少呢", True),
        ("产假有多少天", "陪产假有多少天", False),
        ("When is the training?", "Where is the training?", False),
        ("男员工每年可以休多少天带薪育儿假", "女员工每年可以休多少天带薪育儿假", False),
    ],
)
def test_questions_are_the_same_despite_their_form_but_not_with_another_word(one, other, is_same):
    assert asks_the_same(one, other) == is_same

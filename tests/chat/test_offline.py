import pytest

from mishu.chat.phrases import kind_of

TRIP = """
title: [出差申请, Business trip]
examples: [帮我申请出差, 下周一去上海出差, I want to apply for a business trip]
fields: {start: {type: datetime, label: 出发时间}, destination: {label: 目的地}}
submit: {tool: calculate}
"""
CLAIM = """
title: [报销, Expense claim]
examples: [我要报销, 报销打车费86元, Submit my expenses, I want to claim my hotel expenses]
fields: {amount: {type: number, label: 金额}}
submit: {tool: calculate}
"""
HANDBOOK = """# Handbook

## Meal allowance

The meal allowance on a trip is 150 yuan a day.

## Marriage leave

Marriage leave is 10 days.

## 年假

年假最多可以结转5天。
"""


@pytest.fixture
def open_ann(plain_workspace, stack):
    async def open():
        plain_workspace.write("processes/trip.yaml", TRIP)
        plain_workspace.write("processes/claim.yaml", CLAIM)
        plain_workspace.write("knowledge/hr/handbook.md", HANDBOOK)
        plain_workspace.write("knowledge/hr/faq.md", "问：陪产假有多少天？\n答：15 天。\n")
        return (await stack.enter_async_context(plain_workspace.open())).user("ann")

    return open


def test_orders_are_told_from_statements_and_searches():
    for kind, texts in {
        "order": "Send Bo a mail|Water the plants.|Could you book a room?|I need a new laptop|Remember to call Bo."
        "|Please turn off the lights.|周五提醒我交报告|给小王发一封邮件。|帮我订明天的会议室|订一张去北京的票。",
        "statement": "Bo is my manager.|Yesterday the printer moved.|Please remember that I am vegetarian"
        "|I want to visit Japan.|Call me Ann.|请记住我的工位在三楼|我要结婚了|小王是我的经理",
        "question": "Please tell me the hotel limit|Can you carry over leave?|帮我查年假规定|发票怎么开",
        "keywords": "transfer limit for new accounts|email signature|报销时限|请假流程|通知期",
    }.items():
        assert {text: kind_of(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), kind)


async def test_an_open_form_takes_its_values_after_a_side_question_or_says_that_it_has_not(open_ann):
    ann = await open_ann()
    for session, (request, remark, refusal, values, place) in enumerate(
        [
            ("帮我申请出差", "今天天气真好。", "没有填入", "2027年5月6日上午十点出发，去银川", "银川"),
            (
                "I want to apply for a business trip",
                "It is a long way west.",
                "Nothing in that message",
                "I fly out on 6 May 2027 at 10am to see a client in Yinchuan",
                "Yinchuan",
            ),
        ]
    ):
        replies = [
            await ann.chat(one, session_id=f"s{session}") for one in (request, "年假可以结转吗？", remark, values)
        ]
        assert replies[1].citations and refusal in replies[2].answer
        assert replies[3].form_data == {"start": "2027-05-06 10:00", "destination": place}


async def test_what_rules_cannot_do_opens_no_form_and_is_not_noted(open_ann):
    ann = await open_ann()
    for text, answer in [
        ("Remind me on Friday to submit my expenses", "I can't do that"),
        ("周五提醒我要报销", "做不了"),
        ("Hotel expenses in 2025", "I don't know"),
        ("Can you show me my hotel expenses?", "I don't know"),
        ("confirm", "nothing to confirm"),
        ("确认", "没有等待确认"),
        ("帮我申请出差，另外报销打车费86元", "请分开发送"),
        ("I want to claim my hotel expenses and what is the meal allowance?", "send each by itself"),
        ("How long is marriage leave? Also send Bo a mail.", "one request at a time"),
    ]:
        reply = await ann.chat(text)
        assert answer in reply.answer and not reply.process_id, (text, reply.answer)


async def test_a_nearby_subject_or_an_earlier_question_is_not_quoted(open_ann):
    ann = await open_ann()
    await ann.chat("My dog is called Rex.")
    for text in (
        "gym allowance",
        "How much is the gym allowance?",
        "What is my gym allowance?",
        "How many days is bereavement leave?",
        "What is my cat called?",
        "产假有多少天",
        "产假有几天",
    ):
        assert (await ann.chat(text)).confidence == 0, text
    for text, answer in [
        ("How much is the meal allowance?", "150"),
        ("陪产假有几天", "15"),
        ("What is my dog called?", "Rex"),
    ]:
        assert answer in (await ann.chat(text)).answer, text

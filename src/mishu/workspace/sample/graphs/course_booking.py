"""Booking a training course, with no language model. Try: @course_booking 我要报名 Python 数据分析课"""

import re
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

import mishu
from mishu.text import language_of, normalise

offer = {
    "description": "Books a seat on a training course. 报名培训课程。",
    "examples": [
        "我要报名 Python 数据分析课",
        "帮我预约反洗钱培训",
        "我想报一门培训课程",
        "Book me on the public speaking course",
        "Sign me up for the Python class",
        "I want to enrol in a training course",
    ],
}

TRIES = 3
WORDING = {
    "which": {"en": "Which one course would you like: {names}?", "zh": "您想报名哪一门课程：{names}？"},
    "unknown": {"en": "I could not tell which course you mean, so nothing was booked.", "zh": "没能确定课程，未报名。"},
    "confirm": {"en": "Book {name} for {fee} yuan?", "zh": "确认报名《{name}》并支付 {fee} 元吗？"},
    "full": {"en": "{name} is full. Join its waiting list?", "zh": "《{name}》已满员。要加入候补名单吗？"},
    "declined": {"en": "Nothing was booked.", "zh": "好的，未报名。"},
    "booked": {"en": "You are booked on {name}, number {number}.", "zh": "已报名《{name}》，编号 {number}。"},
    "waiting": {"en": "You are on the waiting list for {name}.", "zh": "已加入《{name}》的候补名单。"},
    "already_booked": {"en": "You already have a seat on {name}.", "zh": "您已经报名了《{name}》。"},
    "already_waiting": {"en": "You are already waiting for {name}.", "zh": "您已在《{name}》的候补名单中。"},
}


class State(TypedDict, total=False):
    task: str
    replies: list[str]
    names: list[str]
    course: dict[str, Any]
    status: str
    number: int
    answer: str


def say(state: State, key: str) -> str:
    language, course = language_of(state["task"]), state.get("course", {})
    names = ("、" if language == "zh" else ", ").join(state.get("names", []))
    return WORDING[key][language].format(
        name=course.get(language), fee=course.get("fee"), number=state.get("number"), names=names
    )


def validate(state: State) -> State:
    replies, courses = state.get("replies", []), mishu.call_tool("course_list")
    text = normalise([state["task"], *replies][-1])
    named = [course for course in courses if re.search(f"(?<![a-z])({'|'.join(course['words'])})(?![a-z])", text)]
    if len(named) != 1:
        names = [course[language_of(state["task"])] for course in named or courses]
        return {"status": "unclear" if len(replies) < TRIES else "unknown", "names": names}
    [course] = named
    if course["mine"] == "booked" or (course["mine"] and course["free"] <= 0):
        return {"course": course, "status": f"already_{course['mine']}"}
    return {"course": course, "status": "open" if course["free"] > 0 else "full"}


def choose(state: State) -> State:
    return {"replies": [*state.get("replies", []), str(interrupt(say(state, "which")))]}


def agrees(state: State, key: str) -> bool:
    return bool(interrupt({"kind": "approval", "message": say(state, key), "course": state["course"]["id"]}))


def confirm(state: State) -> State:
    return {"status": "confirmed" if agrees(state, "confirm") else "declined"}


async def book(state: State) -> Any:
    return await mishu.call_tool("course_book", course=state["course"]["id"])


def full(state: State) -> Any:
    if not agrees(state, "full"):
        return {"status": "declined"}
    return mishu.call_tool("course_wait", course=state["course"]["id"])


def reply(state: State) -> State:
    return {"answer": say(state, state["status"])}


def after_validate(state: State) -> str:
    return {"unclear": "choose", "open": "confirm", "full": "full"}.get(state["status"], "reply")


graph = StateGraph(State)
for node in (validate, choose, confirm, book, full, reply):
    graph.add_node(node)
graph.add_edge(START, "validate")
graph.add_conditional_edges("validate", after_validate)
graph.add_edge("choose", "validate")
graph.add_conditional_edges("confirm", lambda state: "book" if state["status"] == "confirmed" else "reply")
# The last seat may go while the person decides.
graph.add_conditional_edges("book", lambda state: "full" if state["status"] == "full" else "reply")
graph.add_edge("full", "reply")
graph.add_edge("reply", END)

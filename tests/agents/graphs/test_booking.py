import pytest

from tests.agents.graphs.booking import bookings, install


@pytest.fixture
async def centre(harness):
    install(harness.workspace)
    await harness.restart()
    return harness


async def ask(user, text):
    return await user.runs.wait((await user.runs.start("course_booking", text)).id)


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("我要报名Python课", "确认报名《Python 数据分析》并支付 800 元吗？", "已报名《Python 数据分析》，编号 1。"),
        (
            "Sign me up for data analysis",
            "Book Data Analysis with Python for 800 yuan?",
            "You are booked on Data Analysis with Python, number 1.",
        ),
    ],
)
async def test_a_course_is_booked_once_confirmed_in_the_askers_language(centre, text, question, answer):
    run = await ask(centre.ann, text)
    assert (run.pause.question["message"], bookings(centre.workspace.path)) == (question, [])
    assert (await centre.answer(run, True)).output == answer
    assert (await ask(centre.ann, text)).details["state"]["status"] == "already_booked"
    assert bookings(centre.workspace.path) == [("python", "ann", "booked", 800)]


@pytest.mark.parametrize("text", ["Python, please", "Public speaking, please"])
async def test_a_no_books_nothing(centre, text):
    run = await centre.answer(await ask(centre.ann, text), False)
    assert (run.output, bookings(centre.workspace.path)) == ("Nothing was booked.", [])


async def test_an_unknown_course_is_asked_for_three_times(centre):
    run = await ask(centre.ann, "Book me on YAML")
    for _ in range(3):
        assert "Public Speaking" in run.pause.question["message"]
        run = await centre.answer(run, "knitting")
    assert "could not tell" in run.output


async def test_whoever_confirms_after_the_last_seat_has_gone_is_offered_the_waiting_list(centre):
    people = [centre.app.user(name, roles=[]) for name in ("bo", "cy", "ann")]
    runs = [await ask(person, "反洗钱") for person in people]
    for person, run in zip(people, runs, strict=True):
        await person.runs.resume(run.id, run.pause.id, True)
        late = await person.runs.wait(run.id)
    assert "已满员" in late.pause.question["message"]
    await centre.answer(late, True)
    assert [row[2:] for row in bookings(centre.workspace.path)] == [("booked", 300), ("booked", 300), ("waiting", 0)]

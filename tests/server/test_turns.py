"""What a chat client is given to draw a conversation as it was left."""

from mishu.core import DataResult, Reply, Rows
from mishu.server.protocols.completions import _appendix
from tests.support.model_server import calls
from tests.support.serving import ok


async def test_a_turn_says_whether_it_acted_and_a_flag_queues_again_once_its_review_has_ended(llm, api):
    ann, root = await api.user("ann"), await api.user("root", "admin")
    llm.says("Hello.", calls("memory_add", text="I like tea"), "Noted.")
    for content in ("Hello there", "Remember that I like tea"):
        ok(await ann.post("/v1/chat", json={"content": content, "session_id": "s1"}))

    async def turns():
        return ok(await ann.get("/v1/sessions/s1/messages"))["turns"]

    async def flag():
        path = f"/v1/runs/{(await turns())[0]['run_id']}/feedback"
        return ok(await ann.post(path, json={"rating": "down", "review": True}))["review_run_id"]

    for _ in range(2):
        assert [turn["in_review"] for turn in await turns()] == [False, False]
        assert await flag() == await flag()
        assert [(turn["repeatable"], turn["rating"], turn["in_review"]) for turn in await turns()] == [
            (True, "down", True),
            (False, None, False),
        ]
        [waiting] = ok(await root.get("/v1/reviews"))["reviews"]
        ok(await root.post(f"/v1/reviews/{waiting['id']}", json={"answer": True}))


def test_a_client_that_shows_only_text_gets_every_table():
    def shown(answer, *tables):
        results = [DataResult(source="s", title=title, table=Rows(columns=["n"], rows=rows)) for title, rows in tables]
        return _appendix(Reply(business_type="data_form", answer=answer, results=results)).strip()

    head = "| n |\n| --- |\n"
    assert shown("", ("A", [[1], [2]]), ("B", [[3]])) == f"**A**\n\n{head}| 1 |\n| 2 |\n\n**B**\n\n{head}| 3 |"
    assert shown("See the table.", ("A", [[1200.5]])) == f"{head}| 1200.5 |"
    assert shown("It is 1,200.5.", ("A", [[1200.5]])) == ""

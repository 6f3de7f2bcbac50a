import pytest

from tests.support.model_server import Says, calls
from tests.support.serving import error_of, ok

HOTEL = {"travel.md": "The hotel limit is 450 yuan a night from 3 March 2026. It is reviewed on 9 June."}
QUESTION = "What is the hotel limit?"


async def test_a_curated_answer_is_returned_as_written_and_only_for_its_questions(library, model):
    ann = await library({"faq.csv": "问题,答案,相似问\n年假可以结转吗,可以，最多5天。,没休完的年假怎么办\n"})
    reply = await ann.chat("没休完的年假怎么办？")
    assert (reply.answer, reply.sources, model.requests) == ("可以，最多5天。", ["faq.csv"], [])
    await ann.chat("病假可以结转吗？")
    assert model.requests


async def test_synonyms_rules_and_pins_bring_passages_that_search_alone_would_not(library, model):
    texts = {"leave.md": "带薪休假共10天", "gifts.md": "Declare anything over 200.", "law.md": "Be honest."}
    rules, synonyms = [{"match": ["present"], "document": "gifts.md"}], [["PTO", "带薪休假"]]
    ann = await library(texts, {"rules": rules}, knowledge={"synonyms": synonyms})
    await library.admin.amend("hr", "law.md", pinned=True)
    found = [await ann.knowledge.search(query) for query in ("ＰＴＯ", "a present for me", "presentation")]
    assert [[(hit.document, hit.route) for hit in hits] for hits in found] == [
        [("leave.md", "search")],
        [("gifts.md", "rule")],
        [],
    ]
    await ann.chat("PTO有几天？")
    assert "Be honest." in model.prompts[-1]


async def test_the_graph_leads_over_two_steps_but_not_through_a_forbidden_one(library, model):
    texts = {"a.md": "Atlas is maintained by Orion.", "c.md": "Pia Lund sits with Kim Oru, who leads the Zephyr desk."}
    model.relations.otherwise = {
        "relations": [
            {"subject": name, "relation": "sits with", "object": "Pia Lund"} for name in ("Kim Oru", "Nobody")
        ]
    }
    ann = await library(texts, {"graph": True})
    await library.admin.add_text("hr", "b", "Pia Lund is the head of Orion.", roles=["hr"])
    while await library.app._services.knowledge.graph.next_passage():
        pass
    hana = library.app.user("hana", roles=["hr"])
    assert [(edge.document, edge.hop) for edge in await hana.knowledge.graph("hr", "Atlas")] == [("a.md", 1), ("b", 2)]
    assert [hit.route for hit in await hana.knowledge.search("Who runs Atlas?")] == ["search", "graph"]
    assert len(await ann.knowledge.search("Who runs Atlas?")) == len(await ann.knowledge.graph("hr", "Atlas")) == 1
    assert [edge.subject for edge in await ann.knowledge.graph("hr", "Pia Lund")] == ["Kim Oru"]


async def test_a_hit_brings_its_table_or_its_neighbours(library, model):
    rows = "".join(f"城市{n}号,{1000 + n}\n" for n in range(60))
    ann = await library({"limits.csv": f"城市,上限\n{rows}", "a.md": "# A\n\nFirst.\n\n# B\n\nMiddle.\n\n# C\n\nLast."})
    [hit] = await ann.knowledge.search("城市30号", k=1)
    assert hit.text in hit.context and len(hit.context) > len(hit.text)
    assert (await ann.knowledge.search("middle", neighbours=1))[0].context == "First.\n\nMiddle.\n\nLast."


async def test_the_model_searches_again_within_its_budget(library, model):
    ann = await library(HOTEL, search={"retries": 1})
    model.says(calls("knowledge_search", query="hotel limit"), calls("knowledge_search", query="cap"), "450 yuan [1].")
    assert (await ann.chat("Lodging cap?")).answer == "450 yuan [1]."
    assert "No more searches" in model.prompts[-1]


@pytest.mark.parametrize(
    "wrong",
    [
        "The limit is 500 yuan [1].",
        "The limit holds from 9 March 2026 [1].",
        "It is {{=450*17}} [1].",
        "The hotel limit is 2026 yuan [1].",
        "The limit holds from 3/9/2026 [1].",
        "The limit is reviewed in October [1].",
        "上限是伍佰元[1]。",
        "上限是六百八[1]。",
    ],
)
async def test_what_fails_is_repaired_once_also_when_streaming(library, model, wrong):
    ann = await library(HOTEL)
    model.says(wrong, "The limit is 450 yuan from March 3 [1].")
    events = [event async for event in ann.stream(QUESTION)]
    assert (
        "".join(event.text for event in events) == events[-1].reply.answer == "The limit is 450 yuan from March 3 [1]."
    )
    assert wrong in model.prompts[1] and events[-1].reply.notices == []


async def test_code_works_out_a_sum_of_known_figures(library, model):
    ann = await library(HOTEL)
    model.says("The hotel limit is {{=450*4}} yuan [1].")
    assert (await ann.chat("What is the hotel limit for 4 nights?")).answer == "The hotel limit is 1800 yuan [1]."


async def test_support_is_scored_and_a_low_confidence_gives_way_to_a_quote(library, model):
    ann = await library(HOTEL, search={"min_support": 0.6})
    model.says("The hotel limit is 450 yuan [1].", "Directors fly private jets [1].")
    good, bad = await ann.chat(QUESTION), await ann.chat(QUESTION)
    assert (good.citations[0].support, bad.notices[0].type) == (1, "low_confidence") and "jets" not in bad.answer


@pytest.mark.parametrize(
    ("base", "others", "shown"),
    [
        ({"samples": 3}, ["It is 450 [1].", "NO_ANSWER"], True),
        ({"samples": 3}, ["It is 9 [1].", "NO_ANSWER"], False),
        ({"second_opinion": True}, ["It is 9 [1]."], False),
    ],
)
async def test_a_base_can_demand_agreement(library, model, base, others, shown):
    ann = await library(HOTEL, {**base, "on_doubt": "decline"}, second_llm={**model.settings, "model": "other"})
    model.says("The hotel limit is 450 yuan [1].", *others)
    assert any("450" in event.text for event in [event async for event in ann.stream(QUESTION)]) == shown
    assert (model.requests[-1]["model"] == "other") == ("second_opinion" in base)


async def test_a_doubtful_answer_goes_to_a_reviewer_and_comes_back(library, model):
    ann = await library(HOTEL, {"samples": 2, "on_doubt": "review", "reviewer": "expert"})
    model.says("The hotel limit is 450 yuan [1].", "NO_ANSWER")
    assert "for review" in (await ann.chat(QUESTION, session_id="s1")).answer
    expert, [review] = (
        library.app.user("eve", roles=["expert"]).runs,
        [run for run in await ann.runs.all() if run.flow == "review"],
    )
    pause = (await ann.runs.wait(review.id)).pause
    assert "450" in (await expert.get(review.id)).pause.question["draft"]["answer"]
    await expert.resume(review.id, pause.id, {"approved": True, "comment": "Tax included."})
    await ann.runs.wait(review.id)
    last = (await ann.history("s1"))[-1].reply
    assert last.answer.endswith("450 yuan [1].\nTax included.") and last.sources == ["travel.md"]


EARLY = """体检日期：2026年3月2日

| 项目 | 结果 | 单位 | 参考范围 |
|-|-|-|-|
| 空腹血糖 | 5.4 | mmol/L | 3.9-6.1 |
| 餐后血糖 | 7.7 | mmol/L | <7.8 |
"""


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("Fasting glucose 6.3 mmol/L (3.9-6.1)", "rose by 0.9 mmol/L"),
        ("Fasting glucose: 90 mg/dL", "fell by 7.29 mg/dL"),
        ("Fasting glucose 6.3 U/L", "cannot convert"),
    ],
)
async def test_readings_in_ones_own_files_are_compared_by_code(library, model, plain_workspace, line, said):
    ann = await library({}, llm=False)
    await ann.attach(
        plain_workspace.write("b/report.md", f"Date of birth: 1990-01-05\n\nCollected 2026-09-08\n\n{line}")
    )
    await ann.attach(plain_workspace.write("a/report.md", EARLY))
    reply = await ann.chat("How did my blood sugar change between my last two reports?")
    assert said in reply.answer and "2026-03-02: 5.4 mmol/L (reference 3.9-6.1)" in reply.answer and not model.requests
    assert (reply.sources, reply.citations[1].quote) == (["report (2).md", "report.md"], line)


async def test_a_model_compares_readings_with_a_tool(library, model, plain_workspace):
    ann = await library({})
    await ann.attach(plain_workspace.write("a/report.md", EARLY))
    await ann.attach(plain_workspace.write("b/late.md", "Collected 2026-09-08\n\nFasting glucose 6.3 mmol/L"))
    model.says(calls("compare_readings", indicator="fasting glucose"), "It rose by 0.9 mmol/L, to 6.3 mmol/L [2].")
    reply = await ann.chat("Is my sugar worse?")
    assert "+0.9 mmol/L" in model.prompts[-1] and "rose by 0.9" in reply.answer and reply.sources == ["late.md"]


async def test_an_attachment_is_private_and_erasable(api, workspace, services):
    ann, root = await api.user("ann"), await api.user("root", "admin")
    id = ok(await ann.post("/v1/files", files={"file": ("lease.txt", "The rent is zq48217 crowns.")}))["id"]
    asked = {"content": "What does this say?", "attachments": [id]}
    assert "zq48217" in ok(await ann.post("/v1/chat", json=asked))["data"]["answer"]
    error_of(await root.post("/v1/chat", json=asked), 404)
    error_of(await root.get(f"/v1/files/{id}"), 404)
    for path in ("", "/@ann/documents", "/@ann/documents/lease.txt", "/@ann/versions/lease.txt"):
        assert "lease" not in (await root.get(f"/v1/knowledge{path}")).text
    assert "zq48217" not in (await root.post("/v1/chat", json={"content": "What is the rent?"})).text
    assert ok(await ann.delete(f"/v1/files/{id}"))["files"] == [id]
    assert await workspace.places_holding("zq48217", services.database) == []


@pytest.mark.parametrize(
    ("curated", "asked"),
    [
        ("试用期员工可以申请年假吗", "非试用期员工可以申请年假吗"),
        ("Can a manager approve a director's expenses?", "Can a director approve a manager's expenses?"),
    ],
)
async def test_a_curated_answer_is_not_given_to_the_opposite_question(library, curated, asked):
    ann = await library({"faq.csv": f"question,answer\n{curated},Never.\n"})
    assert [(await ann.knowledge.search(text))[0].route for text in (curated, asked)] == ["curated", "search"]


async def test_the_askers_own_date_is_not_confirmed(library, model):
    ann = await library(HOTEL)
    model.otherwise = "Yes, the hotel limit holds from 9 March 2026 [1]."
    assert "Yes" not in (await ann.chat("Does the hotel limit hold from 9 March 2026?")).answer


async def test_d6_plain_chat_shows_no_marker_but_keeps_code(library, model):
    ann = await library({})
    model.says(Says(["Use a[1]. It is late [", "9]", ". 好。"]), "Use a[1]. It is late. 好。")
    events = [event async for event in ann.stream("Draft a note.")]
    assert events[-1].reply.answer == "Use a[1]. It is late. 好。" and "[9]" not in "".join(e.text for e in events)


async def test_d7_a_withdrawn_figure_returns_neither_by_review_nor_by_a_later_reply(library, model):
    ann = await library(HOTEL, {"samples": 2, "on_doubt": "review", "reviewer": "expert"})
    model.says(*["The hotel limit is 450 yuan [1]."] * 2, "上限450元", "The hotel limit is 450 yuan [1].", "NO_ANSWER")
    for text in (QUESTION, "Translate that: please", QUESTION):
        await ann.chat(text, session_id="s1", business_type="rag_qa" if text == QUESTION else "text_chat")
    [review] = [run for run in await ann.runs.all() if run.flow == "review"]
    pause = (await ann.runs.wait(review.id)).pause
    await library.admin.delete("hr", "travel.md")
    await library.app.user("eve", roles=["expert"]).runs.resume(review.id, pause.id, True)
    await ann.runs.wait(review.id)
    assert "450" not in str((await ann.context("More?", max_tokens=4000, session_id="s1")).messages)


async def test_a_quoted_answer_skips_what_is_beside_the_point_and_its_citation_does_not(library):
    filler = "Staff should plan journeys early and keep their calendars current. " * 9
    text = f"The hotel limit is 450 yuan. {filler}In Lhasa the hotel limit is 600 yuan."
    reply = await (await library({"a.md": text}, llm=False)).chat(QUESTION)
    assert len(reply.answer) < 510 and "450" in reply.answer and " … " in reply.answer and "600" in reply.answer
    assert reply.citations[0].quote == text

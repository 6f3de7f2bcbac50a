import uuid

from playwright.async_api import expect

from tests.support.serving import ok


async def test_a_typed_correction_is_kept_alone_under_a_whole_question_and_held_when_its_source_changes(sign_in, demo):
    ann, admin, kb = await sign_in(), await sign_in("admin"), f"b{uuid.uuid4().hex[:8]}"
    whole, documents = "What is the kayak allowance for managers?", f"/knowledge/{kb}/documents"

    async def write(text):
        ok(await admin.api.post(documents, json={"documents": [{"name": "kayaks", "text": text}]}))

    async def ask(content, **options):
        return ok(await ann.api.post("/chat", json={"content": content, "business_type": "rag_qa", **options}))["data"]

    await write("The kayak allowance is 450 yuan. For managers the kayak allowance is 600 yuan.")
    demo.model.says("The kayak allowance is 450 yuan [1].", "For managers the kayak allowance is 600 yuan [1].")
    await ask("What is the kayak allowance?", session_id="s1")
    run = (await ask("And for managers?", session_id="s1"))["run_id"]
    ok(await ann.api.post(f"/runs/{run}/feedback", json={"rating": "down", "review": True}))

    await admin.open("reviews")
    review = admin.page.get_by_role("article").filter(has_text=ann.user)
    await expect(review).to_contain_text("What is the kayak allowance?")
    await expect(review).to_contain_text("Sends Mishu's reply as it is.")
    await review.get_by_label("Your answer").fill("It is 650 yuan.")
    await review.get_by_role("combobox").select_option(kb)
    await expect(approve := review.get_by_role("button", name="Approve")).to_be_disabled()
    await review.get_by_role("textbox", name="Question").fill(whole)
    await expect(review).to_contain_text("Sends your answer alone")
    await approve.click()
    await expect(review).to_have_count(0)
    told = ok(await ann.api.get("/sessions/s1/messages"))["messages"][-1]["content"]
    assert "650 yuan" in told and "600 yuan" not in told and (await ask(whole))["answer"] == "It is 650 yuan."

    await write("For managers the kayak allowance is 700 yuan.")
    await admin.page.reload()
    held = admin.page.get_by_role("article").filter(has_text=kb).filter(has_text="Rests on")
    await expect(held).to_contain_text("Its source has changed")
    await held.get_by_role("textbox", name="Answer").fill("It is 700 yuan.")
    await held.get_by_role("button", name="Keep").click()
    await expect(held).to_have_count(0)
    assert (await ask(whole))["answer"] == "It is 700 yuan."

    ok(await admin.api.delete(f"{documents}/kayaks"))
    await admin.page.reload()
    await held.get_by_role("button", name="Drop").click()
    await admin.page.get_by_role("dialog").get_by_role("button", name="Drop").click()
    await expect(held).to_have_count(0)
    assert ok(await admin.api.get(documents))["documents"] == []

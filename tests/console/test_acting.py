"""What is filed is what is on the screen, and the screen shows what was filed."""

import asyncio
import re

from playwright.async_api import expect

from tests.support.model_server import calls
from tests.support.serving import ok, until

NOT_SENT = "Your message has not been sent"


async def with_a_form(sign_in, demo):
    ann = await sign_in()
    demo.model.says(calls("form_parking", days=3), "Here it is.")
    await ann.ask("A parking permit for 3 days")
    await expect(ann.answer).to_contain_text("Ready to submit")
    return ann


async def receipts(ann):
    runs = ok(await ann.api.get("/runs?status=done"))["runs"]
    return [run["details"]["receipt"] for run in runs if run["flow"] == "parking"]


async def files_of(ann):
    return sorted(file["name"] for file in ok(await ann.api.get("/files"))["files"])


async def until_files(ann, *names):
    async def are_so():
        return await files_of(ann) == list(names)

    await until(are_so)


async def attach(ann, name):
    file = {"name": name, "mimeType": "text/plain", "buffer": f"The notes in {name}.".encode()}
    await ann.page.locator("input[type=file]").set_input_files(file)
    await expect(ann.button(f"Remove {name}").last).to_be_visible()


async def test_typed_words_never_bypass_or_drop_a_forms_unsaved_edits(sign_in, demo):
    ann = await with_a_form(sign_in, demo)
    main, days = ann.page.get_by_role("main"), ann.field("Days")
    await days.fill("2")
    await ann.page.reload()
    await expect(days).to_have_value("2")
    await ann.say("Hello there")
    await expect(ann.page.locator("article.answer")).to_have_count(3)
    await expect(days).to_have_value("2")

    await days.fill("99")
    await ann.say("confirm")
    await expect(main).to_contain_text(NOT_SENT)
    await expect(ann.answer.get_by_text("Days: give at most 30.")).to_be_visible()
    await expect(ann.page.get_by_role("textbox", name="Message")).to_have_value("confirm")
    assert await receipts(ann) == []

    await days.fill("1")
    await ann.page.get_by_role("textbox", name="Message").fill("确认")
    await ann.page.keyboard.press("Enter")
    await expect(ann.answer).to_contain_text("PERMIT for 1 days")


async def test_a_click_or_a_typed_confirmation_waits_when_another_tab_has_changed_the_form(sign_in, demo):
    ann = await with_a_form(sign_in, demo)
    [session] = ok(await ann.api.get("/sessions"))["sessions"]

    async def change_elsewhere(days):
        [run] = ok(await ann.api.get("/runs?status=paused"))["runs"]
        edit = {"session_id": session["id"], "pause_id": run["pause"]["id"], "form_data": {"days": days}}
        ok(await ann.api.post("/chat", json=edit))

    for days, button in ((5, "Submit"), (7, "Save changes")):
        if button == "Save changes":
            await ann.field("Note").fill("By the gate")
        await change_elsewhere(days)
        await ann.button(button).click()
        await expect(ann.field("Days")).to_have_value(str(days))
        await expect(ann.page.get_by_role("main")).to_contain_text("changed or answered elsewhere")
        await expect(ann.page.get_by_role("main")).not_to_contain_text("pause_")
    await expect(ann.field("Note")).to_have_value("By the gate")
    await change_elsewhere(9)
    await ann.say("confirm")
    await expect(ann.page.get_by_role("main")).to_contain_text(NOT_SENT)
    await expect(ann.field("Days")).to_have_value("9")
    assert await receipts(ann) == []
    await ann.button("Send").dblclick(delay=60)
    await expect(ann.answer).to_contain_text("PERMIT for 9 days")
    assert ok(await ann.api.get("/runs?status=cancelled"))["runs"] == []


async def test_stopping_a_submission_that_is_under_way_shows_what_became_of_it(sign_in, demo):
    ann = await with_a_form(sign_in, demo)
    main, gate = ann.page.get_by_role("main"), demo.workspace.path / "tools" / f"{ann.user}.wait"
    gate.touch()
    send = await ann.button("Send").bounding_box()
    await ann.button("Submit").click()
    await until(gate.with_suffix(".begun").exists)
    assert await ann.button("Send").bounding_box() == send
    await expect(main).not_to_contain_text("Ready to submit")
    async with ann.page.expect_response("**/cancel"):
        await ann.button("Stop").click()
    gate.unlink()
    await expect(main).to_contain_text("PERMIT for 3 days")
    assert not re.search("Stopped|Ready to submit", await main.inner_text())
    await ann.page.reload()
    await expect(main).to_contain_text("PERMIT for 3 days")
    await expect(ann.button("Stop")).to_have_count(0)
    assert not re.search("Stopped|Ready to submit", await main.inner_text())


async def test_a_submission_and_an_approval_whose_replies_are_lost_show_their_outcomes(sign_in, demo):
    async def lose(route):
        await route.fetch()
        await route.abort()

    ann = await with_a_form(sign_in, demo)
    main = ann.page.get_by_role("main")
    demo.model.says(calls("pay", amount=42), lambda body: f"The tool says: {body['messages'][-1]['content']}")
    await ann.field("What handles the message").select_option("@payer")
    await ann.ask("Pay the invoice")
    await ann.page.route("**/v1/chat", lose)
    for button, outcome in (("Submit", "PERMIT for 3 days"), ("Approve", "paid 42")):
        ann.refusals.append("ERR_FAILED")
        await ann.button(button).click()
        await expect(main).to_contain_text(outcome)
        await expect(ann.button(button)).to_have_count(0)
    await expect(main.get_by_role("alert")).to_have_count(0)


async def test_nobody_is_offered_their_own_request_to_approve(sign_in, demo):
    boss = await sign_in("manager")
    demo.model.says(calls("wire", amount=7))
    await boss.field("What handles the message").select_option("@treasurer")
    await expect(await boss.ask("Wire it")).to_contain_text("Waits for: manager")
    await expect(boss.button("Approve")).to_have_count(0)
    address = boss.page.url
    await boss.open("approvals")
    await expect(boss.page.get_by_role("main")).to_contain_text("Nothing is waiting for you")
    await boss.page.goto(address)
    await boss.button("Decline").click()
    await expect(boss.page.locator("article.answer")).to_have_count(2)


async def test_messages_that_are_erased_elsewhere_leave_the_page_and_their_run_still_opens(sign_in, demo):
    ann = await sign_in()
    await ann.ask("Hello there")
    await ann.ask("My locker code is zq4821")
    run = ok(await ann.api.get("/runs"))["runs"][0]
    ok(await ann.api.post("/memory/erase", json={"containing": "zq4821"}))
    await ann.page.evaluate("() => dispatchEvent(new Event('focus'))")
    await expect(ann.page.locator(".asked")).to_have_text(["Hello there"])
    demo.model.says("Your badge is xk-blue.")
    await ann.ask("Which badge is mine?")
    ok(await ann.api.post("/memory/erase", json={"containing": "xk-blue"}))
    await ann.page.reload()
    await expect(ann.page.get_by_role("main")).to_contain_text("The reply to this has been erased.")
    await expect(ann.page.get_by_role("alert")).to_have_count(0)
    await ann.open(f"runs/{run['id']}")
    await ann.page.get_by_text("Content", exact=True).first.click()
    await expect(ann.page.get_by_role("main")).to_contain_text("[erased]")


async def test_an_attachment_that_is_not_sent_is_deleted_unless_it_was_there_before(sign_in, demo):
    ann, release = await sign_in(), asyncio.Event()
    await attach(ann, "sent.txt")
    await ann.ask("Hello there")
    for name in ("sent.txt", "twice.txt", "twice.txt", "removed.txt"):
        await attach(ann, name)
    await expect(ann.page.get_by_role("progressbar")).to_have_count(0)
    for name in ("sent.txt", "twice.txt", "removed.txt"):
        await ann.button(f"Remove {name}").first.click()
    await until_files(ann, "sent.txt", "twice.txt")

    async def hold(route):
        if route.request.method == "POST":
            await release.wait()
        await route.continue_()

    await ann.page.route("**/v1/files", hold)
    async with ann.page.expect_request(lambda request: request.method == "POST"):
        await attach(ann, "slow.txt")
    await ann.button("Remove slow.txt").click()
    async with ann.page.expect_response(lambda response: response.request.method == "DELETE"):
        release.set()
    await ann.page.get_by_role("link", name="Memory").click()
    await until_files(ann, "sent.txt")

    await ann.page.unroute("**/v1/files")
    await ann.open("")
    await attach(ann, "closed.txt")
    await expect(ann.page.get_by_role("progressbar")).to_have_count(0)
    await ann.page.reload()
    await until_files(ann, "sent.txt")


async def test_an_erasure_waits_for_its_confirm_button_and_then_its_messages_are_gone(sign_in, demo):
    ann = await sign_in()
    main = ann.page.get_by_role("main")
    await ann.ask("Hello there")
    await ann.ask("My locker code is zq4821")
    for button, is_kept in (("Cancel", True), ("Confirm", False)):
        demo.model.says(calls("memory_erase", containing="zq4821"), "Please check this.")
        card = (await ann.ask("Forget my locker code")).get_by_role("region", name="Erase this for good?")
        await expect(card).not_to_contain_text("{")
        await card.get_by_role("button", name=button).click()
        await expect(ann.button(button)).to_have_count(0)
        await expect(ann.button("Stop")).to_have_count(0)
        assert ("zq4821" in await main.inner_text()) == is_kept
    await expect(main).to_contain_text("Hello there")

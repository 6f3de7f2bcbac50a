import threading

import pytest
from playwright.async_api import expect

from tests.documents.files import HEIGHT, Sheet
from tests.support.model_server import Says, calls
from tests.support.serving import ok, until

HOSTILE = (
    "<img src=x onerror=alert(1)> <script>alert(2)</script> ![chart](http://127.0.0.1:1/seen.png) "
    "[run](javascript:alert(3)) [home](/v1/keys) [page](data:text/html,x)"
)
INK = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 == 0 && data[at + 1] - red > 60).length;
}"""


def citing(words):
    """A reply that cites whichever source holds these words."""

    def reply(body):
        source = next(part for part in body["messages"][-1]["content"].split("<source") if words in part)
        return f"{words} {source.splitlines()[1].split()[0]}"

    return reply


async def test_a_citation_opens_its_pdf_page_with_the_passage_highlighted(sign_in, demo):
    sheet, fact = Sheet(), "The yak allowance is 520 yuan a night."
    sheet.write("This booklet is about travel on the plateau.", 100)
    sheet.turn()
    sheet.write(fact, 400)
    ann = await sign_in()
    await ann.page.locator("input[type=file]").set_input_files(
        {"name": "plateau.pdf", "mimeType": "application/pdf", "buffer": sheet.data()}
    )
    demo.model.says(citing(fact))
    answer = await ann.ask("What is the yak allowance?")
    await answer.get_by_role("button", name="Source 1").click()

    panel = ann.page.get_by_role("complementary", name="Source")
    picture = panel.get_by_role("img", name="Page 2")
    await expect(picture).to_have_js_property("naturalHeight", 1800)
    page, lit = await picture.bounding_box(), await panel.locator(".lit").bounding_box()
    assert (lit["y"] + lit["height"] / 2 - page["y"]) / page["height"] == pytest.approx(407 / HEIGHT, abs=0.01)
    await panel.get_by_role("button", name="Previous").click()
    await expect(panel.get_by_role("img", name="Page 1")).to_be_visible()
    await expect(panel.locator(".lit")).to_have_count(0)
    await panel.press("Escape")
    await expect(answer.get_by_role("button", name="Source 1")).to_be_focused()


async def test_the_demo_opens_signed_in_and_its_people_see_different_things(visit, demo):
    console = await visit()
    demo.model.says(citing("You may carry over up to 5 days of unused annual leave."))
    await console.page.get_by_role("group", name="Example questions").get_by_text("carry over").click()
    await console.answer.get_by_role("button", name="Source 1").click()
    await expect(console.page.locator("mark")).to_contain_text("carry over up to 5 days")
    await expect(console.page.locator("mark")).to_be_in_viewport()
    await expect(console.page.get_by_role("navigation", name="Administration")).to_have_count(0)

    await console.field("Demo: see it as").select_option("admin")
    await expect(console.page.get_by_role("navigation", name="Administration")).to_be_visible()
    await expect(console.page.get_by_role("navigation", name="Conversations")).to_contain_text("None yet")


async def test_figures_come_as_a_chart_a_table_and_a_file_and_a_record_as_a_card(sign_in):
    ann = await sign_in()
    loaded = []
    ann.page.on("request", lambda request: loaded.append(request.url))
    answer = await ann.ask("查张三的信息")
    await expect(answer.get_by_role("definition").filter(has_text="****")).to_have_count(2)
    await expect(answer.locator("strong")).to_have_count(0)
    assert not any("plotting" in url for url in loaded)

    answer = await ann.ask("Headcount by department")
    await until(lambda: answer.locator("canvas").evaluate(INK), 90)
    assert any("plotting" in url for url in loaded)
    assert (await ann.downloaded(ann.button("PNG"))).startswith(b"\x89PNG")
    await ann.button("Table").click()
    await expect(answer.get_by_role("cell", name="信息科技部")).to_be_visible()
    assert "信息科技部" in (await ann.downloaded(ann.button("CSV"))).decode()


async def test_a_leave_form_is_edited_and_submitted_with_the_values_that_were_shown(sign_in, demo):
    ann = await sign_in()
    demo.model.route = {"handler": "process", "name": "leave"}
    demo.model.says({})
    await ann.ask("I need some days off")
    await ann.field("start time").fill("2031-03-03T09:00")
    await ann.field("location").fill("Xi'an")
    await ann.page.get_by_role("spinbutton", name="days").fill("2")
    await ann.field("leave type").select_option("事假")
    await expect(ann.button("Submit")).to_have_count(0)
    await ann.button("Save changes").click()
    await expect(ann.field("end time")).to_have_value("2031-03-05 09:00")

    await ann.page.reload()
    await ann.button("Submit").click()
    await expect(ann.answer).to_contain_text("LEAVE-")
    [run] = [run for run in ok(await ann.api.get("/runs"))["runs"] if run["flow"] == "leave"]
    sent = run["details"]["form"]["form_data"]
    assert (run["status"], sent["location"], sent["days"], sent["leave_type"]) == ("done", "Xi'an", 2, "事假")


async def test_a_manager_approves_a_claim_and_the_applicant_sees_its_receipt(sign_in, demo):
    ann, boss = await sign_in(), await sign_in("manager")
    demo.model.route = {"handler": "process", "name": "expense"}
    await ann.ask("报销昨天的打车费86元，事由是拜访客户")
    await ann.button("Submit").click()
    await expect(ann.answer).to_contain_text("Awaiting approval")

    await boss.open("approvals")
    claim = boss.page.get_by_role("article").filter(has_text=ann.user)
    await expect(claim).to_contain_text("拜访客户")
    await claim.get_by_role("button", name="Approve").click()
    await expect(claim).to_have_count(0)
    await ann.page.reload()
    await expect(ann.page.get_by_role("main")).to_contain_text("EXPENSE-")


async def test_an_agents_call_waits_for_approval_with_its_arguments(sign_in, demo):
    ann = await sign_in()
    demo.model.says(calls("pay", amount=42), lambda body: f"The tool says: {body['messages'][-1]['content']}")
    await ann.field("What handles the message").select_option("@payer")
    card = (await ann.ask("Pay the invoice")).get_by_role("region", name="Approval needed")
    await expect(card.get_by_role("definition")).to_have_text("42")
    await ann.button("Approve").click()
    await expect(ann.answer).to_contain_text("paid 42")


async def test_a_reply_streams_goes_on_after_a_reload_and_can_be_stopped(sign_in, demo):
    ann, first, second = await sign_in(), threading.Event(), threading.Event()
    demo.model.says(
        Says(["Once upon a time. There was ", first, "a cat."]), Says(["A second story. It is ", second, "long."])
    )
    await ann.field("What handles the message").select_option("text_chat")
    await ann.say("Tell me a story")
    await expect(ann.page.locator(".unfinished")).to_contain_text("Once upon a time.")
    await ann.page.reload()
    await expect(ann.page.locator(".unfinished")).to_contain_text("Once upon a time.")
    first.set()
    await expect(ann.answer).to_contain_text("Once upon a time. There was a cat.")

    await ann.field("What handles the message").select_option("text_chat")
    await ann.say("Tell me another")
    await expect(ann.page.locator(".unfinished")).to_contain_text("A second story.")
    await ann.button("Stop").click()
    await expect(ann.page.locator(".unfinished")).to_contain_text("Stopped.")
    second.set()

    async def cancelled():
        return ok(await ann.api.get("/runs?status=cancelled"))["runs"]

    await until(cancelled, 90)
    await ann.page.get_by_role("link", name="New chat").click()
    await expect(ann.page.locator("article.answer")).to_have_count(0)
    await ann.page.get_by_role("link", name="Tell me a story").click()
    await expect(ann.answer).to_contain_text("There was a cat.")


async def test_what_people_documents_and_models_write_stays_text(sign_in, demo):
    ann = await sign_in()
    demo.model.says(f"{HOSTILE} **bold** [manual](https://example.com/a) and 2*3*4")
    await ann.field("What handles the message").select_option("text_chat")
    answer = await ann.ask(HOSTILE)
    await expect(ann.page.locator(".asked")).to_have_text(HOSTILE)
    await expect(answer).to_contain_text("<img src=x onerror=alert(1)> <script>alert(2)</script> [chart]")
    await expect(answer).to_contain_text("2*3*4")
    await expect(answer.locator("strong")).to_have_text("bold")
    assert await answer.locator("a").evaluate_all("links => links.map(a => a.href)") == ["https://example.com/a"]
    await expect(ann.page.locator("main img, main script, nav img")).to_have_count(0)

    name, base = "<img src=x onerror=alert(4)> #1?.md", f"kb-{ann.user}"
    async with demo.client("admin") as admin:
        document = {"name": name, "text": HOSTILE, "users": [ann.user]}
        ok(await admin.post(f"/knowledge/{base}/documents", json={"documents": [document]}))
    await ann.open(f"knowledge/{base}")
    await ann.page.get_by_role("link", name=name).click()
    await expect(ann.page.locator(".passages")).to_contain_text("<script>alert(2)</script>")
    await expect(ann.page.locator("main img, main script, .passages a")).to_have_count(0)


async def test_enter_sends_except_while_an_input_method_composes(sign_in):
    ann = await sign_in()
    box, keyboard = ann.page.get_by_role("textbox", name="Message"), ann.page.keyboard
    await box.focus()
    browser = await ann.page.context.new_cdp_session(ann.page)
    await browser.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    await browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    await browser.send("Input.insertText", {"text": "你好"})
    # As Safari reports the Enter that ends a composition.
    await browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    await keyboard.press("Shift+Enter")
    await keyboard.type("Mishu")
    await expect(box).to_have_value("你好\nMishu")
    await keyboard.press("Enter")
    await expect(ann.answer).to_be_visible()
    assert await ann.page.locator(".asked p").all_text_contents() == ["你好\nMishu"]


async def test_a_reply_is_rated_and_sent_for_review_and_the_answer_comes_back(sign_in, demo):
    ann, admin = await sign_in(), await sign_in("admin")
    await ann.ask("Hello there")
    await ann.button("Helpful").click()
    await expect(ann.button("Helpful")).to_have_attribute("aria-pressed", "true")
    await ann.button("Send for review").click()
    await ann.field("What should it have said?").fill("Greet me by name.")
    await ann.page.get_by_role("dialog").get_by_role("button", name="Send").click()
    await expect(ann.answer).to_contain_text("Sent.")

    await admin.open("reviews")
    review = admin.page.get_by_role("article").filter(has_text=ann.user)
    await expect(review).to_contain_text("Greet me by name.")
    await review.get_by_label("Your answer").fill("Good day to you.")
    await review.get_by_role("button", name="Accept the correction").click()
    await expect(review).to_have_count(0)
    await ann.page.evaluate("() => dispatchEvent(new Event('focus'))")
    await expect(ann.answer).to_contain_text("Good day to you.")
    await expect(ann.page.locator("article.answer")).to_have_count(2)

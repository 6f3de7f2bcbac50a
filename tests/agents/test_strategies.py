import re
import threading

import pytest

from tests.support.model_server import calls

GOOD, BAD = {"good": True}, {"good": False, "lesson": "Check the amount."}


def plan(**tasks):
    return {"tasks": [{"id": id, "goal": f"goal-{id}", **more} for id, more in tasks.items()]}


def goal_of(body):
    return (re.findall(r"nothing more: goal-(\w+)", body["messages"][1]["content"]) or [None])[0]


async def test_a_plan_is_validated_and_its_independent_tasks_run_together(office, model):
    together = threading.Barrier(2, timeout=20)

    def reply(body):
        if goal_of(body) in ("a", "b"):
            together.wait()
        return calls("fetch", url=goal_of(body)) if goal_of(body) else "Concluded."

    model.says(plan(a={"needs": ["b"]}, b={"needs": ["a"]}), plan(a={}, b={}, c={"needs": ["a", "b"]}))
    model.otherwise = reply
    run = await office.run(strategy="plan")
    assert run.output == "Concluded." and "wait for each other" in model.prompts[1]
    assert "Line 0 of a." in model.prompts[4] and "Line 0 of b." in model.prompts[4]
    assert (await office.ann.runs.replay(run.id)).verdict == "matches"


async def test_a_failed_task_leads_to_a_new_plan(office, model):
    model.says(plan(a={}), calls("fetch", url="broken"), plan(b={}), calls("fetch", url="mirror"), "Found.")
    assert (await office.run(strategy="plan")).output.startswith("Found.")
    assert "The page is gone." in model.prompts[2]


async def test_when_no_plan_works_the_effects_are_undone(office, model):
    model.says(plan(a={}, b={"needs": ["a"]}), calls("pay", amount=5), calls("fetch", url="broken"))
    run = await office.run(strategy="plan", retries=0)
    assert (run.error.type, office.ledger) == ("plan_failed", [["pay", 5], ["refund", 5]])


async def test_lessons_feed_the_retry_and_this_persons_later_runs(office, model):
    model.says(
        calls("pay", amount=5), "Wrong.", BAD, calls("pay", amount=5), "Right.", GOOD, "Again.", GOOD, "Hi.", GOOD
    )
    assert ((await office.run(strategy="reflexion")).output, office.ledger) == ("Right.", [["pay", 5]])
    await office.again("Once more.")
    office.ann = office.app.user("bob")
    await office.again("Mine.")
    assert [BAD["lesson"] in model.prompts[at] for at in (0, 3, 6, 8)] == [False, True, True, False]


async def test_a_lesson_drawn_from_untrusted_content_carries_the_need_for_approval(office, model):
    model.says(calls("fetch", url="evil"), "Read.", BAD, calls("pay", amount=5))
    assert "still found fault" in (await office.run(strategy="reflexion", retries=0)).output
    assert (await office.again("Next.")).pause.kind == "approval"


async def test_the_combination_criticises_only_key_tasks(office, model):
    tasks = plan(a={}, b={"needs": ["a"], "key": True})
    model.says(tasks, calls("fetch", url="x"), "A done.", "B badly.", BAD, "B done.", GOOD, "All done.")
    assert (await office.run(strategy="combined")).output == "All done."
    assert "A done." in model.prompts[-1] and "B done." in model.prompts[-1] and "B badly." not in model.prompts[-1]


async def test_self_refine_rewrites_until_the_feedback_is_good(office, model):
    model.says("Draft one.", BAD, "Draft two.", GOOD)
    assert (await office.run(strategy="self_refine")).output == "Draft two."
    assert "Draft one." in model.prompts[2] and BAD["lesson"] in model.prompts[2]


async def test_tree_of_thoughts_follows_the_best_path(office, model):
    def reply(body):
        prompt = body["messages"][1]["content"]
        if prompt.startswith("Propose"):
            return {"thoughts": ["idea-1", "idea-3", "idea-2"]}
        return {"score": sum(map(int, re.findall(r"idea-(\d)", prompt)))} if prompt.startswith("Rate") else "Solved."

    model.otherwise = reply
    assert (await office.run(strategy="tree_of_thoughts")).output == "Solved."
    assert model.prompts[-1].endswith("- idea-3\n- idea-3") and len(model.prompts) == 1 + 3 + 2 + 6 + 1


@pytest.mark.slow
async def test_a_budget_that_ends_one_task_does_not_hide_anothers_doubt(office, model):
    model.says(plan(a={}, b={}))
    model.otherwise = calls("pay", amount=408)
    run = await office.run(strategy="plan", budget={"tool_calls": 1})
    assert run.pause.kind == "in_doubt"
    assert (await office.answer(run, "done")).details["calls"] == [{"tool": "pay", "status": "ok"}]


async def test_an_agent_knows_the_profile_and_what_it_concludes_is_remembered(office, model):
    await office.run()
    await office.ann.memory.add_fact("I prefer bank transfers.", kind="preference")
    model.says(calls("pay", amount=5), "Paid invoice 17.")
    run = await office.again("Settle the invoice.")
    [hit] = await office.ann.memory.search("invoice 17")
    assert "bank transfers" in model.prompts[-1] and hit.is_conclusion
    await office.ann.memory.erase(id=hit.id)
    assert (await office.ann.runs.replay(run.id)).verdict == "erased"

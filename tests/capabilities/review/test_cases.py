import yaml

from mishu.workspace import open_services
from tests.support.serving import ok, serving, until


async def test_a_case_from_a_withheld_reply_has_the_askers_roles(plain_workspace, model):
    rules = [{"keywords": ["lawsuit"], "action": "review"}]
    plain_workspace.configure(llm=model.settings, moderation={"rules": rules})
    model.says("There is a lawsuit.")
    async with open_services(plain_workspace.path) as services, serving(services) as api:
        hana, root = await api.user("hana", "hr"), await api.user("root", "admin")
        ok(await hana.post("/v1/chat", json={"content": "hello"}))

        async def waiting():
            return ok(await root.get("/v1/reviews"))["reviews"]

        [review] = await until(waiting)
        ok(await root.post(f"/v1/reviews/{review['id']}", json={"answer": True, "test_case": True}))
    [case] = yaml.safe_load(next(plain_workspace.path.glob("evals/reviewed/*.yaml")).read_text())["cases"]
    assert case["roles"] == ["hr"]

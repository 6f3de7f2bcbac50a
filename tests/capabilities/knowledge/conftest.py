import pytest


@pytest.fixture
def admin(app):
    return app.user("root", roles=["admin"]).knowledge


@pytest.fixture
def library(plain_workspace, stack, model):
    """Opens a workspace with these texts in the base `hr`, and gives an ordinary user."""

    async def open(texts, base=None, llm=True, **settings):
        knowledge = {**settings.pop("knowledge", {}), "bases": {"hr": base or {}}}
        plain_workspace.configure(knowledge=knowledge, llm=model.settings if llm else None, **settings)
        open.app = await stack.enter_async_context(plain_workspace.open())
        open.admin = open.app.user("root", roles=["admin"]).knowledge
        for name, text in texts.items():
            await open.admin.add_file("hr", plain_workspace.write(name, text))
        return open.app.user("ann")

    return open

import re

import pytest

from mishu import Mishu, SettingsError
from mishu.workspace import Settings, create_workspace
from mishu.workspace.settings import load_settings


def load(folder, text, **environment):
    (folder / "mishu.yaml").write_text(text, encoding="utf-8")
    return load_settings(folder, environment)


@pytest.mark.parametrize("text", ["", "# nothing\n", "llm:\nlimits:\n", "\ufeffllm: {}\r\n"])
def test_empty_sections_mean_the_defaults(tmp_path, text):
    assert load(tmp_path, text, MISHU_LLM_MODEL="", MISHU_API_KEY="a client's") == Settings()


def test_the_environment_overrides_the_file(tmp_path):
    text = "llm: {provider: deepseek, model: a, api_key: '${KEY}'}"
    llm = load(tmp_path, text, MISHU_LLM_MODEL="b", KEY="sk-1\n").llm
    assert (llm.model, llm.endpoint, llm.api_key.get_secret_value()) == ("b", "https://api.deepseek.com", "sk-1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("llm: {modle: a}", "unknown setting `llm.modle`. Did you mean `llm.model`?"),
        ("limts:", "Did you mean `limits`?"),
        ("zzz: 1", "the settings here are timezone"),
        ("knowledge: {bases: {hr: {role: [hr]}}}", "Did you mean `knowledge.bases.hr.roles`?"),
        ("timezone: Mars/Base", "`timezone` is not a time zone"),
        ("limits: {requests_per_minute: lots}", "`limits.requests_per_minute` should be a valid integer"),
        ("llm: gpt", "`llm` must be a section"),
        ("llm: {base_url: 'localhost:1', model: a}", "`llm.base_url` must be an address"),
        ("llm: {provider: qwen}", "MISHU_LLM_MODEL"),
        ("llm: {api_key: '${UNSET}'}", "${UNSET}"),
        ("timezone: UTC\ntimezone: UTC", "line 2: 'timezone' is given twice"),
        ("llm:\n\tmodel: a", "line 2"),
        ("- a", "name: value"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(SettingsError, match=rf"mishu\.yaml.*{re.escape(message)}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"MISHU_LLM_BASEURL": "x"}, "Did you mean MISHU_LLM_BASE_URL"),
        ({"MISHU_DATABSE_URL": "x"}, "Did you mean MISHU_DATABASE_URL"),
        ({"MISHU_LLM_TIMEOUT": "soon"}, "^MISHU_LLM_TIMEOUT: `llm.timeout`"),
    ],
)
def test_a_mistake_in_the_environment_names_the_variable(tmp_path, environment, message):
    with pytest.raises(SettingsError, match=message):
        load(tmp_path, "", **environment)


def test_the_templates_examples_are_valid(tmp_path):
    create_workspace(tmp_path)
    text = (tmp_path / "mishu.yaml").read_text(encoding="utf-8")
    assert load_settings(tmp_path, {}) == Settings()
    keys = {"MISHU_STORAGE_ACCESS_KEY": "a", "MISHU_STORAGE_SECRET_KEY": "b"}
    assert load(tmp_path, re.sub(r"(?m)^# (?=\w+:| )", "", text), **keys).knowledge.of("hr").roles == ["hr"]


async def test_a_workspace_overrides_fixed_replies(plain_workspace):
    plain_workspace.write("prompts/en.yaml", "unknown: Ask the help desk.")
    async with plain_workspace.open() as app:
        assert (await app.user("ann").chat("Why?")).answer == "Ask the help desk."


@pytest.mark.parametrize(("text", "fix"), [("unknwon: x", "Did you mean 'unknown'"), ("unknown: a {b}", "no slot {b}")])
async def test_a_bad_override_is_refused_at_the_start(plain_workspace, text, fix):
    plain_workspace.write("prompts/zh.yaml", text)
    with pytest.raises(SettingsError, match=fix):
        await plain_workspace.open().__aenter__()


def test_both_languages_have_the_same_entries_and_slots():
    from mishu.i18n import Translations

    english, chinese = (
        {key: set(re.findall(r"\{\w+\}", text)) for key, text in texts.items()}
        for texts in Translations()._texts.values()
    )
    assert english == chinese


async def test_two_workspaces_are_open_at_once_and_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("MISHU_EMBEDDER_PROVIDER", "none")
    for name in "ab":
        create_workspace(tmp_path / name)
    async with Mishu.open(tmp_path / "a") as first, Mishu.open(str(tmp_path / "b")) as second:
        await first.user("ann").chat("I like oolong.")
        assert [len(await app.user("ann").memory.search("oolong")) for app in (first, second)] == [1, 0]

import asyncio
import json
import subprocess
import time

import pytest

from mishu.agents.skills import Skills
from mishu.core import InvalidInput, Principal, SettingsError
from mishu.runtime import Uncertain
from mishu.tools import ToolContext, ToolError
from tests.support.serving import until

CONTEXT = ToolContext(Principal(user_id="li"), "run_1", "key-1")
LINGERING = "sleep 60 &\necho $! > pid\n"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "skills"


@pytest.fixture
def add(folder):
    def add(name="claims", files=None, front=""):
        manifest = f"---\nname: {name}\ndescription: Check a claim.\n{front}---\n\nRead the rates.\n\n---\nThen add.\n"
        for path, content in {"SKILL.md": manifest, **(files or {})}.items():
            file = folder / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return add


@pytest.fixture
def call(folder):
    async def call(tool, timeout=30, **arguments):
        tool = {one.name: one for one in Skills(folder, timeout).tools(["claims"])}[tool]
        return await tool.call(CONTEXT, tool.checked({"name": "claims", **arguments}))

    return call


def has_ended(skill):
    pid = (skill / "pid").read_text().strip()
    try:
        return subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout[:1] in (b"", b"Z")
    except FileNotFoundError:
        pytest.skip("needs ps")


def test_an_absent_folder_has_no_skills(folder):
    skills = Skills(folder)
    assert (skills.descriptions, skills.tools([])) == ({}, [])
    with pytest.raises(SettingsError, match="no skill 'claims'"):
        skills.tools(["claims"])


def test_every_field_of_the_specification_is_accepted(folder, add):
    add(front="license: MIT\ncompatibility: Needs git\nmetadata:\n  version: 1.0\nallowed-tools: Bash(git:*) Read\n")
    add("报销-2")
    (folder / ".git").mkdir()
    (folder / "README.md").touch()
    assert Skills(folder).descriptions == {"claims": "Check a claim.", "报销-2": "Check a claim."}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
async def test_a_file_saved_on_windows_reads_the_same(folder, add, call, encoding):
    text = "--- \r\nname: claims\r\ndescription: |\r\n  检查报销\r\n  的金额\r\n---\r\n第一步\r\n第二步"
    add(files={"SKILL.md": text.encode(encoding)})
    assert Skills(folder).descriptions == {"claims": "检查报销 的金额"}
    assert await call("load_skill") == "第一步\n第二步"


@pytest.mark.parametrize("name", ["Claims", "-a", "a-", "a--b", "a_b", "a b", "a" * 65])
def test_a_name_outside_the_rules_is_refused(folder, add, name):
    add(name)
    with pytest.raises(SettingsError, match=r"SKILL\.md: .*(lower-case|Shorten)"):
        Skills(folder)


@pytest.mark.parametrize(
    ("front", "problem"),
    [
        ("", "`name` is missing"),
        ("name: other\ndescription: d\n", "Make them the same"),
        ("name: claims\ndescription: ' '\n", "`description` is missing"),
        ("name: claims\ndescription: [a]\n", "must be text"),
        ("name: claims\ndescription: Use when: asked\n", "line 3"),
        (f"name: claims\ndescription: {'d' * 1025}\n", "Shorten it to 1024"),
        (f"compatibility: {'c' * 501}\n", "Shorten it to 500"),
        ("version: 1\n", "move it under `metadata`"),
        ("metadata: {a: [b]}\n", "one level deep"),
        ("name: claims", "no front matter"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_front_matter_names_the_file_and_the_fix(folder, add, front, problem):
    skill = add(files={"SKILL.md": f"---\n{front}---\nBody"})
    with pytest.raises(SettingsError, match=problem) as caught:
        Skills(folder)
    assert str(skill / "SKILL.md") in str(caught.value)


def test_a_folder_without_its_file_is_refused(folder, add):
    (add() / "SKILL.md").unlink()
    with pytest.raises(SettingsError, match="is missing"):
        Skills(folder)


async def test_tools_reach_only_the_named_skills_and_allowed_tools_grants_nothing(folder, add):
    add(files={"scripts/a.py": ""}, front="allowed-tools: run_skill_script\n")
    add("leave")
    skills = Skills(folder)
    assert [(one.name, one.effect, one.approval, one.trusted, one.tenants) for one in skills.tools(["claims"])] == [
        ("load_skill", "read", False, True, None),
        ("read_skill_file", "read", False, True, None),
        ("run_skill_script", "once", True, False, None),
    ]
    load, _ = skills.tools(["leave"])
    with pytest.raises(InvalidInput):
        load.checked({"name": "claims"})
    with pytest.raises(ToolError, match="Choose from leave"):
        await load.call(CONTEXT, {"name": "claims"})


async def test_files_load_on_demand_and_never_from_outside(tmp_path, add, call):
    skill = add(files={"references/rates.md": "每晚 500 元", ".env": "KEY=1"})
    (tmp_path / "secret").write_text("hunter22")
    (skill / "link").symlink_to(tmp_path / "secret")
    (skill / "up").symlink_to(tmp_path)
    (skill / "loop").symlink_to("loop")
    assert await call("load_skill") == "Read the rates.\n\n---\nThen add.\n\nFiles:\n- references/rates.md"
    assert await call("read_skill_file", path="references/rates.md") == "每晚 500 元"
    for path in ("../../secret", str(tmp_path / "secret"), str(skill / "SKILL.md"), "link", "up/secret"):
        with pytest.raises(ToolError, match="not a path within"):
            await call("read_skill_file", path=path)
    for path in (".env", "references", "", "loop", "a\0", "a" * 5000):
        with pytest.raises(ToolError, match="has no file"):
            await call("read_skill_file", path=path)


@pytest.mark.parametrize(("piece", "problem"), [(b"\x89PNG\0", "binary"), (b"%PDF-1.7", "binary"), (b"x", "larger")])
async def test_a_binary_or_huge_file_is_refused(add, call, piece, problem):
    add(files={"assets/file": piece + b"x" * 1_000_000})
    with pytest.raises(ToolError, match=problem):
        await call("read_skill_file", path="assets/file")


async def test_a_script_gets_its_arguments_as_text_and_none_of_the_secrets(add, call, monkeypatch):
    monkeypatch.setenv("MISHU_LLM_API_KEY", "hunter22")
    code = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ), sys.stdin.read()]))"
    skill, given = add(files={"scripts/show.py": code}), ["$HOME; echo *", "--元", ""]
    arguments, cwd, environment, _ = json.loads(
        await call("run_skill_script", script="scripts/show.py", arguments=given)
    )
    assert (arguments, cwd) == (given, str(skill))
    assert "hunter22" not in environment.values()


async def test_only_what_is_under_scripts_and_can_run_is_run(add, call):
    skill = add(files={"scripts/a.sh": "echo $1", "scripts/b": "#!/bin/sh\necho b", "assets/c.sh": "echo c"})
    (skill / "scripts/link.sh").symlink_to(skill / "assets/c.sh")
    assert await call("run_skill_script", script="a.sh", arguments=["a"]) == "a\n"
    with pytest.raises(ToolError, match="chmod"):
        await call("run_skill_script", script="scripts/b")
    (skill / "scripts/b").chmod(0o755)
    assert await call("run_skill_script", script="scripts/b") == "b\n"
    for script in ("assets/c.sh", "scripts/../assets/c.sh", "scripts/link.sh", str(skill / "scripts/a.sh")):
        with pytest.raises(ToolError, match=r"not under scripts|not a path within"):
            await call("run_skill_script", script=script)
    with pytest.raises(ToolError, match="could not start"):
        await call("run_skill_script", script="a.sh", arguments=["\0"])


async def test_output_is_bounded_and_a_failure_reports_stderr(add, call):
    add(files={"scripts/loud.py": "print('x' * 5_000_000)", "scripts/bad.py": "exit('x' * 99_999 + 'no receipt')"})
    output = await call("run_skill_script", script="loud.py")
    assert len(output) < 201_000 and output.endswith("too long.]")
    with pytest.raises(ToolError, match=r"status 1: x{1,2000}no receipt"):
        await call("run_skill_script", script="bad.py")


async def test_the_time_limit_ends_a_script_and_its_children(add, call):
    skill = add(files={"scripts/slow.sh": f"{LINGERING}wait"})
    with pytest.raises(Uncertain, match=r"0\.5 s"):
        await call("run_skill_script", timeout=0.5, script="slow.sh")
    await until(lambda: has_ended(skill), 5)


@pytest.mark.parametrize("settled", [False, True])
async def test_cancellation_ends_a_script_and_its_children(add, call, settled):
    skill = add(files={"scripts/slow.sh": f"{LINGERING}wait"})
    running = asyncio.create_task(call("run_skill_script", script="slow.sh"))
    async with asyncio.timeout(20):
        while not ((skill / "pid").exists() and (skill / "pid").read_text()):
            await asyncio.sleep(0)
            time.sleep(0.02)  # holds the loop, so that the script gets ahead of asyncio's start-up
    if settled:
        await asyncio.sleep(0.05)
    assert not has_ended(skill)
    running.cancel()
    await until(running.cancelled, 5)
    await until(lambda: has_ended(skill), 5)


async def test_what_a_finished_script_left_running_is_ended(add, call):
    skill = add(files={"scripts/quick.sh": f"{LINGERING}echo done"})
    assert await call("run_skill_script", script="quick.sh") == "done\n"
    await until(lambda: has_ended(skill), 5)

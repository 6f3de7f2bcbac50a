"""What the pages for contributors say about the source."""

import ast
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import mishu
from tests.docs.manual import PAGES, ROOT, examples, run
from tests.support.model_server import calls

SOURCE = Path(mishu.__file__).parent
ARCHITECTURE = PAGES[ROOT / "docs/architecture.md"]


def test_the_files_that_it_names_exist():
    named = set(re.findall(r"`(\w+/[\w/]+\.py)`", ARCHITECTURE))
    assert len(named) > 5
    assert [name for name in named if not (SOURCE / name).exists()] == []


def test_it_has_every_package():
    packages = [file.parent.name for file in SOURCE.glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in ARCHITECTURE] == []


@pytest.mark.slow
def test_no_two_public_classes_share_a_name():
    files = [file for file in SOURCE.rglob("*.py") if "sample" not in file.parts]
    statements = [one for file in files for one in ast.parse(file.read_bytes()).body]
    names = Counter(one.name for one in statements if isinstance(one, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


@pytest.mark.slow
def test_a_capability_is_one_folder_and_one_line_of_wiring(tmp_path, plain_workspace, model, monkeypatch):
    page, checkout = "docs/how-to/add-a-capability.md", tmp_path / "checkout"
    shutil.copytree(SOURCE, checkout / "src/mishu")
    capability, lines = examples("python", page)
    file = checkout / capability.partition("\n")[0].removeprefix("# ")
    file.parent.mkdir()
    file.write_text(capability, "utf-8")
    imported, _, added = lines.splitlines()
    wiring = checkout / "src/mishu/workspace/wiring.py"
    wired = re.sub(r"( +)toolbox\.add\(", rf"\1{added}\n\g<0>", wiring.read_text("utf-8"), count=1)
    wiring.write_text(f"{imported}\n{wired}", "utf-8")

    monkeypatch.setenv("PYTHONPATH", str(checkout / "src"))
    plain_workspace.configure(llm=model.settings)
    model.says(calls("colleagues_list", department="finance"), lambda body: body["messages"][-1]["content"])
    output = run(["bash", "-ec", *examples("sh", page)], plain_workspace.path)
    listed, _, answer = output.partition(*examples("text", page))
    assert listed != output and "wei" in answer

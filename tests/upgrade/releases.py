"""The source of earlier releases, to write what today's code must still open."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[2]

# A release adds its commit here.
RELEASES = [
    "67af5cf",
]


def run_released(commit, folder, lacking, script, *arguments):
    """Runs a script with that commit's `mishu` and test helpers, and gives what it printed."""
    try:
        archive = subprocess.run(
            ["git", "archive", commit, "src", "tests"], cwd=ROOT, capture_output=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        lacking(f"needs git and the commit {commit}: use a full clone")
    with tarfile.open(fileobj=io.BytesIO(archive)) as source:
        source.extractall(folder, filter="data")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MISHU_")}
    done = subprocess.run(
        [sys.executable, script, *map(str, arguments)],
        env={**environment, "PYTHONPATH": os.pathsep.join([str(folder / "src"), str(folder)])},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout

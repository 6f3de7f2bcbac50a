import subprocess
import sys

import pytest
from pydantic import ValidationError

from mishu.core import SettingsError
from mishu.tools.connectors import ConnectorSettings, open_connector

URL = "http://127.0.0.1/mcp"


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({}, "exactly one"),
        ({"url": URL, "command": "x"}, "exactly one"),
        ({"url": URL, "base_url": URL}, "only with `openapi`"),
        ({"url": URL, "env": {"A": "hunter22"}}, "only with `command`"),
        ({"command": "x", "headers": {"A": "hunter22"}}, "in `env`"),
        ({"openapi": "file:///api.yaml"}, "must be an address"),
        ({"openapi": "api.yaml", "base_url": f"{URL}?key=hunter22"}, "cannot hold"),
        ({"url": "http://me:hunter22@127.0.0.1"}, "move it to `headers`"),
        ({"url": URL, "headers": {"A": "hunter22\r\nB: c"}}, "copy it again"),
        ({"url": URL, "headers": {"x-mishu-user": "boss"}}, "set by Mishu"),
        ({"url": URL, "tools": {"a": {"effect": "safe"}}}, "'idempotent'"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(settings, problem):
    with pytest.raises(ValidationError, match=problem) as caught:
        ConnectorSettings(**settings)
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize("name", ["办公", "1st", "a b", "a" * 33])
def test_a_name_that_cannot_start_a_tools_is_refused(name, tmp_path):
    with pytest.raises(SettingsError, match="Rename"):
        open_connector(name, ConnectorSettings(url=URL), tmp_path)


def test_opening_a_connector_does_not_load_the_sdk():
    code = (
        "import sys, pathlib, mishu.tools.connectors as c\n"
        "c.open_connector('a', c.ConnectorSettings(command='x'), pathlib.Path())\n"
        "assert 'mcp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

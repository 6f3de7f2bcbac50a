"""For every route and many more requests: MISHU_TEST_FUZZ=50 scripts/test tests/server/test_fuzzing.py"""

import asyncio
import json
import os
import random
import subprocess
import sys
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.serving import ok

SEED = 8
SAMPLE = 6
# 503 is how a route says that it needs a model. The names let most requests reach something that exists.
CONFIGURATION = """
[checks.not_a_server_error]
expected-statuses = ["2xx", "3xx", "4xx", "503"]

[parameters]
"path.kb" = "handbook"
"path.source" = "staff"
"""


def without_early_refusals(document):
    """A made-up `user_id` or a repeated Idempotency-Key would turn most requests away before they reached a route."""
    for methods in document["paths"].values():
        for operation in methods.values():
            operation["parameters"] = [
                one
                for one in operation.get("parameters", ())
                if one.get("required") or one["name"].lower() not in ("user_id", "idempotency-key")
            ]
    for schema in document["components"]["schemas"].values():
        if "user_id" not in schema.get("required", ()):
            schema.get("properties", {}).pop("user_id", None)
    return document


@pytest.mark.slow
async def test_generated_requests_meet_no_500(serve_demo, tmp_path, caplog):
    key = Ed25519PrivateKey.generate()
    pem = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    roles = {"admin": ["admin"], "hr": ["hr"]}
    api = await serve_demo(sso={"issuer": "test", "audience": "mishu", "public_key": pem, "roles": roles})
    # Unlike a key, a token cannot be revoked by one of the generated requests.
    claims = {"iss": "test", "aud": "mishu", "exp": time.time() + 86_400, "sub": "root", "roles": ["admin", "hr"]}
    token = jwt.encode(claims, key, "EdDSA")
    client = await api.client(token)
    ok(await client.post("/v1/chat", json={"content": "各部门的员工人数"}))

    document = without_early_refusals(ok(await client.get("/openapi.json")))
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    if examples := os.environ.get("MISHU_TEST_FUZZ"):
        await api.services.read_folders()
        options = [f"--max-examples={examples}", "--phases=examples,coverage,fuzzing"]
    else:
        paths = document["paths"]
        chosen = random.Random(SEED).sample(sorted(path for path in paths if "post" in paths[path]), SAMPLE)
        options = ["--max-examples=5", "--phases=fuzzing", *(f"--include-path={path}" for path in chosen)]
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", f"--url={api.url}", *options),
        *(f"--seed={SEED}", "--checks=not_a_server_error", "--generation-database=none", "--no-color"),
        *("--suppress-health-check=all", "--request-timeout=60", f"--header=Authorization: Bearer {token}"),
    ]
    environment = {**os.environ, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0 and "generated" in done.stdout
    # A stream has sent its 200 by the time that it fails.
    assert ok(await client.get("/v1/audit", params={"status": 500}))["entries"] == []
    assert "A request failed" not in caplog.text

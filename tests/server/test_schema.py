"""Schemathesis sends every endpoint generated requests, valid and not, with real credentials."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from calls.room.allowance import Allowance


@pytest.mark.parametrize("face", ["bridge", "person"])
async def test_no_request_causes_a_server_error(person, phone, agent, face, tmp_path, monkeypatch):
    monkeypatch.setattr(Allowance, "allows", lambda *_: True)  # or most requests would stop at the rate limit
    await phone.data("delta.human", {"speaker_muted": True})
    await phone.invite("Other")
    scope = {
        # These wait, never end, or would end the session for the rest.
        "bridge": ["--include-path-regex", "^/api/", "--exclude-path-regex", "/(next|events|call_me|notify_me|leave)$"],
        # Revoking its own token would get the rest refused.
        "person": ["--exclude-operation-id", "accounts_api_revoke_token", "--exclude-path-regex", "^/api/"],
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{person.url}/openapi.json", *scope[face]]
    command += ["--header", f"Authorization: Bearer {agent.key if face == 'bridge' else person.key}"]
    command += ["--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", "8", "--seed", "1"]
    command += ["--suppress-health-check", "all", "--no-color"]
    run = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
    assert "generated" in run.stdout

"""The control protocol's lines and its typed commands, without a server."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voicehook
from tests.processes import ROOT
from voicehook.bridgectl import protocol
from voicehook.bridgectl.commands import parse
from voicehook.refusal import Refusal

CODEX = {"agent": "codex", "session_id": "Abc", "pid": None}


@pytest.mark.parametrize(
    ("command", "payload"),
    [
        ("status", None),
        (" Brief\r\n", None),
        ("brief Claude:Abc:12", {"target": {"agent": "claude", "session_id": "Abc", "pid": 12}}),
        ("switch Auto-Hangup OFF", {"name": "auto_hangup", "on": False}),
        ("history codex:Abc --before 0", {"target": CODEX, "before": 0}),
        ("history codex:Abc —before=7", {"target": CODEX, "before": 7}),
        ("relay codex:Abc it's  --supplement\n\tfine", {"target": CODEX, "text": "it's  --supplement\n\tfine"}),
        ("relay codex:Abc --supplement and this", {"target": CODEX, "route": "supplement", "text": "and this"}),
        ("approve a1 Deny", {"approval_id": "a1", "verdict": "deny"}),
        ("bind_telegram", None),
        ("bind_telegram 12:aB-c", {"token": "12:aB-c"}),
        ("bind_telegram --cancel", {"cancel": True}),
    ],
)
def test_a_command_becomes_a_request(command, payload):
    assert parse(command) == (command.split()[0].lower(), payload, None)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "no such command"),
        ("launch codex", "no such command"),
        ("status now", "like this: status"),
        ("switch duty maybe", "on|off"),
        ("relay codex:abc", "<words>"),
        ("relay codex:abc --supplement", "<words>"),
        ("history codex:abc --before -1", "<ordinal>"),
        ("approve a1", "allow|deny|ask"),
        ("brief codex", "An address is written"),
        *((f"brief claude:abc:{pid}", "not a process id") for pid in ("0", "²", "", "1:2", "9" * 5000)),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_command_is_told_its_cause(command, cause):
    with pytest.raises(Refusal) as refusal:
        parse(command)
    assert cause in refusal.value.detail


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(protocol.ACTIONS), st.lists(st.sampled_from(["a:b", "--before", "on", "3", "\udc80"]) | st.text())
)
def test_any_command_is_refused_or_survives_the_wire(action, words):
    try:
        request = parse(" ".join([action, *words]))
    except Refusal as refusal:
        assert refusal.reason == "invalid_payload"
    else:
        assert request.line().count(b"\n") == 1
        assert protocol.read_request(request.line()) == request


def test_a_line_may_fill_its_limit_and_no_more():
    line = json.dumps({"action": "status"}).encode().ljust(protocol.LONGEST_LINE - 1)
    assert protocol.read_request(line + b"\n").action == "status"
    with pytest.raises(Refusal, match="65536"):
        protocol.read_request(line + b" \n")


def test_the_version_that_status_reports_is_that_of_the_package():
    assert voicehook.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

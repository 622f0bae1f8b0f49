"""Questions and permission requests, fitted to what the wire carries."""

import difflib
import json
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

from voicehook.bridgectl import wire
from voicehook.schema import printable

DENIED = "The person denied this through Voicehook."
# Inputs of Claude Code and Codex that let a command do more than it could otherwise.
REACH = {
    "dangerouslyDisableSandbox": "no sandbox",
    "additionalPermissions": "extra permissions",
    "networkApprovalContext": "network access",
}


def cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def with_reach(tool: str, given: Mapping[str, Any]) -> str:
    """Every surface names the tool, but a voice or a brief leaves out the context."""
    reach = " and ".join(words for name, words in REACH.items() if given.get(name))
    return f"{tool} with {reach}" if reach else tool


def permission(tool: str, exact: str, context: str = "", *, answerable: bool = True) -> wire.Ask:
    """What cannot be shown whole is left to the terminal."""
    exact, context = wire.escaped(exact), wire.escaped(context)
    return wire.Ask(
        key=uuid4().hex,
        kind="permission",
        tool=cut(tool, 80),
        text=cut(exact, wire.LONGEST_QUESTION),
        context=cut(context, wire.LONGEST_QUESTION),
        answerable=answerable and len(exact) <= wire.LONGEST_QUESTION,
    )


def decision(question: str, options: Iterable[Mapping[str, Any]] = (), *, answerable: bool = True) -> wire.Ask:
    """Both agents give an option a `label` and a `description`, and mark their advice in the label."""
    shown = [
        wire.Option(
            text=cut(printable(option["label"]).removesuffix("(Recommended)").strip() or "…", 400),
            description=cut(option.get("description") or "", 2000),
            recommended=option["label"].endswith("(Recommended)"),
        )
        for option in options
    ]
    text = cut(wire.escaped(question), wire.LONGEST_QUESTION)
    return wire.Ask(key=uuid4().hex, kind="decision", text=text, options=shown[:12], answerable=answerable)


def chosen(delivery: wire.Delivery, question: Mapping[str, Any]) -> str:
    """The label as the agent wrote it, or the person's own words."""
    if delivery.answer and delivery.answer.option is not None:
        return str(question["options"][delivery.answer.option]["label"])
    return delivery.text


def verdict(delivery: wire.Delivery) -> str:
    return delivery.answer.verdict if delivery.answer else ""


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def diff(old: str, new: str) -> str:
    old_lines, new_lines = (text[: wire.LONGEST_QUESTION].splitlines() for text in (old, new))
    lines = list(difflib.unified_diff(old_lines, new_lines, lineterm=""))[2:]
    return "\n".join([*lines, "…"] if max(len(old), len(new)) > wire.LONGEST_QUESTION else lines)

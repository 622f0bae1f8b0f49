"""The commands that a person types, to `bridgectl` or to Telegram, and the text of their replies."""

import re

from voicehook.bridgectl.protocol import ACTIONS, Json, Request
from voicehook.refusal import Refusal

ADDRESS = "<agent>:<session id>[:<pid>]"
# For each action that takes any: how its arguments are written, and the pattern that names them.
ARGUMENTS = {
    "status": ("[--skip <count>]", r"(?:{}skip(?:\s+|=)(?P<skip>[0-9]{{1,9}}))?"),
    "switch": ("<name> on|off", r"(?P<name>\S+)\s+(?P<on>on|off)"),
    "brief": (f"[{ADDRESS}]", r"(?P<target>\S+)?"),
    "history": (
        f"{ADDRESS} [--before <ordinal>]",
        r"(?P<target>\S+)(?:\s+{}before(?:\s+|=)(?P<before>[0-9]{{1,18}}))?",
    ),
    "relay": (
        f"{ADDRESS} [--supplement] <words>",
        r"(?P<target>\S+)\s++(?:(?P<route>{}supplement)\b\s*)?+(?P<text>.+)",
    ),
    "approve": ("<approval id> allow|deny|ask", r"(?P<approval_id>\S+)\s+(?P<verdict>allow|deny|ask)"),
    "bind_telegram": ("[<token>|--cancel]", r"(?P<cancel>{}cancel)|(?P<token>\S+)?"),
}
DASHES = "(?:--|—)"  # a phone's keyboard joins two hyphens into a dash


def usage(action: str) -> str:
    return f"{action} {ARGUMENTS[action][0]}" if action in ARGUMENTS else action


def parse(command: str) -> Request:
    """`command` is the whole line, so that a relay keeps its spaces and line ends."""
    word, arguments = [*command.strip().split(maxsplit=1), "", ""][:2]
    if (action := word.lower()) not in ACTIONS:
        raise Refusal(
            404, "unknown_action", "\n  ".join(["There is no such command. There are:", *map(usage, ACTIONS)])
        )
    pattern = ARGUMENTS[action][1].format(DASHES) if action in ARGUMENTS else ""
    if not (found := re.fullmatch(pattern, arguments, re.IGNORECASE | re.DOTALL)):
        raise _invalid(f"Write it like this: {usage(action)}")
    return Request(action, {name: _value(name, text) for name, text in found.groupdict().items() if text} or None)


def parse_address(address: str) -> Json:
    agent, session_id, pid = [*address.split(":", 2), None, None][:3]
    if not (agent and session_id):
        raise _invalid(f"An address is written {ADDRESS}.")
    if pid is not None and not re.fullmatch("[1-9][0-9]{0,9}", pid):
        raise _invalid("The last part of that address is not a process id.")
    return {"agent": agent.lower(), "session_id": session_id, "pid": pid and int(pid)}


def render(reply: Json) -> str:
    if not reply["ok"]:
        return str(reply["error"]["message"])
    data = reply["data"]
    match reply["action"]:
        case "status":
            return _status(data)
        case "history":
            return _history(data)
        case "switch":
            return f"{data['name']}: {_position(data['on'])} (was {_position(data['previous'])})"
        case "live":
            return f"call: {data['state']}"
        case "relay" | "approve":
            return receipt_line(data)
        case "verify":
            return "\n".join(f"{seam['seam']}: {seam['outcome']}. {seam['detail']}" for seam in data["seams"])
        case "models":
            return "\n".join(model["model"] for model in data["models"]) or "There are no language models."
        case "forget_call_agent":
            return "The next call starts afresh."
        case "bind_telegram":
            return _binding(data)
    return str(data["text"])


def receipt_line(receipt: Json) -> str:
    grade = receipt["receipt"]["outcome"] if receipt["receipt"] else "none"
    return f"state={receipt['state']} grade={grade} reason={receipt['reason']}"


def _value(name: str, text: str) -> object:
    match name:
        case "target":
            return parse_address(text)
        case "on":
            return text.lower() == "on"
        case "before" | "skip":
            return int(text)
        case "route":
            return "supplement"
        case "cancel":
            return True
        case "name" | "verdict":
            return text.lower().replace("-", "_")
    return text


def _invalid(detail: str) -> Refusal:
    return Refusal(422, "invalid_payload", detail)


def _position(on: bool) -> str:
    return "on" if on else "off"


def _status(data: Json) -> str:
    lines = [
        f"Voicehook {data['engine_version']}",
        "switches: " + ", ".join(f"{name} {_position(on)}" for name, on in data["switches"].items()),
        f"call: {data['call_id'] or 'none'}",
        *([_call_agent(data["call_agent"])] if "call_agent" in data else []),
        f"relays waiting: {len(data['pending_relays'])}",
        f"sessions: {len(data['sessions'])}",
    ]
    for session in data["sessions"]:
        address = ":".join(str(part) for part in session["target"].values() if part)
        tier = "child" if session["child"]["parent"] else "headless" if session["headless_run"] else ""
        lines.append("  " + " — ".join(filter(None, [session["label"], address, session["brief_state"], tier])))
        if approval_id := session["waiting_for"]["approval_id"]:
            lines.append(f"    approve {approval_id} allow|deny|ask")
    if more := data.get("more"):
        lines.append(f"{more['count']} more: status --skip {more['skip']}")
    return "\n".join(lines)


def _call_agent(agent: Json) -> str:
    tokens = ", ".join(f"{count} {kind}" for kind, count in (agent["total"] or {}).items())
    return f"call agent: {agent['model']}, tokens: {tokens or 'none yet'}"


def _history(data: Json) -> str:
    entries = data["entries"]
    lines = [f"{entry['ordinal']} {entry['role']}: {entry.get('text', '(too long to show here)')}" for entry in entries]
    return "\n".join([*lines, f"Older: --before {entries[-1]['ordinal']}" if data["older"] else "Nothing is older."])


def _binding(data: Json) -> str:
    if not data:
        return "Cancelled."
    if data["chat_id"]:
        return f"@{data['username']} is bound to {data['chat_type']} chat {data['chat_id']}."
    return f"Open {data['link']} and press Start. Then run `bind_telegram` again, with no token."

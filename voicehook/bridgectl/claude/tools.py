"""What a tool call is called on the roster, what it asks of the person, and how their answer goes back."""

from pathlib import PurePath
from typing import Any

from voicehook.bridgectl import asks, wire
from voicehook.bridgectl.protocol import Json

QUESTION = "AskUserQuestion"
# For each tool that acts on one thing: the input that names it, and the words for doing so.
TOOLS = {
    "Bash": ("command", "Running a command"),
    "PowerShell": ("command", "Running a command"),
    "Read": ("file_path", "Reading"),
    "Edit": ("file_path", "Editing"),
    "Write": ("file_path", "Writing"),
    "NotebookEdit": ("notebook_path", "Editing"),
    "Grep": ("pattern", "Searching the code"),
    "Glob": ("pattern", "Looking for files"),
    "WebFetch": ("url", "Reading a web page"),
    "WebSearch": ("query", "Searching the web"),
    "ExitPlanMode": ("plan", "Proposing a plan"),
    QUESTION: ("", "Asking you"),
}
DESCRIBE_THEMSELVES = ("Bash", "PowerShell", "Agent", "Task")


def activity(tool: str, given: Json) -> str:
    if tool in DESCRIBE_THEMSELVES and isinstance(given.get("description"), str):
        return str(given["description"])
    subject, doing = TOOLS.get(tool, ("", f"Using {tool.rpartition('__')[2]}"))
    return f"{doing} {PurePath(str(given.get(subject, ''))).name}" if subject.endswith("_path") else doing


def asked_by(tool: str, given: Json, *, answerable: bool) -> list[wire.Ask]:
    if tool == QUESTION:
        return [asks.decision(each["question"], each["options"], answerable=answerable) for each in given["questions"]]
    rest = dict(given)
    if tool not in TOOLS or not isinstance(exact := rest.pop(TOOLS[tool][0], None), str):
        return [asks.permission(tool, f"{tool} {asks.as_json(given)}", answerable=answerable)]
    rest.pop("description", None)  # the model's own account, which must not colour the decision
    change = asks.diff(rest.pop("old_string", ""), rest.pop("new_string", "") or rest.pop("content", ""))
    flags = [f"{name}: {asks.as_json(value)}" for name, value in rest.items() if value]
    context = "\n".join([*flags, change]).strip()
    return [asks.permission(asks.with_reach(tool, given), exact, context, answerable=answerable)]


def answer(tool: str, given: Json, answers: list[wire.Delivery]) -> Json | None:
    """None leaves it to the terminal."""
    decision: dict[str, Any]
    if any(asks.verdict(each) == "ask" for each in answers):
        return None
    if tool == QUESTION:
        chosen = {each["question"]: asks.chosen(a, each) for each, a in zip(given["questions"], answers, strict=True)}
        decision = {"behavior": "allow", "updatedInput": given | {"answers": chosen}}
    elif asks.verdict(answers[0]) == "yes":
        decision = {"behavior": "allow", "updatedInput": given}
    else:
        decision = {"behavior": "deny", "message": asks.DENIED}
    return output("PermissionRequest", decision=decision)


def output(event: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}

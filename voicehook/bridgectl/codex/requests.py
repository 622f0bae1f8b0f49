"""What each of Codex's requests asks of the person, and how their answer goes back."""

from collections.abc import Callable

from voicehook.bridgectl import asks, wire
from voicehook.bridgectl.protocol import Json

Result = Callable[[list[wire.Delivery]], Json]


def asked_by(method: str, params: Json, changes: list[Json]) -> tuple[list[wire.Ask], Result]:
    """An unknown request asks nothing here. It gets no error either, which would overrule the terminal."""
    match method:
        case "item/commandExecution/requestApproval":
            return [_command(params)], _decision
        case "item/fileChange/requestApproval":
            return [_edit(params, changes)], _decision
        case "item/permissions/requestApproval":
            wanted = {name: value for name, value in params["permissions"].items() if value}
            asked = asks.permission("Permissions", asks.as_json(wanted))
            return [asked], lambda answers: {"permissions": wanted if _is_yes(answers) else {}, "scope": "turn"}
        case "item/tool/requestUserInput":
            return _questions(params["questions"]), lambda answers: _answers(params["questions"], answers)
        case "mcpServer/elicitation/request":
            return [asks.decision(f"{params['serverName']} is asking for input.", answerable=False)], _decision
    return [], _decision


def _command(params: Json) -> wire.Ask:
    network = params.get("networkApprovalContext") or {}
    facts = {"folder": params.get("cwd"), "network": network.get("host"), "also": params.get("additionalPermissions")}
    context = "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    exact = params.get("command") or network.get("host")
    tool = asks.with_reach("Shell", params)
    return asks.permission(tool, exact or "A command that Codex did not name", context, answerable=bool(exact))


def _edit(params: Json, changes: list[Json]) -> wire.Ask:
    lines = [
        " ".join(filter(None, [change["kind"]["type"], change["path"], change["kind"].get("move_path")]))
        for change in changes
    ]
    if root := params.get("grantRoot"):
        lines.append(f"and from now on, write under {root}")
    diffs = "\n".join(change["diff"] for change in changes)
    return asks.permission("Edit", "\n".join(lines) or "Files that Codex did not name", diffs, answerable=bool(changes))


def _questions(questions: list[Json]) -> list[wire.Ask]:
    if any(question.get("isSecret") for question in questions):
        return [asks.decision("Codex is asking for a secret.", answerable=False)]
    return [asks.decision(question["question"], question.get("options") or ()) for question in questions]


def _answers(questions: list[Json], answers: list[wire.Delivery]) -> Json:
    pairs = zip(questions, answers, strict=True)
    return {"answers": {question["id"]: {"answers": [asks.chosen(answer, question)]} for question, answer in pairs}}


def _decision(answers: list[wire.Delivery]) -> Json:
    return {"decision": "accept" if _is_yes(answers) else "decline"}


def _is_yes(answers: list[wire.Delivery]) -> bool:
    return asks.verdict(answers[0]) == "yes"

"""Our entries in the settings of Claude Code and Codex. Each runs the launcher, and is known again by that."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Any

from voicehook.bridgectl.config import Config, Unusable
from voicehook.bridgectl.dialing import package_root
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.settings_file import Change

LAUNCHER = "voicehook-hook"
WEEK_S = 7 * 86_400
TELL, ASK, WAIT = (
    ("tell", {"timeout": 5}),
    ("ask", {"timeout": WEEK_S}),
    ("wait", {"timeout": WEEK_S, "asyncRewake": True}),
)
# Claude Code ignores how a hook on Interrupt exits. The one that began waiting with the prompt wakes it then.
HOOKS = {
    **dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop"], (TELL, WAIT)),
    **dict.fromkeys(["PreToolUse", "PostToolUse", "PostToolUseFailure", "Notification"], (TELL,)),
    **dict.fromkeys(["StopFailure", "Interrupt", "SubagentStop", "SessionEnd"], (TELL,)),
    "PermissionRequest": (ASK,),
}
MCP_NAME = "voicehook"


def launcher_path(config_path: Path) -> Path:
    return config_path.with_name(LAUNCHER)


def launcher(config_path: Path, config: Config) -> str:
    """With `-c`, because Python exits with 2 when a script is missing, and a hook's 2 blocks the agent's tool."""
    code = f"import sys; sys.path.append({package_root()!r}); from voicehook.bridgectl.hook import main; main()"
    command = shlex.join([sys.executable, "-I", "-S", "-c", code, config.socket_path, str(config_path)])
    return f'#!/bin/sh\n# Written by `bridgectl setup`.\nexec {command} "$1"\n'


def changes(config_path: Path, config: Config, *, undo: bool = False) -> list[Change]:
    """For the agents that are installed."""
    run = "" if undo else shlex.quote(str(launcher_path(config_path)))
    claude, codex, url = Path(config.claude_folder), Path(config.codex_folder), f"{config.server}/mcp"
    found = []
    if claude.is_dir():
        entry = {"type": "http", "url": url, "headersHelper": f"{run} headers"} if run else None
        is_default = claude == Path.home() / ".claude" and not os.environ.get("CLAUDE_CONFIG_DIR")
        state = (Path.home() if is_default else claude) / ".claude.json"
        found += [_hooks(claude, run), Change.of(state, partial(_set_mcp, "mcpServers", entry))]
    if codex.is_dir():
        entry = {"url": url, "http_headers_helper": f"{run} headers"} if run else None
        found.append(Change.of(codex / "config.toml", partial(_set_mcp, "mcp_servers", entry)))
    return list(filter(None, found))


def check_claude(config_path: Path, config: Config) -> tuple[str, str]:
    folder, path = Path(config.claude_folder), launcher_path(config_path)
    if not folder.is_dir():
        return "manual", f"Claude Code is not installed: there is no {folder}."
    try:
        is_current = os.access(path, os.X_OK) and config.socket_path in path.read_text()
        if is_current and not _hooks(folder, shlex.quote(str(path))):
            return "pass", "The hooks are in place."
    except (Unusable, OSError) as problem:
        return "fail", str(problem)
    return "fail", "Hooks are missing or out of date. Run `bridgectl setup URL` again."


def _hooks(folder: Path, run: str) -> Change:
    return Change.of(folder / "settings.json", partial(_set_hooks, run))


def _set_hooks(run: str, settings: Json) -> None:
    """With nothing to run, ours are taken out."""
    had_hooks, events = bool(settings.get("hooks")), settings.get("hooks") or {}
    for event in dict.fromkeys([*events, *HOOKS]):
        handlers = [{"type": "command", "command": f"exec {run} {mode}", **more} for mode, more in HOOKS.get(event, ())]
        wanted, groups = handlers if run else [], events.get(event, [])
        if [handler for group in groups for handler in group.get("hooks", []) if _is_ours(handler)] != wanted:
            events[event] = _without_ours(groups) + ([{"hooks": wanted}] if wanted else [])
            if not events[event]:
                del events[event]
    if events:
        settings["hooks"] = events
    elif had_hooks:
        del settings["hooks"]


def _without_ours(groups: list[Json]) -> list[Json]:
    kept = []
    for group in groups:
        theirs = [handler for handler in group.get("hooks", []) if not _is_ours(handler)]
        if theirs or not group.get("hooks"):
            kept.append(group | {"hooks": theirs} if theirs else group)
    return kept


def _set_mcp(section: str, entry: Json | None, settings: Any) -> None:
    """An entry of the person's own under our name is left alone."""
    present = settings.get(section, {}).get(MCP_NAME)
    if present is not None and not _is_ours(present):
        return
    if entry and present is None and section not in settings:
        settings[section] = {MCP_NAME: entry}
    elif entry and present is None:
        settings[section][MCP_NAME] = entry
    elif entry:
        present.update(entry)
    elif present is not None:
        del settings[section][MCP_NAME]
        if not settings.get(section):
            settings.pop(section, None)


def _is_ours(entry: Json) -> bool:
    return any(LAUNCHER in str(value) for value in entry.values())

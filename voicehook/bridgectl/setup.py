"""`bridgectl setup`: pairs this machine and tells its agents, or undoes both."""

import asyncio
import contextlib
import dataclasses
import json
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import tomlkit

from voicehook.bridgectl import agent_settings, dialing
from voicehook.bridgectl.config import Config, Tokens, Unusable, write_whole
from voicehook.bridgectl.private_socket import sole_use_of
from voicehook.bridgectl.settings_file import Change
from voicehook.bridgectl.uplink import Server
from voicehook.refusal import Refusal

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def set_up(path: Path, wishes: dict[str, str], *, is_agreed: bool) -> None:
    earlier = Config.read(path) if path.exists() else None
    config = dataclasses.replace(earlier, **wishes) if earlier else Config(**wishes)
    if earlier and earlier.server != config.server:
        raise Unusable(f"This machine is paired with {earlier.server}. Run `bridgectl setup --undo` first.")
    if config.server.startswith("http:") and urlsplit(config.server).hostname not in LOOPBACK:
        print("Over http://, anyone on the way can read your conversations and take the tokens.", file=sys.stderr)
    _show_and_ask(agent_settings.changes(path, config), is_agreed)
    if not (earlier and _is_paired(config, path)):
        write_whole(path.with_name("tokens.json"), json.dumps(dataclasses.asdict(_pair(config))).encode())
    write_whole(agent_settings.launcher_path(path), agent_settings.launcher(path, config).encode(), 0o700)
    if config != earlier:
        write_whole(path, tomlkit.dumps(dataclasses.asdict(config)).encode())
    for change in agent_settings.changes(path, config):  # anew, since a running agent may have saved its own meanwhile
        change.apply()
    _stop_daemon((earlier or config).socket_path)
    dialing.connect_or_start(config.socket_path, str(path), 5).close()
    print(_outcome(config))


def _outcome(config: Config) -> str:
    """An agent that is installed later has no hooks, and would never appear."""
    lines = [
        f"{agent}: those that you start from now on appear in Voicehook."
        if Path(folder).is_dir()
        else f"{agent}: not found, since there is no {folder}. If you use it, start it once and run this again."
        for agent, folder in (("Claude Code", config.claude_folder), ("Codex", config.codex_folder))
    ]
    return "\n".join(
        [*lines, "Done. `bridgectl verify`, or `./run bridgectl verify` in Voicehook's folder, checks it all."]
    )


def undo(path: Path, *, is_agreed: bool) -> None:
    config = Config.read(path)
    _show_and_ask(agent_settings.changes(path, config, undo=True), is_agreed)
    for change in agent_settings.changes(path, config, undo=True):
        change.apply()
    try:
        _ask(config, "DELETE", "/api/pairings/own", Tokens.beside(path).agent)
    except (Refusal, Unusable) as problem:
        if not (isinstance(problem, Refusal) and problem.status == 401):
            print(f"{problem}\nUnpair this machine at {config.server}/settings/machines.", file=sys.stderr)
    path.unlink()  # first, or a waiting hook would start the daemon again
    _stop_daemon(config.socket_path)
    for name in ("tokens.json", agent_settings.LAUNCHER, "daemon.log", "daemon.log.1"):
        path.with_name(name).unlink(missing_ok=True)
    for suffix in (".lock", ".sessions"):
        Path(config.socket_path + suffix).unlink(missing_ok=True)
    print("Undone. Restart the agents that are running.")


def _show_and_ask(changes: list[Change], is_agreed: bool) -> None:
    print("\n\n".join(map(str, changes)) or "No settings of Claude Code or Codex need a change.")
    if changes and not is_agreed:
        with contextlib.suppress(EOFError):
            if input("\nMake these changes? [y/N] ").strip().lower() in ("y", "yes"):
                return
        raise Refusal(409, "declined", "Nothing was changed. `--yes` agrees without being asked.")


def _ask(config: Config, method: str, path: str, token: str = "", body: object = None) -> Any:
    async def ask() -> Any:
        async with aiohttp.ClientSession() as http:
            return await Server(http, config.server).ask(method, path, token, body)

    return asyncio.run(ask())


def _is_paired(config: Config, path: Path) -> bool:
    try:
        tokens = Tokens.beside(path)
        _ask(config, "GET", "/auth/me", tokens.agent)
        _ask(config, "GET", "/switches", tokens.control)
    except Unusable:
        return False
    except Refusal as refusal:
        if refusal.status != 401:
            raise
        return False
    return True


def _pair(config: Config) -> Tokens:
    offer = _ask(config, "POST", "/api/pairings", body={"name": config.name})
    print(f"\nOpen {offer['url']}\nand check that it shows {offer['code']}. Waiting…", flush=True)
    while True:
        claim = _ask(config, "POST", "/api/pairings/claim", body={"secret": offer["secret"]})
        if claim["state"] == "approved":
            print(f"Paired with the account {claim['account']}.")
            return Tokens(claim["key"], claim["agent_token"], claim["control_token"])
        time.sleep(offer["interval_s"])


def _stop_daemon(socket_path: str) -> None:
    """Returns once it has let go of its lock."""
    try:
        with contextlib.closing(dialing.connect(socket_path + dialing.AGENTS, 5)) as connection:
            connection.sendall(b"stop\n")
    except (FileNotFoundError, ConnectionError):
        return
    for _ in range(100):
        with contextlib.suppress(Unusable), sole_use_of(socket_path):
            return
        time.sleep(0.05)

"""The `bridgectl` command. Each of its parts is imported when it is wanted, so that a quick question is quick."""

import argparse
import json
import socket
import sys
from pathlib import Path
from typing import NoReturn

from voicehook.bridgectl import commands, dialing, protocol
from voicehook.bridgectl.config import Config, Tokens, Unusable, default_path, default_socket_path
from voicehook.refusal import Refusal

ANSWERED, REFUSED, NOTHING_TO_ASK = 0, 1, 2
ANSWERS_WITHIN_S = 70
OWN_COMMANDS = {
    "setup URL [--name NAME] [--yes]": "Pairs this machine, and tells its agents.",
    "setup --undo [--yes]": "Unpairs it, and takes everything out again.",
    "daemon": "Runs the daemon in the foreground. Otherwise it starts by itself.",
    "run -- COMMAND": "Runs an agent that speaks ACP, such as `gemini --acp`.",
}
PURPOSES = {
    "status": "Shows the switches, the call, and every conversation with its address.",
    "brief": "Lists the agents, or shows the state, newest message and question of one.",
    "history": "Shows five entries of a conversation, newest first.",
    "switch": "Sets duty, voice, message or auto_hangup.",
    "live": "Ends your call. With no call, it rings you.",
    "relay": "Sends words to an agent. With --supplement they join its running turn.",
    "approve": "Settles a permission; `ask` leaves it to the terminal.",
    "verify": "Checks each part. It says `manual` where there is nothing to check.",
    "sessions": "Lists the agents.",
    "config": "Lists the commands that change or check something.",
    "assistant": "Opens a conversation with your language model.",
    "models": "Names the language model that you have chosen.",
    "forget_call_agent": "Clears what that model remembers of the last call.",
    "bind_telegram": "Binds a Telegram bot, or looks whether Start has been pressed.",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Its usual 2 would say that no daemon is running."""
        self.exit(REFUSED, f"{self.format_usage()}{message}\n")


def main() -> None:
    purposes = OWN_COMMANDS | {commands.usage(action): PURPOSES[action] for action in protocol.ACTIONS}
    parser = Parser(
        "bridgectl",
        description="Connects the coding agents on this machine to Voicehook.",
        epilog="\n  ".join(["commands:", *(f"{usage}\n      {purpose}" for usage, purpose in purposes.items())]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--config", type=Path, default=default_path(), help="default: %(default)s")
    parser.add_argument("--socket", help="the control socket, if not the configured one")
    parser.add_argument("--reader", choices=["voice"], help="fit a brief or history to a voice model")
    parser.add_argument("--json", action="store_true", help="print the reply as it came")
    parser.add_argument("command", nargs=argparse.PARSER, help="see below")
    options = parser.parse_args(sys.argv[1:] or ["--help"])
    options.config = options.config.absolute()
    try:
        sys.exit(_run(options, *options.command))
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(NOTHING_TO_ASK if refusal.reason == "engine_unreachable" else REFUSED)
    except (Unusable, OSError) as problem:
        print(problem, file=sys.stderr)
        sys.exit(NOTHING_TO_ASK)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(options: argparse.Namespace, command: str, *arguments: str) -> int:
    if command in PURPOSES and arguments in (("--help",), ("-h",)):
        print(f"usage: bridgectl {commands.usage(command)}\n\n{PURPOSES[command]}")
        return ANSWERED
    if command not in ("setup", "daemon", "run"):
        return _ask(options, commands.parse(" ".join([command, *arguments]))._replace(reader=options.reader))
    {"setup": _setup, "daemon": _daemon, "run": _run_agent}[command](options, list(arguments))
    return ANSWERED


def _ask(options: argparse.Namespace, request: protocol.Request) -> int:
    is_configured = options.config.exists() and not options.socket
    path = Config.read(options.config).socket_path if is_configured else options.socket or default_socket_path()
    if is_configured:
        Tokens.beside(options.config)  # says at once why a daemon would not start
    try:
        connection = dialing.connect_or_start(path, str(options.config) if is_configured else "", None)
        with socket.socket(fileno=connection.detach()) as daemon:
            daemon.settimeout(ANSWERS_WITHIN_S)
            daemon.sendall(request.line())
            line = daemon.makefile("rb").readline(protocol.LONGEST_LINE)
        reply = json.loads(line)
    except (FileNotFoundError, ConnectionError, TimeoutError, ValueError):
        advice = "`bridgectl daemon` says why." if options.config.exists() else "Run `bridgectl setup URL`."
        raise Unusable(f"No daemon answers at {path}. {advice}") from None
    if not isinstance(reply, dict) or reply.get("protocol") != protocol.PROTOCOL:
        raise Unusable(
            f"The answer is not in protocol {protocol.PROTOCOL}. Use one version of Voicehook on both sides."
        )
    if options.json:
        sys.stdout.buffer.write(line)
    if not reply["ok"]:
        raise Refusal(400, reply["error"]["code"], reply["error"]["message"])
    if not options.json:
        print(commands.render(reply))
    return ANSWERED


def _setup(options: argparse.Namespace, arguments: list[str]) -> None:
    from voicehook.bridgectl import setup

    parser = Parser("bridgectl setup", description="Pairs this machine, and tells its agents.")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("url", nargs="?", metavar="URL", help="the address at which you open Voicehook")
    which.add_argument("--undo", action="store_true", help="unpair, and take everything out again")
    parser.add_argument("--name", help="what this machine is called; default: its host name")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask before changing the agents' settings")
    given = parser.parse_args(arguments)
    if given.undo:
        return setup.undo(options.config, is_agreed=given.yes)
    optional = {"name": given.name, "socket_path": options.socket}
    wishes = {"server": given.url} | {key: value for key, value in optional.items() if value}
    return setup.set_up(options.config, wishes, is_agreed=given.yes)


def _daemon(options: argparse.Namespace, arguments: list[str]) -> None:
    import asyncio
    import dataclasses

    from voicehook.bridgectl.private_socket import sole_use_of

    Parser("bridgectl daemon", description="Runs the daemon in the foreground.").parse_args(arguments)
    config, tokens = Config.read(options.config), Tokens.beside(options.config)
    config = dataclasses.replace(config, socket_path=options.socket or config.socket_path)
    with sole_use_of(config.socket_path):
        from voicehook.bridgectl import daemon

        asyncio.run(daemon.run(options.config, config, tokens))


def _run_agent(options: argparse.Namespace, arguments: list[str]) -> None:
    if not (command := arguments[1:] if arguments[:1] == ["--"] else arguments) or command[0].startswith("-"):
        raise Refusal(422, "invalid", "Name an agent that speaks ACP, like this: bridgectl run -- gemini --acp")
    config = Config.read(options.config)
    import asyncio

    from voicehook.bridgectl.acp.run import run

    asyncio.run(run(command, options.config, config))

"""`bridgectl run -- COMMAND`: starts an ACP agent in this terminal, and gives it a place on the roster."""

import asyncio
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import cast

import acp
from acp import schema

from voicehook.background import first_of, spawn
from voicehook.bridgectl.acp.chat import Chat
from voicehook.bridgectl.acp.link import stay_linked
from voicehook.bridgectl.config import Config, Unusable
from voicehook.bridgectl.sessions import Outbox

GREETS_WITHIN_S = 120  # `npx` may have to fetch it first
LONGEST_LINE = 64 * 2**20


async def run(command: list[str], config_path: Path, config: Config) -> None:
    try:
        # In a session of its own, so that Ctrl-C ends its turn and not its life.
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**os.environ, "VOICEHOOK_AGENT": "1"},
            limit=LONGEST_LINE,
            start_new_session=True,
        )
    except OSError as error:
        raise Unusable(f"Cannot start {command[0]}: {error.strerror}.") from None
    outbox = Outbox()
    chat = Chat(outbox, _name_of(command[0]))
    agent = acp.connect_to_agent(cast(acp.Client, chat), process.stdin, process.stdout)
    leaving = asyncio.Event()
    for number in (signal.SIGHUP, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, leaving.set)

    async def converse() -> None:
        client = schema.Implementation(name="voicehook", version="1")
        greeting = await asyncio.wait_for(agent.initialize(acp.PROTOCOL_VERSION, client_info=client), GREETS_WITHIN_S)
        session_id = (await agent.new_session(str(Path.cwd()), mcp_servers=[])).session_id

        def interrupt() -> None:
            if not chat.state.working or chat.is_cancelled:
                return leaving.set()
            chat.cancel_requests()
            spawn(agent.cancel(session_id))
            return None

        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupt)
        chat.own_name = greeting.agent_info.name if greeting.agent_info else ""
        print(f"{command[0]} is ready, here and in Voicehook. Ctrl-C stops a turn, and Ctrl-D leaves.")
        _read_lines(chat.take_typed)
        await first_of(
            chat.converse(lambda text: agent.prompt(session_id, [schema.TextContentBlock(type="text", text=text)])),
            stay_linked(outbox, config.socket_path, str(config_path)),
        )

    try:
        await first_of(converse(), process.wait(), leaving.wait())
        if process.returncode is not None:
            raise ConnectionError
    except acp.RequestError as error:
        raise Unusable(f"{command[0]} refused to start a session: {error}") from None
    except (ConnectionError, TimeoutError):
        raise Unusable(
            f"{command[0]} has exited, or does not answer. Does it speak the Agent Client Protocol?"
        ) from None
    finally:
        await agent.close()
        await _stop(process)


async def _stop(process: asyncio.subprocess.Process) -> None:
    assert process.stdin
    for step in (process.stdin.close, process.terminate, process.kill):
        if process.returncode is None:
            step()
            await asyncio.wait([asyncio.ensure_future(process.wait())], timeout=2)


def _name_of(program: str) -> str:
    name = re.sub("[^a-z0-9_-]", "", Path(program).stem.lower())[:32]
    return name if name[:1].isalpha() else "acp"


def _read_lines(take: Callable[[str | None], None]) -> None:
    """On a thread that does not keep the program from exiting."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
            for line in typed:
                loop.call_soon_threadsafe(take, line.decode(errors="replace"))
        loop.call_soon_threadsafe(take, None)

    threading.Thread(target=read, daemon=True).start()

"""What an agent runs. It passes the event on, and prints what the daemon answers.

Whatever goes wrong, it prints nothing and exits 0, and the agent goes on as it would without us.

    up:   claude <mode> <pid> <entrypoint> <time> <length>\\n<event>
    down: <exit code><output>, or nothing
    up:   +, once the output is printed
"""

import _socket as socket
import os
import sys
import time

from voicehook.bridgectl.dialing import AGENTS, connect, connect_or_start

PATIENCE_S = 0.5
RECONNECT_AFTER_S = 1


def main() -> None:
    """`tell` returns at once. `ask` holds a permission request. `wait` holds on until there are words to wake with."""
    socket_path, config_path, mode = sys.argv[1:]
    if mode == "headers":
        return _print_mcp_headers(socket_path + AGENTS, config_path)
    event = sys.stdin.buffer.read()
    entrypoint = "-".join(os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").split()) or "cli"
    if entrypoint != "cli":  # only a terminal is known to go on while a hook waits
        if mode == "wait":
            return None
        mode = "tell"
    if mode == "ask" and _is_a_subagents(event):  # its dialog waits for the hook, which must not wait for the daemon
        mode = "tell"
    request = f"{os.getppid()} {entrypoint} {time.time()} {len(event)}\n".encode() + event
    try:
        code = _run(socket_path + AGENTS, config_path, mode, request)
    except OSError:
        code = 0
    os._exit(code)


def _is_a_subagents(event: bytes) -> bool:
    import json

    try:
        return bool(json.loads(event).get("agent_id"))
    except (ValueError, AttributeError, RecursionError):
        return False


def _run(path: str, config_path: str, mode: str, request: bytes) -> int:
    if mode == "wait":
        while (code := _exchange(connect_or_start(path, config_path, None), mode, request)) is None:
            time.sleep(RECONNECT_AFTER_S)
        return code
    try:
        connection = connect(path, PATIENCE_S)
    except (FileNotFoundError, ConnectionRefusedError):
        if mode == "tell":
            _leave_the_rest_to_a_child()
            mode = "late"
        connection = connect_or_start(path, config_path, None)
    connection.settimeout(PATIENCE_S if mode == "tell" else None)
    return _exchange(connection, mode, request) or 0


def _exchange(connection: socket.socket, mode: str, request: bytes) -> int | None:
    """The exit code, or none if the daemon went away."""
    try:
        connection.sendall(f"claude {mode} ".encode() + request)
        reply = b"".join(iter(lambda: connection.recv(65_536), b""))
    except ConnectionError:
        return None
    if len(reply) > 1:
        stream = sys.stderr if reply.startswith(b"2") else sys.stdout
        stream.buffer.write(reply[1:])
        stream.flush()
        connection.sendall(b"+")
    return int(reply[:1]) if reply else None


def _leave_the_rest_to_a_child() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    for descriptor in range(3):  # the agent waits until its pipes are closed
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def _print_mcp_headers(path: str, config_path: str) -> None:
    """Keeps the token out of the agents' settings. Codex runs no hook of ours, so this also starts the daemon."""
    import json

    with open(os.path.join(os.path.dirname(config_path), "tokens.json"), "rb") as tokens:
        print(json.dumps({"Authorization": f"Bearer {json.load(tokens)['agent']}"}), flush=True)
    _leave_the_rest_to_a_child()
    connect_or_start(path, config_path, None).close()

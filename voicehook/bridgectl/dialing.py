"""Reaching the daemon, and starting it. Hooks run this on every tool call, so it imports next to nothing."""

import _socket as socket  # the wrapper around it would take as long to import as Python takes to start
import os
import stat
import sys
import time

STARTS_WITHIN_S = 15
AGENTS = ".agents"  # added to the control socket's path: the socket for hooks and `bridgectl run`


def require_private(path: str) -> None:
    """Whoever could replace the socket could answer a permission request."""
    found = os.lstat(path)
    if not stat.S_ISSOCK(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{path} is not a socket that belongs to you alone (mode 0600).")


def connect(path: str, timeout_s: float | None) -> socket.socket:
    require_private(path)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout_s)
        connection.connect(path)
    except OSError:
        connection.close()
        raise
    return connection


def connect_or_start(path: str, config_path: str, timeout_s: float | None) -> socket.socket:
    deadline = None
    while True:
        try:
            return connect(path, timeout_s)
        except (FileNotFoundError, ConnectionRefusedError):
            if not os.path.exists(config_path) or (deadline and time.monotonic() > deadline):
                raise
        if not deadline:
            _start_daemon(config_path)
            deadline = time.monotonic() + STARTS_WITHIN_S
        time.sleep(0.05)


def package_root() -> str:
    return os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def _start_daemon(config_path: str) -> None:
    """Of several that start at once, all but one find the lock taken and exit."""
    import subprocess

    # Through a shell that leaves at once, so that the daemon is nobody's child and outlives the agent.
    subprocess.run(
        [
            "/bin/sh",
            "-c",
            '"$@" &',
            "sh",
            sys.executable,
            "-m",
            "voicehook.bridgectl",
            "--config",
            config_path,
            "daemon",
        ],
        cwd=package_root(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

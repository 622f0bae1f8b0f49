"""This machine's settings, and the tokens that lie beside them."""

import difflib
import json
import os
import socket
import tempfile
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from voicehook.bridgectl.dialing import AGENTS

LONGEST_SOCKET_PATH = 103 - len(AGENTS)  # bytes; macOS allows no more


class Unusable(Exception):
    """Says what is wrong on this machine, and what to do about it."""


def default_path() -> Path:
    return platformdirs.user_config_path("voicehook") / "bridgectl" / "config.toml"


def default_socket_path() -> str:
    return f"{tempfile.gettempdir()}/voicehook-{os.getuid()}/control.sock"


@dataclass
class Config:
    server: str
    name: str = field(default_factory=lambda: socket.gethostname().partition(".")[0])
    socket_path: str = field(default_factory=default_socket_path)
    claude_folder: str = field(default_factory=lambda: os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    codex_folder: str = field(default_factory=lambda: os.environ.get("CODEX_HOME") or "~/.codex")

    def __post_init__(self) -> None:
        self.server, self.name = _address(self.server), self.name.strip()[:60] or "machine"
        for key in ("socket_path", "claude_folder", "codex_folder"):
            if not (path := Path(os.path.expanduser(getattr(self, key)))).is_absolute():  # noqa: PTH111 (pathlib's raises)
                raise Unusable(f"`{key}` must be an absolute path, and {path} is not.")
            setattr(self, key, str(path))
        if len(os.fsencode(self.socket_path)) > LONGEST_SOCKET_PATH:
            raise Unusable(f"`socket_path` has at most {LONGEST_SOCKET_PATH} bytes. Choose a shorter one.")

    @classmethod
    def read(cls, path: Path) -> "Config":
        try:
            settings = tomllib.loads(read_text(path))
        except FileNotFoundError:
            raise Unusable("This machine is not paired. Run `bridgectl setup URL`.") from None
        except (ValueError, RecursionError) as error:
            raise Unusable(f"{path} is not TOML: {error}") from None
        keys = [each.name for each in fields(cls)]
        for key, value in settings.items():
            if key not in keys:
                meant = difflib.get_close_matches(key.lower(), keys, 1) or keys
                raise Unusable(f"{path} has the unknown key `{key}`. Did you mean {' or '.join(meant)}?")
            if not isinstance(value, str):
                raise Unusable(f"`{key}` in {path} must be text, in quotes.")
        if "server" not in settings:
            raise Unusable(f"{path} lacks the key `server`.")
        return cls(**settings)


@dataclass(frozen=True, repr=False)
class Tokens:
    key: str  # the name that the server knows this machine by
    agent: str
    control: str

    @classmethod
    def beside(cls, config_path: Path) -> "Tokens":
        path = config_path.with_name("tokens.json")
        try:
            if path.stat().st_mode & 0o077:
                raise Unusable(f"Others can read {path}. Run `chmod 600` on it.")
            return cls(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise Unusable(f"{path} is missing or damaged. Run `bridgectl setup URL`.") from None


def read_text(path: Path) -> str:
    """With or without a byte order mark, in UTF-8 or UTF-16."""
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content))


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    """A reader sees the old file or the new one. A link stays a link."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}", delete=False) as draft:
        draft.write(content)
        os.fchmod(draft.fileno(), mode)
    Path(draft.name).replace(path)


def _address(server: str) -> str:
    """Any link into the server will do, such as the one in the browser's address bar."""
    try:
        parts = urlsplit(server.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return f"{parts.scheme}://{parts.netloc.lower()}"
    except ValueError:
        pass
    raise Unusable("The server's address looks like https://voice.example.com or http://127.0.0.1:8000.")

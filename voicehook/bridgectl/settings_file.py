"""A JSON or TOML file of someone else's, changed so that the rest of it stays as they saved it."""

import difflib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from voicehook.bridgectl.config import Unusable, write_whole

Edit = Callable[[Any], None]


@dataclass
class Change:
    path: Path
    before: str
    after: str
    encoding: str

    @classmethod
    def of(cls, path: Path, edit: Edit) -> "Change":
        content = path.read_bytes() if path.exists() else b""
        encoding = json.detect_encoding(content)
        try:
            before = content.decode(encoding)
            after = (_edit_toml if path.suffix == ".toml" else _edit_json)(before.replace("\r\n", "\n"), edit)
        except (ValueError, RecursionError, TOMLKitError) as error:
            raise Unusable(f"Cannot read {path}: {error}. Mend it, then run this again.") from None
        except (TypeError, AttributeError):
            raise Unusable(f"{path} is not laid out as its program writes it. Mend it, then run this again.") from None
        if after is None:
            return cls(path, before, before, encoding)
        return cls(path, before, after.replace("\n", "\r\n") if "\r\n" in before else after, encoding)

    def __bool__(self) -> bool:
        return self.before != self.after

    def __str__(self) -> str:
        before, after, name = self.before.splitlines(), self.after.splitlines(), str(self.path)
        return "\n".join(difflib.unified_diff(before, after, name, name, n=0, lineterm=""))

    def apply(self) -> None:
        if not self.after and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
        elif self:
            mode = self.path.stat().st_mode & 0o777 if self.path.exists() else 0o600
            content = self.after or ("" if self.path.suffix == ".toml" else "{}\n")
            write_whole(self.path, content.encode(self.encoding, "backslashreplace"), mode)


def _edit_json(text: str, edit: Edit) -> str | None:
    settings, original = (json.loads(text.strip() or "{}") for _ in range(2))
    edit(settings)
    if settings == original:
        return None
    indent = found[1] if (found := re.search(r"\n([ \t]+)", text)) else 2
    ending = text[len(text.rstrip()) :] if text.strip() else "\n"
    return json.dumps(settings, indent=indent, ensure_ascii=False) + ending if settings else ""


def _edit_toml(text: str, edit: Edit) -> str | None:
    settings = tomlkit.parse(text)
    original = settings.unwrap()
    edit(settings)
    if settings.unwrap() == original:
        return None
    return edited + "\n" if (edited := tomlkit.dumps(settings).rstrip("\n")) else ""

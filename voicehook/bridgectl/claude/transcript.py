"""Follows a transcript as it grows, a line at a time."""

import json
import re
from collections import deque
from datetime import datetime
from pathlib import Path
from typing import Any

from voicehook.bridgectl import wire
from voicehook.bridgectl.sessions import Role, message

MOST_READ = 500  # of a longer history, only the newest messages reach the journal
LONGEST_LINE = 32 * 2**20  # a prompt may carry pictures
ENTRY_START = b'{"parentUuid"'
PROMPT_ID = re.compile(rb'"promptId": ?"([\w-]+)"')
NOT_SAID = re.compile(r"\s*(<(command-|local-command-|bash-|task-notification|system-reminder)|\[Request interrupted)")
HIDDEN = ("isSidechain", "isMeta", "isCompactSummary")


class Transcript:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.turn = ""  # the id of the newest prompt
        self.newest_reply = ""  # in that turn
        self.opening = ""  # of the first prompt
        self._titles = {"customTitle": "", "aiTitle": ""}
        self._offset = self._size = 0

    @property
    def title(self) -> str:
        return next(filter(None, self._titles.values()), "")

    def has_changed(self) -> bool:
        try:
            return self.path.stat().st_size != self._size
        except FileNotFoundError:  # it is made with the first prompt
            return False

    def read_on(self) -> list[wire.Message | None]:
        said: deque[tuple[str, Role, str, datetime]] = deque(maxlen=MOST_READ)
        with self.path.open("rb") as file:
            self._size = self.path.stat().st_size
            if self._size < self._offset:  # written anew
                self._offset = 0
            file.seek(self._offset)
            # A last line without its end is left for the next time.
            while (line := file.readline(LONGEST_LINE)).endswith(b"\n") or len(line) == LONGEST_LINE:
                self._offset += len(line)
                if b'"tool_result"' in line:  # most of the bytes, and nothing that was said
                    if found := PROMPT_ID.search(line, 0, 1000):
                        self.turn = found[1].decode()
                    continue
                try:
                    said.extend(self._said_in(_entry(line)))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    continue
        return [message(*each) for each in said]

    def _said_in(self, entry: dict[str, Any]) -> list[tuple[str, Role, str, datetime]]:
        self._titles |= {name: entry[name] for name in self._titles if isinstance(entry.get(name), str)}
        if (role := entry["type"]) not in ("user", "assistant") or any(map(entry.get, HIDDEN)):
            return []
        content = entry["message"]["content"]
        if not isinstance(content, str):
            content = "\n".join(block["text"] for block in content if block["type"] == "text")
        if role == "user":
            self.turn, self.newest_reply = entry.get("promptId") or entry["uuid"], ""
            if NOT_SAID.match(content) or (entry.get("origin") or {}).get("kind", "human") != "human":
                return []
            self.opening = self.opening or content[:200]
        elif content:
            self.newest_reply = content.strip()
        return [(self.turn, role, content, datetime.fromisoformat(entry["timestamp"]).astimezone())] if content else []


def _entry(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig", "replace"))
    except ValueError:  # after a crash, the next entry is written straight onto the half of the last
        return json.loads(line[line.rindex(ENTRY_START) :])

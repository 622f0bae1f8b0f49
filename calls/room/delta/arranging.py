"""Arranging the page by voice. A turn counts only if every part of it is a command."""

import math
from dataclasses import dataclass

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.phrases import LONGEST_PHRASE
from calls.room.screen import Screen
from calls.room.work import Works

THAT_MEANS_LAST_WINDOW_S = 30  # after that, "make it bigger" is more likely about the agent's work
Command = dict[str, str]


@dataclass
class Arranging:
    _clock: Clock
    _screen: Screen
    _works: Works
    _voice: DeltaVoice
    _last_window: str = ""
    _last_window_at: float = -math.inf

    def obey(self, text: str) -> bool:
        commands: list[Command] = []
        for part in self._parts(text) if len(text) <= LONGEST_PHRASE else [text]:
            if (command := self._command(part, commands[-1] if commands else {})) is None:
                return False
            commands.append(command)
        for command in commands:
            self._screen.arrange("voice", **command)
            if "win" in command:
                self._last_window, self._last_window_at = command["win"], self._clock.now
        self._voice.speak(sentences(*map(self._confirmation, commands)))
        return True

    def _parts(self, text: str) -> list[str]:
        joiner = self._voice.phrases.search("joiner", text)
        return [text[: joiner.start()], *self._parts(text[joiner.end() :])] if joiner else [text]

    def _command(self, text: str, before: Command) -> Command | None:
        phrases = self._voice.phrases
        # "Show the board and the activity": the second part borrows the first one's verb.
        if (said := phrases.match("window", text)) and (state := said.get("state") or before.get("state")):
            return {"cmd": "window", "win": said["window"], "state": state}
        recent = self._last_window if self._clock.now - self._last_window_at < THAT_MEANS_LAST_WINDOW_S else ""
        if (said := phrases.match("window_again", text)) and (window := before.get("win") or recent):
            return {"cmd": "window", "win": window, "state": said["state"]}
        if said := phrases.match("move", text):
            return {"cmd": "move", "win": said["window"], "slot": said["slot"]}
        if said := phrases.match("preset", text):
            return {"cmd": "layout", "preset": said["preset"]}
        if (said := phrases.match("focus", text)) and (project := self._project_named(said["project"])):
            return {"cmd": "focus", "project": project}
        if self._screen.focus != "all" and phrases.hears("focus_all", text):
            return {"cmd": "focus", "project": "all"}
        return None

    def _project_named(self, said: str) -> str | None:
        works = self._works.of.values()
        projects = filter(None, [name for w in works for name in (w.project, *(b.project for b in w.boards.values()))])
        plain = self._voice.phrases.plain
        return next((name for name in projects if plain(name).replace(" ", "") == said.replace(" ", "")), None)

    def _confirmation(self, command: Command) -> str:
        line = self._voice.phrases.line
        match command:
            case {"win": window, "state": state}:
                return line("arranged", window=line(f"window_{window}"), state=line(f"state_{state}"))
            case {"win": window}:
                return line("moved", window=line(f"window_{window}"))
            case {"project": project}:
                return line("focus_all" if project == "all" else "focus", project=project)
        return line("layout")

"""How long a silence must last before it ends a turn."""

from dataclasses import dataclass

from calls.speech.audio import Samples
from calls.speech.interfaces import Recognition
from calls.speech.store import ModelStore


@dataclass(frozen=True)
class Heard:
    text: str
    finished: float  # the chance that the person has said all they meant to


class TurnJudge:
    def __init__(self, store: ModelStore, language: str) -> None:
        pass

    def judge(self, speech: Samples, recognition: Recognition, earlier_text: str) -> Heard:
        """Blocks. `earlier_text` is what this turn held before `speech`."""
        return Heard(recognition.text, recognition.sentence_end)


class Pace:
    """One person's habit of pausing."""

    def note_pause(self, pause_ms: int) -> None:
        """The person went on after this much silence."""

    def silence_needed_ms(self, heard: Heard) -> int:
        return 250 if heard.finished > 0.5 else 1800

"""What a room makes of the voices at a microphone: their tags and names, and which of them may interrupt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from calls.room.effects import Outbox
from calls.room.packets import Transcript, Voice, VoiceModes, VoiceNames
from calls.room.roster import Roster
from calls.room.say import Say

CUT_IN_WORDS = 12
NOT_IN_A_MARK = str.maketrans('"[]', "'()")


@dataclass
class Voices:
    _outbox: Outbox
    _roster: Roster
    filters: bool = False  # the person has chosen to have background voices dropped
    tier: str = "local"  # or `live`, or the kind of provider that does the speech
    names: dict[int, str] = field(default_factory=dict)
    numbers_heard: set[int] = field(default_factory=set)
    _has_heard_background: bool = False
    _modes_told: dict[str, VoiceModes] = field(default_factory=dict)

    @property
    def are_screened(self) -> bool:
        """Whether a say goes on until it is known whose voice has begun."""
        return bool(self.names) or (self.filters and self._has_heard_background)

    def name(self, names: dict[int, str]) -> None:
        self.names = names
        self._outbox.send(VoiceNames({str(number): name for number, name in names.items()}), self._roster.everyone)

    def recognise(self, voices: Iterable[Voice]) -> list[Voice]:
        named = [replace(voice, name=self.names.get(voice.number)) for voice in voices]
        self.numbers_heard |= {voice.number for voice in named}
        self._has_heard_background |= any(voice.background for voice in named)
        return named

    def is_dropped(self, voice: Voice) -> bool:
        return self.filters and voice.background and not voice.name

    def may_interrupt(self, voice: Voice) -> bool:
        return bool(voice.name) if self.names else not self.is_dropped(voice)

    def pass_on(self, line: Transcript, unheard: Sequence[Say]) -> None:
        """Each operator numbers its own says, so it is told only of those."""
        line = tagged(line)
        owners = [owner for owner in self._roster.operators if any(say.owner == owner for say in unheard)]
        self._outbox.send(line, (identity for identity in self._roster.everyone if identity not in owners))
        for owner in owners:
            marks = [_cut_in_mark(say) for say in unheard if say.owner == owner]
            self._outbox.send(replace(line, annotated=" ".join([*marks, line.annotated or line.text])), [owner])

    def step(self) -> None:
        state = self._roster.human_state
        is_there = bool(self._roster.people) and not state.away
        modes = VoiceModes(is_there and not state.mic_muted, self._roster.has_listeners, self.tier)
        if untold := [identity for identity in self._roster.operators if self._modes_told.get(identity) != modes]:
            self._outbox.send(modes, untold)
        self._modes_told = dict.fromkeys(self._roster.operators, modes)


def tagged(line: Transcript) -> Transcript:
    tags = " ".join(f"[voice {voice.number}] {voice.text}" for voice in line.voices or ())
    return replace(line, annotated=tags) if tags else line


def _cut_in_mark(say: Say) -> str:
    last_words = " ".join(say.text[: say.heard].split()[-CUT_IN_WORDS:]).translate(NOT_IN_A_MARK)
    return f'[cut in on {say.seq} after "{last_words}"]' if last_words else f"[cut in before {say.seq}]"

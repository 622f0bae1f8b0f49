"""People coming, going, and ceasing to listen."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from calls.room.clock import Clock
from calls.room.delta.catching_up import CatchingUp
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Announce, Outbox
from calls.room.floor import Floor
from calls.room.packets import Company, Hearing, HumanState
from calls.room.queue import SayQueue
from calls.room.roster import LISTENING, Person, Roster
from calls.room.turns import Turns
from voicehook.refusal import Refusal

MOST_GUESTS = 3
EMPTY_ROOM_S = 120
DROPPED_WITH_OPERATOR_S = 300
EMPTY_LIVE_ROOM_S = 20  # each second of it is billed


@dataclass
class People:
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _turns: Turns
    _voice: DeltaVoice
    _catching_up: CatchingUp
    _replays: Sequence[Callable[[str], None]]
    _end: Callable[[str], None]
    _owner_gone: Callable[[], None]
    owner_state: HumanState = LISTENING  # kept through a rejoin, or what waits would be spent on a muted page

    def joined(self, person: Person) -> None:
        if person.is_guest and sum(other.is_guest for other in self._roster.people.values()) >= MOST_GUESTS:
            raise Refusal(429, "room_full", f"{MOST_GUESTS} guests are in this call already.")
        self._clock.cancel("nobody came")
        if self._clock.is_set("empty"):
            self._clock.cancel("empty")
            self._outbox.send(Company("human_rejoined"), self._roster.operators)
        person.state = person.state if person.is_guest else self.owner_state
        with self._noticing_who_listens():
            self._roster.put(person)
        for replay in self._replays:
            replay(person.identity)
        if not self._roster.operators:
            self._voice.once("greeting")

    def left(self, identity: str, *, hung_up: bool = False) -> None:
        if identity in self._floor.turns:
            self._outbox.send(
                Hearing(identity, "nothing"), (other for other in self._roster.people if other != identity)
            )
        self._floor.give_up(identity)
        if not (person := self._roster.people[identity]).is_guest:
            self.owner_state = person.state
            self._owner_gone()
        with self._noticing_who_listens():
            self._roster.remove(identity)
        self._turns.resume()
        if not self._roster.people:
            self._says.set_back()
            grace_s = DROPPED_WITH_OPERATOR_S if self._roster.operators and not hung_up else EMPTY_ROOM_S
            grace_s = EMPTY_LIVE_ROOM_S if self._voice.mode == "live" else grace_s
            self.await_return(self._clock.now + grace_s)
            self._outbox.send(Company("human_left", grace_s), self._roster.operators)

    def await_first(self) -> None:
        self._clock.after(EMPTY_ROOM_S, "nobody came", lambda: self._end("never_connected"))

    def await_return(self, until: float) -> None:
        self._clock.after(until - self._clock.now, "empty", lambda: self._end("idle_no_human"))

    def set_state(self, identity: str, state: HumanState) -> None:
        person = self._roster.people[identity]
        if state.mic_muted != person.state.mic_muted:
            self._outbox.add(
                Announce("track", {"identity": identity, "state": "mute" if state.mic_muted else "unmute"})
            )
        if state != person.state:
            with self._noticing_who_listens():
                person.state = state
                self._roster.put(person)

    @contextlib.contextmanager
    def _noticing_who_listens(self) -> Iterator[None]:
        before = self._roster.human_state
        yield
        if self._roster.human_state != before:
            self._outbox.send(self._roster.human_state, self._roster.operators)
        if self._roster.has_listeners:
            self._catching_up.listening_again()
        elif self._roster.people:
            self._catching_up.stopped_listening()

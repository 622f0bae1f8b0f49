"""The conversation that the call is turned to. It sits in the room as an operator, so it has a voice and a feed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from calls.room.conversing.outlook import Listed, Message
from calls.room.delta.thinking import Thinking
from calls.room.delta.voice import DeltaVoice, gist
from calls.room.effects import Outbox, ResultHeard, TurnedTo
from calls.room.floor import Floor
from calls.room.operators import Operators
from calls.room.packets import Transcript
from calls.room.queue import SayQueue
from calls.room.roster import Operator, Person, Roster
from calls.room.say import Say
from calls.room.work import Works

READ_CHARS, OTHERS_READ_CHARS = 2000, 600
GIST_CHARS = 200  # of a result: who has heard so much is not rung about it


@dataclass
class Partner:
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _works: Works
    _operators: Operators
    _voice: DeltaVoice
    _thinking: Thinking
    current: Listed | None = None
    context: Sequence[Message] = ()
    _read_up_to: dict[str, int] = field(default_factory=dict)  # an ordinal for each conversation
    _results: dict[tuple[str, str, bool], Say | None] = field(default_factory=dict)  # none once it is over

    def turn_to(self, listed: Listed) -> None:
        self.let_go()
        self._operators.seat(Operator(listed.identity, listed.label))
        self._floor.turn_to(listed.identity)
        self.current = listed
        self._read_up_to[listed.id] = -1 if listed.asks else listed.entry_count - 1
        self._outbox.add(TurnedTo(listed.id))
        if listed.callback != "due":
            self._voice.line("turned_to", label=listed.label, state=listed.word)

    def let_go(self) -> None:
        if listed := self.current:
            self._says.withdraw(listed.identity)
            self._operators.unseat(listed.identity, "left")
            self.current, self.context = None, ()

    def show_context(self, conversation: str, messages: Sequence[Message]) -> None:
        """What went before is for the owner's eyes, and stays out of the call's record."""
        if self.current and self.current.id == conversation:
            self.context = messages
        if self._roster.owner:
            self.replay(self._roster.owner)

    def replay(self, owner: Person) -> None:
        if listed := self.current:
            for said in reversed(self.context):
                line = Transcript(
                    f"{listed.id}-{said.ordinal}", "user", gist(said.text, READ_CHARS), said.at, owner.name
                )
                line = replace(line, role="operator", speaker=listed.label) if said.is_reply else line
                self._outbox.send(replace(line, earlier=True), [owner.identity])

    def update(self, listed: Listed) -> None:
        before = self.current if self.current and self.current.id == listed.id else None
        if before:
            self.current = listed
            if listed.activity not in ("", before.activity):
                self._works.add_line(listed.identity, listed.activity)
        result = listed.id, listed.stop_key, listed.ended
        if listed.callback == "due" and result not in self._results:
            self._results |= {earlier: None for earlier in self._results if earlier[0] == listed.id}
            self._results[result] = self._read_result(listed)
        elif before and (not listed.working or listed.stop_key != before.stop_key) and self._is_unread(listed):
            self._read(listed)
        if before and listed.ended:
            if listed.callback != "due":
                self._voice.tell("conversation_ended", label=listed.label)
            self._operators.unseat(listed.identity, "left")
            self.current = None

    def step(self, *, is_hanging_up: bool = False) -> None:
        """A result that the owner cuts short counts as heard. One that a lost line cuts short does not."""
        for result, say in self._results.items():
            if not (say and say.heard):
                continue
            is_cut_short = is_hanging_up or (say.began_at and self._floor.last_turn_at >= say.began_at)
            if say.is_heard_out or say.heard >= GIST_CHARS or is_cut_short:
                self._results[result] = None
                if self._roster.owner_listens:
                    self._outbox.add(ResultHeard(result[0]))

    def is_result(self, say: Say) -> bool:
        """The record keeps a result due until it has been heard."""
        return say in self._results.values()

    def _is_unread(self, listed: Listed) -> bool:
        return bool(listed.reply and listed.reply.ordinal > self._read_up_to.get(listed.id, -1))

    def _read_result(self, listed: Listed) -> Say | None:
        if not (self._roster.operators or listed.ended):
            self.turn_to(listed)
        if not listed.ended:
            return self._read(listed) if listed.reply else self._voice.tell("no_reply", label=listed.label)
        last_words = self._quote(listed) if self._is_unread(listed) else None
        ending = self._voice.tell("conversation_ended", label=listed.label)
        return last_words or ending

    def _read(self, listed: Listed) -> Say | None:
        assert listed.reply
        self._read_up_to[listed.id] = listed.reply.ordinal
        say: Say | None
        if listed.identity in self._roster.operators:
            text = self._voice.shortened(listed.reply.text, READ_CHARS)
            say = self._operators.say(listed.identity, listed.reply.ordinal, text)
        else:
            say = self._quote(listed)
        if say and not self._roster.guests:  # a summary tells of more than would be read out
            self._thinking.summarise(say, listed.label, listed.reply.text)
        return say

    def _quote(self, listed: Listed) -> Say | None:
        assert listed.reply
        text = self._voice.shortened(listed.reply.text, OTHERS_READ_CHARS)
        return self._voice.tell("said", label=listed.label, text=text)

"""What becomes of the talk between the person and the model.

All of it is shown and recorded. The person's fixed phrases are obeyed as in any call. Their other words wait until the
model delegates, and then go on as one turn. The model chooses only that moment: never the words, nor whom they reach.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from calls.room.conversing.outlook import Listed
from calls.room.duplex import prompts
from calls.room.duplex.backlog import Backlog
from calls.room.duplex.prompts import Note
from calls.room.duplex.reciting import LOOK_EVERY_S, Reciting
from calls.room.duplex.timeline import PAUSE_MS, Fragment, Passage, Timeline
from calls.room.effects import Announce, Destination, HandOver, Keep
from calls.room.packets import Hearing, Progress, Speaking, Transcript
from calls.room.parting import LONGEST_GOODBYE_S
from calls.room.room import Room
from calls.room.roster import Person

SETTLE_S = 0.6  # without new words, before a delegation takes those that there are
WORDS_WITHIN_S = 3  # of a delegation, which can overtake them
RECENT_MS = 3000  # older words are hardly what a delegation is about
MODEL_PAUSE_S = 0.8
MODEL_SETTLE_S = 2  # for the person's late words, which may split what the model said
BYE_S = 1.5


class Dialogue:
    def __init__(self, room: Room, person: Person, tell: Callable[[Note], None]) -> None:
        """Made at the moment that the session's timeline begins."""
        self._room, self._clock, self._outbox, self._person, self._tell = room, room.clock, room.outbox, person, tell
        self.reciting = Reciting(room, tell)
        self._began_at = room.clock.now
        self._timeline, self._backlog = Timeline(), Backlog()
        self._delegations: deque[str] = deque(maxlen=100)
        self._pending: str | None = None  # a delegation that waits for its words
        self._delegated_ms = self._commanded_ms = -math.inf
        self._has_cut_in = False
        self._persona = ""
        self._share_persona()

    def person_said(self, fragment: Fragment) -> None:
        self._timeline.add("person", fragment)
        passages = self._timeline.passages("person")
        if self._timeline.is_full("person"):
            self._close_person()
        if self._room.ended or not passages:
            return
        self._clock.cancel("bye")
        self._take_floor()
        self._has_cut_in |= self.reciting.spoken_over(passages[-1], is_complete=False)
        for passage in self._timeline.passages("person")[-1:]:
            self._outbox.send(replace(self._line(passage), final=False), self._room.roster.people)
        if fragment.start_ms < self._delegated_ms:  # the rest of what was delegated
            self._pending = self._delegations[-1]
        if self._pending:
            self._clock.after(WORDS_WITHIN_S, "words awaited", self._give_up_waiting)
        self._clock.after(SETTLE_S if self._pending else PAUSE_MS / 1000, "person done", self._person_done)

    def model_said(self, fragment: Fragment) -> None:
        say = self._room.says.playing
        is_first = bool(say and not say.spoken_as)
        if self.reciting.claims(fragment) and say:
            if is_first:
                say.began_at = self._time_of(fragment.start_ms)
                self._close_model()
                self._backlog.add(Passage(say.id, "model", "", fragment.start_ms, fragment.end_ms))
            self._outbox.send(Progress(say.id, say.heard), self._room.roster.people)
            return
        self._timeline.add("model", fragment)
        if not self._room.ended and (passages := self._timeline.passages("model")):
            self._show_speaking(passages[-1])
            self._clock.after(MODEL_SETTLE_S, "model done", self._close_model)
        if self._timeline.is_full("model"):
            self._close_model()

    def delegated(self, delegation: str, offset_ms: int) -> None:
        if delegation in self._delegations or self._room.ended:
            return
        self._delegations.append(delegation)
        self._pending, self._delegated_ms = delegation, offset_ms
        self._clock.after(SETTLE_S, "person done", self._person_done)
        self._clock.after(WORDS_WITHIN_S, "words awaited", self._give_up_waiting)

    def typed(self, text: str) -> None:
        self._clock.cancel("bye")
        self._tell(Note("thinking", prompts.TYPED.format(text=prompts.leading(text, prompts.HISTORY_BYTES))))

    def finish(self) -> None:
        """After the call has ended and the last fragments are in."""
        self._close_person()
        self._close_model()
        self._keep_unsent(self._room.conversing.partner.current)

    def _take_floor(self) -> None:
        identity, floor = self._person.identity, self._room.floor
        if identity not in floor.turns and identity in self._room.roster.people:
            floor.take(identity)
            self._outbox.send(Hearing(identity, "voice"), self._room.roster.people)
            self._outbox.add(Announce("speakers", {"speakers": [identity]}))

    def _person_done(self) -> None:
        identity = self._person.identity
        if identity in self._room.floor.turns:
            self._room.floor.give_up(identity)
            self._outbox.send(Hearing(identity, "words"), self._room.roster.people)
            self._outbox.add(Announce("speakers", {"speakers": []}))
        self._close_person()
        if self._pending and any(each.end_ms >= self._delegated_ms - RECENT_MS for each in self._backlog.waiting):
            self._hand_over()

    def _close_person(self) -> None:
        for passage in self._timeline.close("person"):
            self._close_model(passage.start_ms)
            self._record(passage)
            self._has_cut_in |= self.reciting.spoken_over(passage, is_complete=True)
            if self._room.ended or not self._obeys(passage):
                self._backlog.add(passage)
            else:
                self._commanded_ms = passage.start_ms
        self._has_cut_in = False

    def _close_model(self, until_ms: float = math.inf) -> None:
        for passage in self._timeline.close("model", until_ms):
            self._record(passage)
            self._backlog.add(passage)

    def _record(self, passage: Passage) -> None:
        self._outbox.send(line := self._line(passage), self._room.roster.people)
        self._outbox.add(Keep(line))

    def _obeys(self, passage: Passage) -> bool:
        room, partner = self._room, self._room.conversing.partner.current
        if room.phrases.hears("bye", passage.text):
            self._leave_when_quiet(self._clock.now + LONGEST_GOODBYE_S, BYE_S)
            return True
        is_obeyed = room.turns.overheard(self._person, self._turn(passage), has_cut_in=self._has_cut_in)
        if partner and (now := room.conversing.partner.current) and now.id != partner.id:
            self._keep_unsent(partner)  # it was not meant for the next one
        return is_obeyed

    def _leave_when_quiet(self, latest: float, after_s: float) -> None:
        """The model answers a goodbye by itself, but cannot hang up."""

        def look() -> None:
            if self.reciting.is_sounding and self._clock.now < latest:
                self._leave_when_quiet(latest, LOOK_EVERY_S)
            else:
                self._room.end("hangup")

        self._clock.after(after_s, "bye", look)

    def _hand_over(self) -> None:
        conversing = self._room.conversing
        answers = [each for each in self._backlog.waiting if conversing.asking.is_answered_by(self._turn(each))]
        replies = self._backlog.take(answers[0].start_ms if answers else -math.inf)
        lines = [replace(self._turn(each.passage), annotated=None if answers else each.annotated) for each in replies]
        self.reciting.delegation, self._pending = self._pending, None
        self._room.turns.delegated(self._person, lines)
        conversing.words.stop_gathering()
        if self._room.floor.unanswered_since:
            self._tell(Note("thinking", prompts.HANDED_OVER, self.reciting.delegation))

    def _give_up_waiting(self) -> None:
        """A delegation that was for a command must not carry off the words before it."""
        if not self._pending:
            return
        if any(each.start_ms > self._commanded_ms for each in self._backlog.waiting):
            self._hand_over()
        else:
            self._tell(Note("thinking", prompts.NOTHING_NEW, self._pending))
            self._pending = None

    def _keep_unsent(self, conversation: Listed | None) -> None:
        if conversation and (replies := self._backlog.take()):
            text = " ".join(reply.annotated or reply.passage.text for reply in replies)
            self._outbox.add(HandOver(Destination(conversation.id), replies[0].passage.id, text, unsent=True))

    def _share_persona(self) -> None:
        self._clock.after(1, "persona", self._share_persona)
        if self._room.persona not in ("", self._persona):
            self._persona = self._room.persona
            self._tell(Note("thinking", prompts.PERSONA.format(text=self._persona)))

    def _time_of(self, ms: int) -> float:
        return self._began_at + ms / 1000

    def _line(self, passage: Passage) -> Transcript:
        line = Transcript(passage.id, "user", passage.text, self._time_of(passage.start_ms), self._person.name)
        return line if passage.side == "person" else replace(line, role="agent", speaker="Delta")

    def _turn(self, passage: Passage) -> Transcript:
        line = self._line(passage)
        return replace(line, t=max(line.t, self.reciting.not_before(passage)))

    def _show_speaking(self, passage: Passage) -> None:
        people = self._room.roster.people
        speaking = Speaking("start", passage.id, "agent", "Delta", self._time_of(passage.start_ms))
        self._outbox.send(replace(speaking, text=passage.text), people)
        self._outbox.send(Progress(passage.id, len(passage.text)), people)
        self._clock.after(
            MODEL_PAUSE_S, "model paused", lambda: self._outbox.send(replace(speaking, phase="end"), people)
        )

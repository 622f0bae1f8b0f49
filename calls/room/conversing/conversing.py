"""Which turns are about conversations, and what the room does as they change. Only the owner is obeyed or relayed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from calls.room.addressing import Address
from calls.room.clock import Clock
from calls.room.conversing.asking import Asking
from calls.room.conversing.directory import Directory
from calls.room.conversing.hold import Hold
from calls.room.conversing.outlook import Outlook
from calls.room.conversing.partner import Partner
from calls.room.conversing.words import Words
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import AnswerQuestion, Destination, Errand, HandOver
from calls.room.floor import Floor
from calls.room.packets import Transcript
from calls.room.roster import Person, Roster
from voicehook.refusal import Refusal

LAST_WORDS_S = 2  # for a hang-up to wait until they are recognised
FINISHED_AFTER_MS = 200  # of silence before a hang-up


@dataclass
class Conversing:
    _clock: Clock
    _roster: Roster
    _floor: Floor
    _voice: DeltaVoice
    _end: Callable[[str], None]
    partner: Partner
    words: Words
    asking: Asking
    directory: Directory
    _hold: Hold
    _unfinished: tuple[str, str] | None = None  # the id of the owner's open turn, and its words so far

    def open(self, outlook: Outlook, conversation: str, *, rung: bool) -> None:
        """Before anyone joins. A call that answers a ring goes through all that waits, results first."""
        self.asking.update(outlook.questions)
        for listed in outlook.changed:
            self.directory.update(listed)
        due = [listed.id for listed in outlook.changed if listed.callback == "due" and not listed.ended]
        waiting = [*due, *(question.conversation for question in outlook.questions)] if rung else []
        first = next(filter(None, map(self.directory.listed.get, filter(None, [conversation, *waiting]))), None)
        if first:
            self.directory.turn_to(first)
        self.asking.schedule(outlook.questions if rung else [])
        self.update(replace(outlook, changed=tuple(sorted(outlook.changed, key=lambda listed: listed is not first))))
        if rung and (outlook.questions or any(listed.callback == "due" for listed in outlook.changed)):
            self._voice.skip("greeting")
        elif self.directory.listed and not first:
            self._voice.skip("greeting", "how_to_invite")
            self._voice.once("greeting_conversations")

    def update(self, outlook: Outlook) -> None:
        self._hold.follow(outlook.policy)
        for key, receipt in outlook.receipts.items():
            self.words.note_receipt(key, receipt)
        new_questions = self.asking.update(outlook.questions)
        for listed in outlook.changed:
            if (before := self.partner.current) and before.id == listed.id:
                self._hold.changed(before, listed)
            self.directory.update(listed)
            self.partner.update(listed)
        for question in new_questions:
            is_partners = self.partner.current and self.partner.current.id == question.conversation
            if is_partners or not self._roster.operators:
                self.asking.schedule([question])
            else:  # were it read out, words meant for another agent would answer it
                self._voice.line("needs_you", label=question.label)

    def step(self) -> None:
        self.partner.step()
        if self.words.are_complete:
            self._hand_over()
        self.asking.step()
        if self._clock.is_set("last words") and self._floor.is_free:
            self._end("hangup")

    def replay(self, identity: str) -> None:
        if not (person := self._roster.people[identity]).is_guest:
            self.partner.replay(person)
            self.asking.replay(identity)

    def hearing(self, person: Person, turn_id: str, text: str) -> None:
        if not person.is_guest:
            self._unfinished = (turn_id, text) if text else None

    def is_broken_off(self, person: Person, turn_id: str, text: str, silence_ms: int) -> bool:
        """Whether a hang-up cut this turn short. Then it is kept, but neither obeyed nor sent."""
        is_cut = self._clock.is_set("last words") and silence_ms < FINISHED_AFTER_MS
        self.hearing(person, turn_id, text * is_cut)
        return is_cut and bool(self._destination) and not person.is_guest

    def hang_up(self) -> None:
        self.partner.step(is_hanging_up=True)
        if self._destination and not self._floor.is_free:
            self._clock.after(LAST_WORDS_S, "last words", lambda: self._end("hangup"))
        else:
            self._end("hangup")

    def owner_gone(self) -> None:
        """The call has ended, or the owner's line has."""
        self.partner.step()
        self.asking.put_aside(for_now=True)
        if self._unfinished and self._destination:
            self.words.keep_unsent(self._destination, *self._unfinished)
        self._unfinished = None
        self.words.hand_over()

    def obeys(self, person: Person, line: Transcript, address: Address) -> bool:
        if person.is_guest or self._calls_another(address):
            return False
        text = self._voice.phrases.without_courtesy(address.rest)
        if self.asking.obey(line, text) or self.directory.obey(text):
            return True
        return self._hold.obey(text, has_words_to_send=bool(self.words.destination))

    def as_answer(self, person: Person, line: Transcript, address: Address) -> Transcript | None:
        """The line as it went to the question that is being asked, if it did."""
        if person.is_guest or address.calls_delta or self._calls_another(address):
            self.asking.put_aside(for_now=True)
            return None
        destination = self.asking.destination_of(line) or self.words.destination
        return self.words.add(line, destination) if destination and destination.question else None

    def forward(self, person: Person, line: Transcript, *, is_remark: bool) -> Transcript:
        """A nod or a "stop" over a say is not passed on, since it would set the agent working."""
        listed = self.partner.current
        if not (listed and line.wake and listed.identity in line.wake["ids"]):
            return line
        if person.is_guest:
            self._voice.once("only_the_owner")
        if person.is_guest or is_remark:
            return replace(
                line, wake={**line.wake, "ids": [each for each in line.wake["ids"] if each != listed.identity]}
            )
        if (now := self._voice.phrases.search("supplement", line.text)) and (rest := line.text[now.end() :]):
            return self.words.add(replace(line, text=rest), Destination(listed.id, "supplement"))
        going_on = self.words.destination
        return self.words.add(
            line, going_on if going_on and going_on.conversation == listed.id else Destination(listed.id)
        )

    def stored(self, errand: Errand, refusal: Refusal | None) -> None:
        """The record has taken the words or the answer, or has refused them."""
        if refusal and refusal.reason in ("no_question", "already_decided"):
            self._voice.tell("question_gone")
        if isinstance(errand, HandOver):
            if refusal or not errand.destination.conversation:
                self.words.note_receipt(errand.key, "failed" if refusal else "delivered")
        elif isinstance(errand, AnswerQuestion) and not refusal:
            self._hold.progress.task_given()
            self._voice.tell(f"permission_{errand.answer.verdict}" if errand.question.is_permission else "answered")

    @property
    def _destination(self) -> Destination | None:
        """Of words that are spoken now."""
        return self.words.destination or (Destination(self.partner.current.id) if self.partner.current else None)

    def _calls_another(self, address: Address) -> bool:
        listed = self.partner.current
        return address.by == "name" and not (listed and address.identities == [listed.identity])

    def _hand_over(self) -> None:
        destination, listed = self.words.destination, self.partner.current
        self.words.hand_over()
        self._hold.progress.task_given()
        if listed and destination == Destination(listed.id) and not (listed.takes_words and listed.online):
            why = "relay_offline" if not listed.online else "relay_busy" if listed.working else "relay_closed"
            self._voice.tell(why, label=listed.label)

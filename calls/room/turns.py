"""What becomes of a person's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from calls.room.addressing import Address, Addressing
from calls.room.conversing.conversing import Conversing
from calls.room.delta.consulting import Consulting
from calls.room.delta.delta import Delta
from calls.room.effects import Announce, Keep, Outbox
from calls.room.floor import Floor
from calls.room.operators import Operators
from calls.room.packets import Hearing, Notice, Transcript, Voice
from calls.room.queue import SayQueue
from calls.room.roster import Person, Roster
from calls.room.say import Say
from calls.room.voices import Voices, tagged

SOUND_CHECK_CHARS = 300


@dataclass
class Turns:
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _addressing: Addressing
    _operators: Operators
    _delta: Delta
    _conversing: Conversing
    _consulting: Consulting
    _voices: Voices
    _has_told_of_filter: bool = False

    def voice_began(self, identity: str, *, screened: bool = False) -> None:
        if not screened:
            self._says.pause()
        self._floor.take(identity, screened=screened)
        self._outbox.send(Hearing(identity, "voice"), self._roster.people)
        self._outbox.add(Announce("speakers", {"speakers": list(self._floor.turns)}))

    def voices_heard(self, identity: str, voices: Sequence[Voice]) -> None:
        """Those in the open turn so far. A later guess may correct an earlier one."""
        if not (turn := self._floor.turns.get(identity)):
            return
        voices = self._voices.recognise(voices)
        self._outbox.send(Hearing(identity, "voice", voices[-1].payload()), self._roster.people)
        if not turn.is_screened:
            return
        if any(self._voices.may_interrupt(voice) and not voice.doubtful for voice in voices):
            self._floor.bystanders.discard(identity)
            self._says.pause()
        else:
            self._floor.bystanders.add(identity)
            self.resume()

    def caption(self, identity: str, text: str) -> None:
        if turn := self._floor.turns.get(identity):
            line = Transcript(turn.id, "user", text, turn.began_at, self._roster.people[identity].name, final=False)
            self._outbox.send(line, self._roster.people)
            self._conversing.hearing(self._roster.people[identity], turn.id, text)

    def voice_ended(self, identity: str, text: str, timings_ms: dict[str, int], voices: Sequence[Voice] = ()) -> None:
        turn, phrases = self._floor.give_up(identity), self._delta.voice.phrases
        person, voices = self._roster.people[identity], self._voices.recognise(voices)
        # Whoever speaks while muted is holding the key to talk.
        if not person.state.mic_muted and any(map(self._voices.is_dropped, voices)):
            voices = [voice for voice in voices if not self._voices.is_dropped(voice)]
            text = " ".join(voice.text for voice in voices)
            self._tell_of_filter(identity)
        over_a_say = bool(self._says.paused or (turn.is_screened and self._says.playing))
        if over_a_say and phrases.hears("hum", text):
            text = ""
        self._outbox.send(Hearing(identity, "words" if text else "nothing"), self._roster.people)
        self._outbox.add(Announce("speakers", {"speakers": list(self._floor.turns)}))
        # "Okay" may be a nod or an answer, so the say goes on and the agent hears it too.
        cuts_in = bool(text) and not (over_a_say and phrases.hears("nod", text))
        line = Transcript(turn.id, "user", text, turn.began_at, person.name, voices=tuple(voices) or None)
        line = tagged(line) if any(voice.background for voice in voices) else line  # so a conversation is told too
        is_bystander = turn.is_screened and not any(map(self._voices.may_interrupt, voices))
        if self._conversing.is_broken_off(person, turn.id, text, timings_ms.get("silence", 0)):
            self._outbox.add(Keep(line))
        elif text and is_bystander and self._says.unfinished:
            line = self._for_agents(line, person, self._addressing.of_turn(text), is_remark=False)
            self._voices.pass_on(line, ())
            self._outbox.add(Keep(line, timings_ms))
        elif text:
            self._deliver(person, line, timings_ms, cuts_in=cuts_in)
        self.resume()

    def typed(self, identity: str, text: str) -> None:
        person, turn = self._roster.people[identity], self._floor.new_turn()
        self._deliver(
            person, Transcript(turn.id, "user", text, turn.began_at, person.name, typed=True), {}, cuts_in=True
        )

    def overheard(self, person: Person, line: Transcript, *, has_cut_in: bool) -> bool:
        """In live mode, words that the model has not delegated. Returns whether they were a command."""
        address = self._addressing.of_turn(line.text)
        is_command = self._conversing.obeys(person, line, address) or self._delta.obeys(person, address)
        if not is_command and (has_cut_in or self._says.unfinished) and self._delta.is_stop(address):
            self._says.drop("user_stop")
            is_command = self._delta.voice.phrases.hears("stop", address.rest)
        if is_command:
            self._floor.turn_delivered(awaits_answer=False)
        return is_command

    def delegated(self, person: Person, lines: list[Transcript]) -> None:
        """In live mode, lines that are in the record already go on as one turn."""
        text, annotated = " ".join(line.text for line in lines), " ".join(line.annotated or line.text for line in lines)
        whole = replace(lines[0], text=text, annotated=annotated if annotated != text else None)
        address = self._addressing.of_turn(text)
        shown = [answer for line in lines if (answer := self._conversing.as_answer(person, line, address))]
        if not shown:
            if own_answer := self._delta.answer_to(person, address):
                self._delta.voice.speak(own_answer)
                whole = _addressed(whole, Address("delta", names=["Delta"]))
            else:
                whole = self._to_agents(whole, address, is_remark=False)
            self._outbox.send(whole, self._roster.operators)
            routed = (replace(line, wake=whole.wake, addressed_by=whole.addressed_by) for line in lines)
            shown = [self._conversing.forward(person, line, is_remark=False) for line in routed]
        for line in shown:
            self._outbox.send(line, self._roster.people)
        self._floor.turn_delivered(awaits_answer=bool(whole.wake and whole.wake["ids"]))

    def resume(self) -> None:
        if self._floor.is_free:
            self._says.resume()

    def _tell_of_filter(self, identity: str) -> None:
        if not self._has_told_of_filter:
            self._has_told_of_filter = True
            self._outbox.send(Notice("voice_dropped", self._delta.voice.phrases.line("voice_dropped")), [identity])

    def _deliver(self, person: Person, line: Transcript, timings_ms: dict[str, int], *, cuts_in: bool) -> None:
        had_says = bool(self._says.unfinished) or self._consulting.thinking.is_answering
        if cuts_in:
            self._says.pause()
            self._delta.voice.drop_remarks()
        address = self._addressing.of_turn(line.text)
        is_command = self._conversing.obeys(person, line, address) or self._delta.obeys(person, address)
        is_stop = had_says and self._delta.is_stop(address)
        is_remark = not cuts_in or (is_stop and self._delta.voice.phrases.hears("stop", address.rest))
        answer = None if is_command or is_remark else self._conversing.as_answer(person, line, address)
        if is_command or answer:
            line = answer or line
            self._says.set_back()  # no agent hears a command, so none would know to say the rest
            self._outbox.send(line, self._roster.people)
            self._floor.turn_delivered(awaits_answer=False)
        else:
            unheard = self._make_way(address, is_stop=is_stop) if cuts_in else []
            line = self._routed(line, person, address, is_remark=is_remark)
            self._pass_on(line, unheard)
        self._outbox.add(Keep(line, timings_ms))

    def _make_way(self, address: Address, *, is_stop: bool) -> list[Say]:
        """Ends what the person does not want to hear any more. Returns the says that ended so."""
        before = self._says.unfinished
        if is_stop:
            self._says.drop("user_stop")
            if self._delta.voice.phrases.hears("stop", address.rest):
                self._delta.voice.line("stopped")
        self._says.barge_in()
        if address.by == "name":
            self._says.drop("addressed_other", lambda say: say.owner not in address.identities)
        return [say for say in before if say not in self._says.unfinished]

    def _pass_on(self, line: Transcript, unheard: Sequence[Say] = ()) -> None:
        self._voices.pass_on(line, unheard)
        self._floor.turn_delivered(awaits_answer=bool(line.wake and line.wake["ids"]))

    def _routed(self, line: Transcript, person: Person, address: Address, *, is_remark: bool) -> Transcript:
        def without_the_model() -> None:
            self._pass_on(self._for_agents(line, person, address, is_remark=False))

        if answer := self._delta.answer_to(person, address):
            self._delta.voice.speak(answer)
        elif is_remark or not self._consulting.takes(line.text, address, without_the_model):
            return self._for_agents(line, person, address, is_remark=is_remark)
        return _addressed(line, Address("delta", names=["Delta"]))

    def _for_agents(self, line: Transcript, person: Person, address: Address, *, is_remark: bool) -> Transcript:
        return self._conversing.forward(
            person, self._to_agents(line, address, is_remark=is_remark), is_remark=is_remark
        )

    def _to_agents(self, line: Transcript, address: Address, *, is_remark: bool) -> Transcript:
        voice = self._delta.voice
        if not self._roster.operators:
            if not (is_remark and self._consulting.thinking.has_model):
                voice.line("sound_check", text=line.text[:SOUND_CHECK_CHARS])
                voice.once("how_to_invite")
        elif silent := self._operators.unreachable():
            voice.line("unreachable", label=voice.phrases.listed(silent))
        elif address.calls_delta and address.by != "name":
            voice.line("checking")
            line = replace(line, routed_by_delta=True)
        if address.by in ("name", "mention") and len(address.identities) == 1:
            self._floor.turn_to(address.identities[0])
        return _addressed(line, address)


def _addressed(line: Transcript, address: Address) -> Transcript:
    return replace(line, addressed_to=address.names, addressed_by=address.by, wake=address.wake)

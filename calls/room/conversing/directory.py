"""What Delta tells of the owner's conversations, and how it finds one by a name that was heard."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jellyfish import metaphone
from rapidfuzz import fuzz

from calls.room.addressing import BY_SOUND, CLOSE_SPELLING
from calls.room.conversing.asking import Asking
from calls.room.conversing.outlook import Listed, Message
from calls.room.conversing.partner import Partner
from calls.room.delta.voice import DeltaVoice, gist, sentences
from calls.room.effects import Outbox, Recall
from calls.room.roster import Roster
from voicehook.refusal import Refusal

MOST_NAMED = 6
HISTORY_READ, HISTORY_CHARS, BRIEF_CHARS = 3, 300, 1000


@dataclass
class Directory:
    _outbox: Outbox
    _roster: Roster
    _voice: DeltaVoice
    _partner: Partner
    _asking: Asking
    listed: dict[str, Listed] = field(default_factory=dict)
    _offered: Sequence[str] = ()  # in the order that Delta last named them
    _earlier: Recall | None = None  # the page before the one just read

    def update(self, listed: Listed) -> None:
        self.listed[listed.id] = listed
        if listed.ended:
            del self.listed[listed.id]

    def obey(self, text: str) -> bool:
        phrases, earlier, self._earlier = self._voice.phrases, self._earlier, None
        if phrases.hears("needs_me", text) and (self.listed or self._asking.open or not self._roster.operators):
            self._tell_what_waits()
        elif not self.listed:
            return False
        elif phrases.hears("roster", text) or (phrases.match("status", text) == {} and not self._roster.operators):
            self._offer(phrases.line("conversations", count=len(self.listed)), list(self.listed.values()))
        elif earlier and phrases.hears("earlier", text):
            self._outbox.add(earlier)
        else:
            return any(self._obey_named(command, text) for command in ("turn_to", "brief", "history", "status"))
        return True

    def turn_to(self, listed: Listed) -> None:
        self._asking.put_aside()
        try:
            self._partner.turn_to(listed)
        except Refusal:
            self._voice.tell("no_seat")
        else:
            self._asking.schedule([each for each in self._asking.open.values() if each.conversation == listed.id])

    def recalled(self, recall: Recall, messages: Sequence[Message], *, older: bool) -> None:
        """`messages` are newest first."""
        line, listed = self._voice.phrases.line, self.listed.get(recall.conversation)
        if listed is None:
            return
        if recall.purpose == "brief":
            newest = [
                line("said", label=listed.label, text=self._voice.shortened(m.text, BRIEF_CHARS)) for m in messages
            ]
            self._tell(self._state_of(listed), *newest)
            self._asking.schedule([each for each in self._asking.open.values() if each.conversation == listed.id])
            return
        told = [
            line("said" if said.is_reply else "you_said", label=listed.label, text=gist(said.text, HISTORY_CHARS))
            for said in reversed(messages)
        ]
        self._tell(*told, line("more_history" if older else "no_history"))
        self._earlier = Recall(listed.id, "history", HISTORY_READ, messages[-1].ordinal) if older else None

    def _obey_named(self, command: str, text: str) -> bool:
        if (said := self._voice.phrases.match(command, text)) is None:
            return False
        if command == "status" and any(not name.startswith("conversation:") for name in self._roster.operators):
            return False  # agents that have joined keep boards, and Delta answers from those
        found = self._named(said["who"]) if "who" in said else [self._partner.current] if self._partner.current else []
        if command == "turn_to" and not (found or self._roster.operators):  # the name was misheard
            self._offer(self._voice.phrases.line("which_one"), found := list(self.listed.values()))
        elif len(found) > 1:
            self._offer(self._voice.phrases.line("which_one"), found)
        elif found and command == "turn_to":
            self.turn_to(found[0])
        elif found and command == "status":
            self._tell(self._state_of(found[0]))
        elif found and command == "brief":
            self._outbox.add(Recall(found[0].id, "brief", 1))
        elif found:
            self._outbox.add(Recall(found[0].id, "history", HISTORY_READ))
        return bool(found)

    def _named(self, words: str) -> list[Listed]:
        """All that fit best. A name that fits none leaves the turn to the agent: "switch to the main branch"."""
        if numbered := self._voice.phrases.match("number", words):
            chosen = self._offered[int(numbered["number"]) - 1 :][:1] if int(numbered["number"]) else []
            if found := [self.listed[each] for each in chosen if each in self.listed]:
                return found
        heard = words.replace(" ", "")
        fits = {each.id: max(self._fit(heard, name) for name in each.names) for each in self.listed.values()}
        best = max(fits.values())
        return [self.listed[each] for each, fit in fits.items() if best and fit == best]

    def _fit(self, heard: str, name: str) -> float:
        whole = self._voice.phrases.plain_name(name).replace(" ", "")
        by_sound = len(metaphone(whole)) > 2 and metaphone(heard) == metaphone(whole)
        return fuzz.ratio(heard, whole, score_cutoff=CLOSE_SPELLING) or BY_SOUND * by_sound

    def _tell_what_waits(self) -> None:
        line, questions = self._voice.phrases.line, list(self._asking.open.values())
        asked = {question.conversation for question in questions}
        others = [each for each in self.listed.values() if each.id not in asked and each.asks]
        if others:
            self._offer("", others)
        if len(questions) > 1:
            self._tell(line("questions_wait", count=len(questions)))
        if not (others or questions):
            self._offer(line("nothing_waits"), list(self.listed.values()))
        self._asking.put_aside()
        self._asking.schedule(questions)

    def _offer(self, opening: str, conversations: list[Listed]) -> None:
        line, named = self._voice.phrases.line, conversations[:MOST_NAMED]
        self._offered = [each.id for each in named]
        rows = [line("listed", number=n, name=each.names[0], state=each.word) for n, each in enumerate(named, 1)]
        self._tell(opening, *rows, line("more_said") if len(conversations) > MOST_NAMED else "")

    def _state_of(self, listed: Listed) -> str:
        return sentences(self._voice.phrases.line("state_of", label=listed.label, state=listed.word), listed.activity)

    def _tell(self, *parts: str) -> None:
        self._voice.speak(sentences(*parts), even_if_strict=True)

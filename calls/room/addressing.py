"""Whom a line is for. The room decides once, so that agents never both answer or both wait."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from jellyfish import metaphone
from rapidfuzz import fuzz

from calls.room.floor import Floor
from calls.room.packets import Json
from calls.room.phrases import Phrases
from calls.room.roster import DELTA, Roster

LONGEST_NAME_WORDS = 4
MOST_SENTENCES = 20
CLOSE_SPELLING = 80
SURE, BY_SOUND = 100, 50
DELTA_HEARD_AS = ("data", "della", "delter")


@dataclass(frozen=True)
class Address:
    by: str  # name, mention, follow_up, all or delta
    identities: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    rest: str = ""  # the line without a name that opens or closes it

    @property
    def calls_delta(self) -> bool:
        return "Delta" in self.names

    @property
    def wake(self) -> Json:
        return {"scope": "agents" if self.identities else "none", "ids": self.identities}


@dataclass(frozen=True)
class _Vocative:
    """Words in a place where a name could stand."""

    words: str
    set_off: bool  # by punctuation
    rest: str


@dataclass
class Addressing:
    _roster: Roster
    _floor: Floor
    _phrases: Phrases

    def of_turn(self, text: str) -> Address:
        """While an agent waits for an answer, only another's exact name, used as a call, takes the turn from it."""
        asker, partner, operators = self._floor.asker, self._floor.partner, self._roster.operators
        called = self._called(text, exactly=bool(asker))
        if called.identities:
            return called
        words = f" {self._phrases.plain(text)} " if len(operators) > 1 and not asker else ""
        mentioned = [op.identity for op in operators.values() if f" {self._phrases.plain_name(op.label)} " in words]
        if len(mentioned) == 1:
            by, identities = "mention", mentioned
        elif partner:
            by, identities = "follow_up", [partner]
        else:
            by, identities = "all", list(operators)
        return Address(by, identities, called.names, called.rest)

    def of_say(self, owner: str, text: str) -> Address:
        called = self._called(text, exactly=False)
        return Address("name", [identity for identity in called.identities if identity != owner], called.names)

    def operator_named(self, words: str) -> str | None:
        identity = self._identify(words, loosely=True)
        return identity if identity in self._roster.operators else None

    def _called(self, text: str, *, exactly: bool) -> Address:
        found: dict[str, str] = {}
        for vocative in self._vocatives(text):
            names = re.split(" and | und ", vocative.words) if vocative.set_off else [vocative.words]
            # "Could you…" sounds like Claude, "Data is missing" like Delta, and a lone "Code." like Codex.
            loosely = vocative.set_off and bool(vocative.rest) and not exactly
            identities = [self._identify(name, loosely=loosely) for name in names]
            if all(identities):
                found |= {identity: vocative.rest for identity in identities if identity and identity not in found}
        names = [self._names()[identity] for identity in found]
        operators = [identity for identity in found if identity in self._roster.operators]
        return Address("name", operators, names, min(found.values(), key=len, default=text))

    def _vocatives(self, text: str) -> Iterator[_Vocative]:
        for number, sentence in enumerate(re.split(r"(?<=[.!?])\s+", text, maxsplit=MOST_SENTENCES)):
            words = sentence.split(maxsplit=LONGEST_NAME_WORDS + 1)
            if len(words) > 1 and self._phrases.hears("call_opener", words[0]):
                words = words[1:]
            for count in range(1, min(len(words), LONGEST_NAME_WORDS) + 1):
                head = " ".join(words[:count])
                set_off = head.endswith((",", ":", ".", "!", "?")) or count == len(words)
                rest = text.partition(words[count - 1])[2].strip() if number == 0 else text
                yield _Vocative(head[:100], set_off, rest)
                if set_off:
                    break
        before, comma, last = text.rpartition(",")
        if comma and len(last) < 100:
            yield _Vocative(last, True, before)

    def _names(self) -> dict[str, str]:
        people = {person.identity: person.name for person in self._roster.people.values()}
        return {DELTA: "Delta", **people, **{op.identity: op.label for op in self._roster.operators.values()}}

    def _identify(self, words: str, *, loosely: bool) -> str | None:
        """Two names that fit equally well make it nobody's."""
        heard = self._phrases.plain(words).replace(" ", "")
        fits = {identity: self._fit(heard, name, loosely=loosely) for identity, name in self._names().items()}
        best = max(fits.values())
        winners = [identity for identity, fit in fits.items() if fit == best]
        return winners[0] if heard and best and len(winners) == 1 else None

    def _fit(self, heard: str, name: str, *, loosely: bool) -> float:
        plain = self._phrases.plain_name(name)
        whole = plain.replace(" ", "")
        if heard == whole:
            return SURE
        if not loosely:
            return 0
        if name == "Delta":
            return BY_SOUND * (heard in DELTA_HEARD_AS)
        if heard == plain.partition(" ")[0]:
            return SURE - 1
        if re.sub(r"\D", "", heard) != re.sub(r"\D", "", whole):
            return 0
        by_sound = len(metaphone(whole)) > 1 and metaphone(heard) == metaphone(whole) and heard[:1] == whole[:1]
        return fuzz.ratio(heard, whole, score_cutoff=CLOSE_SPELLING) or BY_SOUND * by_sound

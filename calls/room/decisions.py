"""The decision board. The first answer counts, and goes to the operator that asked."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

from calls.room.clock import Clock
from calls.room.decision import Answer, Decision
from calls.room.effects import KeepDecision, Outbox
from calls.room.packets import DecisionChange, Json, Verdict
from calls.room.roster import Person, Roster
from voicehook.refusal import Refusal

MOST_OPEN_EACH, MOST_OPEN = 10, 30
CHANGE_WINDOW_S = 10
HISTORY_SHOWN = 30
ASKED_AGAIN_WITHIN_S = 60


@dataclass
class DecisionsMemory:
    ids: list[str] = field(default_factory=list)
    shown: list[Decision] = field(default_factory=list)
    undelivered: list[tuple[Decision, Verdict]] = field(default_factory=list)


class Decisions:
    def __init__(self, clock: Clock, outbox: Outbox, roster: Roster) -> None:
        self._clock, self._outbox, self._roster = clock, outbox, roster
        self.open: dict[str, Decision] = {}
        self._all: dict[str, Decision] = {}
        self._ids: list[str] = []  # by number
        self._history: deque[str] = deque(maxlen=HISTORY_SHOWN)
        self._changeable: dict[str, str] = {}  # by whom
        self._undelivered: dict[str, Verdict] = {}
        self._inherited: list[Decision] = []  # from a server that may not have lived to acknowledge them

    def numbered(self, number: int) -> Decision | None:
        return self._all.get(self._ids[number - 1]) if 0 < number <= len(self._ids) else None

    def ask(self, draft: Decision) -> Decision:
        for earlier in self._inherited:
            is_recent = earlier.id in self.open or self._clock.now < earlier.at + ASKED_AGAIN_WITHIN_S
            is_same = (earlier.owner, earlier.question, earlier.options) == (draft.owner, draft.question, draft.options)
            if is_recent and is_same and earlier.id in self._all:
                return earlier
        if sum(decision.owner == draft.owner for decision in self.open.values()) >= MOST_OPEN_EACH:
            raise Refusal(422, "too_many_open", f"You have {MOST_OPEN_EACH} open decisions. Delete one, or wait.")
        if len(self.open) >= MOST_OPEN:
            raise Refusal(422, "too_many_open", f"The call has {MOST_OPEN} open decisions. Wait for an answer.")
        decision = self._put(replace(draft, number=len(self._ids) + 1, at=self._clock.now))
        self._ids.append(decision.id)
        return decision

    def change(self, owner: str, decision_id: str, **fields: Any) -> Decision:
        decision = self._find(decision_id)
        if decision.owner != owner:
            raise Refusal(403, "not_yours", f"Decision {decision.number} belongs to {decision.label}.")
        if decision.state != "open":
            raise Refusal(409, "already_decided", f"Decision {decision.number} is already decided.")
        if "options" in fields and fields["options"] != decision.options:
            fields.setdefault("recommend", None)  # it pointed into the old list
        return self._put(replace(decision, **fields, revision=decision.revision + 1))

    def answer(self, person: Person, decision_id: str, answer: Answer, revision: int | None = None) -> Decision:
        """`revision` is the one that the person saw."""
        decision = self._find(decision_id)
        if revision not in (None, decision.revision):
            raise Refusal(
                409, "changed", f"Decision {decision.number} has just been changed. Read it and answer again."
            )
        changed = decision.state == "decided"
        if changed and self._changeable.get(decision_id) != person.identity:
            raise Refusal(409, "already_decided", f"Decision {decision.number} was already decided by {decision.by}.")
        answer = answer.fitted_to(decision.options, decision.recommend)
        if answer == decision.answer:
            return decision
        if not changed:
            self._history.append(decision_id)
            self._changeable[decision_id] = person.identity
            self._clock.after(CHANGE_WINDOW_S, ("change", decision_id), lambda: self._fix(decision_id))
        decision = replace(decision, state="decided", answer=answer, by=person.name, decided_at=self._clock.now)
        chosen = answer.text or (answer.verdict if answer.option is None else decision.options[answer.option])
        summary = f"{person.name} answered #{decision.number} ({decision.question}): {chosen}"
        fields = (answer.verdict, person.name, summary, answer.option, answer.text, changed or None)
        self._tell_owner(decision, Verdict(decision.id, decision.number, *fields))
        return self._put(decision)

    def report_unclear(self, person: Person, decision: Decision) -> None:
        text = f"{person.name} does not understand #{decision.number}. Delete it and ask more simply, with context."
        self._tell_owner(decision, Verdict(decision.id, decision.number, "unclear", person.name, text))

    def owner_acted(self, owner: str) -> None:
        """It may have acted on its answers, so they stand."""
        self._inherited = [earlier for earlier in self._inherited if earlier.owner != owner or earlier.id in self.open]
        for decision_id in [key for key in self._changeable if self._all[key].owner == owner]:
            self._fix(decision_id)

    def owner_joined(self, owner: str) -> None:
        for decision_id in list(self._undelivered):
            if decision_id in self._all and self._all[decision_id].owner == owner:
                self._tell_owner(self._all[decision_id], self._undelivered.pop(decision_id))

    def listing(self, reader: str) -> list[Json]:
        return [
            {
                **decision.as_item(),
                "age_s": round(self._clock.now - decision.at),
                "mine": decision.owner == reader,
                "context": decision.context,
            }
            for decision in self.open.values()
        ]

    def replay(self, person: str) -> None:
        self._outbox.send(DecisionChange("reset"), [person])
        for decision_id in (*self._history, *self.open):
            self._outbox.send(DecisionChange("upsert", self._all[decision_id].as_item()), [person])

    def remember(self) -> DecisionsMemory:
        shown = [self._all[decision_id] for decision_id in (*self._history, *self.open)]
        undelivered = [(self._all[key], verdict) for key, verdict in self._undelivered.items() if key in self._all]
        return DecisionsMemory(self._ids, shown, undelivered)

    def restore(self, memory: DecisionsMemory) -> None:
        self._ids, self._inherited = memory.ids, memory.shown
        self._all = {decision.id: decision for decision in (*memory.shown, *(each for each, _ in memory.undelivered))}
        self.open = {decision.id: decision for decision in memory.shown if decision.state == "open"}
        self._history.extend(decision.id for decision in memory.shown if decision.state != "open")
        self._undelivered = {decision.id: verdict for decision, verdict in memory.undelivered}

    def _find(self, decision_id: str) -> Decision:
        if decision := self._all.get(decision_id):
            return decision
        raise Refusal(404, "no_decision", "That is no longer waiting: this call has no decision with that id.")

    def _fix(self, decision_id: str) -> None:
        self._changeable.pop(decision_id, None)

    def _tell_owner(self, decision: Decision, verdict: Verdict) -> None:
        if decision.owner in self._roster.operators:
            self._outbox.send(verdict, [decision.owner])
        else:
            self._undelivered[decision.id] = verdict

    def _put(self, decision: Decision) -> Decision:
        if decision.recommend is not None and decision.recommend >= len(decision.options):
            raise Refusal(422, "invalid", "recommend: must be the index of one of the options, counted from 0.")
        self._all[decision.id] = self.open[decision.id] = decision
        if decision.state != "open":
            del self.open[decision.id]
        if decision.state == "deleted":
            del self._all[decision.id]
            self._outbox.send(DecisionChange("delete", id=decision.id), self._roster.people)
        else:
            self._outbox.send(DecisionChange("upsert", decision.as_item()), self._roster.people)
        self._outbox.add(KeepDecision(decision))
        return decision

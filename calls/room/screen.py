"""What the people see besides words: cards, the arrangement of windows, and shapes in the ring."""

import itertools
from collections import deque
from dataclasses import replace
from typing import Literal

from calls.room.clock import Clock
from calls.room.effects import KeepCard, Outbox
from calls.room.packets import Arrange, Card, Json, Visual
from calls.room.roster import Roster

CARDS_KEPT = 20
PANELS = {"board": "board", "log": "log", "cards": "cards", "dec": "decisions"}  # by window


class Screen:
    def __init__(self, clock: Clock, outbox: Outbox, roster: Roster) -> None:
        self._clock, self._outbox, self._roster = clock, outbox, roster
        self.cards: deque[Card] = deque(maxlen=CARDS_KEPT)
        self._visual_numbers = itertools.count(1)
        self.focus = "all"

    def show(self, owner: str, kind: str, title: str, text: str, url: str | None, mime: str | None) -> Card:
        seq, label = self.cards[-1].seq + 1 if self.cards else 1, self._roster.operators[owner].label
        card = Card(f"c{seq}", seq, kind, title, text, self._clock.now, owner, url, mime, speaker=label)
        self.cards.append(card)
        self._outbox.add(KeepCard(card))
        self._outbox.send(card, self._roster.people, owner)
        return card

    def open_panel(self, panel: str, enlarged: Card | None = None) -> None:
        """`none` closes them all."""
        for name in PANELS.values() if panel == "none" else [panel]:
            packet = Arrange("agent", panel=name, open=panel != "none")
            self._outbox.send(replace(packet, large=True, id=enlarged.id) if enlarged else packet, self._roster.people)

    def arrange(self, via: Literal["voice", "agent"], **command: str) -> Arrange:
        packet = Arrange(via, **command)  # type: ignore[arg-type]
        if packet.win in PANELS and packet.state in ("open", "close"):
            packet = replace(packet, panel=PANELS[packet.win], open=packet.state == "open")
        self.focus = packet.project or self.focus
        self._outbox.send(packet, self._roster.people)
        return packet

    def draw(self, owner: str, emotion: Json | None, shape: Json | None) -> None:
        self._outbox.send(Visual(f"visual-{next(self._visual_numbers)}", owner, emotion, shape), self._roster.everyone)

    def replay(self, person: str) -> None:
        for card in self.cards:
            self._outbox.send(replace(card, replay=True, age_s=round(self._clock.now - card.at)), [person], card.op)

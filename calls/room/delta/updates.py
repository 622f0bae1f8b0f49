"""Telling the people, in pauses and at the pace they chose, what the agents are doing now."""

import math
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Outbox
from calls.room.floor import Floor
from calls.room.packets import StatusRequest
from calls.room.queue import SayQueue
from calls.room.work import Work, Works

FRESH_S = 60
SHORTEST_PACE_S, LONGEST_PACE_S, CHANGES_APART_S = 10, 3600, 60
PAUSE_S, PAUSE_AFTER_QUESTION_S = 2, 5
PACE_ANSWER_S = 40
REQUEST_ANSWER_S = 8
SAID_ITSELF_S, SAME_NEWS = 10, 85
ON_CHANGE, OFF = 0.0, math.inf


@dataclass
class Updates:
    _clock: Clock
    _outbox: Outbox
    _floor: Floor
    _says: SayQueue
    _works: Works
    _voice: DeltaVoice
    _pace_s: float | None = None  # not chosen yet
    _asked_at: float | None = None
    _told_at: float = -math.inf
    _requested: dict[str, tuple[float, str]] = field(default_factory=dict)  # until when, and what was said then

    def obey(self, text: str, *, calls_delta: bool) -> bool:
        phrases = self._voice.phrases
        just_asked = (self._asked_at or -math.inf) > max(self._floor.partner_at, self._clock.now - PACE_ANSWER_S)
        said = {} if just_asked and phrases.hears("pace_never", text) else phrases.match("pace", text)
        # Just after an agent spoke, a bare "every minute" is about the agent's subject.
        is_ours = just_asked or calls_delta or self._clock.now - self._floor.partner_at > PACE_ANSWER_S
        if said is None or not (is_ours or "named" in said):
            return False
        if "unit" in said:
            seconds = min(max(int(said.get("count", 1)) * int(said["unit"]), SHORTEST_PACE_S), LONGEST_PACE_S)
            name = "pace_seconds" if seconds % 60 else "pace_minute" if seconds == 60 else "pace_minutes"
            self._set_pace(seconds)
            self._voice.line(name, count=seconds if seconds % 60 else seconds // 60)
        else:
            self._set_pace(ON_CHANGE if "changes" in said else OFF)
            self._voice.line("pace_changes" if "changes" in said else "pace_off")
        return True

    def request_status(self, works: list[Work]) -> None:
        if works and self._pace_s != OFF:
            self._outbox.send(StatusRequest(), (work.operator.identity for work in works))
            for work in works:
                self._requested[work.operator.identity] = self._clock.now + REQUEST_ANSWER_S, work.board.doing

    def board_changed(self, work: Work) -> None:
        until, told = self._requested.pop(work.operator.identity, (0, ""))
        if (
            self._clock.now < until
            and work.board.doing not in ("", told)
            and not self._said_itself(work, work.board.doing)
        ):
            self._told_at = self._clock.now
            self._voice.line("doing", label=work.operator.label, text=work.board.doing)
        elif self._pace_s == ON_CHANGE or (self._pace_s is None and self._asked_at is None and work.board.doing):
            wait_s = max(PAUSE_S, self._told_at + CHANGES_APART_S - self._clock.now)
            self._clock.after(wait_s, "update", self._tell_in_a_pause)

    def _set_pace(self, seconds: float) -> None:
        self._pace_s = seconds
        self._clock.cancel("pace")
        self._clock.cancel("update")
        if ON_CHANGE < seconds < OFF:
            self._clock.after(seconds, "pace", lambda: self._tick(seconds))

    def _tick(self, seconds: float) -> None:
        self._clock.after(seconds, "pace", lambda: self._tick(seconds))
        self._tell_in_a_pause()

    def _tell_in_a_pause(self) -> None:
        if self._voice.strict or not self._floor.has_listeners or not self._works.of:
            return
        pause_s = PAUSE_AFTER_QUESTION_S if self._floor.unanswered_since or self._floor.asker else PAUSE_S
        if self._says.unfinished or not self._floor.is_free or self._clock.now < self._floor.last_sound_at + pause_s:
            self._clock.after(1, "update", self._tell_in_a_pause)
        elif self._pace_s is None:
            self._asked_at = self._clock.now
            label = next(iter(self._works.of.values())).operator.label
            self._voice.speak(self._voice.phrases.line("ask_pace", label=label), aside=True)
        elif news := self._news():
            self._told_at = self._clock.now
            self._voice.speak(news, aside=True)

    def _news(self) -> str:
        since = max(self._told_at, self._clock.now - FRESH_S)
        for kind in ("doing", "finished") if self._pace_s == ON_CHANGE else ("doing", "finished", "last_step"):
            fresh = [(work, work.news[kind]) for work in self._works.of.values() if kind in work.news]
            fresh = [
                (w, news) for w, news in fresh if news.text and news.at > since and not self._said_itself(w, news.text)
            ]
            if fresh:
                work, news = max(fresh, key=lambda item: item[1].at)
                return self._voice.phrases.line(kind, label=work.operator.label, text=news.text)
        return ""

    def _said_itself(self, work: Work, text: str) -> bool:
        is_recent = self._clock.now - work.said_at < SAID_ITSELF_S
        return is_recent and fuzz.partial_ratio(text.lower(), work.last_say.lower()) >= SAME_NEWS

"""The say queue: one voice at a time, and exactly one final state for every say.

    waiting ──▶ playing ──▶ spoken
       ▲           │ a voice begins
       │ noise     ▼
       └──────── paused ──▶ interrupted

A say leaves any of the three as `replaced`, `interrupted` or `dropped` when its owner or a person wants that,
and as `dropped` or `interrupted` when playing it stalls.
"""

import re
from collections.abc import Callable
from typing import Literal

from calls.room.clock import Clock
from calls.room.effects import Hush, Outbox, Play, Prepare, Script
from calls.room.floor import Floor
from calls.room.say import REVISE_TEXTS, Say, SayReports
from voicehook.refusal import Refusal

Mode = Literal["append", "overwrite", "revise"]

MOST_WAITING = 50  # for each owner
MOST_FALSE_CUTS = 3  # a room that noisy is better served by silence
STALL_S = 10
QUESTION = re.compile(r"\?(?!\w)")  # not the one in a URL


class SayQueue:
    def __init__(self, clock: Clock, outbox: Outbox, floor: Floor, reports: SayReports) -> None:
        self._clock, self._outbox, self._floor, self._reports = clock, outbox, floor, reports
        self.waiting: list[Say] = []
        self.playing: Say | None = None
        self.paused: Say | None = None
        self.last_words: Say | None = None
        self._played_at = 0.0
        self._prepared: Script | None = None

    @property
    def unfinished(self) -> list[Say]:
        return [say for say in (self.playing, self.paused, *self.waiting) if say]

    def add(self, say: Say, mode: Mode = "append") -> None:
        self._drop_asides()
        own = [other for other in self.waiting if other.owner == say.owner]
        replaced = [other for other in own if not other.started] if mode != "append" else []
        if len(own) - len(replaced) >= MOST_WAITING:
            if say.owner:
                raise Refusal(429, "queue_full", f"{MOST_WAITING} of your says are waiting. Wait, or overwrite them.")
            self._end(own[0], "replaced")  # Delta's oldest remark is stale by now
        place = self.waiting.index(replaced[0]) if replaced else len(self.waiting)
        for other in replaced:
            self._end(other, "replaced")
        if mode == "revise":
            self._reports.revise(replaced, new=say.text)
        self.waiting.insert(self._after_urgent() if say.urgent else place, say)
        self._reports.status(say, "queued")
        if not self._floor.has_listeners:
            self._reports.held(say)
        if say.urgent and self.playing and not (self.playing.urgent and self.playing.owner == say.owner):
            self.set_back()

    def add_sequel(self, say: Say, earlier: Say) -> None:
        """Nothing that waits comes between the two."""
        self.waiting.insert(self.waiting.index(earlier) + 1 if earlier in self.waiting else self._after_urgent(), say)

    def close_with(self, say: Say) -> None:
        """It plays at once, over any voice. Nothing but the end of the call stops it, and nothing follows it."""
        self.drop("call_ended")
        self.last_words = say
        self.waiting.append(say)

    def set_back(self) -> None:
        """Stops the say that is under way, which will go on from there."""
        if self.last_words:
            return
        cut, self.paused = self._stop() or self.paused, None
        if cut:
            self._requeue(cut)

    def play_next(self) -> None:
        first = self.waiting[0] if self.waiting and not (self.playing or self.paused) else None
        if first and not first.is_held and self._may_begin(first):
            say = self.playing = self.waiting.pop(0)
            say.started, self._played_at = True, self._clock.now
            self._outbox.add(Play(say.script))
            self.watch()
        if self.waiting and self.waiting[0].script != self._prepared:
            self._prepared = self.waiting[0].script
            self._outbox.add(Prepare(self._prepared))

    def progress(self, heard_chars: int) -> None:
        if self.playing and heard_chars > self.playing.heard:
            self.playing.heard = min(heard_chars, len(self.playing.text))
            self.watch()

    def sounding(self) -> None:
        if say := self.playing:
            say.timings_ms.setdefault("synthesis", self._clock.ms_since(self._played_at))
            self._reports.sounding(say)

    def played_out(self) -> None:
        self._stop(hush=False)

    def covered(self) -> None:
        """In live mode, the model has said as much already."""
        if say := self._stop():
            say.heard = len(say.text)
            self._end(say, "covered")

    def watch(self, within_s: float = STALL_S) -> None:
        """Unless this is called again by then, the playing say has stalled."""
        self._clock.after(within_s, "stall", self._stalled)

    def voice_failed(self) -> None:
        if say := self._stop():
            self._end(say, "dropped", "no_audio")

    def pause(self) -> None:
        """Fall silent at once. `resume` or `barge_in` follows, when it is known what the sound was."""
        self._drop_asides()
        if not self.last_words:
            self.paused = self._stop() or self.paused

    def resume(self) -> None:
        if say := self.paused:
            say.false_cuts += 1
            if say.false_cuts > MOST_FALSE_CUTS:
                self.barge_in()
            else:
                self._reports.status(say, "interrupted", "no_user_speech")
                self.paused = None
                self._requeue(say)

    def barge_in(self) -> None:
        if self.paused:
            self._end(self.paused, "interrupted", "barge_in")

    def withdraw(self, owner: str | None) -> None:
        """The owner takes back all its says, and learns what was left of them."""
        self._reports.revise(self.take_back(lambda say: say.owner == owner))

    def drop(self, reason: str, which: Callable[[Say], bool] = lambda _: True) -> list[Say]:
        says = self._clear(which if reason == "call_ended" else self._sparing_last_words(which))
        for say in says:
            self._end(say, "dropped", reason)
        if reason in REVISE_TEXTS:
            self._reports.revise(says, reason=reason)
        return says

    def _may_begin(self, say: Say) -> bool:
        return say is self.last_words if self.last_words else self._floor.is_open_to(say.owner, urgent=say.urgent)

    def _sparing_last_words(self, which: Callable[[Say], bool]) -> Callable[[Say], bool]:
        return lambda say: which(say) and say is not self.last_words

    def _drop_asides(self) -> None:
        self.take_back(lambda say: say.aside)

    def take_back(self, which: Callable[[Say], bool]) -> list[Say]:
        says = self._clear(self._sparing_last_words(which))
        for say in says:
            self._end(say, "interrupted" if say.began_at else "replaced")
        return says

    def _clear(self, which: Callable[[Say], bool]) -> list[Say]:
        cut = self._stop() if self.playing and which(self.playing) else None
        return [say for say in (cut, *self.unfinished) if say and which(say)]

    def _stop(self, *, hush: bool = True) -> Say | None:
        """Takes the playing say off the air, and returns it unless its last word was heard."""
        say, self.playing = self.playing, None
        if say is None:
            return None
        self._clock.cancel("stall")
        if hush:
            self._outbox.add(Hush())
        if finished := say.is_heard_out or not hush:
            say.heard = len(say.text)
        if say.heard:
            self._floor.say_heard(say.owner, asks=bool(QUESTION.search(say.text)), to_the_end=finished)
        self._reports.silent(say)
        if finished:
            self._end(say, "spoken")
        return None if finished else say

    def _requeue(self, say: Say) -> None:
        say.rewind_for_resuming()
        self.waiting.insert(self._after_urgent(), say)
        self._reports.status(say, "requeued")

    def _after_urgent(self) -> int:
        return next((place for place, say in enumerate(self.waiting) if not say.urgent), len(self.waiting))

    def _stalled(self) -> None:
        if (say := self._stop()) is None:
            return
        if say.heard > say.start:
            self._end(say, "interrupted", "max_duration")
            return
        self._reports.status(say, "no_audio", "no_audio")
        if say.retried:
            self._end(say, "dropped", "no_audio")
        else:
            say.retried = True
            self.waiting.insert(0, say)

    def _end(self, say: Say, state: str, reason: str | None = None) -> None:
        if say is self.paused:
            self.paused = None
        elif say in self.waiting:
            self.waiting.remove(say)
        self._reports.over(say, state, reason)

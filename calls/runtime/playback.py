"""How far one person's player has got, from its reports and the time since."""

import math

# A player that has stopped reporting has probably stopped playing, and what it holds must not count as heard.
TRUSTED_WITHOUT_REPORT_S = 0.4


class Playback:
    def __init__(self) -> None:
        self._sent_s = 0.0
        self._flushed_s = 0.0
        self._known_s, self._known_at = 0.0, 0.0
        self._trusted_s = math.inf  # a client that never reports is timed by the clock

    def unplayed_s(self, now: float) -> float:
        return max(0.0, self._sent_s - self._known_s - min(now - self._known_at, self._trusted_s))

    def sent(self, seconds: float, now: float) -> None:
        if not self.unplayed_s(now):
            self._known_s, self._known_at = self._sent_s, now
        self._sent_s += seconds

    def reported(self, played_s: float, now: float) -> None:
        self._trusted_s = TRUSTED_WITHOUT_REPORT_S
        if played_s >= self._flushed_s:  # or else the report crossed a flush on the wire
            self._known_s, self._known_at = min(played_s, self._sent_s), now

    def flushed(self) -> None:
        self._known_s = self._flushed_s = self._sent_s

"""How long a silence must last before it ends a turn."""

import numpy as np

SHORTEST_WAIT_MS = 192
LONGEST_WAIT_MS = 1750  # outlasts a thinking pause of a second and a half
# The wait for each chance of having finished, with straight lines between.
CHANCES = (0.27, 0.33, 0.42, 0.6)
WAITS_MS = (LONGEST_WAIT_MS, 640, 320, SHORTEST_WAIT_MS)

THINKING_PAUSE_MS = 1000
CUT_OFF_WITHIN_MS = 500  # speech this soon after a turn's end is no reply to an answer
CAUTION_STEP, MOST_CAUTION = 0.15, 0.3
CAUTION_KEPT = 0.6  # from one turn to the next


class Pace:
    """One person's habit of pausing. The more they stop to think, the surer we must be that they have finished."""

    def __init__(self) -> None:
        self._caution = 0.0
        self._since_end_ms: int | None = None

    def silence_needed_ms(self, finished: float) -> int:
        return int(np.interp(finished - self._caution, CHANCES, WAITS_MS))

    def note_pause(self, pause_ms: int) -> None:
        """The person went on with their turn after this much silence."""
        if pause_ms >= THINKING_PAUSE_MS:
            self._take_more_care()

    def note_end(self) -> None:
        """Silence ended a turn."""
        self._caution *= CAUTION_KEPT
        self._since_end_ms = 0

    def note_idle(self, idle_ms: int) -> None:
        if self._since_end_ms is not None:
            self._since_end_ms += idle_ms

    def note_speech(self) -> None:
        """A new turn holds speech."""
        if self._since_end_ms is not None and self._since_end_ms <= CUT_OFF_WITHIN_MS:
            self._take_more_care()
        self._since_end_ms = None

    def _take_more_care(self) -> None:
        self._caution = min(MOST_CAUTION, self._caution + CAUTION_STEP)

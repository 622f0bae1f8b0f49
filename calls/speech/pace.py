"""How long a silence must last before it ends a turn."""

import numpy as np

SHORTEST_WAIT_MS = 192
LONGEST_WAIT_MS = 1750  # outlasts a thinking pause of a second and a half
# The wait for each chance of having finished, with straight lines between.
CHANCES = (0.27, 0.31, 0.42, 0.5)
WAITS_MS = (LONGEST_WAIT_MS, 740, 640, SHORTEST_WAIT_MS)  # the middle outlasts most pauses for breath

THINKING_PAUSE_MS = 1200
THINKING_DOUBT = 0.15  # taken off the chance for the rest of a turn that held such a pause
CUT_OFF_WITHIN_MS = 500  # speech this soon after a turn's end is no reply to an answer
EXTRA_MS, MOST_EXTRA_MS = 160, 480  # added to the shortest wait each time we cut someone off
EXTRA_KEPT = 0.6  # from one turn to the next


class Pace:
    """One person's habit of pausing."""

    def __init__(self) -> None:
        self._doubt = 0.0
        self._extra_ms = 0.0
        self._since_end_ms: int | None = None

    def silence_needed_ms(self, finished: float) -> int:
        return int(max(np.interp(finished - self._doubt, CHANCES, WAITS_MS), SHORTEST_WAIT_MS + self._extra_ms))

    def note_pause(self, pause_ms: int) -> None:
        """The person went on with their turn after this much silence."""
        if pause_ms >= THINKING_PAUSE_MS:
            self._doubt = THINKING_DOUBT

    def note_end(self) -> None:
        """Silence ended a turn."""
        self._doubt = 0.0
        self._extra_ms *= EXTRA_KEPT
        self._since_end_ms = 0

    def note_idle(self, idle_ms: int) -> None:
        if self._since_end_ms is not None:
            self._since_end_ms += idle_ms

    def note_speech(self) -> None:
        """A new turn holds speech."""
        if self._since_end_ms is not None and self._since_end_ms <= CUT_OFF_WITHIN_MS:
            self._extra_ms = min(MOST_EXTRA_MS, self._extra_ms + EXTRA_MS)
        self._since_end_ms = None

"""How long a silence must last before it ends a turn."""

import numpy as np

SHORTEST_WAIT_MS = 160
BREATH_BEGINS_MS = 224  # by now, most breaths that can be heard have begun
CLAUSE_WAIT_MS = 544  # outlasts most pauses between clauses
LONGEST_WAIT_MS = 1760  # outlasts a thinking pause of a second and a half, and a soft start after it
# The wait for each chance of having finished, with straight lines between.
CHANCES = (0.27, 0.31, 0.5, 0.6)
WAITS_MS = (LONGEST_WAIT_MS, CLAUSE_WAIT_MS, BREATH_BEGINS_MS, SHORTEST_WAIT_MS)

AFTER_BREATH_MS = 512  # whoever drew breath to speak has mostly begun by then
LONGEST_BREATH_WAIT_MS = 1200
BEYOND_DOUBT = 0.9  # a breath after "yes" does not delay it

THINKING_PAUSE_MS = 1200
THINKING_DOUBT = 0.23  # taken off the chance for the rest of a turn that held such a pause
CUT_OFF_WITHIN_MS = 500  # speech this soon after a turn's end is no reply to an answer
MISTAKES_KEPT = 0.7  # of their count, from one turn to the next
HABIT = 1.3  # one mistake says little about the next pause, but two close together do


class Pace:
    """One person's habit of pausing."""

    def __init__(self) -> None:
        self._thinks = False
        self._cut_offs = 0.0
        self._false_breaths = 0.0  # no speech followed them: typing, say, or voices in the room
        self._since_end_ms: int | None = None

    def silence_needed_ms(self, finished: float, breath_at_ms: int | None = None) -> int:
        if self._thinks:
            finished -= THINKING_DOUBT
        wait_ms = int(max(np.interp(finished, CHANCES, WAITS_MS), CLAUSE_WAIT_MS * (self._cut_offs >= HABIT)))
        if breath_at_ms is None or finished > BEYOND_DOUBT or self._false_breaths >= HABIT:
            return wait_ms
        return max(wait_ms, min(breath_at_ms + AFTER_BREATH_MS, LONGEST_BREATH_WAIT_MS))

    def note_pause(self, pause_ms: int) -> None:
        """The person went on with their turn after this much silence."""
        self._thinks |= pause_ms >= THINKING_PAUSE_MS

    def note_end(self, *, after_breath: bool) -> None:
        """Silence ended a turn."""
        self._thinks = False
        self._cut_offs *= MISTAKES_KEPT
        self._false_breaths = self._false_breaths * MISTAKES_KEPT + after_breath
        self._since_end_ms = 0

    def note_idle(self, idle_ms: int) -> None:
        if self._since_end_ms is not None:
            self._since_end_ms += idle_ms

    def note_speech(self) -> None:
        """A new turn holds speech."""
        if self._since_end_ms is not None and self._since_end_ms <= CUT_OFF_WITHIN_MS:
            self._cut_offs += 1
            self._false_breaths = 0.0
        self._since_end_ms = None

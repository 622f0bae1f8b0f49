"""How often something may be done."""

import math
from collections import deque
from dataclasses import dataclass, field

from voicehook.refusal import Refusal


@dataclass
class Allowance:
    most: int
    window_s: float
    what: str
    _spent_at: deque[float] = field(default_factory=deque)

    def allows(self, now: float) -> bool:
        while self._spent_at and self._spent_at[0] <= now - self.window_s:
            self._spent_at.popleft()
        return len(self._spent_at) < self.most

    def spend(self, now: float) -> None:
        if not self.allows(now):
            wait_s = math.ceil(self._spent_at[0] + self.window_s - now)
            limit = f"{self.what}: at most {self.most} in {self.window_s:g} s"
            raise Refusal(429, "rate_limited", f"{limit}. Try again in {wait_s} s.")
        self._spent_at.append(now)

"""How long the line stays open: while a conversation works on a task, and while nothing happens at all."""

from dataclasses import dataclass, field

from calls.room.clock import Clock
from calls.room.conversing.asking import Asking
from calls.room.conversing.outlook import Listed, Policy
from calls.room.conversing.partner import Partner
from calls.room.conversing.progress import Progress
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Outbox, OweCallback
from calls.room.floor import Floor
from calls.room.parting import Parting
from calls.room.queue import SayQueue
from calls.room.roster import Roster
from calls.room.work import Works

LOOK_AGAIN_S = 5


@dataclass
class Hold:
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _works: Works
    _decisions: Decisions
    _voice: DeltaVoice
    _parting: Parting
    _partner: Partner
    _asking: Asking
    progress: Progress
    _policy: Policy = field(default_factory=Policy)
    _busy_at: float = 0  # when an agent last worked or was being answered
    _held_since: float = 0

    def follow(self, policy: Policy) -> None:
        if policy != self._policy:
            self._policy, self._busy_at, self._held_since = policy, self._clock.now, self._clock.now
            self._parting.call_off()
            self._look()

    def changed(self, before: Listed, listed: Listed) -> None:
        if listed.callback != before.callback or listed.working != before.working:
            self._busy_at = self._held_since = self._clock.now
            self._parting.call_off()
            self._clock.after(1, "hold", self._look)
        if self._is_quiet:  # an update that comes at a bad moment is skipped, since it would be stale later
            self.progress.tell(before, listed)

    def obey(self, text: str, *, has_words_to_send: bool) -> bool:
        listed = self._partner.current
        if not (listed and self._voice.phrases.hears("call_me_back", text)):
            return False
        if listed.working or listed.callback == "owed" or has_words_to_send:
            if not has_words_to_send:  # which earn their own
                self._outbox.add(OweCallback(listed.id))
            self._part(listed)
        else:
            self._voice.tell("nothing_to_ring_about", label=listed.label)
        return True

    @property
    def _is_quiet(self) -> bool:
        return self._floor.is_free and not (self._says.unfinished or self._asking.is_busy or self._parting.has_begun)

    def _look(self) -> None:
        hold_s, silence_s, now = self._policy.hold_s, self._policy.silence_s, self._clock.now
        if hold_s is None or silence_s is None:
            return
        listed = self._partner.current
        if self._someone_works(listed) or not self._roster.people:
            self._busy_at = now
        if self._asking.is_busy:
            self._held_since = now
        is_holding = listed and listed.callback == "owed" and len(self._roster.everyone) == 2 and self._roster.people
        if is_holding:
            left_s = max(self._held_since, self._floor.last_turn_at) + hold_s - now
        else:
            left_s = max(self._busy_at, self._floor.last_sound_at) + silence_s - now
        if left_s <= 0 and self._is_quiet:
            if listed and is_holding:
                self._part(listed)
            else:
                self._parting.begin("silence", self._voice.phrases.line("goodbye_silence"))
        self._clock.after(min(max(left_s, 1), LOOK_AGAIN_S), "hold", self._look)

    def _someone_works(self, listed: Listed | None) -> bool:
        if listed and (listed.working or listed.callback == "owed"):
            return True
        joined = [work for identity, work in self._works.of.items() if not (listed and identity == listed.identity)]
        is_awaited = self._floor.unanswered_since or self._decisions.open
        return any(is_awaited or work.is_under_way(self._clock.now) for work in joined)

    def _part(self, listed: Listed) -> None:
        reason = "callback" if self._policy.may_ring else "hold_over"
        self._parting.begin(reason, self._voice.phrases.line(f"goodbye_{reason}", label=listed.label))

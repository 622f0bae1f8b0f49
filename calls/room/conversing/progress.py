"""The few updates that a person hears while they wait for a task."""

from dataclasses import dataclass

from calls.room.clock import Clock
from calls.room.conversing.outlook import Listed
from calls.room.delta.voice import DeltaVoice, gist

MOST_UPDATES, UPDATES_APART_S, UPDATE_CHARS = 3, 20, 240


@dataclass
class Progress:
    _clock: Clock
    _voice: DeltaVoice
    _updates_left: int = MOST_UPDATES

    def task_given(self) -> None:
        self._updates_left = MOST_UPDATES
        self._keep_quiet()

    def tell(self, before: Listed, listed: Listed) -> None:
        news = listed.activity if listed.activity != before.activity else ""
        if listed.reply and listed.reply.ordinal >= before.entry_count:
            news = listed.reply.text
        is_due = self._updates_left and not self._clock.is_set("next update")
        if news and is_due and listed.working and listed.callback == "owed":
            self._updates_left -= 1
            self._keep_quiet()
            update = self._voice.phrases.line("last_step", label=listed.label, text=gist(news, UPDATE_CHARS))
            self._voice.speak(update, aside=True)

    def _keep_quiet(self) -> None:
        self._clock.after(UPDATES_APART_S, "next update", lambda: None)

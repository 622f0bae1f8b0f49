"""The audio socket of a dictation. It listens as a call does with push-to-talk held, and `commit` lets go."""

import asyncio
import contextlib
from dataclasses import replace

from accounts.revocation import news_of_revoking
from calls.actions import LEASE
from calls.dictation import slots
from calls.endings import message_for
from calls.models import Dictation
from calls.runtime.account_speech import Hearing, hearing_for
from calls.runtime.engines import local_engine
from calls.runtime.stopping import unless_stopping
from calls.speech.audio import LINE_RATE_HZ, Samples
from calls.speech.interfaces import Recognition
from calls.speech.listener import Listener, RecognitionFailed
from calls.speech.turn_taking.turn_end import Heard, TurnJudge
from calls.speech.turn_taking.turns import Caption, Notice, TurnEnded
from calls.transports.controls import DICTATION_CONTROLS, Cancel, Commit, Control, Stop
from calls.transports.frames import Frames
from voicehook import news
from voicehook.background import first_of, spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

SHORTEST_SEGMENT = LINE_RATE_HZ // 10
WORDS_WITHIN_S = 10  # of the last that came; a slow provider is given up sooner
RENEW_EVERY_S = LEASE.total_seconds() / 4


class Over(Refusal):
    """An ending that is no fault of the client's."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(410, reason, detail)


class Verbatim(TurnJudge):
    """In a call, “over” ends a turn and is dropped. Here it is a word."""

    def judge(self, speech: Samples, recognition: Recognition, earlier_text: str) -> Heard:
        return replace(super().judge(speech, recognition, earlier_text), before_closing_word=None)


class DictationSocket:
    def __init__(self, frames: Frames, slot: Dictation, hearing: Hearing) -> None:
        self._frames, self._slot, self._hearing = frames, slot, hearing
        ears = replace(hearing.ears, judge=Verbatim(slot.language))
        self._listener = Listener(local_engine(), ears, None, lambda: hearing.vocabulary, self._note)
        self._notices: asyncio.Queue[Notice | RecognitionFailed] = asyncio.Queue()
        self._progress = asyncio.Event()
        self._heard = self._committed = self._paid = 0  # in samples
        self._item, self._words_sent, self._interim = 1, 0, ""
        self._is_stopping = self._has_told_of_provider = False

    async def run(self, longest_s: int) -> None:
        await self._frames.send({"type": "ready", "dictationId": str(self._slot.pk), "maxCallSeconds": longest_s})
        self._listener.hold()
        with contextlib.closing(self._listener):
            await first_of(self._read(longest_s), self._write(), self._keep_slot(), self._frames.watch())

    async def _read(self, longest_s: int) -> None:
        ending = Over("max_duration", f"A dictation lasts at most {longest_s} s.")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(longest_s):
                async for frame in self._frames.read(DICTATION_CONTROLS):
                    if stop := await (self._obey(frame) if isinstance(frame, Control) else self._hear(frame)):
                        ending = stop
                    if stop or self._heard >= longest_s * LINE_RATE_HZ:
                        break
                else:
                    return
        self._is_stopping = True
        await self._commit()
        raise ending

    async def _obey(self, control: Control) -> Over | None:
        match control:
            case Commit() if self._heard - self._committed >= SHORTEST_SEGMENT:
                await self._commit()
            case Stop():
                return Over("hangup", "The dictation was stopped.")
            case Cancel():
                raise Over("cancelled", "The dictation was cancelled.")
        return None

    async def _hear(self, sound: Samples) -> Over | None:
        """Each second is paid for before it is heard. When the money ends, the words so far still come."""
        while self._paid < self._heard + len(sound):
            try:
                await self._hearing.pay_for_second()
            except Refusal as refusal:
                return Over(refusal.reason, refusal.detail)
            self._paid += LINE_RATE_HZ
        self._heard += len(sound)
        self._listener.hear(sound)
        return None

    async def _commit(self) -> None:
        """No frame is read meanwhile, so each segment's text comes before anything of the next."""
        self._committed = self._heard
        self._listener.hold()  # a segment may just have ended for its length
        self._listener.release()
        while self._listener.in_turn:
            self._progress.clear()
            try:
                await asyncio.wait_for(self._progress.wait(), WORDS_WITHIN_S)
            except TimeoutError:
                raise Over("recognition_slow", "The server was too busy to recognise the last words.") from None
        await self._notices.join()
        self._listener.hold()

    def _note(self, notice: Notice | RecognitionFailed) -> None:
        self._notices.put_nowait(notice)
        self._progress.set()

    async def _write(self) -> None:
        while True:
            notice = await self._notices.get()
            if (failure := self._hearing.provider_failure()) and not self._has_told_of_provider:
                self._has_told_of_provider = True
                await self._frames.send({"type": "notice", "reason": "provider_lost", "message": failure.detail})
            match notice:
                case Caption(text) if text != self._interim:
                    await self._send_interim(text)
                case TurnEnded(text) if text or self._interim or not self._is_stopping:
                    await self._frames.send({"type": "final", "itemId": f"item-{self._item}", "text": text})
                    self._item, self._words_sent, self._interim = self._item + 1, 0, ""
                case RecognitionFailed():
                    raise Over("server_error", message_for("server_error"))
            self._notices.task_done()

    async def _send_interim(self, whole: str) -> None:
        """`text` is for appending. `whole` also has the corrections to what came before."""
        added = whole.split()[self._words_sent :]
        text = " ".join(["", *added] if self._words_sent else added)
        self._interim, self._words_sent = whole, self._words_sent + len(added)
        await self._frames.send({"type": "delta", "itemId": f"item-{self._item}", "text": text, "whole": whole})

    async def _keep_slot(self) -> None:
        async with news.listening(self._slot.account_id) as unread:
            while True:
                await in_database(slots.renew, self._slot)
                await news_of_revoking(unread, RENEW_EVERY_S)


async def take_dictation(frames: Frames, slot: Dictation) -> None:
    """By the time that the client hears of the end, the charge is written and the slot is free."""

    async def listen() -> None:
        try:
            await in_database(slots.renew, slot)
            async with hearing_for(slot.account, slot.origin, slot.language) as hearing:
                await DictationSocket(frames, slot, hearing).run(await in_database(slots.longest_s))
        finally:
            await asyncio.shield(spawn(in_database(slots.release, slot)))

    try:
        await unless_stopping(listen())
    except Over as over:
        await frames.end(over.reason, over.detail)

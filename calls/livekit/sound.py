"""Sound to and from LiveKit's tracks. Its library does the resampling and the coding."""

import asyncio
from collections.abc import Callable

from livekit import rtc

from calls.speech.audio import LINE_RATE_HZ, Samples, from_pcm, to_pcm

FRAME_MS = 20
MOST_UNREAD_FRAMES = 10_000 // FRAME_MS
# More than a speaker ever sends ahead, so that playing never waits and a flush is never held up behind it.
MOST_UNPLAYED_MS = 30_000
MOST_LAG_S = 0.5  # of a person's voice; a backlog would otherwise delay all that follows


class Track:
    """A microphone in the room."""

    def __init__(self) -> None:
        self._source = rtc.AudioSource(LINE_RATE_HZ, 1, MOST_UNPLAYED_MS)
        self._live: asyncio.Queue[Samples] = asyncio.Queue(25)

    async def publish(self, room: rtc.Room) -> None:
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE)
        await room.local_participant.publish_track(
            rtc.LocalAudioTrack.create_audio_track("voice", self._source), options
        )

    async def play(self, sound: Samples) -> None:
        await self._source.capture_frame(rtc.AudioFrame(to_pcm(sound), LINE_RATE_HZ, 1, len(sound)))

    def flush(self) -> None:
        self._source.clear_queue()

    def relay(self, sound: Samples) -> None:
        """Live sound, of which what cannot keep up is dropped."""
        if not self._live.full():
            self._live.put_nowait(sound)

    async def keep_relaying(self) -> None:
        while True:
            sound = await self._live.get()
            if self._source.queued_duration > MOST_LAG_S:
                self.flush()
            await self.play(sound)

    async def close(self) -> None:
        await self._source.aclose()


async def listen(track: rtc.Track, hear: Callable[[Samples], None]) -> None:
    stream = rtc.AudioStream(track, capacity=MOST_UNREAD_FRAMES, sample_rate=LINE_RATE_HZ, frame_size_ms=FRAME_MS)
    try:
        async for event in stream:
            hear(from_pcm(bytes(event.frame.data)))
    finally:
        await stream.aclose()

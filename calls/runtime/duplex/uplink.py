from collections.abc import Callable

from calls.speech.audio import Samples, to_pcm


class Uplink:
    """Stands in a `Listener`'s place. The model finds turns by itself, so the microphone goes to it as it is."""

    in_turn = is_held = False
    recognition_ms = 0

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send

    def hear(self, sound: Samples) -> None:
        self._send(to_pcm(sound))

    def _ignore(self, *_: object) -> None:
        pass

    expect_echo = playback_flushed = hold = release = close = _ignore

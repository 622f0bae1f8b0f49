"""Takes our own voice out of a person's microphone. So far this is only the interface: nothing is removed."""

from calls.speech.audio import Samples


class EchoCanceller:
    """One for each person. All sound is at MODEL_RATE_HZ."""

    def queue(self, sound: Samples) -> None:
        """This was just sent to the loudspeaker, to play after what was sent before."""

    def flush(self) -> None:
        """The player was told to drop what it has not played yet."""

    def clean(self, window: Samples) -> Samples:
        """The microphone's next window."""
        return window

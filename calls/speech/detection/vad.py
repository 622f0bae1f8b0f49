"""Voice detection with Silero, for all calls in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, Samples, silence
from calls.speech.store import DATA, load_graph

WINDOW = 512
WINDOW_MS = WINDOW * 1000 // MODEL_RATE_HZ
OVERLAP = 64  # without the end of the window before, the model runs but finds nothing


@dataclass
class VoiceMemory:
    """What the detector remembers of one microphone."""

    state: Samples = field(default_factory=lambda: np.zeros((2, 128), np.float32))
    overlap: Samples = field(default_factory=lambda: silence(OVERLAP))


class VoiceDetector:
    def __init__(self) -> None:
        self._model = load_graph(DATA / "silero_vad.onnx")

    def chances(self, memories: Sequence[VoiceMemory], windows: Sequence[Samples]) -> list[float]:
        """The chance of a voice in each microphone's next window."""
        sounds = np.array([np.concatenate((m.overlap, window)) for m, window in zip(memories, windows, strict=True)])
        states = np.stack([memory.state for memory in memories], axis=1)
        chances, states = self._model.run(None, {"input": sounds, "state": states, "sr": np.array(MODEL_RATE_HZ)})
        for row, memory in enumerate(memories):
            memory.state, memory.overlap = states[:, row], sounds[row, -OVERLAP:]
        return list(map(float, chances[:, 0]))

"""What each kind of provider must do for speech."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from voicehook.providers import Endpoint, ProviderFailed

MOST_TERMS = 40  # well within what every provider takes


@dataclass
class Bill:
    """What one request has used, in the units that its job is priced in. It starts at the most that it can."""

    used: tuple[int, ...]


class Service(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @abstractmethod
    async def open(self) -> None:
        """Without touching the network."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def failures(self) -> AbstractContextManager[None]:
        """Turns what the methods below raise into `ProviderFailed`."""

    @abstractmethod
    async def doubts(self, models: Sequence[str]) -> list[str]:
        """Tries the key on something that costs nothing, and says what else seems wrong."""

    @abstractmethod
    async def transcribe(self, model: str, wav: bytes, language: str, terms: Sequence[str]) -> object:
        """Whatever the answer holds where the text belongs."""

    @abstractmethod
    def synthesise(self, model: str, voice: str, text: str, language: str, bill: Bill) -> AsyncGenerator[bytes]:
        """PCM at the line's rate, in chunks that may split a sample."""

    def most_to_hear(self, ms: int) -> tuple[int, ...]:
        return (ms,)

    def most_to_say(self, text: str) -> tuple[int, ...]:
        return (len(text),)

    def _refuse_content(self, headers: Mapping[str, str], wrong_types: str) -> None:
        """Anything else that is played as PCM is loud noise."""
        if re.search(wrong_types, headers.get("content-type", "")):
            raise ProviderFailed(self.endpoint.name, 200)


def plain_terms(terms: Sequence[str]) -> list[str]:
    """A term that is long or holds brackets would have the whole request refused."""
    return [term for term in terms if re.fullmatch(r"[\w .+#/'-]{1,30}", term) and term.count(" ") < 5][:MOST_TERMS]

"""What passes between us and Telegram, in terms that need no library."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from calls.telegram.layout import Block
from voicehook.refusal import Refusal

if TYPE_CHECKING:
    from calls.telegram.client import Client


@dataclass(frozen=True)
class Incoming:
    """A message, or a press on a button. Any other update has only its id."""

    update_id: int
    chat_id: int = 0
    chat_type: str = ""
    sender_id: int = 0
    sender_name: str = ""
    message_id: int = 0  # for a press, of the message that has the button
    text: str = ""  # for a press, the button's data
    press_id: str = ""
    is_forwarded: bool = False
    reply_to: int | None = None
    replied_sender_id: int | None = None
    moved_to: int | None = None  # its group has become a supergroup, with this id
    sound_id: str = ""  # of a voice note or an audio file, whose words become `text`
    sound_bytes: int = 0
    unheard: str = ""  # why they could not be had

    @property
    def key(self) -> str:
        return f"update {self.update_id}"


@dataclass(frozen=True)
class Outgoing:
    blocks: list[Block]
    buttons: list[tuple[str, str]]  # label and data


class Trouble(Refusal):
    """`layer` is credentials, network, destination or api. Its words never hold the token."""

    def __init__(self, layer: str, detail: str, *, wait_s: float = 0) -> None:
        super().__init__(502, f"telegram_{layer}", detail)
        self.wait_s = wait_s  # what Telegram asked for


class Rejected(Trouble):
    """Telegram will never take this request, though it may take others."""


@contextlib.asynccontextmanager
async def connected(token: str) -> AsyncIterator["Client"]:
    # Loading the library and the certificates takes long enough to make calls stutter.
    client = await asyncio.to_thread(lambda: importlib.import_module("calls.telegram.client").Client(token))
    try:
        yield client
    finally:
        await client.close()

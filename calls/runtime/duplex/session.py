"""The wire to GPT-Live."""

import asyncio
import base64
import contextlib
import logging
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, ValidationError

from calls.room.conversing.outlook import Message
from calls.room.duplex.prompts import Note, pieces
from calls.room.duplex.timeline import Fragment
from voicehook.providers import ANSWER_WITHIN_S, Endpoint, ProviderFailed, openai_client, provider_failures

if TYPE_CHECKING:
    from openai.resources.live.live import AsyncLiveConnection
    from openai.types.live.initial_item_param import InitialItemParam
    from openai.types.live.session_config_param import SessionConfigParam

log = logging.getLogger(__name__)

MOST_UNSENT = 3000  # a minute of a browser's frames
SOCKET_CLOSES_WITHIN_S = 1
STATUS_OF_ERROR = {"rate_limit_exceeded": 429, "insufficient_quota": 429, "invalid_api_key": 401}


class Part(BaseModel):
    id: str = ""
    code: str | None = None
    expires_at: float | None = None
    seconds: float = Field(0, ge=0, allow_inf_nan=False)


class Event(BaseModel):
    """The fields that matter, of every kind of event. The SDK's own classes check nothing."""

    type: str
    delta: str = ""
    start_ms: int | None = None
    end_ms: int | None = None
    offset_ms: int = 0
    reason: str = ""
    delegation: Part | None = None
    usage: Part | None = None
    session: Part | None = None
    error: Part | None = None

    @property
    def fragment(self) -> Fragment:
        return Fragment(self.delta.replace("\0", ""), self.start_ms or 0, self.end_ms or 0)  # no database takes a NUL


def config(model: str, voice: str, instructions: str, history: Sequence[Message]) -> "SessionConfigParam":
    def item(message: Message) -> "InitialItemParam":
        if message.is_reply:
            return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": message.text}]}
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": message.text}]}

    return {
        "model": model,
        "instructions": instructions,
        "input": list(map(item, history)),
        "audio": {"format": {"type": "audio/pcm", "rate": 24_000}, "output": {"voice": voice} if voice else {}},
        "delegation": {"type": "client"},
        "store": False,
    }


class Session:
    def __init__(self, name: str, connection: "AsyncLiveConnection") -> None:
        self._name, self._connection = name, connection
        self._unsent: asyncio.Queue[bytes | Note | None] = asyncio.Queue()

    @property
    def is_backed_up(self) -> bool:
        return self._unsent.qsize() > MOST_UNSENT

    def send(self, item: bytes | Note) -> None:
        self._unsent.put_nowait(item)

    def ask_to_close(self) -> None:
        """Its last transcripts and its total follow."""
        self._unsent.put_nowait(None)

    async def next_event(self) -> Event:
        while True:
            try:
                return Event.model_validate_json(await self._connection.recv_bytes())
            except ValidationError:  # a new kind may use these names for other things
                log.warning("Skipped an event of the provider %s that makes no sense", self._name)

    async def start(self, settings: "SessionConfigParam") -> Event:
        await self._connection.session.start(session=settings)
        while (event := await self.next_event()).type != "session.started":
            if event.error:
                raise ProviderFailed(self._name, STATUS_OF_ERROR.get(event.error.code or "", 400))
        return event

    async def keep_sending(self) -> None:
        """Whoever reads the events learns that the socket has gone."""
        with contextlib.suppress(ProviderFailed), provider_failures(self._name):
            while (item := await self._unsent.get()) is not None:
                if isinstance(item, Note):
                    for piece in pieces(item.text):
                        channel = getattr(self._connection.session, item.kind)
                        await channel.append(content=piece, delegation_id=item.delegation)
                else:  # the SDK's own method would walk through all its types for every frame
                    audio = base64.b64encode(item).decode()
                    await self._connection.send_raw(f'{{"type":"session.input_audio.append","audio":"{audio}"}}')
            await self._connection.session.close()


@contextlib.asynccontextmanager
async def started(endpoint: Endpoint, settings: "SessionConfigParam") -> AsyncIterator[tuple[Session, Event]]:
    """Whatever goes wrong with the provider inside raises `ProviderFailed`."""
    async with await openai_client(endpoint) as client, contextlib.AsyncExitStack() as stack:
        with provider_failures(endpoint.name):
            async with asyncio.timeout(ANSWER_WITHIN_S):
                manager = client.live.connect(websocket_connection_options={"max_size": 2**22, "compression": None})
                connection = await manager.enter()
                stack.push_async_callback(_close, connection)
                session = Session(endpoint.name, connection)
                event = await session.start(settings)
            stack.callback(asyncio.create_task(session.keep_sending()).cancel)
            yield session, event


async def _close(connection: "AsyncLiveConnection") -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(connection.close(), SOCKET_CLOSES_WITHIN_S)

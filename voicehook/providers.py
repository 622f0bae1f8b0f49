"""The way to a provider, and what its failures mean. Free of Django, so that speech engines can use it."""

import asyncio
import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from voicehook.refusal import Refusal

if TYPE_CHECKING:
    import httpx2
    from openai import AsyncOpenAI

CONNECT_WITHIN_S, ANSWER_WITHIN_S = 3, 15
KEEP_CONNECTION_S = 120  # across the pauses of a call, which would otherwise pay for a handshake in every turn
LONGEST_REST_S = 3600


class Kind(StrEnum):
    OPENAI = "openai"
    AZURE = "azure"
    ELEVENLABS = "elevenlabs"
    DEEPGRAM = "deepgram"
    COMPATIBLE = "compatible"


class Job(StrEnum):
    RECOGNITION = "recognition"
    SYNTHESIS = "synthesis"
    LIVE = "live"
    CHAT = "chat"  # a language model


@dataclass(frozen=True)
class Endpoint:
    name: str
    kind: Kind
    address: str
    key: str = field(repr=False)


class ProviderFailed(Refusal):
    """Made from the status alone, because a provider's own message may quote words or a key."""

    def __init__(
        self, name: str, status: int | None = None, headers: Mapping[str, str] | None = None, *, connected: bool = True
    ) -> None:
        match status:
            case 401 | 403:
                reason, problem = "provider_refused", "refused the key. An admin can replace it"
            case 402 | 429:
                reason, problem = "provider_rate_limited", "is over its rate limit or quota. Try again later"
            case 400 | 404 | 422:
                reason, problem = "provider_refused", "refused the request. An admin can check its address and models"
            case None:
                reason, problem = "provider_unreachable", "did not answer in time, or could not be reached"
            case _:
                reason, problem = "provider_failed", "failed, or gave an answer that makes no sense"
        super().__init__(
            502, reason, f"The provider {name} {problem}{f' (HTTP {status})' if status and status != 200 else ''}."
        )
        self.provider, self.answered = name, status
        self.did_no_work = not connected or (status or 0) >= 300  # and so sends no bill
        asked = (headers or {}).get("retry-after", "") if status == 429 else ""
        self.rest_s = min(int(asked[:9]), LONGEST_REST_S) if asked.isdecimal() else 0
        if self.rest_s:
            self.facts["retryAfterSeconds"] = self.rest_s


@contextlib.contextmanager
def http_failures(name: str) -> Iterator[None]:
    """Turns what `http_client`, reading its answer or a time-out raise inside into `ProviderFailed`."""
    import httpx2

    try:
        yield
    except httpx2.HTTPStatusError as error:
        raise ProviderFailed(name, error.response.status_code, error.response.headers) from None
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        raise ProviderFailed(name, connected=False) from None
    except (httpx2.RequestError, OSError):
        raise ProviderFailed(name) from None
    except ValueError:
        raise ProviderFailed(name, 200) from None


@contextlib.contextmanager
def provider_failures(name: str) -> Iterator[None]:
    """The same for `openai_client` and its sockets."""
    import httpx2
    import openai
    import websockets

    with http_failures(name):
        try:
            yield
        except (openai.APIStatusError, websockets.InvalidStatus) as error:
            raise ProviderFailed(name, error.response.status_code, error.response.headers) from None
        except (
            openai.APIConnectionError,
            openai.WebSocketConnectionClosedError,
            websockets.WebSocketException,
        ) as error:
            unreached = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise ProviderFailed(name, connected=not unreached) from None
        except openai.OpenAIError:
            raise ProviderFailed(name, 200) from None


def http_client(**options: Any) -> "httpx2.AsyncClient":
    """Blocks while it reads the certificates. It follows no redirect, so nothing goes to another address."""
    import httpx2

    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(ANSWER_WITHIN_S, connect=CONNECT_WITHIN_S),
        limits=httpx2.Limits(max_connections=20, keepalive_expiry=KEEP_CONNECTION_S),
        **options,
    )


async def openai_client(endpoint: Endpoint) -> "AsyncOpenAI":
    """The caller closes it. It never retries: a second try is too late for a voice, and may be billed twice."""
    return await asyncio.to_thread(_openai_client, endpoint)  # the first import would stall every call's sound


def _openai_client(endpoint: Endpoint) -> "AsyncOpenAI":
    # The SDK cannot be told to ignore these. They would send someone else's keys along, or log what was said.
    for variable in [name for name in os.environ if name.startswith("OPENAI_")]:
        os.environ.pop(variable, None)
    import openai
    import websockets.asyncio.client  # noqa: F401 (or the first socket would import it, on the event loop)

    client = openai.AsyncOpenAI(  # also for Azure: AsyncAzureOpenAI dials an address that has no live sessions
        base_url=endpoint.address,
        api_key=endpoint.key or "none",
        default_headers={"api-key": endpoint.key} if endpoint.kind == Kind.AZURE else None,
        max_retries=0,
        http_client=http_client(),
    )
    _ = client.audio, client.chat, client.live, client.realtime  # each is imported at its first use
    return client

"""An account's language model, on any OpenAI-compatible endpoint. It is given text, and no tools."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from accounts.models import Account, VoiceSettings
from calls.room.delta.prompts import Prompt
from calls.runtime.hiring import Hire, report
from calls.runtime.purchase import Purchase
from voicehook.providers import Job, Kind, ProviderFailed, openai_client, provider_failures
from voicehook.refusal import Refusal
from voicehook.schema import printable

if TYPE_CHECKING:
    from openai.types import CompletionUsage

WITHIN_S = 90
TEMPLATE_TOKENS = 100  # that a server wraps around the messages
BYTES_A_TOKEN, MOST_CHARS_A_TOKEN = 3, 10


@dataclass
class Usage:
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cached: int = 0

    def take_from(self, counted: "CompletionUsage") -> None:
        self.input, self.output = int(counted.prompt_tokens), int(counted.completion_tokens)
        self.reasoning = int(getattr(counted.completion_tokens_details, "reasoning_tokens", 0) or 0)
        self.cached = int(getattr(counted.prompt_tokens_details, "cached_tokens", 0) or 0)


def hire_model(account: Account) -> Hire:
    """Refuses with 402, 409 or 503."""
    if hire := Hire.of(VoiceSettings.of(account), Job.CHAT, ""):
        return hire
    raise Refusal(409, "refused", "That needs a language model. Choose one in your voice settings.")


class LanguageModel:
    """It keeps its connection between requests. Each has a tab of its own, so one that is refused ends no call."""

    def __init__(self, hire: Hire, account_id: int, origin: str) -> None:
        self.name = hire.provider.model_for(Job.CHAT)
        self.spent = 0
        self._hire, self._account_id, self._origin = hire, account_id, origin
        self._client = asyncio.create_task(openai_client(hire.provider.endpoint))

    async def aclose(self) -> None:
        await (await self._client).close()

    async def write(self, prompt: Prompt, take: Callable[[str], None], usage: Usage) -> None:
        """Hands over each piece as it comes. However this ends, `usage` has been charged."""
        sent_bytes = sum(len(text.encode()) for _, text in prompt.messages)
        most = sent_bytes + TEMPLATE_TOKENS, prompt.most_tokens
        purchase = Purchase(self._account_id, self._origin, self._hire)
        try:
            async with purchase, purchase.till.pay(self._hire.rates, most) as bill:
                try:
                    await self._ask(prompt, take, usage, sent_bytes)
                finally:
                    bill.used = usage.input, usage.output
        except ProviderFailed as failure:
            await report(failure)
            raise
        finally:
            self.spent += purchase.cost

    async def _ask(self, prompt: Prompt, take: Callable[[str], None], usage: Usage, sent_bytes: int) -> None:
        """Tokens are counted only in the last chunk. Until that has come, they are estimated."""
        provider, client = self._hire.provider, await asyncio.shield(self._client)
        # OpenAI's newer models refuse the old name, and Ollama ignores the new.
        limit = "max_tokens" if provider.kind == Kind.COMPATIBLE else "max_completion_tokens"
        request: dict[str, Any] = {
            "model": self.name,
            "messages": [{"role": role, "content": text} for role, text in prompt.messages],
            "stream_options": {"include_usage": True},
            limit: prompt.most_tokens,
        }
        written, is_finished = "", False
        usage.input = sent_bytes // BYTES_A_TOKEN
        try:
            with provider_failures(provider.name):
                async with (
                    asyncio.timeout(WITHIN_S),
                    await client.chat.completions.create(stream=True, timeout=WITHIN_S, **request) as chunks,
                ):
                    async for chunk in chunks:
                        for choice in chunk.choices or ():
                            is_finished |= bool(choice.finish_reason)
                            if piece := printable((choice.delta and choice.delta.content) or ""):
                                written += piece
                                usage.output += max(1, len(piece.encode()) // BYTES_A_TOKEN)
                                take(piece)
                        if chunk.usage:
                            usage.take_from(chunk.usage)
                        if len(written) > prompt.most_tokens * MOST_CHARS_A_TOKEN:
                            return
        except (AttributeError, TypeError):  # the SDK passes on answers of any shape
            raise ProviderFailed(provider.name, 200) from None
        except ProviderFailed as failure:
            if failure.did_no_work:
                usage.input = 0
            raise
        if not (is_finished and written.strip()):
            raise ProviderFailed(provider.name, 200)

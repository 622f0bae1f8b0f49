"""Streamed chat completions."""

import asyncio
import json
import re

from aiohttp import web

from tests.providers import openai

STALL, DROP, ERROR = object(), object(), object()
USAGE = {
    "prompt_tokens": 300,
    "completion_tokens": 20,
    "total_tokens": 320,
    "prompt_tokens_details": {"cached_tokens": 128},
    "completion_tokens_details": {"reasoning_tokens": 0},
}


class OpenAI(openai.OpenAI):
    """It answers with its `script`: texts, and what goes wrong between them."""

    defaults = {"chat_model": "small"}

    def __init__(self, *script):
        super().__init__()
        self.script = script
        self.asked = []  # the bodies
        self.hung_up = 0  # how many requests the client broke off
        self.go_on = asyncio.Event()  # ends a stall

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.asked[-1]["messages"])

    def routes(self):
        return [*super().routes(), web.post(f"{self.base}/chat/completions", self.complete)]

    async def complete(self, request):
        self.asked.append(body := await request.json())
        if not body.get("stream") or (self.kind != "compatible" and "max_tokens" in body):
            return web.json_response(self.error(400), status=400)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        try:
            await self._stream(response, body)
        except asyncio.CancelledError:
            self.hung_up += 1
            raise
        return response

    async def _stream(self, response, body):
        async def send(**fields):
            chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": body["model"]}
            await response.write(f"data: {json.dumps(chunk | fields)}\n\n".encode())

        async def choose(delta, finish_reason=None):
            await send(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}], usage=None)

        if self.kind == "azure":
            await send(choices=[], prompt_filter_results=[])
        await choose({"role": "assistant", "content": ""})
        for step in self.script:
            if step is STALL:
                await self.go_on.wait()
            elif step is ERROR:
                return await response.write(f"data: {json.dumps(self.error(500))}\n\n".encode())
            elif step is DROP:
                return None
            else:
                for token in re.findall(r"\s*\w+|\s*\S|\s+", step) if isinstance(step, str) else [step]:
                    await choose({"content": token})
        await choose({}, "stop")
        if body.get("stream_options", {}).get("include_usage"):
            await send(choices=[], usage=USAGE)
        return await response.write(b"data: [DONE]\n\n")


class Azure(OpenAI):
    kind, base = "azure", "/openai/v1"


class Compatible(OpenAI):
    kind, key = "compatible", ""

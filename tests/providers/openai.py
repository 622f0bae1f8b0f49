"""OpenAI's API. To add a part of it, subclass this in a file of your own and extend `routes()`."""

from aiohttp import web

from tests.providers.stand_in import StandIn

MODELS = {"gpt-transcribe": None, "gpt-realtime-2.1-mini": None, "gpt-live-1.1": None, "whisper-1": "2027-02-26"}


class OpenAI(StandIn):
    kind, base = "openai", "/v1"
    defaults = {
        "recognition_model": "gpt-transcribe",
        "synthesis_model": "gpt-realtime-2.1-mini",
        "live_model": "gpt-live-1.1",
        "voices": "marin cedar",
    }

    def routes(self):
        return [web.get(f"{self.base}/models", self.models)]

    def takes(self, headers):
        if self.kind == "azure":
            return headers.get("api-key") == self.key
        return headers.get("Authorization") == f"Bearer {self.key or 'none'}"

    def error(self, status):
        code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
        message = f"Something about the key {self.key}."  # the real one quotes a part of it
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}

    async def models(self, request):
        listed = [
            {"id": name, "object": "model", "created": 0, "owned_by": "system", "shutdown_date": day}
            for name, day in MODELS.items()
        ]
        return web.json_response({"object": "list", "data": listed})


class Azure(OpenAI):
    kind, base = "azure", "/openai/v1"

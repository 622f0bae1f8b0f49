"""`/mcp`, without sessions of its own, so that any server can answer any request."""

import asyncio
import contextlib
import contextvars
import io
import json
import logging
import secrets
from typing import Any

from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from calls.operators.mcp.cancelling import RequestName, cancel, obey_other_servers
from calls.operators.mcp.tools import TOOLS, Caller
from voicehook.addresses import is_own_origin
from voicehook.background import forever
from voicehook.refusal import Refusal
from voicehook.schema import explain

log = logging.getLogger(__name__)

CLIENT_HEADER = "mcp-session-id"
INSTRUCTIONS = (
    "Voicehook puts you in a voice call with a person. With an invite link, call join; without one, create_call. "
    "Then call next in a loop and answer with say."
)


async def list_tools(_: ServerRequestContext[Any], __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[tool.listing(name) for name, tool in TOOLS.items()])


async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
    request: ASGIRequest = context.request.scope["django_request"]  # type: ignore[union-attr]
    caller = Caller(request, RequestName(request.headers.get(CLIENT_HEADER), str(context.request_id)))
    try:
        if (tool := TOOLS.get(call.name)) is None:
            raise Refusal(404, "no_such_tool", f"The tools are {', '.join(TOOLS)}.")
        result = await tool.run(caller, tool.arguments.model_validate(call.arguments or {}))
    except ValidationError as invalid:
        problem = f"422: {explain(invalid.errors())}"
    except Refusal as refusal:
        problem = f"{refusal.status}: {refusal.detail}"
    except Exception:
        log.exception("An MCP tool failed")
        problem = "500: The server ran into an error. Try again."
    else:
        text = types.TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=result)
    return types.CallToolResult(content=[types.TextContent(type="text", text=problem)], is_error=True)


class Endpoint:
    def __init__(self) -> None:
        server = Server("voicehook", instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool)
        self._manager = StreamableHTTPSessionManager(server, stateless=True)
        self._running = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = ASGIRequest(scope, io.BytesIO())
        if not _is_for_us(request, scope):
            return await PlainTextResponse("Unknown Host or foreign Origin.", 403)(scope, receive, send)
        # On first use, because Daphne sends no lifespan events.
        self._task = self._task or asyncio.create_task(self._run(), context=contextvars.Context())
        await self._running.wait()
        client, greeting = request.headers.get(CLIENT_HEADER), False

        async def receive_and_watch() -> Message:
            nonlocal greeting
            message = await receive()
            match _small_message(message):
                case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                    await cancel(RequestName(client, str(request_id)))
                case {"method": "initialize"}:
                    greeting = True
            return message

        async def send_with_client_id(message: Message) -> None:
            if greeting and message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (CLIENT_HEADER.encode(), secrets.token_hex(16).encode())]
            await send(message)

        return await self._manager.handle_request(
            {**scope, "django_request": request}, receive_and_watch, send_with_client_id
        )

    async def _run(self) -> None:
        async with self._manager.run():
            self._running.set()
            await forever(obey_other_servers)


def _is_for_us(request: ASGIRequest, scope: Scope) -> bool:
    try:
        request.get_host()
    except DisallowedHost:
        return False
    return is_own_origin(dict(scope["headers"]))


def _small_message(message: Message) -> object:
    """Those that matter here come in one piece. The SDK reports any that is malformed."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(message.get("body", b""))
    return None


mcp_endpoint = Endpoint()

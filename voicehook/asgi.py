import os
from typing import Any

import django
from asgiref.sync import sync_to_async
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpResponse, HttpResponseBase
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "voicehook.settings")
django.setup(set_prefix=False)

from calls.operators.mcp.endpoint import mcp_endpoint  # noqa: E402
from calls.transports.sockets import no_such_socket, voice_socket  # noqa: E402
from calls.transports.telephone import telephone_socket  # noqa: E402
from voicehook.database import release_connection  # noqa: E402
from voicehook.events import event_stream  # noqa: E402


class Handler(ASGIHandler):
    async def send_response(self, response: HttpResponseBase, send: Any) -> None:
        """A long one takes as long as the client likes."""
        if not isinstance(response, HttpResponse) or len(response.content) > self.chunk_size:
            await sync_to_async(release_connection)()
        await super().send_response(response, send)


class BareHandler(Handler):
    """Agents bring a bearer key and no cookies, so they skip the middleware and its dozen thread hops."""

    _view_middleware = _template_response_middleware = _exception_middleware = ()

    def load_middleware(self, is_async: bool = False) -> None:
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]


def routes(applications: dict[str, Any]) -> Any:
    return URLRouter([re_path(pattern, application) for pattern, application in applications.items()])


application = ProtocolTypeRouter(
    {
        "http": routes(
            {r"^mcp/?$": mcp_endpoint, r"^events$": event_stream, r"^(?=api/)": BareHandler(), r"": Handler()}
        ),
        "websocket": routes(
            {r"^ws/voice/(?P<id>[^/]+)$": voice_socket, r"^ws/telephone/?$": telephone_socket, r"": no_such_socket}
        ),
    }
)

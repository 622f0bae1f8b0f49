"""A server behind an HTTPS proxy: who a request is from, and who gets past the redirect to HTTPS."""

from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

PROTOCOL = "HTTP_X_FORWARDED_PROTO"
UNNAMED = "https,unnamed"  # Django reads up to the comma


def client_address(request: HttpRequest) -> str:
    """Of a list, only the last address is the proxy's own word; a client can write the others."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.TRUST_FORWARDED_FOR else ""
    address: str = forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
    return address[:64]


class UnnamedProtocolMiddleware(MiddlewareMixin):
    """A request that names no protocol is from this machine, or from a proxy that a redirect would send in circles.

    SecurityMiddleware can exempt only paths. So such a request counts as secure there, and as what it is in the view.
    """

    def process_request(self, request: HttpRequest) -> None:
        request.META.setdefault(PROTOCOL, UNNAMED)

    def process_view(self, request: HttpRequest, *_: object) -> None:
        if request.META[PROTOCOL] == UNNAMED:
            del request.META[PROTOCOL]

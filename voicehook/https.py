"""A server behind an HTTPS proxy: who a request is from, and who gets past the redirect to HTTPS."""

from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

PROTOCOL = "HTTP_X_FORWARDED_PROTO"


def client_address(request: HttpRequest) -> str:
    """Of a list, only the last address is the proxy's own word; a client can write the others."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.TRUST_FORWARDED_FOR else ""
    address: str = forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
    return address[:64]


class LoopbackMiddleware(MiddlewareMixin):
    """A request from this machine crosses no network, or is from a proxy that names no protocol and would loop.

    SecurityMiddleware can exempt only paths. So such a request counts as secure there, and as what it is in the view.
    """

    def process_request(self, request: HttpRequest) -> None:
        peer = request.META.get("REMOTE_ADDR")
        if PROTOCOL not in request.META and peer and ip_address(peer).is_loopback:
            request.META[PROTOCOL] = "https,loopback"  # Django reads up to the comma

    def process_view(self, request: HttpRequest, *_: object) -> None:
        if request.META.get(PROTOCOL) == "https,loopback":
            del request.META[PROTOCOL]

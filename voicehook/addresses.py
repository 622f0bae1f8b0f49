"""Where a request is from, and the address at which others reach this server."""

from django.conf import settings
from django.http import HttpRequest


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def client_address(request: HttpRequest) -> str:
    """Of a list, only the last address is the proxy's own word; a client can write the others."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.TRUST_FORWARDED_FOR else ""
    address: str = forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
    return address[:64]


def is_own_origin(headers: dict[bytes, bytes]) -> bool:
    """For endpoints outside Django's middleware: whether a browser, if it is one, is on one of our pages."""
    if b"origin" not in headers:
        return True
    origin, host = headers[b"origin"].decode("latin-1"), headers.get(b"host", b"").decode("latin-1")
    return origin in (settings.PUBLIC_URL or None, f"http://{host}", f"https://{host}")

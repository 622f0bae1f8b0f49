from django.conf import settings


def is_own_origin(headers: dict[bytes, bytes]) -> bool:
    """For endpoints outside Django's middleware: whether a browser, if it is one, is on one of our pages."""
    if b"origin" not in headers:
        return True
    origin, host = headers[b"origin"].decode("latin-1"), headers.get(b"host", b"").decode("latin-1")
    return origin in (settings.PUBLIC_URL or None, f"http://{host}", f"https://{host}")

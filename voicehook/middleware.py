from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.gzip import GZipMiddleware
from django.middleware.locale import LocaleMiddleware
from django.utils import translation
from django.utils.deprecation import MiddlewareMixin

PROTOCOL = "HTTP_X_FORWARDED_PROTO"
UNNAMED = "https,unnamed"  # Django reads up to the comma
COMPRESSIBLE = ("text/", "image/svg+xml", "application/json")


class UnnamedProtocolMiddleware(MiddlewareMixin):
    """A request that names no protocol is from this machine, or from a proxy that a redirect would send in circles.

    SecurityMiddleware can exempt only paths. So such a request counts as secure there, and as what it is in the view.
    """

    def process_request(self, request: HttpRequest) -> None:
        request.META.setdefault(PROTOCOL, UNNAMED)

    def process_view(self, request: HttpRequest, *_: object) -> None:
        if request.META[PROTOCOL] == UNNAMED:
            del request.META[PROTOCOL]


class CompressionMiddleware(GZipMiddleware):
    """Django makes each piece of a streamed file a gzip member, which not every browser reads. So files go whole."""

    async def __acall__(self, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = await self.get_response(request)  # type: ignore[misc]
        if response.status_code != 200 or not response.get("Content-Type", "").startswith(COMPRESSIBLE):
            return response
        if isinstance(response, StreamingHttpResponse):
            if not request.path.startswith(settings.STATIC_URL):
                return response  # it may never end
            response = HttpResponse(b"".join([piece async for piece in response]), headers=dict(response.headers))
        # On a thread, because this event loop also carries every call's audio. On the request's own, because the
        # shared ones may all be waiting for the database connection that this request holds.
        return await sync_to_async(self.process_response)(request, response)


class LanguageMiddleware(LocaleMiddleware):
    """The admin's own words and its log are English, so Django's words there are too."""

    def process_request(self, request: HttpRequest) -> None:
        super().process_request(request)
        if request.path.startswith("/admin/") and request.path != "/admin/login/":
            translation.activate("en")
            request.LANGUAGE_CODE = "en"

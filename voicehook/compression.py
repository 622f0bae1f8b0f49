from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.gzip import GZipMiddleware

COMPRESSIBLE = ("text/", "image/svg+xml", "application/json")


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

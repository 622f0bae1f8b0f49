from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.gzip import GZipMiddleware

COMPRESSIBLE = ("text/", "image/svg+xml", "application/json")


class CompressionMiddleware(GZipMiddleware):
    """Django compresses a streamed file piece by piece, and Chromium reads only the first. So files go whole."""

    async def __acall__(self, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = await self.get_response(request)  # type: ignore[misc]
        is_text = response.get("Content-Type", "").startswith(COMPRESSIBLE)
        if response.status_code != 200 or not is_text:
            return response
        if isinstance(response, StreamingHttpResponse):
            if not request.path.startswith(settings.STATIC_URL):
                return response  # it may never end
            content = b"".join([piece async for piece in response])
            response = HttpResponse(content, headers=dict(response.headers))
        return self.process_response(request, response)

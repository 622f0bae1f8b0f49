import asyncio

from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.templatetags.static import static

from calls.runtime.engines import load_english
from calls.speech.store import ModelUnavailable
from voicehook.database import in_database
from voicehook.health import Unhealthy, check_database, check_redis


async def healthz(request: HttpRequest) -> JsonResponse:
    try:
        await asyncio.gather(load_english(), in_database(check_database), sync_to_async(check_redis)())
    except Unhealthy as problem:
        return JsonResponse({"ok": False, "detail": str(problem)}, status=503)
    except ModelUnavailable:
        return JsonResponse({"ok": False, "detail": "A speech model is missing. Run `voicehook doctor`."}, status=503)
    return JsonResponse({"ok": True})


def moved_static_file(request: HttpRequest, path: str) -> HttpResponse:
    """For a page that has stayed open across an upgrade."""
    if request.path.startswith(settings.STATIC_URL):
        raise Http404
    moved = redirect(static(path))
    moved["Access-Control-Allow-Origin"] = "*"  # as the file has it: other sites import the dictation module
    return moved

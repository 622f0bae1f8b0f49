import asyncio

from asgiref.sync import sync_to_async
from django.http import HttpRequest, JsonResponse

from calls.runtime.engines import load_english
from calls.speech.store import ModelUnavailable
from voicehook.health import Unhealthy, check_database, check_redis


async def healthz(request: HttpRequest) -> JsonResponse:
    try:
        await asyncio.gather(load_english(), sync_to_async(check_database)(), sync_to_async(check_redis)())
    except Unhealthy as problem:
        return JsonResponse({"ok": False, "detail": str(problem)}, status=503)
    except ModelUnavailable:
        return JsonResponse({"ok": False, "detail": "A speech model is missing. Run `voicehook doctor`."}, status=503)
    return JsonResponse({"ok": True})

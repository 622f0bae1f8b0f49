"""Whether a call would work: checked for `/healthz`, before serving and by `voicehook doctor`."""

import asyncio

import redis
from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse

from calls.runtime.engines import warm_up
from calls.speech.store import ModelUnavailable
from voicehook.refusal import Refusal


class Unhealthy(Refusal):
    def __init__(self, problem_and_fix: str) -> None:
        super().__init__(503, "unhealthy", problem_and_fix)


def check_database() -> str:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error as error:
        place = "DATABASE_URL, and that PostgreSQL is running" if connection.vendor == "postgresql" else "its file"
        raise Unhealthy(f"The database does not answer. Check {place}.") from error
    return f"{connection.display_name}, {connection.settings_dict['NAME']}"


def check_redis() -> str:
    if not settings.REDIS_URL:
        return "not used: one process, with the worker inside it"
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=3, socket_connect_timeout=3) as client:
            client.ping()
    except redis.RedisError as error:
        raise Unhealthy("Redis does not answer. Check REDIS_URL, and that Redis is running.") from error
    return "answers; background tasks need `voicehook worker`"


async def healthz(request: HttpRequest) -> JsonResponse:
    try:
        await asyncio.gather(warm_up(), sync_to_async(check_database)(), sync_to_async(check_redis)())
    except Unhealthy as problem:
        return JsonResponse({"ok": False, "detail": str(problem)}, status=503)
    except ModelUnavailable:
        return JsonResponse({"ok": False, "detail": "A speech model is missing. Run `voicehook doctor`."}, status=503)
    return JsonResponse({"ok": True})

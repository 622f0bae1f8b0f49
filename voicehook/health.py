"""Whether a call would work: checked for `/healthz`, before serving and by `voicehook doctor`."""

import redis
from django.conf import settings
from django.db import Error, connection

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

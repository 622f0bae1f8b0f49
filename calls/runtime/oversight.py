"""What ends a room from outside: the longest length that an admin allows, and the end of its record."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from accounts.models import InstanceSettings
from accounts.revocation import news_of_revoking
from calls.holding import terms_and_endings
from calls.models import Call
from calls.room.room import Room
from voicehook import news
from voicehook.background import forever
from voicehook.database import in_database


async def oversee(call: Call, change: Callable[[], AbstractContextManager[Room]]) -> None:
    instance: InstanceSettings | None = None

    async def check_record() -> None:
        """If the news is lost, the room finds out when it next renews its lease."""
        nonlocal instance
        if instance is None:
            instance = await in_database(InstanceSettings.current)
            with change() as room:
                if instance.max_call_seconds and not room.ended:
                    room.time_limit.start(instance.max_call_seconds - call.seconds)
        async with news.listening(call.account_id) as unread:
            _, endings = await in_database(terms_and_endings, [call.pk])
            for reason in endings.values():
                with change() as room:
                    room.end(reason)
            await news_of_revoking(unread, None)

    await forever(check_record)

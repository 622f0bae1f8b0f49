import asyncio
import secrets

from django.conf import settings

from voicehook.health import Unhealthy


def check_livekit() -> str:
    if not settings.LIVEKIT_URL:
        return "not used; set LIVEKIT_URL and its keys to let WebRTC clients in"
    asyncio.run(_try_a_room())
    return f"{settings.LIVEKIT_URL} takes the keys, and Delta could join a room there and publish a voice"


async def _try_a_room() -> None:
    from calls.livekit import server
    from calls.livekit.link import Link, Lost

    link = Link(f"doctor.{secrets.token_hex(4)}", "", has_sound=True)
    try:
        await link.open({})
    except Lost:
        raise Unhealthy("LiveKit answers, but WebRTC does not get through. Open its media ports.") from None
    finally:
        await link.close()
        await server.delete_room(link.name)

"""Each token opens one room, to one identity, with the least that its holder needs."""

from datetime import timedelta

from django.conf import settings
from livekit.api import AccessToken, VideoGrants

from calls.room.roster import DELTA

LIFETIME = timedelta(seconds=60)  # to connect; LiveKit renews the token of whoever is connected
MICROPHONE = ["microphone"]


def _token(identity: str, name: str, grants: VideoGrants) -> AccessToken:
    token = AccessToken(settings.LIVEKIT_API_KEY, settings.LIVEKIT_API_SECRET)
    return token.with_identity(identity).with_name(name).with_ttl(LIFETIME).with_grants(grants)


def for_agent(room: str, identity: str, name: str, attributes: dict[str, str]) -> str:
    grants = VideoGrants(room_join=True, room=room, can_publish=False, can_subscribe=False)
    return _token(identity, name, grants).with_attributes(attributes).to_jwt()


def for_person(room: str, identity: str, name: str) -> str:
    return _token(identity, name, VideoGrants(room_join=True, room=room, can_publish_sources=MICROPHONE)).to_jwt()


def for_delta(room: str) -> str:
    grants = VideoGrants(room_join=True, room=room, can_publish_sources=MICROPHONE)
    return _token(DELTA, "Delta", grants).with_kind("agent").to_jwt()


def for_stand_in(room: str, identity: str, name: str, attributes: dict[str, str]) -> str:
    grants = VideoGrants(
        room_join=True, room=room, can_publish_sources=MICROPHONE, can_subscribe=False, can_update_own_metadata=True
    )
    return _token(identity, name, grants).with_attributes(attributes).to_jwt()

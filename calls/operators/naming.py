"""Saying who the voices are."""

from calls.operators import requests
from calls.operators.acting import acting
from calls.room.packets import Json
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.refusal import Refusal


@in_room
async def name_voices(live: LiveRoom, session: str, wish: requests.VoiceNames) -> Json:
    with acting(live, session) as (room, _):
        # Naming only a voice that nobody has would keep everybody from interrupting.
        if unheard := sorted(wish.names.keys() - room.voices.numbers_heard):
            raise Refusal(404, "no_such_voice", f"No turn has been tagged [voice {unheard[0]}] in this call.")
        room.voices.name(wish.names)
    return {"ok": True, "names": {str(number): name for number, name in wish.names.items()}}

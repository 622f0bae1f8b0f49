"""`send`: the raw topics of the operator protocol, each handed to the operation behind it."""

from collections.abc import Iterator

from pydantic import ValidationError
from pydantic_core import to_json

from calls.operators import requests, speaking
from calls.operators.desk import acting
from calls.operators.sessions import Session
from calls.room.packets import Json
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.refusal import Refusal
from voicehook.schema import explain

LARGEST_PACKET_BYTES = 15_000
NOTED = ("alive", "leave", "persona", "inject", "backchannel", "activity")
TOPICS = [f"operator.{name}" for name in ("say", "mode", "interrupt", "status", *NOTED)]


async def send(session: Session, packet: requests.Send) -> Json:
    if packet.topic not in TOPICS:
        raise Refusal(400, "unknown_topic", f"The topic must be one of {', '.join(TOPICS)}.")
    if len(to_json(packet.payload)) > LARGEST_PACKET_BYTES:
        raise Refusal(413, "too_large", f"A payload holds at most {LARGEST_PACKET_BYTES} bytes.")
    if packet.topic != "operator.say":
        return await _obey(session.call_id, session.digest, packet)
    try:
        wish = requests.Say.model_validate(packet.payload)
    except ValidationError as invalid:
        raise Refusal(400, "invalid", explain(invalid.errors())) from None
    return await speaking.say(session.call_id, session.digest, wish, False)


@in_room
async def _obey(live: LiveRoom, session: str, packet: requests.Send) -> Json:
    with acting(live, session) as (room, mailbox):
        match packet.topic:
            case "operator.mode":
                room.strict = packet.payload.get("mode") == "strict"
            case "operator.interrupt":
                room.says.withdraw(mailbox.identity)
                room.says.withdraw(None)
            case "operator.status":
                live.terms.learn_from(" ".join(_texts(packet.payload)))
    return {"ok": True}


def _texts(board: Json) -> Iterator[str]:
    for value in board.values():
        yield from (text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str))

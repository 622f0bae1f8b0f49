"""`send`: the raw topics of the operator protocol, each handed to the operation behind it."""

from calls.operators import requests, showing, speaking, working
from calls.operators.acting import acting
from calls.operators.sessions import Session
from calls.room.packets import Json
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.refusal import Refusal
from voicehook.schema import printable, validating

# `inject` and `backchannel` feed a language model, which this Delta lacks; `leave` only foretells the real request.
NAMES = (
    "say",
    "status",
    "activity",
    "visual",
    "persona",
    "mode",
    "interrupt",
    "alive",
    "inject",
    "backchannel",
    "leave",
)
TOPICS = [f"operator.{name}" for name in NAMES]


async def send(session: Session, packet: requests.Send) -> Json:
    if packet.topic not in TOPICS:
        raise Refusal(400, "unknown_topic", f"The topic must be one of {', '.join(TOPICS)}.")
    payload = packet.payload
    requests.packet_size(payload)
    with validating(400 if packet.topic == "operator.say" else 422):
        match packet.topic:
            case "operator.say":
                is_bare = payload.keys() == {"text"}
                return await speaking.say_raw(*session, requests.SentSay.model_validate(payload), is_bare)
            case "operator.status":
                return await working.status(*session, requests.Status.model_validate(payload))
            case "operator.activity":
                return await working.replace_feed(*session, requests.Feed.model_validate(payload))
            case "operator.visual":
                return await showing.draw(*session, requests.Visual.model_validate(payload), True)
    return await _obey(*session, packet)


@in_room
async def _obey(live: LiveRoom, session: str, packet: requests.Send) -> Json:
    payload = packet.payload
    with acting(live, session) as (room, mailbox):
        match packet.topic:
            case "operator.mode":
                if payload.get("mode") not in ("strict", "auto"):
                    raise Refusal(422, "invalid", "mode: must be strict or auto.")
                speaking.guard_shared_setting(room, mailbox.identity, force=packet.force)
                room.delta.strict = payload["mode"] == "strict"
            case "operator.persona":
                speaking.guard_shared_setting(room, mailbox.identity, force=packet.force)
                speaking.set_persona(room, printable(str(payload.get("text", ""))))
            case "operator.interrupt":
                room.says.withdraw(mailbox.identity)
                room.delta.drop_remarks()
            case "operator.alive":
                room.operators.report_alive(mailbox.identity, alive=payload.get("alive") is not False)
    return {"ok": True}

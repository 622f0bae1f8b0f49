"""The control protocol: a JSON object a line, and one reply to each request. See docs/reference/control.md."""

import json
from typing import Any, NamedTuple

from voicehook.refusal import Refusal

Json = dict[str, Any]

PROTOCOL = 12
LONGEST_LINE = 65_536  # bytes, with the newline
LONGEST_FOR_VOICE = 4000  # bytes; a voice model's tool output is cut in the middle beyond that
ACTIONS = (
    *("status", "brief", "history", "switch", "live", "relay", "approve", "verify"),
    *("sessions", "config", "assistant", "models", "forget_call_agent", "bind_telegram"),
)
CODES = (
    *("malformed_request", "unknown_action", "invalid_payload", "unknown_switch", "unknown_session", "stale_session"),
    *("unknown_pending", "telegram_credentials", "telegram_network", "telegram_destination", "telegram_api", "refused"),
    "engine_unreachable",  # only ever from a client, when nothing answered
)


class Request(NamedTuple):
    action: str
    payload: Any = None
    reader: str | None = None

    def line(self) -> bytes:
        return encode({name: value for name, value in self._asdict().items() if value is not None})

    def has_room_for(self, data: Json) -> bool:
        is_for_voice = self.reader == "voice" and self.action in ("brief", "history")
        return len(encode(success(self.action, data))) <= (LONGEST_FOR_VOICE if is_for_voice else LONGEST_LINE)


def encode(message: Json) -> bytes:
    """What is measured and what is written both come from here."""
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def overlong() -> Refusal:
    return _malformed(f"A line has at most {LONGEST_LINE} bytes.")


def read_request(line: bytes) -> Request:
    if len(line.removesuffix(b"\n")) >= LONGEST_LINE:
        raise overlong()
    try:
        message = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise _malformed("That is not JSON in UTF-8.") from None
    if not (isinstance(message, dict) and isinstance(message.get("action"), str)):
        raise _malformed('A request is an object that names an action, such as {"action": "status"}.')
    if message.get("reader") not in (None, "voice"):
        raise _malformed('`reader` is "voice", or is left out.')
    if message["action"] not in ACTIONS:
        raise Refusal(404, "unknown_action", f"There is no such action. There are: {', '.join(ACTIONS)}.")
    return Request(message["action"], message.get("payload"), message.get("reader"))


def success(action: str, data: Json) -> Json:
    return {"ok": True, "action": action, "protocol": PROTOCOL, "data": data}


def failure(action: str | None, refusal: Refusal) -> Json:
    """A reason that the protocol has no code for is `refused`, and keeps its words."""
    code = refusal.reason if refusal.reason in CODES else "refused"
    return {"ok": False, "action": action, "protocol": PROTOCOL, "error": {"code": code, "message": refusal.detail}}


def _malformed(detail: str) -> Refusal:
    return Refusal(400, "malformed_request", detail)

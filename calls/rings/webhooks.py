"""Events for other notifiers, in the form and with the signature of Standard Webhooks."""

from datetime import datetime

from django.conf import settings
from django.utils import timezone
from pydantic_core import to_json
from standardwebhooks import Webhook as Signer

from calls.models import Call, Ring, Webhook
from calls.rings.shapes import in_own_language, shown


def ring_event(ring: Ring) -> str:
    kind = "notice" if ring.kind == Ring.Kind.NOTICE else "ring.ended" if ring.ended_at else "ring.started"
    with in_own_language(ring):
        data = shown(ring).model_dump(by_alias=True, exclude={"silent_for_ms"})
    return _event(kind, ring.ended_at or ring.created_at, {**data, "url": settings.PUBLIC_URL or None})


def call_event(call: Call) -> str:
    data = {"callId": call.pk, "reason": call.reason, "startedAt": call.started_at, "endedAt": call.ended_at}
    return _event("call.ended", call.ended_at, data)


def headers(webhook: Webhook, message_id: str, body: str) -> dict[str, str]:
    now = timezone.now()
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(message_id, now, body),
    }


def _event(kind: str, at: datetime | None, data: dict[str, object]) -> str:
    return to_json({"type": kind, "timestamp": at, "data": data}).decode()

"""One attempt at one dispatch, and what follows from its answer. The worker imports this when it first needs it."""

from datetime import timedelta
from functools import partial

from celery.utils.time import get_exponential_backoff_interval
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pywebpush import WebPusher  # type: ignore[import-untyped]

from calls.models import Device, Dispatch, Ring
from calls.rings import courier, jobs, push, ringing, webhooks

Outcome = Dispatch.Outcome

LEASE = timedelta(seconds=courier.TIMEOUT_S + 5)  # after which an attempt counts as lost with its worker
MOST_ATTEMPTS = 15
LONGEST_PAUSE_S = 3600


def attempt(dispatch_id: str) -> None:
    now = timezone.now()
    due = Dispatch.objects.filter(pk=dispatch_id, due_at__lte=now)
    if (dispatch := due.select_related("ring", "device", "webhook").first()) is None:
        return
    if dispatch.ring and not _is_wanted(dispatch.ring):
        due.update(outcome=Outcome.FAILED if dispatch.attempts else Outcome.SUPPRESSED, due_at=None)
    elif not (dispatch.device or dispatch.webhook):
        due.update(outcome=Outcome.SUPPRESSED, detail="removed", due_at=None, body="")
    elif due.update(due_at=now + LEASE, attempts=F("attempts") + 1):  # of two workers, only one gets here
        dispatch.attempts += 1
        courier.post(*_request(dispatch), then=partial(_conclude, dispatch))


def _is_wanted(ring: Ring) -> bool:
    if ring.kind == Ring.Kind.NOTICE:
        return timezone.now() < ring.created_at + push.NOTICE_LIFETIME
    return ring == ringing.review(ring.account_id)


def _request(dispatch: Dispatch) -> tuple[str, dict[str, str], bytes]:
    if (device := dispatch.device) and (ring := dispatch.ring):
        pusher = WebPusher({"endpoint": device.endpoint, "keys": {"p256dh": device.p256dh, "auth": device.auth}})
        return device.endpoint, push.headers(device, ring), pusher.encode(push.message(ring))["body"]
    assert dispatch.webhook
    body = webhooks.ring_event(dispatch.ring) if dispatch.ring else dispatch.body
    return dispatch.webhook.url, webhooks.headers(dispatch.webhook, f"msg_{dispatch.pk.hex}", body), body.encode()


@transaction.atomic
def _conclude(dispatch: Dispatch, answer: courier.Answer) -> None:
    outcome, detail, due_at = Outcome.FAILED, answer.problem or f"HTTP {answer.status}", None
    may_pass = answer.status in (408, 429) or answer.status >= 500 or answer.problem in ("timeout", "unreachable")
    if 200 <= answer.status < 300:
        outcome, detail = Outcome.SENT, ""
    elif may_pass and dispatch.attempts < MOST_ATTEMPTS:
        pause_s = get_exponential_backoff_interval(1, dispatch.attempts - 1, LONGEST_PAUSE_S)
        pause_s = min(max(pause_s, answer.retry_after_s), LONGEST_PAUSE_S)
        outcome, due_at = Outcome.PENDING, timezone.now() + timedelta(seconds=pause_s)
        jobs.send(dispatch.pk, due_at)
    if dispatch.ring:
        ringing.note_outcome(dispatch.ring, outcome)
    if dispatch.device and answer.status in (404, 410):
        detail = "unsubscribed"
        Device.objects.filter(pk=dispatch.device.pk).delete()
    body = dispatch.body if due_at else ""  # or its words would outlive a conversation that is deleted
    Dispatch.objects.filter(pk=dispatch.pk).update(outcome=outcome, detail=detail, due_at=due_at, body=body)

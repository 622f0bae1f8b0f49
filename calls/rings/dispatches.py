"""Writing down what has to go out. `sending` does the rest."""

from django.db.models import QuerySet
from django.utils import timezone

from calls.models import Call, Device, Dispatch, Ring, Webhook
from calls.rings import jobs, webhooks

Outcome = Dispatch.Outcome


def announce(ring: Ring) -> None:
    """On every device and webhook that has not had it yet."""
    devices = Device.objects.filter(account=ring.account_id).exclude(dispatches__ring=ring)
    for device in devices:
        _queue(Dispatch(ring=ring, route="push", device=device, target=device.name, due_at=ring.pushes_at))
    for webhook in Webhook.objects.filter(account=ring.account_id).exclude(dispatches__ring=ring):
        _queue(Dispatch(ring=ring, route="webhook", webhook=webhook, target=webhook.name, due_at=ring.pushes_at))


def try_afresh(ring: Ring) -> None:
    """Without the pause that earlier failures have earned."""
    for dispatch in ring.dispatches.exclude(detail="").exclude(device=None, webhook=None):
        dispatch.outcome, dispatch.detail, dispatch.due_at = Outcome.PENDING, "", timezone.now()
        _queue(dispatch)


def announce_end(ring: Ring) -> None:
    pending = ring.dispatches.filter(outcome=Outcome.PENDING).exclude(due_at=None)
    pending.filter(attempts=0).update(outcome=Outcome.SUPPRESSED, detail="ring_over", due_at=None)
    pending.exclude(detail="").update(outcome=Outcome.FAILED, due_at=None)
    if told := Webhook.objects.filter(dispatches__ring=ring, dispatches__attempts__gt=0):
        _tell(told, webhooks.ring_event(ring))


def announce_ended_call(call: Call) -> None:
    _tell(Webhook.objects.filter(account=call.account_id), webhooks.call_event(call))


def _tell(listeners: QuerySet[Webhook], body: str) -> None:
    for webhook in listeners:
        _queue(Dispatch(route="webhook", webhook=webhook, target=webhook.name, body=body, due_at=timezone.now()))


def _queue(dispatch: Dispatch) -> None:
    dispatch.save()
    jobs.send(dispatch.pk, dispatch.due_at)

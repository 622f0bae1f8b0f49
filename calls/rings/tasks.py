import importlib
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from calls.models import Device, Dispatch, Ring, Webhook
from calls.rings import causes, holds, jobs, ringing
from voicehook.celery import app

KEPT_FOR = timedelta(days=30)


@app.task
def review(account_id: int) -> None:
    ringing.review(account_id)


@app.task
def send(dispatch_id: str) -> None:
    from calls.rings.sending import attempt

    attempt(dispatch_id)


@app.task
def sweep() -> None:
    """Finds what a crash left undone, and what quiet hours or a spend limit no longer hold back."""
    now = timezone.now()
    overdue = Q(state=Ring.State.CLAIMED) | Q(expires_at__lte=now) | Q(created_at__lte=now - causes.STALE_AFTER)
    ringing_now = Ring.objects.filter(overdue, state__in=Ring.OPEN).values_list("account", flat=True)
    waited_for = causes.accounts_with_unrung()
    for account_id in {*ringing_now, *(waited_for - holds.plainly_held(waited_for))}:
        ringing.review(account_id)  # here, since as jobs they would stand in line before rings that are new
    for dispatch_id in Dispatch.objects.filter(due_at__lte=now).values_list("pk", flat=True):
        jobs.send(dispatch_id)
    if Device.objects.exists() or Webhook.objects.exists():
        importlib.import_module("calls.rings.sending")  # slow, so not while the first ring waits


@app.task
def forget_old_rings() -> None:
    for model in (Ring, Dispatch):
        model.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()

from datetime import timedelta

from django.utils import timezone

from calls.models import PhoneCall
from calls.rings import jobs
from calls.telephone import costs, reviewing
from voicehook.celery import app

KEPT_FOR = timedelta(days=30)


@app.task
def review(phone_id: str) -> None:
    reviewing.review(phone_id)


@app.task
def sweep() -> None:
    now = timezone.now()
    for phone_id in PhoneCall.objects.filter(due_at__lte=now).values_list("pk", flat=True):
        jobs.enqueue(review.name, str(phone_id))
    costs.charge_newly_priced()
    PhoneCall.objects.filter(due_at=None, uncharged_seconds=None, created_at__lt=now - KEPT_FOR).delete()

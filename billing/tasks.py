from django.utils import timezone

from billing.ledger import settle
from billing.models import Report, Reservation
from voicehook.celery import app


@app.task
def settle_reports() -> None:
    for account_id in Report.objects.values_list("account", flat=True).distinct():
        settle(account_id)
    Reservation.objects.filter(is_billed=False, lapses_at__lt=timezone.now()).delete()

from billing.ledger import settle
from billing.models import Report
from voicehook.celery import app


@app.task
def settle_reports() -> None:
    for account_id in Report.objects.values_list("account", flat=True).distinct():
        settle(account_id)

"""A person's own usage: one month at a time, as a page and as a table for a spreadsheet."""

import csv
import re
from datetime import date, timedelta

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.formats import get_format
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache

from accounts.views import SignedInRequest
from billing.chart import Chart
from billing.ledger import settle
from billing.limits import midnight, month_after, standing_of
from billing.models import DayTotal, Receipt
from billing.money import in_usd

TEXTS = ("key", "origin", "provider", "item", "unit")
AMOUNTS = ("cost_microusd", "free_microusd", "wallet_microusd")
# What a spreadsheet would run, or turn into a number or a date. With other settings it also splits at , or ;.
NOT_TEXT = re.compile(r"^(?=[\W\d])|(?<=[,;\t\r\n])(?=[\s\"]*[=+\-@])")


def chosen_month(request: SignedInRequest) -> date:
    if not (month := request.GET.get("month")):
        return timezone.now().date().replace(day=1)
    if not re.fullmatch("2[0-9]{3}-(0[1-9]|1[0-2])", month):
        raise Http404
    return date.fromisoformat(f"{month}-01")


@never_cache
@login_required
def usage(request: SignedInRequest) -> HttpResponse:
    month, standing = chosen_month(request), standing_of(request.user.pk)
    totals = DayTotal.objects.filter(account=request.user)
    context = {
        "standing": standing,
        "month": month,
        "chart": Chart(month, list(totals.filter(day__gte=month, day__lt=month_after(month)))),
        "earlier": month - timedelta(days=1) if totals.filter(day__lt=month).exists() else None,
        "later": month_after(month) if month < standing.month else None,
    }
    return render(request, "usage.html", context)


@never_cache
@login_required
def export(request: SignedInRequest) -> HttpResponse:
    """Where the decimal sign is a comma, spreadsheets expect semicolons between cells."""
    month, point = chosen_month(request), get_format("DECIMAL_SEPARATOR")
    settle(request.user.pk)
    receipts = Receipt.objects.filter(
        account=request.user, at__gte=midnight(month), at__lt=midnight(month_after(month))
    ).order_by("at", "pk")
    response = HttpResponse("\N{BYTE ORDER MARK}", content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"voicehook-usage-{month:%Y-%m}.csv") or ""
    table = csv.writer(response, delimiter=";" if point == "," else ",")
    table.writerow(["at_utc", *TEXTS, "quantity", *(name.replace("micro", "") for name in AMOUNTS)])
    for row in receipts.values("at", "quantity", *TEXTS, *AMOUNTS).iterator():
        texts = (NOT_TEXT.sub("'", row[name]) for name in TEXTS)
        amounts = (f"{in_usd(row[name]):f}".replace(".", point) for name in AMOUNTS)
        table.writerow([f"{row['at']:%Y-%m-%d %H:%M:%S}", *texts, row["quantity"], *amounts])
    return response

import functools
import zoneinfo
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.views import SignedInRequest
from calls.models import QuietHours
from calls.rings import holds, jobs, log, push, routes
from calls.rings.device_cookie import own_device
from voicehook.refusal import Refusal


@functools.cache
def zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(zoneinfo.available_timezones())]


class QuietHoursForm(forms.ModelForm[QuietHours]):
    starts = forms.TimeField(widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    ends = forms.TimeField(widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    zone = forms.ChoiceField(choices=zones)

    class Meta:
        model = QuietHours
        fields = ["on", "starts", "ends", "zone"]

    def clean(self) -> dict[str, Any]:
        if not self.errors and self.cleaned_data["starts"] == self.cleaned_data["ends"]:
            self.add_error("ends", _("Quiet hours must end at another time than they start."))
        return self.cleaned_data


def _quiet_hours(request: SignedInRequest) -> QuietHours:
    return QuietHours.objects.filter(pk=request.user.pk).first() or QuietHours(pk=request.user.pk, zone="UTC")


def _page(request: SignedInRequest, status: int = 200, **context: object) -> HttpResponse:
    hold = holds.on_ringing(request.user)
    standing = {
        "hold": hold and log.hold_words(hold.reason),
        "devices": request.user.devices.all(),
        "this_device": own_device(request).first(),
        "push_key": push.public_key(),
        "quiet_hours": QuietHoursForm(instance=(stored := _quiet_hours(request))),
        "has_zone": not stored._state.adding,
        "webhooks": [(webhook, log.last_line(webhook)) for webhook in request.user.webhooks.all()],
        "entries": log.entries(request.user),
    }
    return render(request, "settings/rings.html", standing | context, status=status)


@never_cache
@login_required
def rings(request: SignedInRequest) -> HttpResponse:
    return _page(request)


@require_POST
@login_required
def set_quiet_hours(request: SignedInRequest) -> HttpResponse:
    form = QuietHoursForm(request.POST, instance=_quiet_hours(request))
    if not form.is_valid():
        return _page(request, 422, quiet_hours=form, has_zone=True)
    form.save()
    jobs.review(request.user.pk)
    messages.success(request, _("Saved."))
    return redirect("rings")


@require_POST
@login_required
def add_webhook(request: SignedInRequest) -> HttpResponse:
    entered = request.POST.get("url", "")
    try:
        routes.add_webhook(request.user, entered)
    except Refusal as refusal:
        return _page(request, refusal.status, problem=refusal.detail, entered_url=entered)
    return redirect("rings")


@require_POST
@login_required
def remove_webhook(request: SignedInRequest, webhook_id: UUID) -> HttpResponse:
    get_object_or_404(request.user.webhooks, pk=webhook_id).delete()
    return redirect("rings")


@require_POST
@login_required
def remove_device(request: SignedInRequest, device_id: UUID) -> HttpResponse:
    get_object_or_404(request.user.devices, pk=device_id).delete()
    return redirect("rings")

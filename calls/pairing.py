"""Signing a phone in by showing it a QR code."""

from datetime import timedelta

import segno
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from accounts.actions import issue_sign_in_code
from accounts.views import SignedInRequest
from voicehook.addresses import site_url

CODE_LIFETIME = timedelta(minutes=5)  # short, because anyone who sees the screen can use it


@never_cache
@login_required
def sign_in_phone(request: SignedInRequest) -> HttpResponse:
    site = site_url(request)
    context: dict[str, object] = {"has_https": site.startswith("https:")}
    if request.method == "POST" and context["has_https"]:
        link = f"{site}{reverse('sign-in-link')}?code={issue_sign_in_code(request.user, CODE_LIFETIME)}"
        context |= {"link": link, "qr_code": segno.make_qr(link).svg_data_uri(scale=6, light="white")}
    return render(request, "phone.html", context)

import re

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from pydantic import ValidationError

from accounts.actions import redeem_sign_in_code
from accounts.models import Account, VoiceSettings
from accounts.voice_settings import LANGUAGES, ChangedMeanwhile, VoiceChange, change_voice_settings
from voicehook.schema import explain

PATIENCE_CHOICES_MS = (1000, 2000, 3000, 5000, 10_000, 30_000)


class SignedInRequest(HttpRequest):
    user: Account


@never_cache
@require_http_methods(["GET", "POST"])
def sign_in_by_link(request: HttpRequest) -> HttpResponse:
    # Chat apps fetch links to preview them, which would use this one up. They cannot reach loopback.
    on_loopback = split_domain_port(request.get_host())[0] in settings.LOOPBACK_HOSTS and not settings.PUBLIC_URL
    if request.method == "GET" and not on_loopback:
        return render(request, "sign_in_link.html")
    if account := redeem_sign_in_code(request.GET.get("code", "")):
        login(request, account)
    elif not request.user.is_authenticated:
        return render(request, "sign_in_link.html", {"spent": True}, status=403)
    return redirect("home")


@login_required
def voice_settings(request: SignedInRequest) -> HttpResponse:
    shown, problem = VoiceSettings.of(request.user), ""
    if request.method == "POST":
        entered = {
            "language": request.POST.get("language"),
            "recognition": request.POST.get("recognition"),
            "patience_ms": request.POST.get("patience_ms") or None,
            "vocabulary": [term for term in re.split(r"[\r\n,;\t]", request.POST.get("vocabulary", "")) if term],
        }
        try:
            change = VoiceChange.model_validate({**entered, "expected_revision": request.POST.get("revision")})
            change_voice_settings(request.user, change)
        except ValidationError as invalid:
            problem = explain(invalid.errors())
        except ChangedMeanwhile:
            problem = _("These settings were changed elsewhere. Reload the page to see them.")
        else:
            messages.success(request, _("Saved. It applies from your next call."))
            return redirect("settings")
        shown = VoiceSettings(revision=shown.revision, **entered)
    stored_ms = VoiceSettings.of(request.user).patience_ms or PATIENCE_CHOICES_MS[0]
    patience = {str(ms): f"{ms / 1000:g}" for ms in sorted({*PATIENCE_CHOICES_MS, stored_ms})}
    context = {"voice": shown, "languages": LANGUAGES, "patience": patience, "problem": problem}
    return render(request, "settings/voice.html", context, status=422 if problem else 200)


@login_required
def account(request: SignedInRequest) -> HttpResponse:
    return render(request, "settings/account.html")

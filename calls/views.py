from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from accounts.views import SignedInRequest
from calls.invites import invite_url, invited_call, site_url
from calls.models import Call
from voicehook.refusal import Refusal

PLAIN_TEXT = "text/plain; charset=utf-8"


@never_cache
@login_required
def home(request: SignedInRequest) -> HttpResponse:
    return render(request, "call.html", {"open_call": request.user.calls.filter(state=Call.State.LIVE).first()})


@never_cache
def invite(request: HttpRequest, slug: str) -> HttpResponse:
    """An agent that is handed the link and fetches it learns how to join."""
    try:
        call = invited_call(slug, request.GET.get("invite", ""))
    except Refusal as refusal:
        return HttpResponse(refusal.detail, status=refusal.status, content_type=PLAIN_TEXT)
    if call.account_id == request.user.pk:
        return redirect("home")
    site = site_url(request)
    return render(request, "agent_guide.md", {"site": site, "invite": invite_url(site, call)}, PLAIN_TEXT)

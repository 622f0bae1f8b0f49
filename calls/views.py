from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.models import Switches, VoiceSettings
from accounts.views import SignedInRequest
from calls.conversations import briefs, questions, roster
from calls.history.search import past_calls
from calls.invites import invite_url, invited_call
from calls.models import Call
from voicehook.addresses import site_url
from voicehook.refusal import Refusal

PLAIN_TEXT = "text/plain; charset=utf-8"
RECENT_CALLS = 3


def own_page(request: SignedInRequest, template: str, **context: object) -> HttpResponse:
    """A page that shows the person's agents, and turns into a call without loading another."""
    open_call = request.user.calls.filter(state=Call.State.LIVE, brief__isnull=True).first()
    shared = {"site": site_url(request), "open_call": open_call, "state_words": briefs.state_words()}
    return render(request, template, shared | context)


@never_cache
@login_required
def home(request: SignedInRequest, **context: object) -> HttpResponse:
    account = request.user
    return own_page(
        request,
        "home.html",
        has_agents=roster.live(account.pk).exists(),
        has_conversations=account.conversations.exists(),
        has_questions=questions.waiting(account.pk).exists(),
        machines=account.machines.filter(online=True).values_list("name", flat=True),
        switches=Switches.of(account.pk),
        voice=VoiceSettings.objects.select_related("live_provider").filter(pk=account.pk).first(),
        recent=past_calls(account)[:RECENT_CALLS],
        **context,
    )


@never_cache
def room(request: HttpRequest, slug: str) -> HttpResponse:
    """One address for three readers: the call's owner, a guest, and an agent that was handed the invite."""
    try:
        if "guest" in request.GET:
            call = invited_call(request, slug, request.GET["guest"], "guest")
            return render(request, "call/guest.html", {"site": site_url(request), "guest_of": call})
        if request.user.is_authenticated and (own := request.user.calls.filter(slug=slug).first()):
            return home(cast(SignedInRequest, request), open_call=own if own.state != Call.State.ENDED else None)
        if "invite" not in request.GET and not request.user.is_authenticated:
            return redirect_to_login(request.path)
        call = invited_call(request, slug, request.GET.get("invite", ""))
    except Refusal as refusal:
        if "guest" in request.GET:
            return render(request, "call/closed.html", status=refusal.status)
        return HttpResponse(refusal.detail, status=refusal.status, content_type=PLAIN_TEXT)
    return agent_guide(request, invite_url(site_url(request), call))


def agent_guide(request: HttpRequest, invite: str = "<the invite link>") -> HttpResponse:
    return render(request, "agent_guide.md", {"site": site_url(request), "invite": invite}, PLAIN_TEXT)

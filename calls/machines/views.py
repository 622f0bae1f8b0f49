from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.views import SignedInRequest
from calls.machines import pairings
from voicehook.addresses import site_url
from voicehook.refusal import Refusal


@never_cache
@login_required
def machines(request: SignedInRequest) -> HttpResponse:
    context: dict[str, object] = {"site": site_url(request)}
    status = 200
    try:
        if request.method == "POST":
            approve = request.POST.get("verdict") == "approve"
            name = pairings.decide(request.user, request.POST.get("code", ""), approve=approve).name
            words = _("%(name)s is paired. Go back to its terminal.") if approve else _("%(name)s was turned away.")
            messages.success(request, words % {"name": name})
            return redirect("machines")
        if code := request.GET.get("code"):
            context["asking"] = pairings.pending_under(request.user, code)
    except Refusal as refusal:
        context["problem"], status = refusal.detail, refusal.status
    seen = {machine.token_id: machine for machine in request.user.machines.all()}
    context["paired"] = [(each, seen.get(each.agent_token_id or 0)) for each in pairings.paired_with(request.user.pk)]
    return render(request, "settings/machines.html", context, status=status)


@require_POST
@login_required
def unpair(request: SignedInRequest, pairing_id: int) -> HttpResponse:
    pairing = get_object_or_404(pairings.paired_with(request.user.pk), pk=pairing_id)
    pairings.unpair(pairing)
    messages.success(request, _("%(name)s is unpaired.") % {"name": pairing.name})
    return redirect("machines")

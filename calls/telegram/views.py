import segno
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts.views import SignedInRequest
from calls.models import TelegramBot
from calls.telegram import binding, outbox
from voicehook.database import on_event_loop
from voicehook.refusal import Refusal


@sensitive_post_parameters("token")
@never_cache
@login_required
def settings_page(request: SignedInRequest) -> HttpResponse:
    account, problem = request.user, None
    if request.method == "POST":
        try:
            if "cancel" in request.POST:
                binding.cancel(account)
            elif "unbind" in request.POST:
                binding.unbind(account)
            else:
                on_event_loop(binding.begin, account, request.POST.get("token", ""))
            return redirect("telegram")
        except Refusal as refusal:
            problem = refusal
    bound, waiting = TelegramBot.bound_to(account.pk), binding.waiting_bot(account.pk)
    context = {
        "bound": bound,
        "waiting": waiting,
        "qr_code": waiting and segno.make_qr(waiting.start_link).svg_data_uri(scale=4, light="white"),
        "unsent": bound and outbox.unsent(bound).count(),
        "is_on_duty": outbox.may_reach_out(account.pk),
        "problem": problem,
    }
    return render(request, "settings/telegram.html", context, status=422 if problem else 200)

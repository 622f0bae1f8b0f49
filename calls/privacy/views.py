from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts.models import InstanceSettings
from accounts.views import SignedInRequest
from calls.privacy import erasure
from voicehook.refusal import Refusal


@never_cache
@login_required
@sensitive_post_parameters()
def your_data(request: SignedInRequest) -> HttpResponse:
    problem = None
    if request.method == "POST":
        try:
            return _delete(request)
        except Refusal as refusal:
            problem = refusal
    context = {"keep_days": InstanceSettings.current().keep_days, "problem": problem}
    return render(request, "settings/data.html", context, status=problem.status if problem else 200)


def _delete(request: SignedInRequest) -> HttpResponse:
    account, entered = request.user, request.POST
    erasure.require_confirmation(request, account, entered.get("username", ""), entered.get("password", ""))
    if entered.get("what") == "account":
        erasure.erase_account(account)
        logout(request)
        messages.success(request, _("Your account is deleted."))
        return redirect("sign-in")
    erasure.erase_words(account)
    messages.success(request, _("Your calls and conversations are deleted."))
    return redirect("your-data")

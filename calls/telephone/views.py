from django.contrib.auth.decorators import login_required
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts.models import Account
from accounts.views import SignedInRequest
from billing.money import dollars
from calls.models import PhoneCall, Telephone
from calls.rings.log import outcome_words
from calls.telephone import carrier, dialling_in, life, numbers, own_phone
from calls.telephone.life import Purpose, State
from voicehook.refusal import Refusal

MOST_LISTED = 10


@sensitive_post_parameters()
@never_cache
@login_required
def settings_page(request: SignedInRequest) -> HttpResponse:
    account, problem = request.user, None
    if request.method == "POST":
        try:
            _change(account, request.POST)
            return redirect("telephone:settings")
        except Refusal as refusal:
            problem = refusal
    telephone, recent = own_phone.telephone_of(account.pk), list(account.phone_calls.all()[:MOST_LISTED])
    verifying = _open_verification(account)
    context = {
        "problem": problem,
        "typed": request.POST.get("number", ""),
        "telephone": telephone,
        "number": telephone and numbers.written(telephone.number),
        "verifying": verifying and {"number": numbers.written(verifying.number), "code": own_phone.code_of(verifying)},
        "recent": list(map(_entry, recent)),
    }
    try:
        own_number = carrier.configured().number
        context |= {"dial": own_number, "dial_written": numbers.written(own_number)}
    except Refusal as refusal:
        context["unavailable"] = refusal
    return render(request, "settings/telephone.html", context, status=422 if problem else 200)


def _open_verification(account: Account) -> PhoneCall | None:
    return account.phone_calls.filter(purpose=Purpose.VERIFY).exclude(state=State.ENDED).first()


def _change(account: Account, form: QueryDict) -> None:
    telephone = Telephone.objects.filter(pk=account.pk)
    match form.get("change"):
        case "verify":
            own_phone.verify(account, form.get("number", ""))
        case "cancel" if verifying := _open_verification(account):
            life.end(verifying, "cancelled")
        case "remove":
            telephone.delete()
        case "ring" | "do not ring" as choice:
            telephone.update(rings=choice == "ring")
        case "pin":
            dialling_in.set_pin(account.pk, form.get("pin", ""))
        case "no pin":
            dialling_in.set_pin(account.pk, "")


def _entry(phone: PhoneCall) -> dict[str, object]:
    purposes: dict[str, str] = {
        Purpose.VERIFY: _("Verification"),
        Purpose.RING: _("Rang you"),
        Purpose.DIAL_IN: _("Dialled in"),
        Purpose.CALL_BACK: _("Called you back"),
        Purpose.THIRD_PARTY: _("Call on your behalf"),
    }
    return {
        "purpose": purposes[phone.purpose],
        "number": phone.number and numbers.written(phone.number),  # none once the person has erased it
        "at": phone.created_at,
        "outcome": _outcome(phone) if phone.reason else _("under way"),
        "cost": phone.cost_microusd and dollars(phone.cost_microusd),
        "call_id": phone.attached_at and phone.call_id,
    }


def _outcome(phone: PhoneCall) -> str:
    words = outcome_words(phone.reason)
    return life.explanation(phone) if phone.detail or words == phone.reason else words

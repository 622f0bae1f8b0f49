"""What the carrier asks and reports. Each request is signed, and any may come twice."""

import functools
import logging
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from calls.models import PhoneCall, Telephone
from calls.telephone import carrier, dialling_in, life
from calls.telephone.life import State
from calls.telephone.script import Script, new_twiml
from voicehook.refusal import Refusal
from voicehook.schema import Text, explain

log = logging.getLogger(__name__)


class Fields(BaseModel):
    sid: str = Field(alias="CallSid", pattern=r"^CA[0-9a-f]{32}$")
    status: str = Field("", alias="CallStatus")
    seconds: int = Field(0, alias="CallDuration", ge=0, le=10**6)
    caller: Text = Field("", alias="From")
    digits: Text = Field("", alias="Digits")
    answered_by: str = Field("", alias="AnsweredBy")


def from_carrier(view: Callable[..., object]) -> Callable[..., HttpResponse]:
    """The signature is over our public address, whatever a proxy has made of it."""

    @csrf_exempt
    @require_POST
    @functools.wraps(view)
    def signed(request: HttpRequest, **arguments: Any) -> HttpResponse:
        signature = request.headers.get("X-Twilio-Signature", "")
        if not carrier.is_signed(settings.PUBLIC_URL + request.get_full_path(), request.POST, signature):
            return HttpResponse("The signature is not Twilio's.", status=403, content_type="text/plain")
        try:
            fields = Fields.model_validate({name: value for name, value in request.POST.items() if value})
        except ValidationError as invalid:
            return HttpResponse(explain(invalid.errors()), status=400, content_type="text/plain")
        return HttpResponse(str(view(fields, **arguments) or new_twiml()), content_type="text/xml")

    return signed


@from_carrier
def incoming(fields: Fields) -> object:
    """Only a verified number with a PIN is answered at all. A rejected call costs nothing."""
    telephone = Telephone.objects.filter(number=fields.caller).exclude(pin_digest="").first()
    if telephone and not telephone.is_locked:
        try:
            if phone := dialling_in.let_in(telephone, fields.sid):
                return _reply(phone, 0, fields)
        except Refusal as refusal:
            log.warning("A call from the number of account %s was rejected: %s", telephone.pk, refusal.reason)
            dialling_in.explain_rejection(telephone.account, refusal)
    rejection = new_twiml()
    rejection.reject()
    return rejection


@from_carrier
def step(fields: Fields, phone_call_id: UUID, step: int) -> object:
    return _reply(_known(phone_call_id, fields), step, fields)


@from_carrier
def status(fields: Fields, phone_call_id: UUID | None = None) -> None:
    phone = _known(phone_call_id, fields) if phone_call_id else PhoneCall.objects.filter(sid=fields.sid).first()
    if phone:
        life.take_status(phone, carrier.Status(fields.status, fields.seconds))


def _known(phone_call_id: UUID, fields: Fields) -> PhoneCall:
    if life.adopt(phone := get_object_or_404(PhoneCall, pk=phone_call_id), fields.sid):
        return phone
    raise Http404


def _reply(phone: PhoneCall, step: int, fields: Fields) -> object:
    """A step is taken once. A repeat gets the same reply, and waits for it if another server is still making it."""
    if life.row(phone).filter(step=step).update(step=step + 1, reply=""):
        life.row(phone).filter(state=State.DIALLING).update(state=State.ANSWERED, answered_at=timezone.now())
        phone.refresh_from_db()
        life.tell(phone)
        life.row(phone).update(reply=(reply := Script(phone).reply_to(step, fields.digits, fields.answered_by)))
        return reply
    phone.refresh_from_db()
    twiml = new_twiml()
    if phone.step == step + 1 and phone.reply:
        return phone.reply
    if phone.step == step + 1 and phone.state != State.ENDED:
        twiml.pause(length=1)
        twiml.redirect(carrier.address("step", phone.pk, step))
    return twiml

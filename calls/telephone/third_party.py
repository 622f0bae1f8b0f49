"""Calling somebody on a person's behalf."""

from dataclasses import asdict
from datetime import timedelta
from typing import Annotated, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from accounts.models import Account, Mode, Token, VoiceSettings
from billing.limits import admit
from calls import admission
from calls.actions import end_lapsed_calls, require_grant, reserve_call
from calls.conversations import questions
from calls.models import Call, PhoneCall, Question
from calls.rings import ringing
from calls.room.delta.prompts import Brief
from calls.room.phrases import LANGUAGES
from calls.telephone import carrier, costs, life, numbers
from calls.telephone.life import Purpose, State
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

CONFIRM_WITHIN = timedelta(minutes=30)  # and then find the slot free

Number = Annotated[Text, Field(max_length=numbers.LONGEST_TYPED, description="With its country code.")]
BriefText = Annotated[Text, Field(max_length=2000, description="What the call is for, and what may be said or agreed.")]


class Wish(CamelSchema):
    number: Annotated[Number, Field(min_length=1)]
    brief: Annotated[BriefText, Field(min_length=1)]
    language: Literal["en", "de"] | None = Field(None, description="Without it, the person's own.")
    opening: Annotated[Text, Field(max_length=300)] = Field(
        "", description="Said word for word, right after the voice has said that it is an automated assistant."
    )
    speaker: Literal["agent", "delta"] | None = Field(
        None, description="An agent that joins by the invite, or Delta. Without it, Delta if it has a model."
    )
    hang_up_on_voicemail: bool = True


def asked_by(account: Account, token: Token | None) -> QuerySet[PhoneCall]:
    """An agent sees only its own."""
    calls = account.phone_calls.filter(purpose=Purpose.THIRD_PARTY)
    return calls.filter(token=token) if _is_agent(token) else calls


def own_phone_call(account: Account, token: Token | None, phone_id: UUID) -> PhoneCall:
    if found := asked_by(account, token).select_related("call").filter(pk=phone_id).first():
        return found
    raise Refusal(404, "no_phone_call", "You have asked for no phone call with that id.")


def ask(account: Account, token: Token | None, wish: Wish, *, by_agent: bool = False) -> PhoneCall:
    """A client that timed out may simply ask again: while a call is open, the same wish is the same call."""
    _require_grants(account)
    by_agent = by_agent or _is_agent(token)
    preferences, number = VoiceSettings.of(account), numbers.diallable(wish.number, carrier.configured())
    if (language := wish.language or preferences.language) not in LANGUAGES:
        raise Refusal(422, "invalid", f"language: Others can be called in these: {', '.join(LANGUAGES)}.")
    has_model = bool(preferences.chat_provider_id) or admission.mode_for(preferences) == Mode.LIVE
    if wish.speaker == "delta" and not has_model:
        raise Refusal(409, "no_model", "Delta needs a language model or live mode to speak. An agent can, without.")
    brief = Brief(wish.brief, account.name, wish.opening, by_delta=has_model and wish.speaker != "agent")
    same = {"number": number, "language": language, "brief": asdict(brief), "token": token}
    if earlier := asked_by(account, token).filter(**same).first():
        return earlier
    phone = PhoneCall(account=account, purpose=Purpose.THIRD_PARTY, **same)
    phone.hangs_up_on_voicemail, phone.due_at = wish.hang_up_on_voicemail, timezone.now() + life.LOOK_EVERY
    costs.price(phone)
    admit(account.pk, phone.minute_microusd or 0)
    if not by_agent:
        admission.make_way(account)
    admission.make_ready(preferences, _mode_of(preferences, brief), language)
    with transaction.atomic():
        ringing.lock(account.pk)
        if earlier := asked_by(account, token).filter(**same).first():
            return earlier
        costs.limit_calls(phone)
        if token and by_agent:
            return _put_to_person(phone, token, brief)
        _take_slot(phone)
    _dial_if_begun(phone)
    return phone


def place_if_confirmed(phone: PhoneCall) -> None:
    """The person may have confirmed in a call of their own, and then this one waits for the slot."""
    if phone.call:  # it has the slot, and waits for an agent
        return life.end(phone, "no_speaker") if phone.call.created_at + life.ATTACH_WITHIN < timezone.now() else None
    question = phone.confirmation
    if not (question and phone.token_id) or question.state == Question.State.DELETED:
        return life.end(phone, "cancelled" if phone.token_id else "token_revoked")
    if question.state == Question.State.DECIDED and question.verdict != "yes":
        return life.end(phone, "declined")
    if phone.created_at + CONFIRM_WITHIN < timezone.now():
        return life.end(phone, "unconfirmed" if question.state == Question.State.OPEN else "call_active")
    if question.state == Question.State.OPEN:
        return None
    if life.row(phone).filter(state=State.CONFIRMING).update(state=State.QUEUED):
        life.tell(phone)
    end_lapsed_calls()
    with transaction.atomic():
        account = ringing.lock(phone.account_id)
        queued = life.row(phone).select_for_update().filter(state=State.QUEUED).first()
        if not (account and queued) or account.calls.filter(state__in=Call.IN_SLOT).exists():
            return None
        _require_grants(account)
        numbers.diallable(queued.number, carrier.configured())
        _take_slot(queued)
    return _dial_if_begun(queued)


def agent_has_come(call: Call) -> None:
    """With the invite, so now there is somebody to speak."""
    waiting = PhoneCall.objects.filter(call=call, state=State.QUEUED)
    if not (phone := waiting.first()):
        return
    try:
        with transaction.atomic():
            ringing.lock(call.account_id)
            if waiting.select_for_update().first():
                _begin(phone)
    except Refusal as refusal:
        life.end(phone, refusal.reason, refusal.detail)
        raise
    _dial_if_begun(phone)


def _is_agent(token: Token | None) -> bool:
    return bool(token and token.kind != Token.Kind.PERSONAL)


def _require_grants(account: Account) -> None:
    require_grant(account)
    if not account.can_call_others:
        raise Refusal(
            403, "not_granted", "This account may not call others. An admin can give it the third-party grant."
        )


def _mode_of(preferences: VoiceSettings, brief: Brief) -> Mode:
    return admission.mode_for(preferences) if brief.by_delta else Mode.PIPELINE


def _put_to_person(phone: PhoneCall, token: Token, brief: Brief) -> PhoneCall:
    """All that the agent chose is in the text, since that is what the person confirms."""
    text = "\n".join(filter(None, [numbers.written(phone.number), brief.text, brief.opening and f'"{brief.opening}"']))
    phone.state, phone.confirmation = (
        State.CONFIRMING,
        phone.account.questions.create(
            kind=Question.Kind.PERMISSION,
            key="phone_call",
            asker_label=token.name or "Agent",
            tool="Telephone",
            text=text,
            asked_at=timezone.now(),
        ),
    )
    phone.save()
    questions.announce(phone.confirmation, is_new=True)
    return phone


def _take_slot(phone: PhoneCall) -> None:
    """Nobody is bothered for nothing: with no model and no opening, the dial waits for an agent."""
    mode = _mode_of(VoiceSettings.of(phone.account), brief := Brief(**phone.brief or {}))
    phone.call, _ = reserve_call(phone.account, phone.language, None, mode=mode, by_telephone=True, brief=phone.brief)
    phone.call.tokens.add(*filter(None, [phone.token]))
    if brief.by_delta or brief.opening:
        return _begin(phone)
    _keep_slot(phone)
    phone.save()
    return life.tell(phone)


def _begin(phone: PhoneCall) -> None:
    _keep_slot(phone)
    life.begin(phone)


def _keep_slot(phone: PhoneCall) -> None:
    assert phone.call_id
    Call.objects.filter(pk=phone.call_id).update(lease_until=timezone.now() + life.ATTACH_WITHIN + life.LOOK_EVERY)


def _dial_if_begun(phone: PhoneCall) -> None:
    if phone.dialled_at:
        life.dial(phone)

"""What starts or ends a phone call from elsewhere."""

from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver

from accounts.models import Account, Token
from calls.conversations.signals import question_closed
from calls.models import Call, PhoneCall, Question, Ring
from calls.revoking import cut_off
from calls.rings.signals import ring_ended, ring_started
from calls.signals import call_ended
from calls.telephone import life, own_phone
from calls.telephone.life import State


@receiver(ring_started)
def ring_began(ring: Ring, **_: object) -> None:
    own_phone.offer(ring)


@receiver(ring_ended)
def ring_over(ring: Ring, **_: object) -> None:
    for phone in PhoneCall.objects.filter(ring=ring, call=None).exclude(state=State.ENDED):
        life.end(phone, "ring_over")


@receiver(call_ended)
def call_over(call: Call, **_: object) -> None:
    if call.by_telephone:
        for phone in PhoneCall.objects.filter(call=call):
            life.end(phone, call.reason)
    for phone in PhoneCall.objects.filter(account=call.account_id, state=State.QUEUED, ring=None):
        life.look_at(phone)  # the slot is free


@receiver(question_closed)
def confirmation_closed(question: Question, **_: object) -> None:
    if question.key == "phone_call":
        for phone in PhoneCall.objects.filter(confirmation=question, state=State.CONFIRMING):
            life.look_at(phone)


@receiver(pre_delete, sender=Token)
def token_revoked(instance: Token, **_: object) -> None:
    for phone in PhoneCall.objects.filter(token=instance, dialled_at=None):
        life.end(phone, "token_revoked")


@receiver(post_save, sender=Account)
def account_saved(instance: Account, created: bool, **_: object) -> None:
    if not (created or instance.can_call_others):
        cut_off(instance.calls.filter(brief__isnull=False), "not_granted")

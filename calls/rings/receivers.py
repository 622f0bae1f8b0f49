"""What may start or end a ring, or a device's pushes."""

from django.contrib.auth.signals import user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest

from accounts.models import Account
from accounts.signals import signed_out_everywhere
from calls.conversations.signals import callback_due, question_asked, question_closed, switch_flipped
from calls.models import Call, Conversation, Question
from calls.rings import dispatches, jobs
from calls.rings.device_cookie import own_device
from calls.signals import call_ended, call_started


@receiver([question_asked, question_closed])
def question_changed(question: Question, **_: object) -> None:
    jobs.review(question.account_id)


@receiver(callback_due)
def task_finished(conversation: Conversation, **_: object) -> None:
    jobs.review(conversation.account_id)


@receiver(switch_flipped)
def switch_changed(account_id: int, **_: object) -> None:
    jobs.review(account_id)


@receiver([call_started, call_ended])
def call_changed(call: Call, **_: object) -> None:
    jobs.review(call.account_id)
    if call.started_at and call.ended_at:
        dispatches.announce_ended_call(call)


@receiver(user_logged_out)
def stop_pushing(request: HttpRequest, user: Account | None, **_: object) -> None:
    own_device(request).filter(account=user).delete()


@receiver(signed_out_everywhere)
def stop_pushing_elsewhere(account: Account, staying: HttpRequest | None, **_: object) -> None:
    kept = own_device(staying).values_list("pk", flat=True) if staying else ()
    account.devices.filter(token=None).exclude(pk__in=kept).delete()

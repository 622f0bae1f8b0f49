"""Telegram as a route of rings. A ring for a question or a result needs no message, since its brief is one."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone, translation

from calls.models import Call, Dispatch, Ring, TelegramBot
from calls.rings import ringing
from calls.rings.shapes import shown
from calls.rings.signals import ring_ended, ring_started
from calls.signals import call_ended
from calls.telegram import notices, outbox
from calls.telegram.layout import Block

Outcome = Dispatch.Outcome

ROUTE = "telegram"
FOLLOWED_FOR = timedelta(days=2)


@receiver(ring_started)
def _on_ring(ring: Ring, **_: object) -> None:
    if not (bot := TelegramBot.bound_to(ring.account_id)):
        return
    if not ring.has_causes:
        with translation.override(bot.language):
            words = shown(ring)
        blocks = [
            Block(f"🔔 {words.title}", "bold"),
            Block(ring.text or f"{words.text}\n{settings.PUBLIC_URL}".strip()),
        ]
        outbox.put(bot, _key(ring), blocks, kind=outbox.Kind.RING)
    is_off = ring.has_causes and not outbox.may_reach_out(ring.account_id)
    ringing.record(ring, ROUTE, Outcome.SUPPRESSED if is_off else Outcome.PENDING)
    outbox.wake(ring.account_id)


@receiver([ring_ended, call_ended])
def _on_end(ring: Ring | None = None, call: Call | None = None, **_: object) -> None:
    if over := ring or call:
        outbox.wake(over.account_id)


def follow(bot: TelegramBot) -> None:
    """Records what has become of the rings that are on their way, and takes back those that are over."""
    pending = Dispatch.objects.filter(route=ROUTE, outcome=Outcome.PENDING, ring__account=bot.account_id)
    for dispatch in pending.filter(created_at__gt=timezone.now() - FOLLOWED_FOR).select_related("ring"):
        if ring := dispatch.ring:
            _follow(bot, ring, dispatch.detail)


def _follow(bot: TelegramBot, ring: Ring, noted_problem: str) -> None:
    causes = list(ring.causes.select_related("question", "conversation"))
    keys = [_key(ring), *(outbox.wording(cause.question) for cause in causes if cause.question)]
    keys += [notices.stop_key(cause.conversation) for cause in causes if cause.conversation]
    if bot.messages.filter(key__in=keys).exclude(message_id=None).exists():
        ringing.record(ring, ROUTE, Outcome.SENT)
    elif ring.state not in (*Ring.OPEN, Ring.State.NOTED):
        with transaction.atomic():
            bot.messages.filter(key=_key(ring)).delete()
            outcome = Outcome.FAILED if bot.send_problem else Outcome.SUPPRESSED
            ringing.record(ring, ROUTE, outcome, detail=bot.send_problem or "ring_over")
    elif bot.send_problem != noted_problem:
        ringing.record(ring, ROUTE, Outcome.PENDING, detail=bot.send_problem)


def _key(ring: Ring) -> str:
    return f"ring {ring.pk}"

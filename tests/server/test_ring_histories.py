"""Whatever happens in whatever order, everything that waits reaches the person in exactly one ring."""

import contextlib
from collections import defaultdict

from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.actions import create_account
from calls.actions import begin_call, end_calls, reserve_call
from calls.conversations.switches import flip
from calls.models import Dispatch
from calls.rings import ringing
from tests.server.conftest import numbers
from tests.server.ringing import age
from voicehook.refusal import Refusal

STEPS = ["ask", "ask", "answer", "see", "decline", "claim", "call", "connect", "hang up", "off", "on", 10, 40]


class History:
    def __init__(self):
        self.account, self.ticket = create_account(f"person{next(numbers)}"), None
        self.rung_in = defaultdict(set)

    def take(self, step):
        account, ring = self.account, ringing.open_ring(self.account.pk)
        if ring and step in ("see", "decline", "claim"):
            ringing.record(ring, "page", Dispatch.Outcome.SENT)
        match step:
            case "ask":
                account.questions.create(asked_at=timezone.now())
            case "answer":
                account.questions.filter(pk__in=account.questions.filter(state="open")[:1]).update(state="decided")
            case "decline" if ring:
                ringing.decline(account.pk, ring.pk)
            case "claim" | "call":
                self.call, self.ticket = reserve_call(account, "en", None, rung=bool(ring) and step == "claim")
                if self.call.rung:
                    ringing.claim(ring, self.call)
            case "connect" if self.ticket:
                begin_call(self.call, "here")
            case "hang up":
                end_calls(account.calls.all(), "hangup")
            case "off" | "on":
                flip(account.pk, "voice", on=step == "on")
            case int():
                age(account, step)

    def live_through(self, steps):
        for step in steps:
            with contextlib.suppress(Refusal):
                self.take(step)
            ring = ringing.review(self.account.pk)
            assert not (ring and self.account.calls.filter(state="live").exists())
            reached = self.account.questions.exclude(cause__ring__expires_at=None)
            for question_id, ring_id in reached.values_list("pk", "cause__ring"):
                self.rung_in[question_id].add(ring_id)


@settings(max_examples=15)
@given(st.lists(st.sampled_from(STEPS), min_size=8, max_size=14))
def test_nothing_is_lost_and_nothing_rings_twice(steps):
    with transaction.atomic():
        history = History()
        history.live_through(["ask", *steps, "hang up", "on", 60, 60, "see", 60, 60, "see"])
        assert all(len(rings) == 1 for rings in history.rung_in.values())
        assert set(history.account.questions.filter(state="open").values_list("pk", flat=True)) <= set(history.rung_in)
        transaction.set_rollback(True)

"""The actions that carry a person's words or verdict, and flip switches."""

import asyncio
import contextlib
from uuid import UUID

from accounts.models import Account
from calls.control import documents, payloads
from calls.conversations import questions, relays, roster
from calls.conversations.replies import send_words
from calls.conversations.switches import flip
from calls.models import Question, Relay
from calls.room.decision import Answer
from voicehook import news
from voicehook.bridgectl.protocol import Json, Request
from voicehook.database import in_database
from voicehook.refusal import Refusal

RECEIPT_WAIT_S = 3.0


def switch(account: Account, request: Request) -> Json:
    asked = payloads.read(payloads.Switch, request)
    return {"name": asked.name, "on": asked.on, "previous": flip(account.pk, asked.name, on=asked.on)}


async def relay(account: Account, request: Request) -> Json:
    words = payloads.read(payloads.Words, request)

    def send() -> Relay:
        return send_words(roster.addressed(account.pk, words.target), words.text, route=words.route or "deliver")

    return await _receipt(account, await in_database(send))


async def approve(account: Account, request: Request) -> Json:
    approval = payloads.read(payloads.Approval, request)
    return approval.model_dump() | await _receipt(account, await in_database(_settle, account, approval))


def _settle(account: Account, approval: payloads.Approval) -> Relay:
    try:
        question = account.questions.get(pk=UUID(approval.approval_id), kind=Question.Kind.PERMISSION)
        if approval.verdict == "ask":
            questions.leave_to_terminal(question, account.name)
        else:
            questions.answer_stored(question, Answer("yes" if approval.verdict == "allow" else "no"), account.name)
    except (ValueError, Question.DoesNotExist):
        raise Refusal(404, "unknown_pending", "No permission request has that id.") from None
    except Refusal as too_late:
        raise Refusal(404, "unknown_pending", too_late.detail) from None
    return question.relay


async def _receipt(account: Account, relay: Relay) -> Json:
    """Words that can go at once are given a moment to arrive, so that the receipt can say that they did."""
    async with news.listening(account.pk) as unread:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(RECEIPT_WAIT_S):
                while await in_database(_is_under_way, relay.pk):
                    await news.wait_for(unread, ["relay"])
    return documents.receipt(await in_database(Relay.objects.select_related("conversation").get, pk=relay.pk))


def _is_under_way(relay_id: UUID) -> bool:
    same = Relay.objects.filter(pk=relay_id)
    machine = same.select_related("conversation__machine").get().conversation.machine
    if not (machine and machine.online):
        return False
    return relays.ready_for(machine).filter(pk=relay_id).exists() or same.filter(state=Relay.State.PENDING).exists()

"""`call_me` and `notify_me`: an agent reaches its person, in a call or not, and learns what became of it."""

import asyncio
import contextlib
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Literal, Self, TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field, model_validator

from accounts.models import Account
from calls.conversations import questions
from calls.models import Dispatch, Question, Ring
from calls.rings import holds, ringing
from calls.rings.shapes import LONGEST_NOTICE
from calls.room.packets import Json
from voicehook import news
from voicehook.database import in_database
from voicehook.refusal import Refusal
from voicehook.schema import Text

MOST_QUESTIONS = 6  # in `ringing.LIMITS_SPAN`
LONGEST_WAIT_S = 600
NOTICE_WAIT_S = 3
LOOK_EVERY_S = 15  # for news that was lost
NEWS = ("question", "voice_ring", "voice_ring_end", "ring_routes")
PASSING = ("", "in_call", "cool_down", "no_route")  # worth waiting through: a page may be about to show it
STANDARD_MESSAGES = {"done": "I am done.", "blocked": "I am stuck.", "decision": "I need a decision."}

Outcome = Dispatch.Outcome
T = TypeVar("T")


class NotifyMe(BaseModel):
    message: Annotated[Text, Field(max_length=LONGEST_NOTICE)] = Field("", description="One or two plain sentences.")
    reason: Literal["done", "blocked", "decision"] | None = Field(None, description="Said if there is no message.")
    label: Annotated[Text, Field(min_length=1, max_length=64)] = Field("Agent", description="Your name or project.")

    @property
    def text(self) -> str:
        if not (self.message or self.reason):
            raise Refusal(422, "invalid", "message: Say what the person should hear.")
        return self.message or STANDARD_MESSAGES[self.reason or ""]


class CallMe(NotifyMe):
    options: Annotated[list[Annotated[Text, Field(min_length=1, max_length=200)]], Field(max_length=8)] = []
    context: Annotated[Text, Field(max_length=4000)] = Field("", description="Background, shown and not read out.")
    id: UUID | None = Field(None, description="From an earlier answer: goes on waiting, and does not ring again.")
    withdraw: bool = Field(False, description="With id: takes the question back.")
    timeout: float = Field(45, ge=0, allow_inf_nan=False, description="Seconds to wait for the answer.")

    @model_validator(mode="after")
    def names_what_it_withdraws(self) -> Self:
        if self.withdraw and not self.id:
            raise ValueError("withdraw needs the id")
        return self


async def call_me(account: Account, wish: CallMe, longest_s: float = LONGEST_WAIT_S) -> Json:
    """Returns early when the ring goes unanswered or cannot be made, but only once, so that resuming really waits."""
    question_id = wish.id or await in_database(_ask, account, wish)
    if wish.withdraw:
        await in_database(questions.withdraw, _own_questions(account).filter(pk=question_id))
    first = await in_database(_progress, account, question_id)

    def is_worth_telling(now: Json) -> bool:
        is_unanswered = now["ring"] in (Ring.State.MISSED, Ring.State.DECLINED, Ring.State.SILENCED)
        is_held = now["why"] not in PASSING and not wish.id
        return now["status"] != "waiting" or is_held or (is_unanswered and now["ring"] != first["ring"])

    wait_s = min(wish.timeout, longest_s)
    return await watch(account, lambda: _progress(account, question_id), is_worth_telling, wait_s)


async def notify_me(account: Account, wish: NotifyMe) -> Json:
    if hold := await in_database(holds.on_reaching_out, account, "message"):
        return {"ok": True, "status": Outcome.SUPPRESSED, "why": hold.reason, "routes": []}
    notice = await in_database(ringing.notify, account, wish.label, wish.text)

    def progress() -> Json:
        status, routes = _delivery(notice)
        return {"ok": True, "status": status, "why": "" if routes else "no_route", "routes": routes}

    def is_over(now: Json) -> bool:
        return bool(now["routes"]) and all(route["outcome"] != Outcome.PENDING for route in now["routes"])

    return await watch(account, progress, is_over, NOTICE_WAIT_S)


async def watch(
    account: Account, look: Callable[[], T], is_final: Callable[[T], bool], wait_s: float, kinds: tuple[str, ...] = NEWS
) -> T:
    """Looks again after each piece of news of those kinds."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(wait_s), news.listening(account.pk) as unread:
            while not is_final(progress := await in_database(look)):
                await news.wait_for(unread, kinds, LOOK_EVERY_S)
            return progress
    return await in_database(look)


def _own_questions(account: Account) -> QuerySet[Question]:
    return account.questions.filter(call=None, conversation=None, key="call_me")


@transaction.atomic
def _ask(account: Account, wish: CallMe) -> UUID:
    """A client that timed out may simply ask again. Much later, the same words are a new call, and ring again."""
    ringing.lock(account.pk)
    words = {"asker_label": wish.label, "text": wish.text, "options": wish.options, "context": wish.context}
    now, earlier = timezone.now(), _own_questions(account).filter(state=Question.State.OPEN, **words).first()
    if earlier and earlier.asked_at > now - ringing.LIMITS_SPAN:
        return earlier.pk
    recent = _own_questions(account).filter(asked_at__gt=now - ringing.LIMITS_SPAN)
    if len(times := list(recent.values_list("asked_at", flat=True))) >= MOST_QUESTIONS:
        wait_s = (times[0] + ringing.LIMITS_SPAN - now) // timedelta(seconds=1) + 1
        raise Refusal(429, "rate_limited", f"Agents may call {MOST_QUESTIONS} times in ten minutes. Wait {wait_s} s.")
    if earlier:
        questions.withdraw(account.questions.filter(pk=earlier.pk))
    question = account.questions.create(key="call_me", asked_at=now, **words)
    questions.announce(question, is_new=True)
    ringing.review(account.pk)
    return question.pk


def _progress(account: Account, question_id: UUID) -> Json:
    if (question := _own_questions(account).filter(pk=question_id).first()) is None:
        raise Refusal(404, "no_question", "No call_me has that id.")
    ring = account.rings.filter(causes__question=question).first()
    delivery, routes = _delivery(ring) if ring else (Outcome.SUPPRESSED, [])
    progress = {"ok": True, "id": str(question_id), "ring": ring and ring.state, "delivery": delivery, "routes": routes}
    if question.state == Question.State.DECIDED:
        answer = {"verdict": question.verdict, "option": question.option, "text": question.chosen}
        return {**progress, "status": "answered", "why": "", "answer": answer}
    if question.state == Question.State.DELETED:
        return {**progress, "status": "withdrawn", "why": ""}
    hold = None if ring else holds.on_new_ring(account)
    why = hold.reason if hold else "no_route" if ring and not routes and ring.expires_at is None else ""
    advice = "The question waits for the person. To go on waiting, call again with this id."
    return {**progress, "status": "waiting", "why": why, "next_action": advice}


def _delivery(ring: Ring) -> tuple[str, list[Json]]:
    """The best outcome of any route, and each route's own."""
    routes: list[Json] = [dict(route) for route in ring.dispatches.values("route", "outcome", "detail")]
    outcomes = {route["outcome"] for route in routes} or {Outcome.PENDING}
    return next(
        best for best in (Outcome.SENT, Outcome.PENDING, Outcome.FAILED, Outcome.SUPPRESSED) if best in outcomes
    ), routes

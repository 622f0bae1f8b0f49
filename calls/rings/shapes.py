"""How a ring looks on every route."""

from datetime import datetime
from uuid import UUID

from django.utils import timezone, translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from pydantic import Field

from accounts.models import VoiceSettings
from calls.conversations import briefs
from calls.models import Cause, Conversation, Entry, Ring
from calls.rings import causes
from voicehook import news
from voicehook.schema import CamelSchema

LONGEST_TITLE, LONGEST_TEXT = 80, 240
LONGEST_NOTICE = 500  # whole, since it is kept nowhere else. At four bytes a character, it still fits a push


class Route(CamelSchema):
    route: str
    target: str
    outcome: str = Field(description="pending, sent, suppressed or failed.")
    detail: str
    attempts: int


class Shown(CamelSchema):
    id: UUID
    kind: str = Field(description="permission, question, done, requested, test or notice.")
    state: str
    title: str
    text: str
    more: int = Field(description="How many other things it is for.")
    conversation_id: UUID | None
    question_id: UUID | None
    silent_for_ms: int = Field(description="The head start of a person who is at the agent's terminal.")
    created_at: datetime
    expires_at: datetime | None = Field(description="Null until it has reached the person.")


class Logged(Shown):
    routes: list[Route]


def shown(ring: Ring) -> Shown:
    """In the active language. It leads with what has waited longest."""
    all_causes = causes.standing(ring) if ring.state in Ring.OPEN else ring.causes.all()
    first, *others = list(all_causes.select_related("question", "conversation")) or [Cause()]
    title, text = _words(ring, first)
    longest = LONGEST_NOTICE if ring.kind == Ring.Kind.NOTICE else LONGEST_TEXT
    return Shown(
        id=ring.pk,
        kind=causes.kind_of(first) if first.pk and ring.has_causes else ring.kind,
        state=ring.state,
        title=Truncator(title[: 2 * LONGEST_TITLE]).chars(LONGEST_TITLE),
        text=Truncator(" ".join(text[: 2 * longest].split())).chars(longest),
        more=len(others),
        conversation_id=first.question.conversation_id if first.question else first.conversation_id,
        question_id=first.question_id,
        silent_for_ms=max(0, int((ring.sounds_at - timezone.now()).total_seconds() * 1000)),
        created_at=ring.created_at,
        expires_at=ring.expires_at,
    )


def logged(ring: Ring) -> Logged:
    return Logged(**dict(shown(ring)), routes=[Route.model_validate(each) for each in ring.dispatches.all()])


def in_own_language(ring: Ring) -> translation.override:
    return translation.override(
        VoiceSettings.objects.filter(pk=ring.account_id).values_list("language", flat=True).first()
    )


def tell_of_ring(ring: Ring) -> None:
    kind = "voice_ring" if ring.state in Ring.OPEN else "voice_ring_end"
    with in_own_language(ring):
        item = shown(ring).model_dump(by_alias=True)
    news.publish(ring.account_id, "notice" if ring.kind == Ring.Kind.NOTICE else kind, ring=item)


def _words(ring: Ring, cause: Cause) -> tuple[str, str]:
    if cause.question:
        return cause.question.asker_label, briefs.question_line(cause.question)
    if conversation := cause.conversation:
        is_current = ring.state in Ring.OPEN and not conversation.ended_at
        if is_current and _person_spoke_last(conversation):
            return conversation.name, _("Your message has had no answer.")  # the newest line is an earlier task's
        return conversation.name, (is_current and conversation.newest_line) or _("The task is over.")
    standard: dict[str, str] = {
        Ring.Kind.TEST: _("This is a test. Rings reach you here."),
        Ring.Kind.REQUESTED: _("You asked for a call."),
    }
    return ring.title or "Voicehook", standard.get(ring.kind, ring.text)


def _person_spoke_last(conversation: Conversation) -> bool:
    return conversation.entries.exclude(role=Entry.Role.CALL).values_list("role", flat=True).first() == Entry.Role.USER

import re
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from accounts.models import Account
from calls.models import Call, Card, Question, TranscriptLine

MOST_WORDS = 8


def past_calls(account: Account, query: str = "") -> QuerySet[Call]:
    """Newest first, each with an `excerpt`. Every word of the query must be in a line, a decision or a card."""
    lines = TranscriptLine.objects.filter(call=OuterRef("pk"))
    questions = Question.objects.filter(call=OuterRef("pk")).exclude(state=Question.State.DELETED)
    cards = Card.objects.filter(call=OuterRef("pk"))
    calls = account.calls.filter(state=Call.State.ENDED, started_at__isnull=False).order_by("-started_at")
    excerpts: list[QuerySet[Any, Any]] = [lines.filter(role="user").values("text"), lines.values("text")]
    # As patterns, because SQLite's LIKE ignores case only in ASCII.
    for word in map(re.escape, query.split()[:MOST_WORDS]):
        excerpts = [
            lines.filter(Q(text__iregex=word) | Q(unspoken__iregex=word) | Q(speaker__iregex=word)).values("text"),
            questions.filter(Q(text__iregex=word) | Q(answer__iregex=word)).values("text"),
            cards.filter(Q(text__iregex=word) | Q(title__iregex=word)).values("text"),
        ]
        calls = calls.filter(Q(*map(Exists, excerpts), _connector=Q.OR))
    return calls.annotate(
        excerpt=Coalesce(*(Subquery(texts[:1]) for texts in excerpts)),
        is_waiting=Exists(questions.filter(state=Question.State.OPEN)),
    )

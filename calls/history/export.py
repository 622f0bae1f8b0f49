"""A past call, or a conversation, as one self-contained file."""

import base64
import re
from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from calls.api import Record, record_of
from calls.conversations.shapes import Asked
from calls.models import Call, Card, Conversation, Entry, Question
from calls.room.packets import Json

MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>~&|]")


def decisions_of(call: Call) -> QuerySet[Question]:
    return call.questions.exclude(state=Question.State.DELETED)


def outcome(question: Question) -> str:
    if question.option is not None:
        return str(question.options[question.option])
    return question.answer or {"yes": _("Yes"), "no": _("No")}.get(question.verdict, _("Not answered"))


def as_json(call: Call) -> Json:
    cards = [
        {name: getattr(card, name) for name in ("kind", "speaker", "title", "text", "at")} | {"image": _data_url(card)}
        for card in call.cards.select_related("image")
    ]
    decisions = [Asked.model_validate(row).model_dump(by_alias=True) for row in decisions_of(call).values()]
    record = Record.model_validate(record_of(call)).model_dump(by_alias=True)
    return {**record, "decisions": decisions, "cards": cards}


def as_markdown(call: Call) -> str:
    sections = {_("Transcript"): _lines(call), _("Decisions"): _decisions(call), _("Cards"): _cards(call)}
    blocks = [f"# Voicehook, {call.started_at:%Y-%m-%d %H:%M} UTC"]
    for heading, section in sections.items():
        if paragraphs := list(section):
            blocks += [f"## {heading}", *paragraphs]
    return "\n\n".join(blocks) + "\n"


def journal_as_markdown(conversation: Conversation) -> Iterator[str]:
    yield f"# {_plain(conversation.name)}\n"
    for entry in conversation.entries.exclude(role=Entry.Role.CALL).order_by("ordinal").iterator(200):
        speaker = _("You") if entry.role == Entry.Role.USER else conversation.agent
        yield f"\n**{_plain(speaker)}** ({entry.at:%Y-%m-%d %H:%M:%S} UTC):\n\n{_fenced(entry.text)}\n"


def _lines(call: Call) -> Iterator[str]:
    for line in call.lines.all():
        rest = f" *({_('Not spoken')}: {_plain(line.unspoken)})*" if line.unspoken else ""
        yield f"**{_plain(line.speaker)}** ({line.at:%H:%M:%S}): {_plain(line.text)}{rest}"


def _decisions(call: Call) -> Iterator[str]:
    for question in decisions_of(call):
        asked = f"**#{question.number} {_plain(question.asker_label)}**: {_plain(question.text)}"
        yield f"{asked} → {_plain(outcome(question))}"


def _cards(call: Call) -> Iterator[str]:
    for card in call.cards.select_related("image"):
        yield f"### {_plain(card.title or card.speaker)}"
        if card.image:
            yield f"![{_plain(card.title)}]({_data_url(card)})"
        if card.text:
            yield _fenced(card.text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _plain(text: str) -> str:
    return MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.split()))


def _data_url(card: Card) -> str | None:
    return f"data:{card.image.mime};base64,{base64.b64encode(card.image.content).decode()}" if card.image else None

"""Messages on their way to a chat, and those in it that must follow their question or their relay."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Switches
from calls.control import documents
from calls.conversations import briefs
from calls.models import Question, Relay, TelegramBot, TelegramMessage
from calls.rings.holds import in_quiet_hours
from calls.telegram.layout import Block, Choice, pages
from calls.telegram.traffic import Outgoing
from voicehook import news
from voicehook.bridgectl.commands import receipt_line

Kind = TelegramMessage.Kind

APOLOGY = "apology"
KEPT_FOR = timedelta(days=30)
MOST_BUTTONS = 30
LONGEST_OUTCOME = 150
MARKS: dict[str, str] = {Relay.State.DELIVERED: "✅", Relay.State.FAILED: "❌"}


class Due(NamedTuple):
    chat_id: int
    row: TelegramMessage
    message: Outgoing
    is_silent: bool


@transaction.atomic
def put(bot: TelegramBot, key: str, blocks: Iterable[Block], choices: Sequence[Choice] = (), **about: object) -> None:
    """A long text becomes several messages, and the last has the buttons."""
    parts = [TelegramMessage(bot=bot, key=key, blocks=page, **about) for page in pages(blocks)]
    parts[-1].choices = choices
    TelegramMessage.objects.bulk_create(parts)
    wake(bot.account_id)


def wake(account_id: int) -> None:
    news.publish(account_id, "telegram_message")


def may_reach_out(account_id: int) -> bool:
    switches = Switches.of(account_id)
    return switches.duty and switches.message


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def wording(question: Question) -> str:
    """An operator may change its question. A button that was made for the old one must not answer the new."""
    return digest(question.pk, question.text, question.options, question.answerable)


def open_question(row: TelegramMessage) -> Question | None:
    question = row.question
    return question if question and question.state == Question.State.OPEN and wording(question) == row.wording else None


def unsettled(bot: TelegramBot) -> QuerySet[TelegramMessage]:
    return bot.messages.filter(is_settled=False)


def unsent(bot: TelegramBot) -> QuerySet[TelegramMessage]:
    return unsettled(bot).filter(message_id=None)


def next_due(bot: TelegramBot, chat_id: int) -> Due | None:
    """The oldest message that is unsent, or that no longer looks as it should."""
    is_on_duty = may_reach_out(bot.account_id)
    for row in unsettled(bot).select_related("question__relay__conversation", "relay__conversation"):
        is_moot = (row.is_unasked and not is_on_duty) or (row.kind == Kind.QUESTION and not open_question(row))
        if row.message_id is None and is_moot:
            row.delete()
        elif digest(message := _as_it_stands(row)) != row.shown:
            return Due(chat_id, row, message, _is_silent(row, bot.account_id))
        elif not _may_change(row):
            _settle(row)
    return None


def note_shown(due: Due, message_id: int) -> None:
    TelegramMessage.objects.filter(pk=due.row.pk).update(message_id=message_id, shown=digest(due.message))


@transaction.atomic
def give_up(due: Due) -> None:
    _settle(due.row)
    if due.row.key != APOLOGY:
        apology = Block(_("Telegram turned a message down. What it was about is on the home page."))
        put(due.row.bot, APOLOGY, [apology], is_unasked=due.row.is_unasked)


def forget_old() -> None:
    now = timezone.now()
    TelegramMessage.objects.filter(is_settled=True, created_at__lt=now - KEPT_FOR).delete()
    TelegramBot.objects.filter(chat_id=None, start_until__lt=now).delete()


def _settle(row: TelegramMessage) -> None:
    """An agent's words are not kept a second time, where deleting their conversation would not reach them."""
    blocks = row.blocks if row.kind == Kind.SCREEN else []
    TelegramMessage.objects.filter(pk=row.pk, choices=row.choices).update(is_settled=True, blocks=blocks)


def _as_it_stands(row: TelegramMessage) -> Outgoing:
    blocks, choices = [Block(*block) for block in row.blocks], row.choices[:MOST_BUTTONS]
    if row.kind == Kind.QUESTION and not open_question(row):
        as_shown = row.question if row.question and wording(row.question) == row.wording else None
        blocks.append(Block(briefs.outcome_line(as_shown)[:LONGEST_OUTCOME], "italic"))
        choices = []
    if relay := _relay_of(row):
        blocks.append(Block(f"{MARKS.get(relay.state, '⏳')} {receipt_line(documents.receipt(relay))}"))
    buttons = [(label, f"{row.pk}:{number}") for number, (label, _step, _argument) in enumerate(choices, 1)]
    return Outgoing(blocks, buttons)


def _is_silent(row: TelegramMessage, account_id: int) -> bool:
    return row.kind != Kind.RING and (not row.is_unasked or account_id in in_quiet_hours([account_id]))


def _relay_of(row: TelegramMessage) -> Relay | None:
    return row.relay or getattr(row.question, "relay", None)


def _may_change(row: TelegramMessage) -> bool:
    relay = _relay_of(row)
    return bool(open_question(row) or (relay and relay.state not in MARKS))

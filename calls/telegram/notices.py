"""Briefs as messages, and when one is sent unasked."""

from dataclasses import replace

from django.db import transaction
from django.dispatch import receiver
from django.utils import translation
from django.utils.translation import gettext as _

from calls.conversations import briefs, questions, roster
from calls.conversations.signals import assistant_answered, turn_finished
from calls.models import Call, Conversation, Question, Relay, TelegramBot
from calls.telegram import outbox
from calls.telegram.layout import LIGHTS, Block, Choice, pages

LONGEST_NEWEST = 14_000  # four messages
LONGEST_SPOKEN = 1500  # about a minute and a half
MOST_QUESTIONS = 50  # at a time, the newest first
FOLDED = "expandable_blockquote"


@receiver(turn_finished)
def _on_stop(conversation: Conversation, **_: object) -> None:
    bot = TelegramBot.bound_to(conversation.account_id)
    if bot and outbox.may_reach_out(bot.account_id):
        with translation.override(bot.language):
            _tell_of_stop(bot, conversation)


@receiver(assistant_answered)
def _on_answer(relay: Relay, text: str, **_: object) -> None:
    """Only words from the chat are answered there, and no switch holds that back."""
    bot = TelegramBot.bound_to(relay.conversation.account_id)
    if bot and bot.messages.filter(relay=relay).exists():
        outbox.put(bot, f"answer {relay.pk}", [Block(text)], conversation=relay.conversation)
        with translation.override(bot.language):
            _put_aloud(bot, f"answer {relay.pk}", relay.conversation, text)


def catch_up(bot: TelegramBot) -> None:
    """Tells of whatever waits for the person and is not in the chat. A call asks its own questions while it lasts."""
    if not outbox.may_reach_out(bot.account_id):
        return
    waiting = questions.waiting(bot.account_id).exclude(call__state=Call.State.LIVE).order_by("-asked_at")
    asked = {outbox.wording(question): question for question in reversed(waiting[:MOST_QUESTIONS])}
    told = set(bot.messages.filter(key__in=list(asked)).values_list("key", flat=True))
    for key, question in asked.items():
        if key not in told:
            put_question(bot, key, question, is_unasked=True)
    in_prose = roster.main(bot.account_id).filter(state=Conversation.State.DECISION, newest_asks=True)
    stops = {stop_key(conversation): conversation for conversation in in_prose}
    for key in stops.keys() - set(bot.messages.filter(key__in=list(stops)).values_list("key", flat=True)):
        _tell_of_stop(bot, stops[key])


def heading(conversation: Conversation) -> Block:
    return Block(f"{LIGHTS[conversation.state]} {conversation.name} — {briefs.state_word(conversation)}", "bold")


def put_brief(bot: TelegramBot, key: str, brief: briefs.Brief, *, is_unasked: bool = False) -> None:
    if brief.question:
        return put_question(bot, key, brief.question, is_unasked=is_unasked)
    conversation = brief.conversation
    choices = [history_choice(conversation), say_choice(conversation)]
    blocks = [heading(conversation), _newest(brief, "")]
    outbox.put(bot, key, blocks, choices, conversation=conversation, is_unasked=is_unasked)
    return _put_aloud(bot, key, conversation, brief.newest, is_unasked=is_unasked)


def _put_aloud(bot: TelegramBot, key: str, conversation: Conversation, text: str, *, is_unasked: bool = False) -> None:
    """For a person who spoke to this conversation last."""
    if bot.spoken_to_id == conversation.pk and (text := text.strip()):
        if len(text) > LONGEST_SPOKEN:
            text = text[:LONGEST_SPOKEN].rsplit(maxsplit=1)[0] + "\n\n" + _("The rest is in writing.")
        outbox.put(bot, key, [Block(text)], kind=outbox.Kind.VOICE, conversation=conversation, is_unasked=is_unasked)


@transaction.atomic
def put_question(bot: TelegramBot, key: str, question: Question, *, is_unasked: bool = False) -> None:
    is_permission, conversation = question.kind == Question.Kind.PERMISSION, question.conversation
    name = conversation.name if conversation else question.asker_label
    title = Block(f"{LIGHTS[question.kind]} {name} — {briefs.state_words()[question.kind]}", "bold")
    background = [Block(question.context, "pre" if is_permission else FOLDED)]
    if conversation and (brief := briefs.Brief.of(conversation)).newest:
        background.insert(0, _newest(brief, FOLDED))
    core, choices = _permission(question, title) if is_permission else _decision(question)
    if not question.answerable:
        core, choices = [*core, Block(briefs.answer_at_terminal(), "italic")], []
    about: dict[str, object] = {"conversation": conversation, "question": question, "wording": outbox.wording(question)}
    about |= {"kind": outbox.Kind.QUESTION, "is_unasked": is_unasked}
    if len(pages([title, *background, *core])) > 1 and pages(background):
        outbox.put(bot, key, [title, *background], [], **about)
        background = []
    outbox.put(bot, key, [title, *background, *core], choices, **about)


def history_choice(conversation: Conversation) -> Choice:
    return Choice(_("History"), "command", f"history {conversation.address}")


def say_choice(conversation: Conversation) -> Choice:
    return Choice(_("Send a message"), "say", str(conversation.pk))


def stop_key(conversation: Conversation) -> str:
    return f"stop {conversation.pk} {conversation.stop_key}"


@transaction.atomic
def _tell_of_stop(bot: TelegramBot, conversation: Conversation) -> None:
    """While Telegram is away, only each conversation's last stop is kept."""
    key, brief = stop_key(conversation), briefs.Brief.of(conversation)
    if not (brief.question or bot.messages.filter(key=key).exists()):
        earlier = outbox.unsent(bot).filter(conversation=conversation, key__startswith="stop ")
        earlier.exclude(
            key__in=list(outbox.unsent(bot).values_list("key", flat=True)[:1])
        ).delete()  # that may be on its way
        put_brief(bot, key, brief, is_unasked=True)


def _newest(brief: briefs.Brief, style: str) -> Block:
    if len(brief.newest) > LONGEST_NEWEST:
        brief = replace(brief, newest_state="oversize", newest="")
    return Block(brief.newest_text, style if brief.newest else "italic")


def _permission(question: Question, title: Block) -> tuple[list[Block], list[Choice]]:
    """Allow is offered only under the whole command."""
    core = [Block(briefs.wants_tool(question)), Block(question.text, "pre")]
    verdicts = {"yes": _("Allow"), "no": _("Deny"), "ask": _("Leave it to the terminal")}
    if len(pages([title, *core])) > 1:
        core[1] = Block(
            _("The command is too long for one message. Read it, and allow it, on the home page."), "italic"
        )
        del verdicts["yes"]
    return core, _numbered(verdicts)


def _decision(question: Question) -> tuple[list[Block], list[Choice]]:
    lines = [f"{number}. {line}" for number, line in enumerate(briefs.option_lines(question), 1)]
    answers = {str(place): option for place, option in enumerate(question.options)}
    if question.call_id and not answers:
        answers = {"yes": _("Yes"), "no": _("No")}
    return [Block(question.text, "bold"), Block("\n".join(lines))], _numbered(answers)


def _numbered(answers: dict[str, str]) -> list[Choice]:
    return [Choice(f"{number}. {label}", "answer", answer) for number, (answer, label) in enumerate(answers.items(), 1)]

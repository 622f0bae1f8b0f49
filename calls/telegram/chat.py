"""What the bound person's messages and presses mean.

After a crash Telegram hands an update out again. Words and answers can bear that. A command or a flip cannot, so
its update counts as handled before it runs.
"""

import re
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Switches
from calls.control.plane import perform
from calls.conversations import briefs, questions, relays, roster
from calls.conversations.answering import answer_question
from calls.conversations.switches import flip
from calls.models import Conversation, Question, Relay, TelegramBot, TelegramMessage
from calls.room.decision import Answer
from calls.telegram import binding, menus, notices, outbox
from calls.telegram.layout import Block, Choice
from calls.telegram.traffic import Incoming
from voicehook.bridgectl.commands import parse, render
from voicehook.bridgectl.protocol import ACTIONS
from voicehook.bridgectl.wire import Target
from voicehook.database import on_event_loop
from voicehook.refusal import Refusal
from voicehook.schema import printable

Kind = TelegramMessage.Kind

COMMAND = re.compile(r"/(?P<word>\w+)(?:@(?P<bot>\w+))?(?P<arguments>\s.*)?", re.DOTALL)
NUMERAL = re.compile(r"(\d{1,4})[.)]?")
MOST_CHARACTERS = 14_000  # of a command's answer: four messages


class Chat:
    """One update, from its arrival to its stored reply."""

    def __init__(self, bot: TelegramBot, incoming: Incoming) -> None:
        self.bot, self.account, self.incoming, self.key = bot, bot.account, incoming, incoming.key

    def handle(self) -> Refusal | None:
        """Returns why a press was refused. A message's refusal goes into the chat."""
        bot, incoming = self.bot, self.incoming
        if binding.is_start(bot, incoming):
            binding.complete(bot, incoming)
        elif incoming.chat_id == bot.chat_id and incoming.moved_to:
            binding.move(bot, incoming.moved_to, "supergroup")
        elif not self._is_from_person:
            return Refusal(403, "stranger", _("This bot obeys somebody else."))
        elif self._is_new():
            try:
                self._pressed() if incoming.press_id else self._written(printable(incoming.text).strip())
            except Refusal as refusal:
                if incoming.press_id:
                    return refusal
                self.say(refusal.detail)
        return None

    def takes_words(self) -> bool:
        return self._is_from_person and self._is_for_bot and self._is_new()

    @property
    def _is_from_person(self) -> bool:
        return (self.incoming.chat_id, self.incoming.sender_id) == (self.bot.chat_id, self.bot.person_id)

    @property
    def _is_for_bot(self) -> bool:
        return self.incoming.chat_type == "private" or self.incoming.replied_sender_id == self.bot.pk

    def _is_new(self) -> bool:
        return not self.bot.messages.filter(key=self.key).exists()

    def say(self, text: str, choices: Sequence[Choice] = (), **about: object) -> None:
        outbox.put(self.bot, self.key, [Block(text)], choices, **about)

    def _pressed(self) -> None:
        found = re.fullmatch(r"([0-9]{1,18}):([0-9]{1,4})", self.incoming.text)
        if not (found and (row := self.bot.messages.filter(pk=found[1]).first())):
            raise _spent(_("That message is too old to answer. Try /sessions."))
        self._pick(row, int(found[2]))

    def _written(self, text: str) -> None:
        incoming, command = self.incoming, self._typed(COMMAND, text)
        if command and (command["word"].lower() in ACTIONS or not incoming.reply_to):
            if (command["bot"] or self.bot.username).lower() == self.bot.username.lower():
                self._run(command["word"] + (command["arguments"] or ""))
        elif self._is_for_bot:
            if incoming.sound_id:
                self._show_transcript(text)
            elif not text:
                raise _refused(_("Only text and voice notes can be read here. Pictures and files reach no agent."))
            anchor = self._anchor()
            spoken_to = anchor.conversation if incoming.sound_id else None
            TelegramBot.objects.filter(pk=self.bot.pk).update(spoken_to=spoken_to)
            self._reply(anchor, text)

    def _typed(self, pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
        """Speech can be misheard, and what is forwarded is another's, so neither is a command or a button's number."""
        return None if self.incoming.sound_id or self.incoming.is_forwarded else pattern.fullmatch(text)

    def _show_transcript(self, text: str) -> None:
        if not text:
            cause = self.incoming.unheard or _("No words could be heard in it.")
            raise _refused(_("Nothing was sent. %(cause)s") % {"cause": cause})
        if not self.bot.messages.filter(key=(key := f"{self.key} heard")).exists():
            outbox.put(self.bot, key, [Block(f"🎙 {text}", "italic")])

    def _anchor(self) -> TelegramMessage:
        """Words that reply to nothing are for the last message above them that can take any."""
        if self.incoming.reply_to:
            candidates = self.bot.messages.filter(message_id=self.incoming.reply_to)
        else:
            above = self.bot.messages.filter(message_id__lt=self.incoming.message_id).order_by("-message_id")
            candidates = above.exclude(kind=Kind.NOTE, conversation=None)
        return candidates.first() or TelegramMessage()

    def _reply(self, row: TelegramMessage, text: str) -> None:
        question, numeral = outbox.open_question(row), self._typed(NUMERAL, text)
        if question and question.kind == Question.Kind.PERMISSION and not (numeral and self.incoming.reply_to):
            # A request may have slipped in above words that were meant for an earlier one.
            raise _refused(_("Nothing was sent. A permission takes a button, or its number as a reply to it."))
        if numeral and row.choices and row.kind != Kind.NOTE:
            self._pick(row, int(numeral[1]))
        elif question:
            answer_question(self.account, question, Answer.in_words(text, tuple(question.options)))
            if relay := Relay.objects.filter(question=question).first():
                self._receipt(relay)
        elif row.kind == Kind.QUESTION and (self.incoming.reply_to or not row.conversation):
            raise _spent(briefs.too_late_line())
        elif row.conversation:
            self._relay(row.conversation, text)
        else:
            raise _refused(_("Nothing was sent. Reply to an agent’s message, or choose one under /sessions."))

    @transaction.atomic
    def _relay(self, conversation: Conversation, text: str) -> None:
        """The words answer no question, since the person may not have seen the one that is open now."""
        self._receipt(relays.queue(roster.locked(conversation.pk), text))

    def _receipt(self, relay: Relay) -> None:
        self.say(_("To %(name)s") % {"name": relay.conversation.name}, conversation=relay.conversation, relay=relay)

    def _pick(self, row: TelegramMessage, number: int) -> None:
        question = outbox.open_question(row)
        if row.kind == Kind.QUESTION and not question:
            raise _spent(briefs.too_late_line())
        if not 1 <= number <= len(row.choices):
            raise _refused(_("Choose a number from 1 to %(last)s.") % {"last": len(row.choices)})
        _label, step, argument = row.choices[number - 1]
        match step:
            case "answer" if question:
                self._answer(question, argument)
            case "command":
                self._run(argument)
            case "open":
                self._show(menus.conversation(chosen := self._conversation(argument)), conversation=chosen)
            case "brief":
                notices.put_brief(self.bot, self.key, briefs.Brief.of(self._conversation(argument)))
            case "say":
                chosen = self._conversation(argument)
                self.say(_("Say to %(name)s:") % {"name": chosen.name}, conversation=chosen)
            case "switches":
                self._show(menus.switches(self.account.pk))
            case "flip":
                self._flip(row, argument)

    def _answer(self, question: Question, answer: str) -> None:
        if answer == "ask":
            questions.leave_to_terminal(question, self.account.name)
        elif answer.isdigit():
            answer_question(self.account, question, Answer("option", int(answer)))
        else:
            answer_question(self.account, question, Answer("yes" if answer == "yes" else "no"))

    @transaction.atomic
    def _flip(self, screen: TelegramMessage, name: str) -> None:
        self.mark_handled()
        flip(self.account.pk, name, on=not Switches.of(self.account.pk).positions()[name])
        self.bot.messages.filter(pk=screen.pk).update(choices=menus.switches(self.account.pk)[1], is_settled=False)

    def _run(self, command: str) -> None:
        if command.split()[0].lower() in ("start", "help"):
            return self.say(menus.help_text())
        request = parse(command)
        match request.action:
            case "sessions":
                return self._show(menus.sessions(self.account.pk))
            case "config":
                return self._show(menus.config())
            case "bind_telegram":
                raise _refused(_("Change bots on the settings page. A token does not belong in a chat."))
        self.mark_handled()
        reply = on_event_loop(perform, self.account, request)
        if len(text := render(reply)) > MOST_CHARACTERS:
            text = text[:MOST_CHARACTERS] + "…\n\n" + _("The rest is on the home page.")
        if not (reply["ok"] and (target := (request.payload or reply["data"]).get("target"))):
            return self.say(text)
        conversation, choices = roster.addressed(self.account.pk, Target(**target)), []
        if reply["data"].get("older"):
            before = reply["data"]["entries"][-1]["ordinal"]
            choices = [Choice(_("Older"), "command", f"history {conversation.address} --before {before}")]
        return self.say(text, choices, conversation=conversation)

    def mark_handled(self) -> None:
        TelegramBot.objects.filter(pk=self.bot.pk).update(offset=self.incoming.update_id + 1)

    def _show(self, screen: menus.Screen, **about: object) -> None:
        blocks, choices = screen
        outbox.put(self.bot, self.key, blocks, choices, kind=Kind.SCREEN, **about)

    def _conversation(self, conversation_id: str) -> Conversation:
        return roster.own_conversation(self.account.pk, UUID(conversation_id))


def _refused(detail: str) -> Refusal:
    return Refusal(409, "refused", detail)


def _spent(detail: str) -> Refusal:
    return Refusal(410, "spent", detail)

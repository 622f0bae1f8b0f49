"""Tying a bot to an account, and then to one person in one chat.

Anyone can write to a bot, so the person proves who they are with a code that only the account has seen.
"""

import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts.models import Account, Token
from calls.models import TelegramBot
from calls.telegram import menus, outbox
from calls.telegram.layout import Block
from calls.telegram.traffic import Incoming, Trouble, connected
from voicehook import news
from voicehook.database import in_database
from voicehook.refusal import Refusal

TOKEN = re.compile(r"[0-9]{5,18}:[A-Za-z0-9_-]{10,100}")
START_WITHIN = timedelta(minutes=15)


def waiting_bot(account_id: int) -> TelegramBot | None:
    return next((bot for bot in TelegramBot.objects.filter(account=account_id) if bot.awaits_start), None)


async def begin(account: Account, pasted: str, asker: Token | None = None) -> TelegramBot:
    """A bot that is bound already goes on working until the new Start arrives."""
    if not (token := TOKEN.search(pasted)):  # people paste all of BotFather's message
        raise Trouble("credentials", _("That is not a bot’s token, which is a number, a colon and some letters."))
    async with connected(token[0]) as client:
        me = await client.identity()
        if await client.has_webhook():
            raise Trouble("api", _("Another program reads this bot’s messages. Voicehook needs a bot of its own."))
    fields = {"token": token[0], "name": me.first_name, "username": me.username}
    return await in_database(_await_start, account, me.id, asker, **fields)


def progress(account: Account, asker: Token | None) -> TelegramBot:
    """A binding that has succeeded is reported once."""
    if bot := waiting_bot(account.pk):
        return _tied(bot, asker)
    unreported = account.telegram_bots.filter(is_binding=True, start_code="")
    if (bot := unreported.first()) and unreported.update(is_binding=False):
        return bot
    raise Refusal(409, "refused", "No binding is under way. Begin with a bot's token.")


@transaction.atomic
def cancel(account: Account) -> None:
    account.telegram_bots.filter(chat_id=None).delete()
    account.telegram_bots.update(start_code="", is_binding=False)
    _changed(account.pk)


def unbind(account: Account) -> None:
    account.telegram_bots.all().delete()
    _changed(account.pk)


@receiver(pre_delete, sender=Token)
def _on_revocation(instance: Token, **_: object) -> None:
    if TelegramBot.objects.filter(bound_with=instance).delete()[0]:
        _changed(instance.account_id)


def is_start(bot: TelegramBot, incoming: Incoming) -> bool:
    found = re.fullmatch(r"/start(?:@\w+)?\s+([\w-]+)\s*", incoming.text, re.ASCII)
    return bool(found and incoming.sender_id and bot.awaits_start and secrets.compare_digest(found[1], bot.start_code))


@transaction.atomic
def complete(bot: TelegramBot, start: Incoming) -> None:
    person = {"person_id": start.sender_id, "person_name": start.sender_name}
    if TelegramBot.objects.filter(pk=bot.pk, start_code=bot.start_code).update(start_code="", **person):
        bot.account.telegram_bots.exclude(pk=bot.pk).delete()
        move(bot, start.chat_id, start.chat_type)
        outbox.put(bot, start.key, [Block(_("Voicehook is connected."), "bold"), Block(menus.help_text())])
        _changed(bot.account_id)


@transaction.atomic
def move(bot: TelegramBot, chat_id: int, chat_type: str) -> None:
    """Message ids mean nothing in another chat. What still waits is sent again."""
    if chat_id != bot.chat_id:
        bot.messages.all().delete()
    TelegramBot.objects.filter(pk=bot.pk).update(chat_id=chat_id, chat_type=chat_type, send_problem="")
    outbox.wake(bot.account_id)


@transaction.atomic
def _await_start(account: Account, bot_id: int, asker: Token | None, **fields: object) -> TelegramBot:
    cancel(account)
    fields |= {"start_code": secrets.token_urlsafe(16), "start_until": timezone.now() + START_WITHIN}
    fields |= {"is_binding": True, "language": translation.get_language()}
    bot, _created = TelegramBot.objects.get_or_create(pk=bot_id, defaults={"account": account, **fields})
    if bot.account_id != account.pk:
        raise Refusal(409, "refused", _("Another account uses this bot. Each needs one of its own."))
    vars(bot).update(fields)
    bot.save(update_fields=fields)
    return _tied(bot, asker)


def _tied(bot: TelegramBot, asker: Token | None) -> TelegramBot:
    if asker:
        bot.bound_with.add(asker)
    return bot


def _changed(account_id: int) -> None:
    news.publish(news.SERVERS, "telegram")
    news.publish(account_id, "telegram")

"""The Bot API. Get a client from `traffic.connected`, which imports this module only when it is needed."""

import contextlib
import os
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, cast

from django.conf import settings
from django.utils.translation import gettext as _
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, Message, MessageEntity, Update, User, error
from telegram.request import HTTPXRequest

from calls.telegram.layout import joined
from calls.telegram.traffic import Incoming, Outgoing, Rejected, Trouble

os.environ["PTB_TIMEDELTA"] = "1"  # or each rate limit brings a deprecation warning

POLL_S = 25
ANSWER_WITHIN_S = 10.0
LONGEST_LABEL = 60
LONGEST_TOAST = 200


class Client:
    def __init__(self, token: str) -> None:
        if not token:
            raise Trouble("credentials", _("The server’s secret key has changed. Enter the bot’s token again."))
        self._http = HTTPXRequest(connection_pool_size=4, read_timeout=ANSWER_WITHIN_S)
        addresses = f"{settings.TELEGRAM_URL}/bot", f"{settings.TELEGRAM_URL}/file/bot"
        self._bot = Bot(token, *addresses, request=self._http, get_updates_request=self._http)

    async def close(self) -> None:
        await self._http.shutdown()

    async def identity(self) -> User:
        with self._explained():
            return await self._bot.get_me()

    async def has_webhook(self) -> bool:
        with self._explained():
            return bool((await self._bot.get_webhook_info()).url)

    async def check_chat(self, chat_id: int) -> None:
        with self._explained():
            await self._bot.send_chat_action(chat_id, "typing")

    async def set_menu(self, menu: dict[str, str]) -> None:
        with self._explained():
            await self._bot.set_my_commands(list(menu.items()))

    async def receive(self, offset: int, *, wait: bool) -> list[Incoming]:
        """Asking from an offset makes Telegram forget the updates before it."""
        with self._explained():
            kinds = [Update.MESSAGE, Update.CALLBACK_QUERY]
            return list(
                map(_incoming, await self._bot.get_updates(offset, timeout=POLL_S * wait, allowed_updates=kinds))
            )

    async def send(self, chat_id: int, message: Outgoing, *, is_silent: bool) -> int:
        with self._explained():
            sent = await self._bot.send_message(chat_id, disable_notification=is_silent, **_content(message))
        return sent.message_id

    async def send_voice(self, chat_id: int, ogg: bytes, seconds: float) -> int:
        with self._explained():
            sent = await self._bot.send_voice(
                chat_id, ogg, timedelta(seconds=round(seconds)), disable_notification=True
            )
        return sent.message_id

    async def download(self, file_id: str) -> bytearray:
        with self._explained():
            return await (await self._bot.get_file(file_id)).download_as_bytearray()

    async def edit(self, chat_id: int, message_id: int, message: Outgoing) -> None:
        # It is rejected if it looks like this already, or if the person has deleted it.
        with contextlib.suppress(Rejected), self._explained():
            await self._bot.edit_message_text(chat_id=chat_id, message_id=message_id, **_content(message))

    async def acknowledge(self, press: Incoming, refusal: str, *, is_spent: bool) -> None:
        """Stops the button's spinner. That is not worth a second try."""
        with contextlib.suppress(error.TelegramError):
            await self._bot.answer_callback_query(press.press_id, refusal[:LONGEST_TOAST], show_alert=bool(refusal))
            if is_spent:
                await self._bot.edit_message_reply_markup(press.chat_id, press.message_id)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except error.TelegramError as cause:
            raise _trouble(cause, cause.message.replace(self._bot.token, "")) from None


def _trouble(cause: error.TelegramError, said: str) -> Trouble:
    if isinstance(cause, error.InvalidToken):
        return Trouble("credentials", _("Telegram does not accept this token. Get a new one from @BotFather."))
    if isinstance(cause, error.RetryAfter):
        wait_s = cast(timedelta, cause.retry_after).total_seconds()
        return Trouble(
            "api", _("Telegram asks for a pause of %(seconds)s s.") % {"seconds": int(wait_s)}, wait_s=wait_s
        )
    if isinstance(cause, error.Conflict):
        return Trouble("api", _("Another program reads this bot’s messages. Voicehook needs a bot of its own."))
    is_shut_out = any(words in said.lower() for words in ("chat not found", "rights"))
    if isinstance(cause, error.Forbidden | error.ChatMigrated) or is_shut_out:
        return Trouble("destination", _("The bot may not write to your chat: %(cause)s") % {"cause": said})
    if isinstance(cause, error.BadRequest):
        return Rejected("api", _("Telegram turned a message down: %(cause)s") % {"cause": said})
    return Trouble("network", _("Telegram cannot be reached, or does not answer."))


def _content(message: Outgoing) -> dict[str, Any]:
    text, styles = joined(message.blocks)
    rows = [[InlineKeyboardButton(label[:LONGEST_LABEL], callback_data=data)] for label, data in message.buttons]
    return {
        "text": text,
        "entities": [MessageEntity(*style) for style in styles],
        "reply_markup": InlineKeyboardMarkup(rows) if rows else None,
        "disable_web_page_preview": True,  # or Telegram would fetch any address that an agent names
    }


def _incoming(update: Update) -> Incoming:
    chat, sender, press = update.effective_chat, update.effective_user, update.callback_query
    message = press.message if press else update.message
    if not (chat and sender and message):
        return Incoming(update.update_id)
    sender_id = 0 if sender.is_bot else sender.id  # all of a group's anonymous admins write as one bot
    origin = (update.update_id, chat.id, str(chat.type), sender_id, sender.full_name, message.message_id)
    if press or not isinstance(message, Message):
        return Incoming(*origin, text=(press and press.data) or "", press_id=press.id if press else "")
    replied, sound = message.reply_to_message, message.voice or message.audio or message.video_note
    return Incoming(
        *origin,
        text=message.text or "",
        is_forwarded=bool(message.forward_origin),
        reply_to=replied.message_id if replied else None,
        replied_sender_id=replied.from_user.id if replied and replied.from_user else None,
        moved_to=message.migrate_to_chat_id,
        sound_id=sound.file_id if sound else "",
        sound_bytes=(sound and sound.file_size) or 0,
    )

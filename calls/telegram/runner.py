"""One bot at work: a loop that receives and one that sends. They wait on the event loop, and so delay nobody."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from asgiref.sync import ThreadSensitiveContext
from channels.db import database_sync_to_async
from django.utils import translation
from django.utils.translation import gettext as _

from accounts.models import Account
from calls.models import TelegramBot
from calls.models.telegram import LONGEST_PROBLEM
from calls.notes.operations import Recording
from calls.telegram import menus, notices, outbox, rings, voice
from calls.telegram.chat import Chat
from calls.telegram.traffic import Incoming, Rejected, Trouble, connected
from voicehook import news
from voicehook.database import in_database
from voicehook.refusal import Refusal

if TYPE_CHECKING:
    from calls.telegram.client import Client

log = logging.getLogger(__name__)

PACE_S = 1.0  # Telegram's limit for one chat, which only a backlog would pass
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 60.0
LOOK_EVERY_S = 10.0  # news can be lost
MAY_MAKE_DUE = ("telegram", "telegram_message", "question", "relay", "switches")


class Runner:
    def __init__(self, bot: TelegramBot) -> None:
        self.bot, self.stored = bot, TelegramBot.objects.filter(pk=bot.pk)
        self.offset, self.has_menu = bot.offset, False
        self.in_order = asyncio.Lock()  # a reply can arrive before the id of the message that it replies to
        self.studio = voice.Studio()

    async def run(self) -> None:
        translation.activate(self.bot.language)
        try:
            async with (
                connected(self.bot.token) as client,
                news.listening(self.bot.account_id) as unread,
                asyncio.TaskGroup() as loops,
            ):
                loops.create_task(self._repeat("receive_problem", lambda: self._receive(client)))
                loops.create_task(self._repeat("send_problem", lambda: self._send(client, unread)))
        except Trouble as no_token:
            await in_database(self._note, "receive_problem", no_token.detail)

    async def _repeat(self, problem: str, step: Callable[[], Awaitable[None]]) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            try:
                await step()
                retry_s = FIRST_RETRY_S
            except Trouble as trouble:
                await in_database(self._note, problem, trouble.detail)
                await asyncio.sleep(trouble.wait_s or retry_s)
                retry_s = min(2 * retry_s, LAST_RETRY_S)

    async def _receive(self, client: "Client") -> None:
        # After trouble, an answer at once shows that it is over.
        is_well = await in_database(self.stored.filter(receive_problem="").exists)
        updates = await client.receive(self.offset, wait=is_well and self.has_menu)
        if not is_well:
            await in_database(self._note, "receive_problem", "")
        for incoming in updates:
            if incoming.sound_id and (account := await in_database(self._payer_for, incoming)):
                incoming = await voice.heard(client, account, incoming)
            async with self.in_order, ThreadSensitiveContext():  # a thread of its own, since it may wait for a room
                refusal = await database_sync_to_async(self._handle)(incoming)
            self.offset = incoming.update_id + 1
            if incoming.press_id:
                is_spent = bool(refusal and refusal.reason == "spent")
                await client.acknowledge(incoming, refusal.detail if refusal else "", is_spent=is_spent)
        if self.offset and not updates:  # after a quiet week, Telegram numbers its updates afresh
            self.offset = 0
            await in_database(self.stored.update, offset=0)
        if not self.has_menu:
            await client.set_menu(menus.commands())
            self.has_menu = True

    def _payer_for(self, incoming: Incoming) -> Account | None:
        """Nobody pays for a recording whose words would be ignored."""
        bot = self.stored.select_related("account").first()
        return bot.account if bot and Chat(bot, incoming).takes_words() else None

    def _handle(self, incoming: Incoming) -> Refusal | None:
        if not (bot := self.stored.select_related("account").first()):
            return None
        chat, refusal = Chat(bot, incoming), None
        try:
            refusal = chat.handle()
        except Exception:  # or this update would stand in the way of all later ones
            log.exception("A Telegram update could not be handled")
            chat.say(_("The server ran into an error with that. Its log says where."))
        chat.mark_handled()
        return refusal

    async def _send(self, client: "Client", unread: asyncio.Queue[news.Item]) -> None:
        has_sent = False
        while due := await self._next_due(unread):
            if has_sent and not due.row.message_id:
                await asyncio.sleep(PACE_S)
                has_sent = False
                continue  # it may have become moot meanwhile
            recording = None
            if due.row.kind == outbox.Kind.VOICE and not (recording := await self.studio.record(due.row)):
                continue
            async with self.in_order:
                has_sent = await self._show(client, due, recording)
        await news.wait_for(unread, MAY_MAKE_DUE, LOOK_EVERY_S)

    async def _next_due(self, unread: asyncio.Queue[news.Item]) -> outbox.Due | None:
        def look() -> outbox.Due | None:
            if not ((bot := self.stored.first()) and bot.chat_id):
                return None
            notices.catch_up(bot)
            rings.follow(bot)
            return outbox.next_due(bot, bot.chat_id)

        while not unread.empty():
            unread.get_nowait()
        return await in_database(look)

    async def _show(self, client: "Client", due: outbox.Due, recording: Recording | None) -> bool:
        """Returns whether a new message went out. If the answer to it is lost, it is sent again."""
        message_id, problem = due.row.message_id, ""
        try:
            if message_id:
                await client.edit(due.chat_id, message_id, due.message)
            elif recording:
                message_id = await client.send_voice(due.chat_id, *recording)
            else:
                message_id = await client.send(due.chat_id, due.message, is_silent=due.is_silent)
            await in_database(outbox.note_shown, due, message_id)
        except Rejected as rejected:
            await in_database(outbox.give_up, due)
            problem = rejected.detail
        await in_database(self._note, "send_problem", problem)
        return not due.row.message_id

    def _note(self, field: str, problem: str) -> None:
        problem = problem[:LONGEST_PROBLEM]
        if self.stored.exclude(**{field: problem}).update(**{field: problem}):
            news.publish(self.bot.account_id, "telegram_problem")

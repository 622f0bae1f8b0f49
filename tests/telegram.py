"""A stand-in for the Bot API on loopback, with its limits and errors, and the person's side of a chat."""

import asyncio
import contextlib
import itertools
import json
import secrets
from collections import defaultdict, deque

from aiohttp import web

from tests.clients import until

ids = itertools.count(secrets.randbelow(10**6) * 1000 + 7_000_000_000)  # past 32 bits, as real ones are


class ApiError(Exception):
    def __init__(self, status, description, **parameters):
        self.body = {"ok": False, "error_code": status, "description": description, "parameters": parameters or None}


class Hang:
    """No answer comes until it is released. With `after`, the request has taken effect all the same."""

    def __init__(self, *, after=False):
        self.after, self.began, self.released = after, False, asyncio.Event()


def units(text):
    return len(text.encode("utf-16-le")) // 2


def user(user_id, is_bot=False):
    return {"id": user_id, "is_bot": is_bot, "first_name": f"User {user_id}"}


class FakeBot:
    def __init__(self):
        self.id, self.person = next(ids), next(ids)
        self.token, self.username = f"{self.id}:{secrets.token_urlsafe(26)}", f"b{self.id}_bot"
        self.chat = {"id": self.person, "type": "private"}
        self.sent, self.toasts, self.menu, self.webhook = [], {}, None, ""
        self.files = {}
        self.sounded = 0  # how many messages came with a sound
        self.faults = defaultdict(deque)  # for each method, what its next requests meet
        self.updates, self.forgotten, self.conflicts, self.reader = [], [], 0, None
        self._numbers, self._update_ids, self._known_chats = itertools.count(1), itertools.count(500), set()

    # The person's side.

    def write(self, text=None, *, reply_to=None, sender=None, chat=None, **fields):
        chat = chat or self.chat
        self._known_chats.add(chat["id"])
        message = {"message_id": next(self._numbers), "date": 1, "chat": chat, "from": user(sender or self.person)}
        self._push(message=message | {"text": text, "reply_to_message": reply_to, **fields})

    def record(self, content, size=None):
        """The `voice` of a message."""
        self.files[file_id := secrets.token_hex(8)] = content
        return {"file_id": file_id, "file_unique_id": file_id, "duration": 1, "file_size": size or len(content)}

    async def ask(self, text=None, **options):
        """Returns the bot's next message."""
        count = len(self.sent)
        self.write(text, **options)
        return await self.message(count)

    async def press(self, message, label, sender=None):
        """Returns what the bot says in an alert."""
        (data,) = (button["callback_data"] for button in buttons(message) if label in button["text"])
        press = {"id": str(next(ids)), "from": user(sender or self.person), "chat_instance": "1", "data": data}
        self.toasts[press["id"]] = None
        self._push(callback_query=press | {"message": message})
        await until(lambda: self.toasts[press["id"]] is not None)
        return self.toasts[press["id"]]

    async def message(self, place):
        await until(lambda: len(self.sent) > place)
        return dict(self.sent[place])

    async def showing(self, text):
        """The first message that has this text, as it is now."""
        return dict(await until(lambda: next((message for message in self.sent if text in message["text"]), None)))

    def _push(self, **update):
        self.updates.append({"update_id": next(self._update_ids), **update})
        if self.reader:
            self.reader.set()

    # The API.

    async def getMe(self):
        return user(self.id, True) | {"username": self.username}

    async def getWebhookInfo(self):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": len(self.updates)}

    async def getUpdates(self, offset=0, timeout=0, allowed_updates=None):  # noqa: ASYNC109
        assert set(json.loads(allowed_updates)) == {"message", "callback_query"}
        self.forgotten += [update for update in self.updates if update["update_id"] < int(offset)]
        self.updates = [update for update in self.updates if update["update_id"] >= int(offset)]
        if self.reader:
            self.conflicts += 1
            self.reader.set()
        reader = self.reader = asyncio.Event()
        try:
            if not self.updates:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(reader.wait(), int(timeout))
            if self.reader is not reader:
                raise ApiError(409, "Conflict: terminated by other getUpdates request")
            return self.updates[:100]
        finally:
            if self.reader is reader:
                self.reader = None

    async def setMyCommands(self, commands):
        self.menu = [command["command"] for command in json.loads(commands)]
        return True

    async def sendChatAction(self, chat_id, action):
        return bool(self._chat(chat_id))

    async def sendMessage(self, chat_id, disable_notification, **content):
        self.sounded += not json.loads(disable_notification)
        message = {"message_id": next(self._numbers), "date": 1, "from": user(self.id, True)}
        self.sent.append(message | {"chat": self._chat(chat_id)} | self._content(**content))
        return self.sent[-1]

    async def sendVoice(self, chat_id, voice, duration, disable_notification):
        if not (content := voice.file.read()).startswith(b"OggS"):
            raise ApiError(400, "Bad Request: wrong file type")
        message = {"message_id": next(self._numbers), "date": 1, "from": user(self.id, True), "text": ""}
        voice = self.record(content) | {"duration": int(duration)}
        self.sent.append(message | {"chat": self._chat(chat_id), "voice": voice})
        return self.sent[-1]

    async def getFile(self, file_id):
        if file_id not in self.files:
            raise ApiError(400, "Bad Request: invalid file_id")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"voice/{file_id}.oga"}

    async def editMessageText(self, chat_id, message_id, **content):
        return self._edit(chat_id, message_id, self._content(**content))

    async def editMessageReplyMarkup(self, chat_id, message_id):
        return self._edit(chat_id, message_id, {"reply_markup": None})

    async def answerCallbackQuery(self, callback_query_id, text="", show_alert=None):
        if self.toasts.get(callback_query_id, "") is not None:
            raise ApiError(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        if len(text) > 200:
            raise ApiError(400, "Bad Request: MESSAGE_TOO_LONG")
        self.toasts[callback_query_id] = text
        return True

    def _chat(self, chat_id):
        if int(chat_id) not in self._known_chats:
            raise ApiError(400, "Bad Request: chat not found")
        return {"id": int(chat_id), "type": "private" if int(chat_id) > 0 else "supergroup"}

    def _content(self, text, link_preview_options, entities="[]", reply_markup="null"):
        """It takes no `parse_mode`, so a request that asks for markup fails."""
        assert json.loads(link_preview_options)["is_disabled"]
        content = {"text": text, "entities": json.loads(entities), "reply_markup": json.loads(reply_markup)}
        if not text.strip():
            raise ApiError(400, "Bad Request: message text is empty")
        if units(text) > 4096:
            raise ApiError(400, "Bad Request: message is too long")
        if any(entity["offset"] + entity["length"] > units(text) for entity in content["entities"]):
            raise ApiError(400, "Bad Request: entity ends after the end of the text")
        if len(buttons(content)) > 100 or any(not 0 < len(b["callback_data"].encode()) <= 64 for b in buttons(content)):
            raise ApiError(400, "Bad Request: BUTTON_DATA_INVALID")
        return content

    def _edit(self, chat_id, message_id, content):
        place = (int(chat_id), int(message_id))
        if not (message := next((m for m in self.sent if (m["chat"]["id"], m["message_id"]) == place), None)):
            raise ApiError(400, "Bad Request: message to edit not found")
        if message | content == message:
            raise ApiError(400, "Bad Request: message is not modified")
        message |= content
        return message


def buttons(message):
    return [button for row in (message["reply_markup"] or {}).get("inline_keyboard", []) for button in row]


def labels(message):
    return [button["text"] for button in buttons(message)]


def styled(message, style):
    text = message["text"].encode("utf-16-le")
    spans = [(entity["offset"], entity["length"]) for entity in message["entities"] if entity["type"] == style]
    return [text[2 * offset : 2 * (offset + length)].decode("utf-16-le") for offset, length in spans]


class Telegram:
    def __init__(self):
        self.bots, self.url = [], ""

    def new_bot(self):
        self.bots.append(FakeBot())
        return self.bots[-1]

    async def bind(self, person, **start):
        bot = self.new_bot()
        reply = await person.ok("POST", "/control", {"action": "bind_telegram", "payload": {"token": bot.token}})
        await bot.ask(f"/start {reply['data']['link'].partition('=')[2]}", **start)
        return bot

    async def file(self, request):
        (bot,) = (bot for bot in self.bots if bot.token == request.match_info["token"])
        return web.Response(body=bot.files[request.match_info["file_id"]])

    async def answer(self, request):
        method, fields = request.match_info["method"], await request.post()
        try:
            if not (bot := next((bot for bot in self.bots if bot.token == request.match_info["token"]), None)):
                raise ApiError(401, "Unauthorized")
            fault = bot.faults[method].popleft() if bot.faults[method] else None
            if isinstance(fault, Hang):
                if fault.after:
                    await getattr(bot, method)(**fields)
                fault.began = True
                await fault.released.wait()
                raise ApiError(502, "Bad Gateway")
            if fault:
                raise fault
            return web.json_response({"ok": True, "result": await getattr(bot, method)(**fields)})
        except ApiError as error:
            return web.json_response(error.body, status=error.body["error_code"])


@contextlib.asynccontextmanager
async def stand_in():
    telegram, application = Telegram(), web.Application()
    application.router.add_post("/bot{token}/{method}", telegram.answer)
    application.router.add_get("/file/bot{token}/voice/{file_id}.oga", telegram.file)
    runner = web.AppRunner(application, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    telegram.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield telegram
    finally:
        await runner.cleanup()

"""A person, their bot and their agents. Telegram is the stand-in of tests/telegram.py."""

import asyncio
import contextlib

import pytest
from axe_playwright_python.async_playwright import Axe
from django.conf import settings
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from playwright.async_api import expect

from calls.models import Dispatch, QuietHours, TelegramBot
from calls.rings import ringing
from calls.telegram import layout
from calls.telegram.service import Service
from tests.clients import until
from tests.server.chromium import button
from tests.server.conftest import on_server
from tests.server.ringing import let_pass, quiet_now
from tests.server.signing_in import signed_in_page
from tests.server.test_control import address, code, data, send, typed
from tests.telegram import ApiError, Hang, labels, stand_in, styled, units, user
from voicehook.background import spawn
from voicehook.database import in_database


@contextlib.asynccontextmanager
async def serving(name="only"):
    async def start():
        service = Service()
        service.name = name
        return spawn(service.run())

    async def stop():
        task.cancel()
        await asyncio.wait([task])

    task = on_server(start())
    try:
        yield
    finally:
        await asyncio.to_thread(on_server, stop())


@pytest.fixture
async def unserved(monkeypatch):
    monkeypatch.setattr("calls.telegram.runner.PACE_S", 0)
    monkeypatch.setattr("calls.telegram.runner.FIRST_RETRY_S", 0.01)
    async with stand_in() as telegram:
        monkeypatch.setattr(settings, "TELEGRAM_URL", telegram.url)
        yield telegram
        await in_database(TelegramBot.objects.all().delete)


@pytest.fixture
async def telegram(unserved):
    async with serving():
        yield unserved


@pytest.fixture
async def bot(telegram, person):
    return await telegram.bind(person)


async def stored(bot, **fields):
    async with asyncio.timeout(30):
        while not await in_database(TelegramBot.objects.filter(pk=bot.id, **fields).exists):  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def flushed(bot):
    """All that was stored before has been sent once this is."""
    count = len(bot.sent)
    bot.write("/models")
    await until(lambda: any("language models" in message["text"] for message in bot.sent[count:]))


@given(st.lists(st.tuples(st.text("a😀\n<*", min_size=1, max_size=6), st.integers(1, 2000)), max_size=4))
def test_pages_fit_and_lose_nothing(runs):
    blocks = [layout.Block(text * times, "pre") for text, times in runs]
    pages = layout.pages(blocks)
    assert all(0 < units(layout.joined(page)[0]) <= layout.PAGE_UNITS for page in pages)
    shown, whole = ("".join(block.text for block in each) for each in (sum(pages, []), blocks))  # noqa: RUF017
    assert shown.replace("\n", "") == whole.replace("\n", "")


async def test_binding_needs_the_code_and_keeps_the_token_secret(telegram, person, new_person, caplog):
    def raw_row():
        with connection.cursor() as cursor:
            cursor.execute("SELECT * FROM calls_telegrambot")
            return str(cursor.fetchall())

    bot = telegram.new_bot()
    bot.write("/status")
    pending = await data(person, "bind_telegram", token=f"Use this token:\r\n{bot.token}\r\nKeep it safe")
    assert (pending["username"], pending["chat_id"], pending["chat_type"]) == (bot.username, None, None)
    for guess in ("/start", "/start guess", "/start é"):
        bot.write(guess, sender=1, chat={"id": 1, "type": "private"})
    start = f"/start {pending['link'].partition('=')[2]}"
    bot.write(start, chat={"id": -1, "type": "group"}, **{"from": user(2, is_bot=True)})
    await until(lambda: len(bot.forgotten) == 5)
    assert await data(person, "bind_telegram") == pending
    assert "connected" in (await bot.ask(start))["text"]
    assert await typed(person, "bind_telegram") == f"@{bot.username} is bound to private chat {bot.person}."
    assert await code(person, "bind_telegram") == "refused"
    bot.write(start, sender=1, chat={"id": 1, "type": "private"})
    await flushed(bot)
    assert [message["chat"]["id"] for message in bot.sent] == [bot.person] * 2
    assert bot.menu == ["assistant", "sessions", "status", "config"]
    assert "companion_channel: pass" in await typed(person, "verify")
    assert await code(await new_person(), "bind_telegram", token=bot.token) == "refused"
    assert bot.token.partition(":")[2] not in await in_database(raw_row) + caplog.text


async def test_a_failed_or_cancelled_binding_leaves_the_bound_bot_working(telegram, person, bot):
    other = telegram.new_bot()
    assert await code(person, "bind_telegram", token="../getMe") == "telegram_credentials"
    assert await code(person, "bind_telegram", token=other.token + "x") == "telegram_credentials"
    other.faults["getMe"].append(ApiError(500, f"No route to /bot{other.token}"))
    error = (await send(person, "bind_telegram", {"token": other.token}))["error"]
    assert error["code"] == "telegram_network" and other.token not in error["message"]
    other.webhook = "https://example.com"
    assert await code(person, "bind_telegram", token=other.token) == "telegram_api"
    other.webhook = ""
    await data(person, "bind_telegram", token=other.token)
    assert await typed(person, "bind_telegram --cancel") == "Cancelled."
    await flushed(bot)
    await telegram.bind(person)
    await until(lambda: bot.reader is None)


async def test_a_bot_is_unbound_with_the_token_that_bound_it(person, machine, bot):
    await in_database(person.account.tokens.filter(kind="agent").delete)
    await flushed(bot)
    await in_database(person.account.tokens.all().delete)
    assert not await in_database(person.account.telegram_bots.exists)
    await until(lambda: bot.reader is None)


async def test_a_stop_is_told_as_text_and_a_reply_is_a_relay_with_its_receipt(bot, machine):
    shop, blog = await machine.start("shop"), await machine.start("blog")
    await shop.finish(said := "😀 <b>1 < 2</b> *and* [this](tg://user?id=1)")
    await blog.finish("Published.")
    told, _ = await bot.showing(said), await bot.showing("Published.")
    assert styled(told, "bold") == ["🟢 shop — finished"]
    receipt = await bot.ask("1", reply_to=told)
    assert receipt["text"] == "To shop\n\n⏳ state=retained grade=none reason=awaiting_reply_window"
    delivery = await machine.receive()
    assert (delivery["target"], delivery["text"]) == (shop.target, "1")
    assert (await bot.showing("✅ state=delivered grade=delivered"))["message_id"] == receipt["message_id"]
    await bot.ask("and then\n  this")
    delivery = await machine.receive()
    assert (delivery["target"], delivery["text"]) == (shop.target, "and then\n  this")
    assert "Nothing was sent" in (await bot.ask("hm", reply_to=bot.sent[0]))["text"]
    assert "Pictures and files" in (await bot.ask(document={"file_id": "a", "file_unique_id": "a"}))["text"]
    assert await machine.take() == []


async def test_a_button_a_numeral_or_words_answer_a_question(bot, machine):
    terminal = await machine.start()
    for number, (answer, expected) in enumerate([(None, "next"), ("1", "main"), ("neither", "neither")]):
        await terminal.ask(f"Which base {number}?", "main", "next")
        asked = await bot.showing(f"Which base {number}?")
        assert labels(asked) == ["1. main", "2. next"]
        assert "from 1 to 2" in (await bot.ask("3", reply_to=asked))["text"]
        await bot.press(asked, "next") if answer is None else bot.write(answer, reply_to=asked)
        assert (await machine.receive())["text"] == expected
        assert labels(await bot.showing(f"Answered: {expected}\n\n✅")) == []


async def test_a_stale_button_or_numeral_never_approves_another_request(bot, machine):
    terminal = await machine.start()
    await terminal.request("ls")
    stale = await bot.showing("ls")
    await terminal.request(command := "rm -r '<b>😀' &&\n\techo `id`")
    current = await bot.showing("rm -r")
    assert styled(current, "pre") == [command]
    assert labels(await bot.showing("No longer waiting")) == []
    assert "Nothing was sent" in await bot.press(stale, "Allow")
    for text, replied in [("1", stale), ("yes", stale), ("1", None), ("yes", None), ("yes", current)]:
        assert "Nothing was sent" in (await bot.ask(text, reply_to=replied))["text"]
    assert "somebody else" in await bot.press(current, "Allow", sender=1)
    assert await machine.take() == []
    assert await bot.press(current, "Allow") == ""
    assert "Nothing was sent" in await bot.press(current, "Deny")
    assert [delivery["answer"]["verdict"] for delivery in await machine.take()] == ["yes"]


async def test_long_texts_are_split_and_a_command_that_cannot_be_shown_cannot_be_allowed(bot, machine):
    terminal = await machine.start()
    await terminal.finish(said := "😀" * 3000 + " the end")
    await bot.showing("the end")
    assert "".join(message["text"] for message in bot.sent[2:]) == said
    await terminal.ask("x" * 3000, kind="permission", context="+ line\n" * 2000)
    assert labels(await bot.showing("x" * 3000)) == ["1. Allow", "2. Deny", "3. Leave it to the terminal"]
    await terminal.request("y" * 5000)
    assert labels(await bot.showing("too long for one message")) == ["1. Deny", "2. Leave it to the terminal"]


async def test_an_operators_decision_arrives_after_its_call_and_only_as_last_worded(bot, person, phone, agent):
    await agent.do("decide", question="Ship it?", options=["today", "never"])
    await flushed(bot)
    assert not any("Ship it?" in message["text"] for message in bot.sent)
    await typed(person, "live")
    first = await bot.showing("Ship it?")
    await in_database(person.account.questions.update, options=["never", "today"])
    assert "Nothing was sent" in await bot.press(first, "1. today")
    await flushed(bot)
    assert await bot.press(await bot.showing("1. never"), "today") == ""
    await bot.showing("Answered: today")
    assert await person.ok("GET", "/questions") == []


@pytest.mark.parametrize("switch", ["duty", "message"])
async def test_a_switch_that_comes_on_sends_what_still_waits_once(bot, person, machine, switch):
    await typed(person, f"switch {switch} off")
    done, asking, wondering, child = [await machine.start(headless=n == 3) for n in range(4)]
    await done.finish("Done.")
    await asking.request("make")
    await wondering.finish("Shall I merge?")
    await flushed(bot)
    assert len(bot.sent) == 2
    for position in ("on", "off", "on"):
        await typed(person, f"switch {switch} {position}")
        await child.finish("Unseen?")
        await bot.showing("make"), await bot.showing("Shall I merge?")
    await flushed(bot)
    assert len(bot.sent) == 5


async def test_in_quiet_hours_a_brief_comes_without_a_sound(bot, person, machine):
    await (terminal := await machine.start()).finish("By day.")
    await bot.showing("By day.")
    await in_database(QuietHours.objects.create, pk=person.account.pk, **quiet_now())
    await terminal.finish("By night.")
    await bot.showing("By night.")
    assert bot.sounded == 1


async def test_rings_and_notices_take_this_route_and_record_what_became_of_them(bot, person, machine):
    async def outcomes():
        await flushed(bot)
        ours = Dispatch.objects.filter(route="telegram", ring__account=person.account)
        return await in_database(list, ours.values_list("outcome", flat=True))

    await in_database(ringing.notify, person.account, "shop", "The <b>build</b> passed.")
    await bot.showing("🔔 shop\n\nThe <b>build</b> passed.")
    bot.faults["sendMessage"] += [ApiError(502, "Bad Gateway"), hang := Hang()]
    await typed(person, "live")
    await until(lambda: hang.began)
    await typed(person, "live")
    hang.released.set()
    assert await outcomes() == ["sent", "failed"]
    await let_pass(person, 60)
    await machine.ok("POST", "/api/call_me", {"message": "Merge?", "options": ["now", "later"], "timeout": 0})
    asked = await bot.showing("Merge?")
    assert (await outcomes(), len(bot.sent)) == (["sent", "failed", "sent"], 5)
    await bot.press(asked, "later")
    await bot.showing("Answered: later")


async def test_the_menu_leads_to_conversations_and_switches(bot, person, machine):
    terminal = await machine.start()
    await terminal.set(
        [{"key": str(n), "role": "user", "text": f"word {n}", "at": "2027-01-01T00:00:00Z"} for n in range(7)]
    )
    assert labels(await bot.ask(f"/Sessions@{bot.username}")) == ["1. shop"]
    opened = await bot.ask("1")
    await bot.press(opened, "History")
    await bot.press(await bot.showing("word 6"), "Older")
    await bot.showing("word 0")
    await bot.press(opened, "Send a message")
    await bot.ask("/compact now", reply_to=await bot.showing("Say to shop:"))
    assert (await machine.receive())["text"] == "/compact now"
    await bot.press(await bot.ask("/config"), "switch")
    await bot.press(await bot.showing("Press a switch"), "voice: on")
    await until(lambda: "voice: off" in labels(bot.sent[-1]))
    for command in ("status", f"brief {address(terminal)}", "assistant", "switch sound on"):
        assert (await bot.ask(f"/{command}"))["text"] == await typed(person, command)


async def test_in_a_group_only_the_bound_person_is_obeyed(telegram, person, machine):
    group, supergroup = {"id": -5, "type": "group"}, {"id": -1005, "type": "supergroup"}
    bot, terminal = await telegram.bind(person, chat=group), await machine.start()
    await terminal.request("make")
    await bot.showing("make")
    bot.chat = supergroup
    bot.write("hello all")
    bot.write(chat=group, migrate_to_chat_id=supergroup["id"])
    asked = await bot.message(2)
    assert (asked["chat"], labels(asked)[0]) == (supergroup, "1. Allow")
    bot.write("1", reply_to=asked, sender=1)
    bot.write("/switch duty off", sender=1)
    bot.write("/switch duty off", forward_origin={"type": "user", "date": 1, "sender_user": user(1)})
    bot.write("1")
    bot.write("/status@other_bot")
    await flushed(bot)
    assert (len(bot.sent), await machine.take(), (await person.ok("GET", "/switches"))["duty"]) == (4, [], True)


async def test_trouble_delays_nobody_else_is_shown_and_loses_nothing(telegram, bot, person, machine, new_person):
    other = await telegram.bind(await new_person())
    terminal, hang = await machine.start(), Hang()
    limit = ApiError(429, "Too Many Requests: retry after 1", retry_after=1)
    bot.faults["sendMessage"] += [limit, hang]
    await terminal.finish("First.")
    await until(lambda: hang.began)
    await stored(bot, send_problem__contains="pause of 1 s")
    for text in ("Second.", "Third."):
        await terminal.finish(text)
    await flushed(other)
    bot.faults["sendChatAction"].append(ApiError(403, "Forbidden: bot was blocked by the user"))
    assert "companion_channel: fail. The bot may not write" in await typed(person, "verify")
    hang.released.set()
    await bot.showing("Third.")
    assert [message["text"].split()[-1] for message in bot.sent[1:]] == ["First.", "Third."]
    await stored(bot, send_problem="")


async def test_a_message_that_is_turned_down_is_owned_up_to_and_blocks_no_other(bot, machine):
    bot.faults["sendMessage"].append(ApiError(400, "Bad Request: ENTITIES_TOO_LONG"))
    await (await machine.start()).finish("Lost.")
    await bot.showing("turned a message down")
    await flushed(bot)


async def test_a_crash_loses_nothing_and_doubles_only_a_message_whose_answer_was_lost(unserved, person, machine):
    terminal, hang = await machine.start(), Hang(after=True)
    async with serving():
        bot = await unserved.bind(person)
        await terminal.finish("Done.")
        await bot.ask("carry on", reply_to=await bot.showing("Done."))
        await until(lambda: len(bot.forgotten) == 2)
        bot.faults["sendMessage"].append(hang)
        await terminal.request("make")
        await until(lambda: hang.began)
    bot.updates[:0] = bot.forgotten
    await in_database(TelegramBot.objects.update, offset=0)
    await (await machine.start()).finish("Meanwhile.")
    async with serving():
        await bot.showing("Meanwhile.")
        await flushed(bot)
        orphan, copy = (dict(message) for message in bot.sent if "make" in message["text"])
        assert len(bot.sent) == 7
        assert await bot.press(orphan, "Deny") == ""
        assert "Nothing was sent" in await bot.press(copy, "Allow")
    await terminal.set(takes_words=True)
    assert [delivery["text"] for delivery in await machine.take()] == ["carry on", "no"]


async def test_one_server_reads_a_bot_and_another_takes_over(unserved, person):
    async with serving("a"), serving("b"):
        bot = await unserved.bind(person)
        await flushed(bot)
    await until(lambda: bot.reader is None)
    await in_database(TelegramBot.objects.update, lease_until=timezone.now())
    async with serving("c"), serving("d"):
        await flushed(bot)
    assert (bot.conflicts, len(bot.sent)) == (0, 3)


async def test_a_changed_secret_key_asks_for_the_token_again(unserved, person, monkeypatch):
    async with serving():
        bot = await unserved.bind(person)
    monkeypatch.setattr(settings, "SECRET_KEY", "another" * 8)
    async with serving():
        await stored(bot, receive_problem__contains="token again")
        await data(person, "bind_telegram", token=bot.token)
        await flushed(bot)


async def test_the_settings_page_binds_shows_trouble_and_disconnects(telegram, person):
    bot = telegram.new_bot()
    async with signed_in_page(person) as page:
        await page.goto(f"{person.url}/settings/telegram")
        for token in (bot.token + "x", bot.token):
            await page.get_by_label("Bot token").fill(token)
            await button(page, "Connect").click()
            await expect(
                page.get_by_text("Now press Start" if token == bot.token else "does not accept")
            ).to_be_visible()
            assert bot.token not in await page.content()
        assert (await Axe().run(page)).violations_count == 0
        await bot.ask(await page.locator(".copyable code").inner_text())
        await expect(page.get_by_text("You get a message")).to_be_visible()
        bot.token += "revoked"
        bot.write("hello")
        await expect(page.get_by_text("does not accept")).to_be_visible()
        await button(page, "Disconnect").click()
        await expect(page.get_by_text("You need a bot of your own")).to_be_visible()

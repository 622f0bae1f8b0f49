"""Retention, and a person's export and deletion."""

import asyncio
import io
import json
import secrets
import subprocess
import threading
import zipfile
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.db import connection, transaction
from django.utils import timezone
from playwright.async_api import expect

from accounts.models import Account, InstanceSettings, Token
from billing.models import Budget, Receipt
from calls.models import Call, Callback, Conversation, Entry, Question, Relay, TranscriptLine
from calls.privacy import erasure, export, retention
from calls.privacy.inventory import EXPORTED, LEFT_OUT
from tests.clients import until
from tests.server.chromium import button
from tests.server.crowd import CHART
from tests.server.signing_in import signed_in_page
from tests.server.spending import DOLLAR, assert_books_balance, new_account
from tests.server.test_page import assert_accessible
from voicehook.database import in_database
from voicehook.refusal import Refusal

COST = {"eventId": "e1", "provider": "carrier", "item": "minutes", "costMicrousd": DOLLAR}


@pytest.fixture
async def word(person, phone, agent, machine):
    """It has been said in a call that still runs, and in a conversation, and nowhere else."""
    word = f"Zebra{secrets.token_hex(6)}"
    await phone.type(f"Prüfe {word}.")
    await agent.next()
    await agent.do("show", title=word, image=CHART)
    await agent.do("decide", question=f"Keep {word}?")
    await (await machine.start()).finish(f"{word} is mended.")
    await person.ok("POST", "/usage/costs", COST)
    await until(lambda: phone.topic("operator.card"))
    return word


async def exported(person):
    async with person.http.get(f"{person.url}/auth/me/export", headers=person.headers) as reply:
        with zipfile.ZipFile(io.BytesIO(await reply.read())) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}


async def delete(person, what, **fields):
    return await person.ask("POST", "/auth/me/deletion", {"what": what, "username": person.account.username, **fields})


def is_on_disk(word):
    """Asks another process, since closing the file in this one would release SQLite's locks on it."""
    database = connection.settings_dict["NAME"]
    return subprocess.run(["grep", "-qs", word, database, f"{database}-wal"]).returncode == 0


def test_every_table_is_exported_or_left_out_for_a_reason():
    """A new model needs a line in calls/privacy/inventory.py. See to retention, erasure and calls/restoring.py too."""
    decided = [*(part.model for part in EXPORTED.values()), *(name for names in LEFT_OUT.values() for name in names)]
    assert sorted(decided) == sorted(model._meta.label for model in apps.get_models() if not model._meta.proxy)


async def test_an_export_has_ones_words_and_neither_secrets_nor_anyone_elses(person, phone, word, new_person):
    def give_secrets():
        person.account.set_password("a long password")
        person.account.save()
        person.account.webhooks.create(url="https://hook.invalid/in-the-path")
        person.account.devices.create(endpoint="https://push.invalid/its-endpoint", auth="its-auth", p256dh="its-point")
        bot = {"token": "its-token", "start_code": "its-code", "start_until": timezone.now()}
        person.account.telegram_bots.create(id=person.account.pk, **bot)
        return [person.account.password, *Token.objects.values_list("digest", flat=True)]

    await phone.hang_up()
    hidden = [*await in_database(give_secrets), "in-the-path", "its-", "gAAAA"]
    files, others = await exported(person), await exported(await new_person())
    await in_database(erasure.erase_account, person.account)  # or a later test's worker would try those routes

    with_word = {name.split("/")[0] if name.endswith(".md") else name for name, text in files.items() if word in text}
    tables = ("transcript_lines", "cards", "questions", "conversations", "journal_entries")
    assert with_word == {"calls", "conversations", *(f"data/{table}.json" for table in tables)}
    assert [text for name, text in files.items() if name.endswith(".svg")] == [CHART]
    assert DOLLAR in [receipt["cost_microusd"] for receipt in json.loads(files["data/receipts.json"])]
    assert [secret for secret in hidden if secret in "".join(files.values())] == []
    assert {name for name, text in others.items() if json.loads(text)} == {"data/account.json", "data/tokens.json"}
    assert len(json.loads(others["data/account.json"])) == len(json.loads(others["data/tokens.json"])) == 1


async def test_a_person_has_one_export_under_way_at_a_time(person, monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(export, "settle", lambda _: has_begun.set() or may_end.wait(60))
    first = asyncio.create_task(exported(person))
    await until(has_begun.is_set)
    monkeypatch.undo()
    assert (await person.ask("GET", "/auth/me/export")).status == 429
    may_end.set()
    assert (await first).keys() == (await exported(person)).keys()


async def test_deleting_words_ends_the_call_and_leaves_none_on_disk(person, phone, word, new_person, new_machine):
    other = await new_person()
    await (await (await new_machine(other)).start()).finish("Somebody else's.")
    assert (await delete(person, "words", username="another")).body["reason"] == "not_confirmed"
    assert word in "".join((await exported(person)).values())
    assert connection.vendor != "sqlite" or is_on_disk(word)

    assert (await delete(person, "words", username=f" {person.account.username.upper()} ")).status == 204
    await until(lambda: phone.frames_of("ended"))
    assert word not in "".join((await exported(person)).values())
    assert len(await other.ok("GET", "/conversations")) == 1
    assert (await person.ok("POST", "/usage/costs", COST))["duplicate"]
    if connection.vendor == "sqlite":
        await until(lambda: retention.empty_write_ahead_log() or not is_on_disk(word))  # it gives way to any reader


async def test_a_deleted_account_leaves_only_its_ledger_under_no_name(person, phone, word, new_person):
    admin, account = await new_person(admin=True), person.account

    def prepare():
        account.set_password("a long password")
        account.save()
        LogEntry.objects.log_actions(admin.account.pk, [account], 2)

    await in_database(prepare)
    assert (await delete(person, "account", password="another")).body["reason"] == "not_confirmed"
    assert (await delete(person, "account", password="a long password")).status == 204
    await until(lambda: phone.frames_of("ended"))
    assert (await person.ask("GET", "/auth/me")).status == 401
    assert (await admin.ok("GET", f"/users/{account.pk}/spend"))["spentMicrousd"] == DOLLAR

    def check():
        assert_books_balance(account)
        left = {name for name, part in EXPORTED.items() if part.rows_of(account).exists()}
        assert left == {"account", "budget", "receipts"}
        assert account.username not in str([*EXPORTED["account"].rows_of(account)])
        assert not LogEntry.objects.filter(object_repr=account.username).exists()

    await in_database(check)


def test_deleting_escapes_neither_the_carriers_bill_nor_a_limit_on_dialling(url):
    account, now = new_account(), timezone.now()
    far_off = now + timedelta(days=9)  # so that no other test's worker looks at it
    for item, days, due_at in (("paid", 2, None), ("counted", 0, None), ("unpaid", 2, far_off)):
        made = account.phone_calls.create(item=item, number="+12025550123", state="ended", due_at=due_at)
        account.phone_calls.filter(pk=made.pk).update(created_at=now - timedelta(days=days))
    erasure.erase_account(account)
    assert sorted(account.phone_calls.values_list("item", "number")) == [("counted", ""), ("unpaid", "")]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts the steps of SQLite's engine")
def test_deleting_ten_times_the_words_is_ten_times_the_work(url):
    def steps_for(count):
        account, now, steps = new_account(), timezone.now(), []
        ended = {"account": account, "last_activity_at": now, "ended_at": now}
        threads = Conversation.objects.bulk_create(Conversation(**ended) for _ in range(count))
        Entry.objects.bulk_create(
            Entry(conversation=each, ordinal=n, key=n, at=now) for each in threads for n in range(10)
        )
        connection.connection.set_progress_handler(lambda: steps.append(1), 1000)
        erasure.erase_words(account)
        connection.connection.set_progress_handler(None, 0)
        return len(steps)

    assert steps_for(300) < 15 * steps_for(30)


def test_the_last_admin_cannot_leave(url):
    first, second = new_account(admin=True), new_account(admin=True)
    erasure.erase_account(first)
    with pytest.raises(Refusal, match="only admin"), transaction.atomic():  # so the other tests' admins come back
        Account.objects.exclude(pk=second.pk).update(is_superuser=False)
        erasure.erase_account(second)


async def test_the_page_exports_and_asks_before_it_deletes(person):
    async with signed_in_page(person) as page:
        await page.goto(f"{person.url}/settings/data")
        await assert_accessible(page)
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Export everything").click()
        assert zipfile.is_zipfile(await (await download.value).path())
        for what, name, role, outcome in (
            ("account", "another", "alert", "Nothing was deleted"),
            ("words", person.account.username, "status", "conversations are deleted"),
            ("account", person.account.username, "status", "Your account is deleted"),
        ):
            await button(page, f"Delete my {what}").click()
            await page.get_by_role("dialog").get_by_role("textbox").fill(name)
            await page.keyboard.press("Enter")
            await expect(page.get_by_role(role)).to_contain_text(outcome)
            await page.wait_for_load_state()


def test_retention_takes_what_is_old_and_over_and_nothing_else(url, monkeypatch):
    monkeypatch.setattr(retention, "THREADS_AT_ONCE", 2)
    account, now = new_account(limit_microusd=DOLLAR), timezone.now()
    old, recent = now - timedelta(days=3001), now - timedelta(days=2999)  # beyond what other tests leave behind

    def call(name, ended_at=old, question=None):
        state = "ended" if ended_at else "invited"
        times = {"ended_at": ended_at, "lease_until": now + timedelta(hours=1)}
        made = account.calls.create(slug=secrets.token_hex(8), state=state, **times)
        made.lines.create(key="1", text=name, at=old)
        if question:
            made.questions.create(account=account, text=name, asked_at=old, **question)

    def conversation(name, ended_at=old, **fields):
        made = account.conversations.create(title=name, ended_at=ended_at, last_activity_at=old, **fields)
        made.entries.create(ordinal=0, key="0", role="assistant", text=name, at=old)
        return made

    for _ in range(5):
        call("old")
    call("recent", recent)
    call("unended", None)
    call("asks", question={"state": "open"})
    call("just answered", question={"state": "decided", "answered_at": recent})
    call("answered", question={"state": "decided", "answered_at": old})
    conversation("old child", parent=conversation("old parent"))
    conversation("recent child", recent, parent=conversation("its parent"))
    Callback.objects.create(conversation=conversation("owed"), due_at=old)
    live = conversation("live", None, newest_line="live", is_assistant=True)
    live.entries.create(ordinal=1, key="1", role="user", text="recent", at=recent)
    for place, reason in enumerate([Relay.Reason.HELD, Relay.Reason.DELIVERED], 2):
        relay = live.relays.create(text=reason, reason=reason)
        live.entries.create(ordinal=place, key=place, text=reason, at=old, relay=relay)
    live.relays.update(queued_at=old)
    for state in ("open", "decided"):
        live.questions.create(account=account, key=state, text=state, state=state, asked_at=old)
    receipt = Receipt.objects.create(account=account, key="old", cost_microusd=0, at=old)

    retention.apply_retention()
    assert account.calls.count() == 10
    monkeypatch.setattr(InstanceSettings, "current", lambda: InstanceSettings(keep_days=3000))
    retention.apply_retention()

    def left(model, owner, field="text"):
        return sorted(model.objects.filter(**{owner: account}).values_list(field, flat=True))

    assert left(TranscriptLine, "call__account") == ["asks", "just answered", "recent", "unended"]
    assert left(Conversation, "account", "title") == ["its parent", "live", "owed", "recent child"]
    assert left(Entry, "conversation__account") == ["held_far_side", "owed", "recent"]
    assert left(Relay, "conversation__account") == ["held_far_side"]
    assert left(Question, "account") == ["asks", "just answered", "open"]
    assert set(left(Conversation, "account", "newest_line")) == {""}
    assert (left(Receipt, "account", "pk"), Budget.of(account.pk).limit_microusd) == ([receipt.pk], DOLLAR)
    assert Call.objects.filter(account=account).count() == 4
    erasure.erase_account(account)

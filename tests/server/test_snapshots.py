"""A backup of a database that is being written to, and what a restore does with the work that it caught."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from billing.limits import standing_of
from billing.models import Report, Reservation
from billing.tabs import Tab
from calls.conversations import relays
from calls.models import Callback, Dispatch, Ring
from calls.restoring import stop_work_in_flight
from calls.rings import causes, ringing
from tests.server.spending import DOLLAR, new_account
from tests.stored import lines_of
from voicehook.backup import schema
from voicehook.backup.taking import take_backup
from voicehook.database import in_database


def test_a_backup_is_one_moment_and_holds_up_no_writer(url, tmp_path, monkeypatch):
    account, last_id = new_account(), schema.last_id

    def write():
        account.conversations.create(agent="meanwhile", last_activity_at=timezone.now())
        connection.close()

    def write_meanwhile(table):
        if table._meta.db_table == "billing_budget":
            with ThreadPoolExecutor() as elsewhere:
                elsewhere.submit(write).result()
        return last_id(table)

    monkeypatch.setattr(schema, "last_id", write_meanwhile)
    stored = str(lines_of(take_backup(tmp_path).path))
    assert (account.username in stored, "'meanwhile'" in stored, account.conversations.count()) == (True, False, 1)


def test_a_backup_that_fails_leaves_the_one_before_it(url, tmp_path, monkeypatch):
    before = take_backup(file := tmp_path / "nightly").path.read_bytes()
    monkeypatch.setattr(schema, "last_id", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        take_backup(file)
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)


async def test_nothing_in_flight_is_sent_rung_or_charged_again(person, machine):
    account, terminal = person.account, await machine.start()
    await person.ok("POST", f"/conversations/{(await terminal.row(person))['id']}/relay", {"text": "Deploy it."})
    await (await machine.start()).request("git push")

    @transaction.atomic
    def check():
        now, laptop = timezone.now(), account.machines.get()
        account.webhooks.create(url="https://hook.invalid/")
        ringing.review(account.pk)
        account.questions.create(key="unrung", asked_at=now)
        Callback.objects.create(conversation=account.conversations.first(), due_at=now)
        Tab(account.pk, "call").reserve(DOLLAR)
        phone = {"purpose": "third_party", "number": "+12025550123", "due_at": now}
        account.phone_calls.create(**phone)
        confirmation = account.questions.create(key="phone_call", asked_at=now)
        account.phone_calls.create(state="confirming", confirmation=confirmation, **phone)
        Report.objects.create(account=account, key="unsettled", cost_microusd=DOLLAR)

        def under_way():
            return [
                relays.ready_for(laptop).count(),
                account.rings.filter(state__in=Ring.OPEN).count(),
                Dispatch.objects.filter(ring__account=account).exclude(due_at=None).count(),
                len(causes.unrung(account.pk)),
                Reservation.objects.filter(account=account).count(),
                account.phone_calls.exclude(state="ended", due_at=None).count(),
            ]

        assert under_way() == [1, 1, 1, 3, 1, 2]
        stop_work_in_flight(now + timedelta(seconds=1))
        assert (ringing.review(account.pk), under_way()) == (None, [0] * 6)
        assert (account.questions.filter(state="open").count(), standing_of(account.pk).spent) == (2, DOLLAR)
        transaction.set_rollback(True)  # it has touched other tests' rows too

    await in_database(check)

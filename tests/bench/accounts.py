"""How soon a revoked token's call ends, and what lists take for a small team and a large one."""

import argparse
import asyncio
import statistics
import time

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

import tests.conftest  # noqa: F401 (starts Django on a throwaway database)
from accounts.actions import create_account, issue_token
from accounts.models import Account, Token
from calls.invites import new_slug
from calls.models import Call
from tests.bench.ledger import timed
from tests.bench.rig import server_with
from tests.clients import Person, until

SIZES = [(10, 5, 100), (1000, 200, 100_000)]  # accounts, and one account's tokens and calls
LISTS = ("/voice/calls", "/auth/me/tokens", "/settings/tokens", "/settings", "/voice/catalog")
ADMIN_LISTS = ("/admin/accounts/account/", "/admin/accounts/token/", "/admin/calls/call/")
REVOCATIONS = 9


async def revocation_ms():
    async with server_with(1) as (_, (person,)):
        times = []
        for _ in range(REVOCATIONS):
            made = await person.ok("POST", "/auth/me/tokens", {"name": "Bench", "kind": "personal"})
            async with Person(person.http, person.url, made["key"]).calling() as phone:
                await until(lambda: phone.audible_at)
                began = time.monotonic()
                await person.ask("DELETE", f"/auth/me/tokens/{made['id']}")
                times.append(1000 * ((await until(lambda: phone.frames_of("ended")))[0]["at"] - began))
        return times


def grow(owner, accounts, tokens, calls):
    Account.objects.bulk_create(Account(username=new_slug()) for _ in range(accounts - Account.objects.count()))
    for _ in range(tokens - owner.tokens.count()):
        issue_token(owner, Token.Kind.AGENT, "Laptop")
    past = dict.fromkeys(["started_at", "ended_at", "lease_until"], timezone.now())
    past |= {"account": owner, "language": "en", "state": "ended", "reason": "hangup"}
    Call.objects.bulk_create(Call(slug=f"call-{n}", **past) for n in range(Call.objects.count(), calls))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def main(arguments=()):
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    times = asyncio.run(revocation_ms())
    print(
        f"From revoking a token to its call's end: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms"
    )
    call_command("migrate", verbosity=0)
    owner, browser = create_account("owner", admin=True), Client(headers={"Host": "localhost"})
    browser.force_login(owner)
    bearer = {"Authorization": f"Bearer {issue_token(owner, Token.Kind.PERSONAL)}"}

    def get(path):
        assert browser.get(path, headers=bearer).status_code == 200

    for size in SIZES:
        grow(owner, *size)
        print("{:,} accounts, {:,} tokens and {:,} calls".format(*size), f"on {connection.display_name}")
        for path in ("/auth/me", *LISTS, *ADMIN_LISTS):
            print(f"  GET {path:26} {timed(lambda path=path: get(path))}", flush=True)

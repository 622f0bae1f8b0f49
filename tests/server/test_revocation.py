import asyncio
from types import SimpleNamespace

import pytest

from accounts.models import Token
from accounts.revocation import Revoked, unless_revoked, until_revoked
from calls.runtime.database import in_database
from tests.server.conftest import on_server
from voicehook import news


async def request_of(person):
    return SimpleNamespace(auth=person.account, token=await in_database(person.account.tokens.get))


def revoke(token):
    Token.objects.filter(pk=token.pk).delete()
    news.publish(token.account_id, "revoked")


async def test_a_stream_closes_when_its_token_is_revoked(person):
    request, closed = await request_of(person), []

    async def frames():
        try:
            yield "first"
            await in_database(revoke, request.token)
            await asyncio.Future()
        finally:
            closed.append(True)

    async def read():
        return [frame async for frame in until_revoked(request, frames())]

    assert (on_server(read()), closed) == (["first"], [True])


async def test_a_long_poll_is_refused_when_its_token_is_revoked(person):
    request = await request_of(person)
    assert on_server(unless_revoked(request, asyncio.sleep(0, "answer"))) == "answer"
    await in_database(revoke, request.token)
    with pytest.raises(Revoked):
        on_server(unless_revoked(request, asyncio.sleep(3600)))

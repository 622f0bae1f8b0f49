"""Who may use each endpoint. A new endpoint needs a row in TABLE, and each new `{placeholder}` a line in Things."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import aiohttp
import pytest
from django.conf import settings
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from accounts.actions import create_account, issue_token
from accounts.models import Token
from calls.conversations.reports import check_in
from calls.invites import new_slug
from calls.machines.download import FILE_NAME
from calls.models import Relay
from calls.rings.ringing import ring_on_request
from tests.notifiers import PushService
from tests.server.conftest import numbers
from voicehook.api import api
from voicehook.database import in_database


@dataclass(frozen=True)
class Only:
    callers: frozenset
    body: object = None
    query: str = ""
    form: object = None

    def __or__(self, other):
        return replace(self, callers=self.callers | other.callers)

    def sending(self, body=None, query="", form=None):
        """For an endpoint that checks its input before it asks whose the thing is, or that would wait."""
        return replace(self, body=body, query=query, form=form)


def only(*callers):
    return Only(frozenset(callers))


# The tokens are the owner's, and so is everything that a placeholder names.
OWNER, ADMIN, AGENT = only("owner"), only("admin"), only("agent token")
COSTS, CONTROL, DICTATION = only("costs token"), only("control token"), only("dictation token")
PEOPLE = OWNER | ADMIN | only("stranger")
ANYONE = PEOPLE | AGENT | COSTS | CONTROL | DICTATION | only("anonymous")
OWN_KEY = only()  # an invite, a link or an operator's session opens it, and no account does

TABLE = {
    # Accounts
    "GET /auth/me": PEOPLE | AGENT,
    "GET /auth/me/voice": PEOPLE,
    "PATCH /auth/me/voice": PEOPLE,
    "GET /auth/me/tokens": PEOPLE,
    "POST /auth/me/tokens": PEOPLE,
    "PATCH /auth/me/tokens/{token_id}": OWNER.sending({"name": "a"}),
    "DELETE /auth/me/tokens/{token_id}": OWNER,
    "GET /signin": ANYONE,
    "GET /signin/link": PEOPLE,  # without a code, it sends home those who are signed in already
    "POST /signout": ANYONE,
    "POST /signout/elsewhere": PEOPLE,
    "GET /settings/tokens": PEOPLE,
    "POST /settings/tokens/{token_id}/name": OWNER.sending(form={"name": "a"}),
    "POST /settings/tokens/{token_id}/revoke": OWNER,
    "GET /settings": PEOPLE,
    "GET /settings/account": PEOPLE,
    "GET /settings/data": PEOPLE,
    "GET /auth/me/export": PEOPLE,
    "POST /auth/me/deletion": PEOPLE,
    "GET /phone": PEOPLE,
    # Money
    "GET /usage": PEOPLE,
    "GET /usage.csv": PEOPLE,
    "GET /users/{user_id}/spend": OWNER | ADMIN,
    "GET /users/{user_id}/usage": OWNER | ADMIN,
    "POST /users/{user_id}/usage/reset": ADMIN,
    "POST /usage/costs": PEOPLE | COSTS,
    # Calls
    "GET /": PEOPLE,
    "GET /r/{slug}": OWNER,
    "GET /voice/catalog": PEOPLE,
    "GET /voice/models": PEOPLE,
    "POST /voice/models": PEOPLE,
    "GET /voice/previews/{language}/{voice}": PEOPLE,
    "GET /voice/calls": PEOPLE,
    "POST /voice/calls": PEOPLE,
    "GET /voice/calls/{call_id}": OWNER,
    "POST /voice/calls/{call_id}/tickets": OWNER,
    "GET /api/live/status": ANYONE,
    "POST /api/live-room": PEOPLE.sending({"ttl_seconds": 0}),  # a valid one would log its 503
    "POST /voice/guests": OWN_KEY.sending({"room": "a", "code": "b", "name": "c"}),
    # Dictation and voice notes
    "POST /voice/dictations": PEOPLE | DICTATION,
    "POST /voice/transcriptions": PEOPLE,
    "POST /voice/speech": PEOPLE,
    # History
    "GET /history/": PEOPLE,
    "GET /history/{call_id}": OWNER,
    "GET /history/{call_id}.md": OWNER,
    "GET /history/{call_id}.json": OWNER,
    "GET /history/{call_id}/images/{file_id}": OWNER,
    "POST /history/{call_id}/delete": OWNER,
    # Questions
    "GET /questions": PEOPLE | CONTROL,
    "POST /questions/{question_id}/answer": (OWNER | CONTROL).sending({"verdict": "yes"}),
    # Conversations
    "GET /conversations": PEOPLE | CONTROL,
    "POST /conversations": PEOPLE | CONTROL,
    "GET /conversations/{conversation_id}": OWNER | CONTROL,
    "PATCH /conversations/{conversation_id}": (OWNER | CONTROL).sending({"name": "a"}),
    "DELETE /conversations/{conversation_id}": OWNER | CONTROL,
    "GET /conversations/{conversation_id}/history": OWNER | CONTROL,
    "POST /conversations/{conversation_id}/relay": (OWNER | CONTROL).sending({"text": "a"}),
    "GET /conversations/{conversation_id}/relays/{relay_id}": OWNER | CONTROL,
    "POST /control": PEOPLE | CONTROL,
    "GET /switches": PEOPLE | CONTROL,
    "PUT /switches/{name}": (PEOPLE | CONTROL).sending({"on": True}),
    "POST /api/machines/{key}/report": (PEOPLE | AGENT).sending({"name": "a"}),
    "GET /api/machines/{key}/wait": AGENT.sending(query="timeout=0"),
    "POST /api/machines/{key}/deliveries": AGENT,
    "POST /api/machines/{key}/receipts": AGENT.sending({"id": "0" * 32, "outcome": "failed"}),
    "GET /c/": PEOPLE,
    "GET /c/{conversation_id}": OWNER,
    # Machines
    "GET /settings/machines": PEOPLE,
    "POST /settings/machines/{pairing_id}/unpair": OWNER,
    "POST /api/pairings": ANYONE.sending({"name": "laptop"}),
    "POST /api/pairings/claim": OWN_KEY.sending({"secret": "a"}),
    "DELETE /api/pairings/own": OWN_KEY,
    # Rings
    "GET /voice/rings": PEOPLE,
    "GET /voice/rings/{ring_id}": OWNER,
    "POST /voice/rings/{ring_id}/decline": OWNER,
    "POST /voice/presence": PEOPLE,
    "GET /push/key": PEOPLE,
    "GET /push/subscriptions": PEOPLE,
    "POST /push/subscriptions": PEOPLE,
    "DELETE /push/subscriptions/{device_id}": OWNER,
    "POST /push/renew": OWN_KEY.sending(PushService().subscription),
    "POST /push/test": PEOPLE,
    "POST /push/decline": OWN_KEY.sending({"key": "a"}),
    "GET /settings/telegram": PEOPLE,
    "POST /settings/telegram": PEOPLE,
    "GET /settings/rings": PEOPLE,
    "POST /settings/rings/quiet-hours": PEOPLE,
    "POST /settings/rings/webhooks": PEOPLE,
    "POST /settings/rings/webhooks/{webhook_id}/remove": OWNER,
    "POST /settings/rings/devices/{device_id}/remove": OWNER,
    **{f"POST /api/{name}": PEOPLE | AGENT for name in ("call_me", "notify_me")},
    **{f"POST /api/bridge/{name}": OWN_KEY for name in ("call_me", "notify_me")},
    # The telephone
    "GET /settings/telephone": PEOPLE,
    "POST /voice/phone-calls": (PEOPLE | AGENT).sending({}),
    "GET /voice/phone-calls/{phone_call_id}": OWNER,  # and the agent token that asked for it
    "DELETE /voice/phone-calls/{phone_call_id}": OWNER,
    **{f"POST /telephone/{name}": OWN_KEY for name in ("incoming", "status", "{phone_call_id}/status")},
    "POST /telephone/{phone_call_id}/steps/{step}": OWN_KEY,
    # Operators
    "GET /api/token": OWN_KEY.sending(query="room=a&op_invite=b"),
    "GET /api/card/{file_id}": OWN_KEY,
    "GET /api/card/{slug}/{file_id}": OWN_KEY,
    **{f"POST /api/{name}": OWN_KEY for name in ("card/image", "cli/call_me", "cli/notify_me", "livekit/webhook")},
    "POST /api/bridge/join": OWN_KEY.sending({"invite_url": "/r/a?invite=b", "label": "c"}),
    "GET /api/bridge/file/{file_id}": OWN_KEY,
    **{f"GET /api/bridge/{name}": OWN_KEY for name in ("next", "events", "info", "status", "decisions")},
    **{f"POST /api/bridge/{name}": OWN_KEY for name in ("say", "send", "status", "activity", "decide", "show")},
    **{f"POST /api/bridge/{name}": OWN_KEY for name in ("ui", "visual", "vocab", "data", "upload", "leave")},
    "POST /api/bridge/voices": OWN_KEY,
    # The site
    "GET /agent/SKILL.md": ANYONE,
    "GET /docs": ANYONE,
    "GET /openapi.json": ANYONE,
    f"GET /bridgectl/{FILE_NAME}": ANYONE,
    "GET /healthz": ANYONE,
    "POST /language": ANYONE,
    "GET /translations.js": ANYONE,
    "GET /offline": ANYONE,
    "GET /service-worker.js": ANYONE,
    "GET /admin/": ADMIN,
}


class Things:
    """What the placeholders stand for, made anew for each request."""

    def __init__(self, owner):
        self.owner = owner

    def __getitem__(self, placeholder):
        return getattr(self, placeholder)

    @cached_property
    def call(self):
        times = dict.fromkeys(["started_at", "ended_at", "lease_until"], timezone.now())
        return self.owner.calls.create(slug=new_slug(), language="en", state="ended", reason="hangup", **times)

    language, voice = "en", "ljspeech"
    call_id = property(lambda self: self.call.pk)
    slug = property(lambda self: self.call.slug)
    ring_id = property(lambda self: ring_on_request(self.owner).pk)
    device_id = property(lambda self: self.owner.devices.create(endpoint=f"https://push.invalid/{next(numbers)}").pk)
    webhook_id = property(lambda self: self.owner.webhooks.create(url="https://hook.invalid/").pk)
    user_id = property(lambda self: self.owner.pk)
    token_id = property(lambda self: self.owner.tokens.create(kind="agent", digest=new_slug()).pk)
    file_id = property(lambda self: self.call.files.create(is_card=True, mime="image/png", size=0, content=b"").pk)

    @cached_property
    def conversation_id(self):
        return self.owner.conversations.create(agent="claude", session_id="s", last_activity_at=timezone.now()).pk

    name, step = "duty", 0
    phone_call_id = property(lambda self: self.owner.phone_calls.create(purpose="third_party", state="ended").pk)
    relay_id = property(lambda self: Relay.objects.create(conversation_id=self.conversation_id).pk)
    key = property(lambda self: check_in(self.owner.tokens.filter(kind="agent").first(), "laptop", "Laptop").key)

    @property
    def pairing_id(self):
        return self.owner.pairings.create(code=next(numbers), digest=next(numbers), state="paired").pk

    @property
    def question_id(self):
        return self.owner.questions.create(call=self.call, key="d1", number=1, asked_at=timezone.now()).pk


CSRF = "a" * 32


def credentials():
    """A person brings a token for REST and a cookie for pages."""

    def bearer(account, kind, *scopes):
        return {"Authorization": f"Bearer {issue_token(account, kind, scopes=scopes)}"}

    def person(account):
        browser = Client()
        browser.force_login(account)
        cookie = f"{settings.SESSION_COOKIE_NAME}={browser.session.session_key}; {settings.CSRF_COOKIE_NAME}={CSRF}"
        return {"Cookie": cookie, **bearer(account, Token.Kind.PERSONAL)}

    owner, stranger, admin = (create_account(f"person{next(numbers)}", admin=n == 2) for n in range(3))
    return owner, {
        "anonymous": {},
        "agent token": bearer(owner, Token.Kind.AGENT),
        **{f"{scope} token": bearer(owner, Token.Kind.SCOPED, scope) for scope in Token.Scope},
        "stranger": person(stranger),
        "admin": person(admin),
        "owner": person(owner),
    }


async def lets_in(method, address, headers, **content):
    headers = {"Cookie": f"{settings.CSRF_COOKIE_NAME}={CSRF}", "X-CSRFToken": CSRF, **headers}
    async with aiohttp.request(method, address, headers=headers, allow_redirects=False, **content) as reply:
        assert reply.status not in (405, 500)
        return reply.status not in (401, 403, 404) and "?next=" not in reply.headers.get("Location", "")


def routes(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        route = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(entry.pattern))
        yield from routes(entry, route) if isinstance(entry, URLResolver) else [route]


def test_the_table_has_every_endpoint_and_no_other():
    paths = api.get_openapi_schema()["paths"]
    operations = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert operations - TABLE.keys() == set()
    served = {route for route in routes(get_resolver()) if not re.match(r"/admin/.|/\^(api|static)/", route)}
    assert served == {row.split()[1] for row in TABLE}


@pytest.mark.parametrize("row", TABLE)
async def test_an_endpoint_lets_in_only_those_it_is_for(url, row):
    (method, path), rule = row.split(), TABLE[row]
    owner, callers = await in_database(credentials)
    let_in = set()
    for caller, headers in callers.items():
        address = url + await in_database(path.format_map, Things(owner))
        if await lets_in(method, f"{address}?{rule.query}", headers, json=rule.body, data=rule.form):
            let_in.add(caller)
    assert let_in == rule.callers


async def test_every_page_of_the_admin_turns_others_away(url):
    owner, callers = await in_database(credentials)
    pages = {route for route in routes(get_resolver()) if re.fullmatch(r"/admin/[\w/{}]+", route)}
    assert len(pages) > 20
    for page in pages - {"/admin/login/", "/admin/logout/", "/admin/password_change/"}:
        assert not await lets_in("GET", url + re.sub("{.*?}", str(owner.pk), page), callers["owner"]), page

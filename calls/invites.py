"""An invite names a call and carries a signature. It lets agents, or guests, in for as long as the call lasts."""

import secrets
import string
import time
from typing import Literal

from django.core.cache import cache
from django.core.signing import Signer
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare, get_random_string

from calls.endings import CallOver
from calls.models import Call
from voicehook.addresses import client_address
from voicehook.refusal import Refusal

Kind = Literal["invite", "guest"]

WRONG_INVITES_A_MINUTE = 20
SLUG_WORDS = (
    ("amber", "brisk", "calm", "clear", "deep", "early", "keen", "mild", "quiet", "swift", "tall", "warm"),
    ("crane", "finch", "fox", "hare", "heron", "lark", "lynx", "moth", "otter", "owl", "seal", "wren"),
    ("bay", "brook", "cliff", "cove", "dune", "field", "grove", "hill", "lake", "marsh", "ridge", "wood"),
)


def new_slug() -> str:
    return "-".join([*map(secrets.choice, SLUG_WORDS), get_random_string(8, string.ascii_uppercase + string.digits)])


def _code(slug: str, kind: Kind) -> str:
    return Signer(salt=f"calls.{kind}").signature(slug)


def room_url(site: str, call: Call) -> str:
    return f"{site}{reverse('room', args=[call.slug])}"


def invite_url(site: str, call: Call, kind: Kind = "invite") -> str:
    return f"{room_url(site, call)}?{kind}={_code(call.slug, kind)}"


def invited_call(request: HttpRequest, slug: str, code: str, kind: Kind = "invite") -> Call:
    if not code or code == "1":
        raise Refusal(403, "invite_missing", f"operator invite required: use the whole link, with its ?{kind}= part.")
    if not constant_time_compare(code, _code(slug, kind)):
        _count_failure(request)
        raise Refusal(403, "invite_wrong", "invalid invite: the code does not belong to this call. Copy it again.")
    call = Call.objects.filter(slug=slug).first()
    if call is None or call.state == Call.State.ENDED:
        raise CallOver(call.reason if call else "deleted")
    return call


def _count_failure(request: HttpRequest) -> None:
    """A right code is never refused, because a team shares one address."""
    key = f"wrong-invites:{client_address(request)}:{int(time.time() // 60)}"
    cache.add(key, 0, 120)
    if cache.incr(key) > WRONG_INVITES_A_MINUTE:
        raise Refusal(429, "rate_limited", "Too many wrong invites from this address. Copy the link again, and wait.")

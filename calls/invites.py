"""An invite names a call and carries a signature. It lets agents in for as long as the call lasts."""

import secrets
import string

from django.conf import settings
from django.core.signing import Signer
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare, get_random_string

from calls.endings import CallOver
from calls.models import Call
from voicehook.refusal import Refusal

SLUG_WORDS = (
    ("amber", "brisk", "calm", "clear", "deep", "early", "keen", "mild", "quiet", "swift", "tall", "warm"),
    ("crane", "finch", "fox", "hare", "heron", "lark", "lynx", "moth", "otter", "owl", "seal", "wren"),
    ("bay", "brook", "cliff", "cove", "dune", "field", "grove", "hill", "lake", "marsh", "ridge", "wood"),
)


def new_slug() -> str:
    return "-".join([*map(secrets.choice, SLUG_WORDS), get_random_string(8, string.ascii_uppercase + string.digits)])


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def _code(slug: str) -> str:
    return Signer(salt="calls.invite").signature(slug)


def invite_url(site: str, call: Call) -> str:
    return f"{site}{reverse('invite', args=[call.slug])}?invite={_code(call.slug)}"


def invited_call(slug: str, code: str) -> Call:
    if not code or code == "1":
        raise Refusal(403, "invite_missing", "operator invite required: use the whole link, with its ?invite= part.")
    if not constant_time_compare(code, _code(slug)):
        raise Refusal(403, "invite_wrong", "invalid invite: the code does not belong to this call. Copy it again.")
    call = Call.objects.filter(slug=slug).first()
    if call is None or call.state == Call.State.ENDED:
        raise CallOver(call.reason if call else "deleted")
    return call

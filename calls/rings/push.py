"""Web push: the installation's key, and what a push service and the service worker are told."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.core import signing
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from py_vapid import Vapid
from py_vapid.utils import b64urlencode
from pydantic_core import to_json
from yarl import URL

from accounts.models import InstanceSettings
from calls.models import Device, Ring
from calls.rings.shapes import in_own_language, shown
from voicehook.refusal import Refusal

NOTICE_LIFETIME = timedelta(hours=1)
TOKEN_LIFETIME = timedelta(hours=12)
DECLINING = "rings.decline"


def _key() -> Any:
    """It derives from SECRET_KEY, so all servers sign alike and a copy of the database cannot."""
    key = Vapid.from_raw(b64urlencode(salted_hmac("rings.push", "", algorithm="sha256").digest()).encode())
    key.conf["no-strict"] = True  # its check of `sub` turns down an address with a port
    return key


def public_key() -> str:
    return str(b64urlencode(_key().public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)))


def headers(device: Device, ring: Ring) -> dict[str, str]:
    now, is_notice = timezone.now(), ring.kind == Ring.Kind.NOTICE
    contact = settings.PUBLIC_URL if settings.PUBLIC_URL.startswith("https:") else "mailto:voicehook@localhost"
    claims = {"aud": str(URL(device.endpoint).origin()), "sub": contact, "exp": int((now + TOKEN_LIFETIME).timestamp())}
    lifetime = NOTICE_LIFETIME if is_notice else timedelta(seconds=InstanceSettings.current().ring_seconds)
    return {
        **_key().sign(claims),
        "Content-Encoding": "aes128gcm",
        "TTL": str(max(1, int((ring.expires_at - now if ring.expires_at else lifetime).total_seconds()))),
        "Urgency": "normal" if is_notice else "high",
        "Topic": ring.pk.hex,  # so that a repeat after a crash replaces the first
    }


def message(ring: Ring) -> bytes:
    """In its final words, since the service worker has no catalogue."""
    with in_own_language(ring):
        words = shown(ring)
        more = _("and %(count)s more") % {"count": words.more} if words.more else ""
        fields: dict[str, object] = {"id": ring.pk, "title": words.title, "text": f"{words.text}\n{more}".strip()}
        if ring.kind != Ring.Kind.NOTICE:
            # So that Accept is not taken for a yes to what the text asks.
            fields["title"] = _("%(name)s is calling") % {"name": words.title}
            fields["actions"] = [
                {"action": "accept", "title": _("Pick up")},
                {"action": "decline", "title": _("Not now")},
            ]
            fields["declineKey"] = signing.dumps([ring.account_id, ring.pk.hex], salt=DECLINING)
    return to_json(fields)


def ring_of(decline_key: str) -> tuple[int, UUID]:
    """The key lets a notification decline its own ring, on a device whose sign-in has run out."""
    try:
        account_id, ring_id = signing.loads(decline_key, salt=DECLINING)
    except signing.BadSignature:
        raise Refusal(403, "key_wrong", "That key is not from a ring's notification.") from None
    return account_id, UUID(ring_id)

"""The devices and webhooks on which a person has asked to be rung."""

import base64
from typing import Annotated

from cryptography.hazmat.primitives.asymmetric.ec import SECP256R1, EllipticCurvePublicKey
from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, field_validator

from accounts.models import Account, Token
from calls.models import Device, Webhook
from calls.rings import addresses, dispatches, ringing
from voicehook.refusal import Refusal
from voicehook.schema import Text

MOST_DEVICES, MOST_WEBHOOKS = 20, 5
BASE64URL = r"^[A-Za-z0-9_-]+=*$"


class Keys(BaseModel):
    p256dh: Annotated[str, Field(max_length=100, pattern=BASE64URL)]
    auth: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{22}(==)?$")]

    @field_validator("p256dh")
    @classmethod
    def on_the_curve(cls, key: str) -> str:
        point = base64.urlsafe_b64decode(f"{key}==")
        if len(point) != 65:
            raise ValueError("It must be an uncompressed P-256 point")
        EllipticCurvePublicKey.from_encoded_point(SECP256R1(), point)
        return key


class Subscription(BaseModel):
    """What a browser's `PushSubscription.toJSON()` gives, and a name."""

    endpoint: Text
    keys: Keys
    name: Annotated[Text, Field(min_length=1, max_length=60)] = "Browser"


@transaction.atomic
def add_device(account: Account, subscription: Subscription, token: Token | None) -> Device:
    """A browser has one subscription, which goes to whoever turned it on last."""
    endpoint, ring = addresses.checked(subscription.endpoint), ringing.review(account.pk)
    if account.devices.exclude(endpoint=endpoint).count() >= MOST_DEVICES:
        raise Refusal(409, "too_many", _("You have %(most)s devices. Remove one first.") % {"most": MOST_DEVICES})
    Device.objects.filter(endpoint=endpoint).exclude(account=account).delete()
    fields = {"name": subscription.name, "token": token, **subscription.keys.model_dump()}
    device = account.devices.update_or_create(endpoint=endpoint, defaults=fields)[0]
    if ring:
        dispatches.announce(ring)
    return device


@transaction.atomic
def renew_device(device: Device, subscription: Subscription) -> None:
    endpoint = addresses.checked(subscription.endpoint)
    Device.objects.filter(endpoint=endpoint).exclude(pk=device.pk).delete()
    Device.objects.filter(pk=device.pk).update(endpoint=endpoint, **subscription.keys.model_dump())


@transaction.atomic
def add_webhook(account: Account, url: str) -> Webhook:
    url, ring = addresses.checked(url), ringing.review(account.pk)
    if account.webhooks.exclude(url=url).count() >= MOST_WEBHOOKS:
        raise Refusal(409, "too_many", _("You have %(most)s webhooks. Remove one first.") % {"most": MOST_WEBHOOKS})
    webhook = account.webhooks.get_or_create(url=url)[0]
    if ring:
        dispatches.announce(ring)
    return webhook

from datetime import datetime
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import BaseModel, Field

from accounts.auth import AccountRequest, person
from calls.models import Device, Dispatch, Ring
from calls.rings import attention, device_cookie, log, push, ringing, routes
from calls.rings.shapes import Logged, Shown, logged, shown
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema

ring_routes, push_routes = (Router(tags=["Rings"], auth=person, by_alias=True) for _ in range(2))


class Presence(CamelSchema):
    visible: bool | None = Field(None, description="A page in view has a few seconds' head start over push.")
    ringing: UUID | None = Field(None, description="The ring that the person can see or hear here. Its time starts.")


class Current(CamelSchema):
    ring: Shown | None


class PublicKey(CamelSchema):
    public_key: str


class Subscribed(CamelSchema):
    id: UUID
    name: str
    created_at: datetime


class DeclineKey(BaseModel):
    key: str = Field(max_length=300)


@ring_routes.get("/rings", response=list[Logged])
def recent_rings(request: AccountRequest) -> list[Logged]:
    """The newest twenty, with what became of each on each route."""
    return [logged(ring) for ring in log.recent(request.auth)]


@ring_routes.get("/rings/{ring_id}", response=Shown)
def open_ring(request: AccountRequest, ring_id: UUID) -> Shown:
    """To accept it, give its id as `ringId` to `POST /voice/calls`."""
    return shown(ringing.own_ring(request.auth.pk, ring_id))


@ring_routes.post("/rings/{ring_id}/decline", response=Shown)
def decline_ring(request: AccountRequest, ring_id: UUID) -> Shown:
    return shown(ringing.decline(request.auth.pk, ring_id))


@ring_routes.post("/presence", response=Current)
def report_presence(request: AccountRequest, presence: Presence) -> Current:
    """Send it on connecting to `/events`, on a ring, and every 15 s while in view."""
    if presence.visible is not None:
        attention.note_page(request.auth.pk, visible=presence.visible)
    if presence.ringing and (noticed := request.auth.rings.filter(pk=presence.ringing).first()):
        ringing.record(noticed, "page", Dispatch.Outcome.SENT)
    ring = ringing.open_ring(request.auth.pk) and ringing.review(request.auth.pk)
    return Current(ring=shown(ring) if ring else None)


@push_routes.get("/key", response=PublicKey)
def push_key(request: AccountRequest) -> PublicKey:
    """The `applicationServerKey` to subscribe with."""
    return PublicKey(public_key=push.public_key())


@push_routes.get("/subscriptions", response=list[Subscribed])
def subscriptions(request: AccountRequest) -> list[Device]:
    return list(request.auth.devices.all())


@push_routes.post("/subscriptions", response=Subscribed)
def subscribe(request: AccountRequest, subscription: routes.Subscription, response: HttpResponse) -> Device:
    device = routes.add_device(request.auth, subscription, request.token)
    device_cookie.remember(response, device)
    return device


@push_routes.post("/renew", response={204: None}, auth=None)
def renew_subscription(request: HttpRequest, subscription: routes.Subscription, response: HttpResponse) -> None:
    """For the service worker, when its browser has replaced the subscription. The device's cookie is its key."""
    if not (device := device_cookie.own_device(request).first()):
        raise Refusal(403, "no_device", "This browser is not one of the devices that are rung.")
    routes.renew_device(device, subscription)
    device_cookie.remember(response, device)


@push_routes.delete("/subscriptions/{device_id}", response={204: None})
def unsubscribe(request: AccountRequest, device_id: UUID) -> None:
    if not request.auth.devices.filter(pk=device_id).delete()[0]:
        raise Refusal(404, "no_device", "You have no device with that id.")


@push_routes.post("/test", response=Shown)
def ring_as_test(request: AccountRequest) -> Shown:
    """Rings on every route at once, whatever the switches and quiet hours say."""
    return shown(ringing.ring_on_request(request.auth, Ring.Kind.TEST))


@push_routes.post("/decline", response={204: None}, auth=None)
def decline_from_notification(request: HttpRequest, given: DeclineKey) -> None:
    ringing.decline(*push.ring_of(given.key))

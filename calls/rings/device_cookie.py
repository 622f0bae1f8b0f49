"""Names this browser's subscription, so that signing out can end it and the service worker can renew it.

It is signed, or a copy of the database would be enough to send a person's rings elsewhere.
"""

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from calls.models import Device

NAME = "voicehook_device"
AGE_S = 400 * 24 * 3600  # no browser keeps one longer


def remember(response: HttpResponse, device: Device) -> None:
    is_secure = settings.SESSION_COOKIE_SECURE
    response.set_signed_cookie(NAME, str(device.pk), max_age=AGE_S, secure=is_secure, httponly=True, samesite="Lax")


def own_device(request: HttpRequest) -> QuerySet[Device]:
    named = request.get_signed_cookie(NAME, None)
    return Device.objects.filter(pk=named) if named else Device.objects.none()

"""Whose wrong passwords django-axes counts together.

Addresses play no part: a team shares one, a proxy hides them, and a guesser has many. A browser that has signed in to
an account before has a count of its own there. All others share one for each name, so a stranger who uses it up
cannot keep the owner out.
"""

import secrets
import threading
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.models import Account
from voicehook.database import release_connection

COOKIE = "voicehook_browser"
KNOWN_FOR = timedelta(days=365)

# Guesses that were sent together would all be tried before the first was counted, and take every core from the calls.
_one_at_a_time = threading.Lock()


def counted_as(request: HttpRequest, credentials: dict[str, str]) -> str:
    name = credentials["username"].casefold()
    return f"{request.get_signed_cookie(COOKIE, '', salt=name, max_age=KNOWN_FOR)}:{name}"


def remember_browser(response: HttpResponse, account: Account) -> HttpResponse:
    response.set_signed_cookie(
        COOKIE,
        secrets.token_hex(8),
        salt=account.username.casefold(),
        max_age=KNOWN_FOR,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def account_with_password(request: HttpRequest, name: str, password: str) -> Account | None:
    release_connection()
    with _one_at_a_time:
        account = authenticate(request, username=name, password=password)
    if getattr(request, "axes_locked_out", False):
        advice = _("Too many wrong passwords. Wait 15 minutes, or ask an admin for a sign-in link.")
        raise ValidationError(advice, code="throttled")
    return account

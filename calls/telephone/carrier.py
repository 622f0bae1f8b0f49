"""The way to Twilio, through its SDK, which is loaded on first use and never repeats a request."""

import contextlib
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from calls.models import Carrier, PhoneCall
from voicehook.refusal import Refusal

TIMEOUT_S = 8
RING_S = 40
DETECTION = {
    "machine_detection": "Enable",
    "machine_detection_timeout": 8,  # s of our silence, at most, while the carrier decides
    "machine_detection_speech_threshold": 4000,  # ms; at its own 2,400 a shop's greeting counts as a machine's
}
STREAM_PATH = "/ws/telephone"
FINAL = {"completed": "hangup", "busy": "busy", "no-answer": "no_answer", "failed": "failed", "canceled": "cancelled"}


class CarrierFailed(Refusal):
    def __init__(self, problem: str, *, may_have_acted: bool = False) -> None:
        super().__init__(502, "carrier_failed", f"Twilio {problem}.")
        self.may_have_acted = may_have_acted


class Status(NamedTuple):
    name: str
    seconds: int = 0
    microusd: int | None = None  # known only some time after the end
    is_foreign: bool = False  # the price is in another currency, so `microusd` will never be known


def configured() -> Carrier:
    carrier = Carrier.objects.first()
    if carrier is None:
        problem = _("This server has no telephone. An admin can add a carrier.")
    elif not carrier.auth_token:
        problem = _("The carrier’s auth token cannot be read. An admin must enter it again.")
    elif not settings.PUBLIC_URL:
        problem = _("The carrier cannot reach this server. An admin must set VOICEHOOK_URL.")
    else:
        return carrier
    raise Refusal(503, "no_telephone", problem)


def address(view: str, *arguments: object) -> str:
    return settings.PUBLIC_URL + reverse(f"telephone:{view}", args=arguments)


def stream_address() -> str:
    return f"ws{settings.PUBLIC_URL.removeprefix('http')}{STREAM_PATH}"


def is_signed(url: str, fields: Mapping[str, object], signature: str) -> bool:
    from twilio.request_validator import RequestValidator

    carrier = Carrier.objects.first()
    return bool(
        carrier and carrier.auth_token and RequestValidator(carrier.auth_token).validate(url, fields, signature)
    )


def dial(phone: PhoneCall) -> str:
    """The carrier holds the call to the minutes that are paid for, whatever becomes of this server."""
    with client() as (twilio, carrier):
        made = twilio.calls.create(
            to=phone.number,
            from_=carrier.number,
            url=address("step", phone.pk, 0),
            status_callback=address("status", phone.pk),
            timeout=RING_S,
            time_limit=phone.paid_minutes * 60,
            **(DETECTION if phone.hangs_up_on_voicemail else {}),
        )
    return str(made.sid)


def hang_up(sid: str) -> None:
    with client() as (twilio, _carrier):
        twilio.calls(sid).update(status="completed")


def status_of(sid: str) -> Status:
    with client() as (twilio, _carrier):
        found = twilio.calls(sid).fetch()
    microusd = None if found.price is None else int(abs(Decimal(found.price)) * 10**6)
    is_foreign = bool(microusd) and str(found.price_unit).upper() != "USD"
    return Status(found.status, int(found.duration or 0), None if is_foreign else microusd, is_foreign)


@contextlib.contextmanager
def client() -> Iterator[tuple[Any, Carrier]]:
    """Twilio's own messages are left out, because they quote numbers."""
    from requests import RequestException
    from twilio.base.exceptions import TwilioException, TwilioRestException
    from twilio.http.http_client import TwilioHttpClient
    from twilio.rest import Client
    from urllib3.exceptions import ConnectTimeoutError

    carrier = configured()
    http = TwilioHttpClient(pool_connections=False, timeout=TIMEOUT_S)
    twilio = Client(carrier.account_sid, carrier.auth_token, http_client=http)
    twilio.api.base_url = settings.TWILIO_URL
    try:
        yield twilio, carrier
    except TwilioRestException as error:
        raise _refused(error.status, error.code) from None
    except TwilioException as error:  # from a list, with the response
        raise _refused(getattr(error.args[-1], "status_code", 502), None) from None
    except (RequestException, ValueError) as error:
        if any(isinstance(getattr(cause, "reason", None), ConnectTimeoutError) for cause in error.args):
            raise CarrierFailed("cannot be reached") from None
        raise CarrierFailed("gave no usable answer", may_have_acted=True) from None


def _refused(status: int, code: int | None) -> CarrierFailed:
    problem = "refused the account SID or the auth token" if status == 401 else f"answered {status}"
    advice = f". See https://www.twilio.com/docs/errors/{code} for why" if code else ""
    return CarrierFailed(problem + advice, may_have_acted=status >= 500)

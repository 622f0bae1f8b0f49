"""Telephone numbers, from how people type them to whether they may be dialled."""

import phonenumbers
from django.utils.translation import gettext as _
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from calls.models import Carrier
from voicehook.refusal import Refusal

LONGEST_TYPED = 60
ORDINARY = (
    PhoneNumberType.FIXED_LINE,
    PhoneNumberType.MOBILE,
    PhoneNumberType.FIXED_LINE_OR_MOBILE,
    PhoneNumberType.TOLL_FREE,
    PhoneNumberType.VOIP,
)


def parsed(typed: str, home: str | None = None) -> str:
    """In E.164. Without a country code, it is read as a number of the country `home`."""
    typed = " ".join(typed.split())
    readings = [typed, f"+{typed[2:]}"] if typed.startswith("00") else [typed]  # also where 00 is not the prefix
    for reading in readings if len(typed) <= LONGEST_TYPED else ():
        try:
            number = phonenumbers.parse(reading, home)
        except phonenumbers.NumberParseException:
            continue
        if number.extension:
            raise Refusal(422, "bad_number", _("An extension cannot be dialled. Give a direct number."))
        if phonenumbers.is_valid_number(number):
            return phonenumbers.format_number(number, PhoneNumberFormat.E164)
    raise Refusal(422, "bad_number", _("That is not a whole telephone number. Begin with + and the country code."))


def diallable(typed: str, carrier: Carrier) -> str:
    number = parsed(typed, country_of(carrier.number))
    if (country := country_of(number)) not in carrier.countries.split():
        facts = {"country": country, "allowed": ", ".join(carrier.countries.split())}
        detail = _("That number is in %(country)s. An admin has allowed only these countries: %(allowed)s.") % facts
        raise Refusal(403, "country_not_allowed", detail)
    if not (carrier.allows_special_numbers or _kind_of(number) in ORDINARY):
        raise Refusal(403, "special_number", _("Premium-rate and other special numbers are not dialled."))
    if number == carrier.number:
        raise Refusal(422, "bad_number", _("That is this server’s own number."))
    return number


def country_of(number: str) -> str:
    """Not the calling code, which some dear destinations share with cheap ones, as Jamaica does with the US."""
    return phonenumbers.region_code_for_number(phonenumbers.parse(number)) or ""


def price_items(number: str) -> list[str]:
    """What an admin's price for it may be called, most exact first."""
    country, kind = country_of(number), _kind_of(number)
    if kind not in ORDINARY:
        return [f"{country} special"]
    return [f"{country} mobile", country] if kind == PhoneNumberType.MOBILE else [country]


def written(number: str) -> str:
    return phonenumbers.format_number(phonenumbers.parse(number), PhoneNumberFormat.INTERNATIONAL)


def _kind_of(number: str) -> int:
    return phonenumbers.number_type(phonenumbers.parse(number))

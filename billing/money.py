"""Money is a whole number of micro-USD."""

import re
import unicodedata
from decimal import Decimal

from django.utils.formats import number_format
from django.utils.translation import get_language

from voicehook.refusal import Refusal

MICRO = 1_000_000
TOO_MUCH = 10_000_000 * MICRO
LONGEST_TYPED = 40

CURRENCY = re.compile(r"^(?:us\$|\$|usd)|(?:us\$|\$|usd|dollars?)$")
NUMBER = re.compile(
    r"(?P<whole>[0-9]*|[1-9][0-9]{0,2}(?P<gap>[.,'’ ])[0-9]{3}(?:(?P=gap)[0-9]{3})*)"
    r"(?:(?!(?P=gap))[.,](?P<fraction>[0-9]*|-))?"
)
ONE_OR_A_THOUSAND = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def parse_usd(typed: str) -> int:
    def refusal(why: str) -> Refusal:
        return Refusal(422, "invalid", f'"{typed[:LONGEST_TYPED]}" is not an amount. {why}')

    if len(typed.strip()) > LONGEST_TYPED:
        raise refusal("It is too long.")
    bare = CURRENCY.sub("", unicodedata.normalize("NFKC", typed).strip().lower()).strip()
    if bare.startswith(("-", "−", "–")):
        raise refusal("It cannot be negative.")
    if ONE_OR_A_THOUSAND.fullmatch(bare):
        raise refusal(f"It can be read in two ways. Write {re.sub('[.,]', '', bare)} or {bare}0.")
    if not (number := NUMBER.fullmatch(bare)) or not re.search("[0-9]", bare):
        raise refusal("Write US dollars, such as 5, $1,200.50 or 5,50.")
    whole, fraction = re.sub(r"\D", "", number["whole"]), (number["fraction"] or "").rstrip("-0")
    if len(fraction) > 6:
        raise refusal("It can have six decimals at most.")
    if (microusd := int(whole + fraction.ljust(6, "0"))) >= TOO_MUCH:
        raise refusal("It must be under ten million dollars.")
    return microusd


def in_usd(microusd: int) -> Decimal:
    return Decimal(microusd).scaleb(-6)


def as_typed(microusd: int) -> str:
    """Exact, and in a form that `parse_usd` takes back."""
    text = re.sub("0{1,4}$", "", f"{in_usd(microusd):f}")
    return f"{text}0" if ONE_OR_A_THOUSAND.fullmatch(text) else text


def exact(microusd: int | None) -> str:
    return "none" if microusd is None else f"{as_typed(microusd)} USD"


def dollars(microusd: int) -> str:
    """For reading, in the reader's language: in cents, unless that would hide all of it."""
    size = in_usd(abs(microusd))
    rounded = size.normalize() if 0 < size < Decimal("0.01") else round(size, 2)
    sign, number = "−" if microusd < 0 else "", number_format(rounded, force_grouping=True)
    return f"{sign}{number}\N{NO-BREAK SPACE}$" if get_language() == "de" else f"{sign}${number}"

"""Money is a whole number of micro-USD."""

import re
from decimal import Decimal

from voicehook.refusal import Refusal

MICRO = 1_000_000
# At most two decimals: "1,000" and "1.000" mean different amounts to different people.
AMOUNT = re.compile(r"\$?\s*([0-9]{1,7}(?:[.,][0-9]{1,2})?)\s*(?:\$|usd)?", re.IGNORECASE)


def parse_usd(typed: str) -> int:
    if amount := AMOUNT.fullmatch(typed.strip()):
        return int(Decimal(amount[1].replace(",", ".")) * MICRO)
    raise Refusal(
        422, "invalid", f'"{typed}" is not an amount. Write dollars from 0 to 9999999.99, such as 5 or $1200.50.'
    )

"""Dates, times, versions, prices and measures, where espeak-ng would not read them as a person does.

A name in capitals in a pattern stands for any entry of that table of the language.
"""

import re
from collections.abc import Callable, Iterable

from calls.speech.text.wording import Wording

Rule = tuple[str, Callable[[re.Match[str], Wording], str]]  # a pattern, and how to say a match

NUMBER = r"\d{1,15}(?:[.,]\d{1,15}){0,4}"
DAY, MONTH = r"3[01]|[12]\d|0?[1-9]", r"1[0-2]|0?[1-9]"


def any_of(choices: Iterable[str]) -> str:
    """A pattern for the longest of the choices; it never matches if there are none."""
    return f"(?:{'|'.join(map(re.escape, sorted(choices, key=len, reverse=True))) or '(?!)'})"


def _number(written: str, wording: Wording) -> str:
    if re.fullmatch(r"(19|20)[1-9]\d", written):
        return wording.phrase("year", century=written[:2], year=written[2:])
    return wording.numbers.get(written, written)


def _counted(amount: str, names: list[str], wording: Wording) -> str:
    one, many = names
    amount = re.sub(r"^(\d+)\.(?=\d\d?$)|^(0)\.", rf"\1\2{wording.phrase('decimal_point')}", amount)
    return one if amount == "1" else f"{amount} {many}"


def _date(year: str, month: str, day: str, wording: Wording) -> str:
    if months := wording.lists["months"]:
        month, day = months[int(month) - 1], wording.ordinal(int(day))
    return wording.phrase("date", year=_number(year, wording), month=month, day=day)


def _iso_date(found: re.Match[str], wording: Wording) -> str:
    year, month, day, hour, minute = found.groups()
    return _date(year, month, day, wording) + (f", {_time(hour, minute, wording)}" if hour else "")


def _day_of_month(found: re.Match[str], wording: Wording) -> str:
    return wording.ordinal(int(found[1]))


def _time(hour: str, minute: str, wording: Wording) -> str:
    phrase = "time" if int(minute) >= 10 else "time_early" if int(minute) else "time_sharp"
    return wording.phrase(phrase, hour=int(hour), minute=int(minute))


def _address(found: re.Match[str], wording: Wording) -> str:
    return found[0].replace(".", f" {wording.signs['.']} ")


def _version(found: re.Match[str], wording: Wording) -> str:
    number = found[0].lstrip("vV").replace(".", wording.phrase("version_point"))
    return wording.phrase("version", number=number) if found[0][0] in "vV" else number


def _price(currency: str, amount: str, scale: str | None, wording: Wording) -> str:
    names = wording.currencies[currency]
    if scale:
        return f"{_counted(amount, wording.units.get(scale, [f'1 {scale}', scale]), wording)} {names[1]}"
    if not (priced := re.fullmatch(r"(.+)[.,](\d\d)", amount)):
        return _counted(amount, names, wording)
    whole, cents = _counted(priced[1], names, wording), int(priced[2])
    if cents and priced[1] == "0" and currency != "£":
        return _counted(str(cents), wording.currencies["¢"], wording)
    return f"{whole} {cents}" if cents else whole


def _measure(found: re.Match[str], wording: Wording) -> str:
    amount, unit = found.groups()
    if unit == "s" and (amount in wording.numbers or re.fullmatch(r"(19|20)\d0", amount)):  # 404s, the 1990s
        return f"{_number(amount, wording)}s"
    return _counted(amount, wording.units[unit], wording)


def _saying(phrase: str) -> Callable[[re.Match[str], Wording], str]:
    return lambda found, wording: wording.phrase(phrase)


QUANTITY_RULES: list[Rule] = [
    (rf"\b(\d{{4}})-({MONTH})-({DAY})(?!\d)(?:T(\d\d):(\d\d)[\d:.+Z-]*)?", _iso_date),
    (rf"\b({DAY})\.({MONTH})\.(20\d\d)\b", lambda found, wording: _date(found[3], found[2], found[1], wording)),
    (rf"\b({DAY})\.(?=MONTHS)", _day_of_month),
    (
        r"(?<![\w:.])([01]?\d|2[0-4]):([0-5]\d)(?![\d:])HOUR_WORDS?",
        lambda found, wording: _time(found[1], found[2], wording),
    ),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}\b", _address),
    (r"(?:(?<=\.\d)|(?<=\.\d\d)|(?<=\.\d{3})|(?<=host)|^):(?=\d{2,5}\b)", _saying("port")),
    (r"(?<=[a-z]):(?=\d+(?:[:-]\d+)?$)", lambda found, wording: wording.phrase("line") * ("." in found.string)),
    (r"\b[vV]\d+(?:\.\d+)+|(?<=[A-Za-z=^])\d+(?:\.\d+)+|(?!\d{1,3}(?:\.\d{3})+\b)\d+(?:\.\d+){2,}", _version),
    (
        rf"(CURRENCY)({NUMBER})((?:SCALES|[kM])\b)?",
        lambda found, wording: _price(found[1], found[2], found[3], wording),
    ),
    (rf"({NUMBER})(CURRENCY)", lambda found, wording: _price(found[2], found[1], None, wording)),
    (rf"(?<![A-Za-z])({NUMBER})(UNIT)\b", _measure),
    (r"^(\d+)/(\d+)$", lambda found, wording: wording.phrase("fraction", part=found[1], whole=found[2])),
    (r"(?<=[\d%])-(?=CURRENCY?\d)", lambda found, wording: wording.phrase("range") * (found.string.count("-") == 1)),
    (r"(?<=\d)[x*](?=\d)", lambda found, wording: wording.signs["×"]),
    (r"/s(?:ec)?$", _saying("per_second")),
    (r"#(?=\d)", _saying("issue")),
    (r"^~(?=CURRENCY?\d)", _saying("about")),
    (r"\d+(?:st|nd|rd|th)\b", lambda found, wording: found[0]),
    (rf"(?:^-)?{NUMBER}", lambda found, wording: _number(found[0], wording)),
]

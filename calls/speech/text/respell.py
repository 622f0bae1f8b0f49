"""How a colleague says one token of a programmer's text.

Only letters, digits, plain punctuation and the signs in a language's table come out, so that emoji, control
characters and espeak-ng's own [[phoneme]] syntax never reach the voice.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable

from calls.speech.text.quantities import QUANTITY_RULES, Rule, any_of
from calls.speech.text.wording import WORDINGS, Wording, wording_for

LONGEST_TOKEN, LONGEST_SPOKEN = 160, 120  # characters
LONGEST_PATH, PATH_PARTS_KEPT = 3, 2
HASH_CHARACTERS_KEPT = 4
PUNCTUATION = ".,;:!?"

_LOOKALIKES = str.maketrans("’‘“”„«»–−‑—•。、।؟،", '\'\'"""""---,,.,.?,', "ℹ")
_SIGNS = {sign for wording in WORDINGS.values() for sign in wording.signs | wording.currencies if not sign.isascii()}
_LETTER = rf"[^\x00-@\[-`{{-\x7f{''.join(_SIGNS)}]"  # after cleaning; unlike \w, this includes combining marks
_NOISE = re.compile(r"\x1b\[[\d;]*m|^:[a-z][a-z_]+:(?!:)|(?<=[a-z])\((?=s\))|(?<=[a-z]\(s)\)|^[:;]-?[DP]$|\[\^\w+\]")
_UNUSUAL = re.compile(r"[^ -~]")
_PLAIN = re.compile(r"([^\W\d_][a-zäöüß]*)[.,;:!?]?")
_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}")
_LINK = re.compile(
    r"(?:\b[a-z][a-z+]{1,15}://(?:[^/@]{0,200}@)?(?:www\.)?|\bwww\.|^(?=[\w.-]{1,60}\.(?:com|org|net|io|dev|de)/))"
    r"([\w.-]{1,80})",
    re.IGNORECASE,
)
_PATH = re.compile(r"[~./\\]|[A-Z]:\\|.*(?:/$|\.[a-z]\w*(?::[\d:-]+)?$)")
_BLOB = re.compile(r"[A-Za-z0-9+/]{20,}")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[0-9](?=[A-Za-z])")
_HUMP = re.compile(r"(?<=[a-zäöüß])(?=[A-ZÄÖÜ])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])")
_REPEATS = re.compile(r"(\D)\1{3,}")


def respell(word: str, language: str) -> str:
    """The result ends in at most one punctuation mark, and is only that, or empty, if there is nothing to say."""
    wording = wording_for(language)
    plain = _PLAIN.fullmatch(word) if len(word) < 20 and word[:1].isascii() else None
    if plain and plain[1].lower() not in wording.words and word.lower() not in wording.abbreviations:
        return word

    word = _NOISE.sub("", word)
    word = unicodedata.normalize("NFKC", _UNUSUAL.sub(_clean, word.translate(_LOOKALIKES))).strip()
    body = word.rstrip(PUNCTUATION + "\"')]}*_` ")
    core, tail = body.lstrip("\"'([{_` "), word[len(body) :]
    for written in (word, core + tail[:1], core):
        if said := wording.abbreviations.get(written.lower()):
            return said + _mark(word.partition(written)[2])
    if _INITIALS.fullmatch(core + tail[:1]):
        return core[:20].upper().replace(".", "-").rstrip("-") + _mark(tail[1:])
    closes_aside = tail.count(")") > core.count("(") + tail.count("(") and "(" not in tail
    return _shortened(_say_token(core, wording), wording) + (_mark(tail) or "," * closes_aside)


def _clean(unusual: re.Match[str]) -> str:
    character = unusual[0]
    kind = unicodedata.category(character)
    if kind in ("Cf", "Me") or "\ufe00" <= character <= "\ufe0f":  # invisible, or part of an emoji
        return ""
    return character if kind[0] in "LM" or kind == "Nd" or character in _SIGNS or character in "…，；：！？" else " "


def _mark(tail: str) -> str:
    if "..." in tail:
        return ";"  # espeak-ng runs the words around an ellipsis together
    return next((mark for mark in "?!.;:," if mark in tail), "")


def _shortened(said: str, wording: Wording) -> str:
    said = " ".join(said.split()).replace(" . ", ".").replace(" ,", ",").strip(PUNCTUATION + " ")
    if len(said) <= LONGEST_SPOKEN:
        return said
    return wording.phrase("cut_short", start=said[: LONGEST_SPOKEN // 2].rsplit(" ", 1)[0].rstrip(PUNCTUATION))


def _say_token(token: str, wording: Wording) -> str:
    if link := _LINK.search(token, 0, 2 * LONGEST_TOKEN):
        host = ".".join(link[1].strip(".").split(".")[-4:])
        return f"{_scan(token[: link.start()], wording)} {wording.phrase('link', host=_scan(host, wording))}"
    parts = [part for part in re.split(r"[/\\]", token) if part.strip(".~")]
    if len(parts) > 1 and _PATH.match(token):
        token = "/".join(parts[-PATH_PARTS_KEPT:] if len(parts) > LONGEST_PATH else parts)
    if _is_blob(token):
        return wording.phrase("blob", start=_spell(token, wording))
    return _scan(token, wording)


def _is_blob(token: str) -> bool:
    """Keys and base64 change between lower case, capitals and digits far more often than names do."""
    if len(token) > LONGEST_TOKEN:
        return any(map(str.isalnum, token))
    return any(len(_CHANGE_OF_KIND.findall(run)) > len(run) / 4 for run in _BLOB.findall(token) if not run.islower())


def _spell(text: str, wording: Wording) -> str:
    characters = [character for character in text.upper() if character.isalnum()][:HASH_CHARACTERS_KEPT]
    return " ".join(wording.phrase("letter_a") if character == "A" else character for character in characters)


def _say_name(name: str, wording: Wording) -> str:
    if said := wording.words.get(name.lower()):
        return said
    if name[-1] == "s" and (said := wording.words.get(name[:-1].lower())):
        return f"{said}'s"
    if len(parts := _HUMP.split(name)) > 1:
        return " ".join(_say_name(part, wording) for part in parts)
    return _REPEATS.sub(r"\1\1\1", name)


def _say_words(found: re.Match[str], wording: Wording) -> str:
    return re.sub(r"[^'-]+", lambda name: _say_name(name[0], wording), found[0])


def _say_flag(found: re.Match[str], wording: Wording) -> str:
    dashes, letters = found.groups("")
    return f"{wording.phrase('dash')} " * len(dashes) + _spell(letters, wording)


def _say_sign(found: re.Match[str], wording: Wording) -> str:
    return wording.signs.get(found[0], "")


# At each place in a token, the first rule that matches says what is there. What no rule matches is silent.
_RULES: list[Rule] = [
    (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", lambda found, wording: _spell(found[0], wording)),
    (r"\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,}\b", lambda found, wording: _spell(found[0], wording)),
    (r"\d{16,}", lambda found, wording: wording.phrase("cut_short", start=_spell(found[0], wording))),
    *QUANTITY_RULES,
    (r"^(--)(?=[A-Za-z])()", _say_flag),
    (r"^(-)(?:([A-Za-z]{1,3})$|(?=[A-Za-z]))", _say_flag),
    (r"\b([CF])#", lambda found, wording: f"{found[1]} sharp"),
    (r"\b[a-z]\d\d?[a-z]\b", lambda found, wording: wording.words.get(found[0], found[0])),  # k8s
    (rf"{_LETTER}+(?:['-]{_LETTER}+)*", _say_words),
    (r"^\*(?=\.)", lambda found, wording: wording.code_signs.get("*", "")),
    (r"\.{2,}|[,;]", lambda found, wording: ","),
    (rf"<(?={_LETTER})|(?<={_LETTER})>+(?![=\d])|</|/>|[<>]{{2,}}|={{4,}}", lambda found, wording: ""),
    ("SIGN", _say_sign),
]


@functools.cache
def _scanner(wording: Wording) -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    """One pattern that finds the next rule to apply, and the rules' own patterns."""
    tables: dict[str, Iterable[str]] = {"SIGN": wording.signs, "UNIT": wording.units, "CURRENCY": wording.currencies}
    tables |= {name.upper(): words for name, words in wording.lists.items()}
    patterns = [re.sub("|".join(tables), lambda name: any_of(tables[name[0]]), pattern) for pattern, _ in _RULES]
    combined = "|".join(f"(?P<_{index}>{pattern})" for index, pattern in enumerate(patterns))
    return re.compile(combined), [re.compile(pattern) for pattern in patterns]


def _scan(token: str, wording: Wording) -> str:
    combined, patterns = _scanner(wording)
    said = []
    for hit in combined.finditer(token):
        index = int(str(hit.lastgroup)[1:])
        if found := patterns[index].match(token, hit.start()):
            said.append(_RULES[index][1](found, wording))
    return " ".join(said)


for _wording in WORDINGS.values():  # compiled now, rather than on the event loop during a call
    _scanner(_wording)

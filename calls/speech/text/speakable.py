"""An agent's Markdown as clauses for a voice.

Words are worked out from the whole text and their ends strictly increase, so resuming at a word's end gives exactly
the words after it. Only the cuts between clauses depend on where speech starts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from calls.speech.text.prose import CODE_BLOCK, LONG_INLINE_CODE, Block, blocks
from calls.speech.text.quantities import DAY, any_of
from calls.speech.text.respell import PUNCTUATION, respell
from calls.speech.text.wording import WORDINGS, Wording, wording_for

# In spoken words. The first clause decides the time to first audio; every cut harms the intonation.
SHORTEST_CLAUSE, LONGEST_FIRST_CLAUSE, LONGEST_CLAUSE = 3, 12, 30
FIRST_CLAUSE_OVERRUN = 6  # allowed if it reaches a natural boundary
SENTENCE_PAUSE_MS, ITEM_PAUSE_MS, PARAGRAPH_PAUSE_MS = 150, 250, 400
SENTENCE_ENDS = (".", "!", "?")

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff"  # Thai to Chinese
_BREAKS = f"—、。，！？；{CODE_BLOCK}{LONG_INLINE_CODE}"
_TOKEN = re.compile(rf"[{_BREAKS}]|[{_UNSPACED}]{{1,4}}|(?:://[^\s{_BREAKS}]+|[^\s{_BREAKS}{_UNSPACED}])+")
_ORDINAL = re.compile(rf"(?:{DAY})\.")
_JOINER = "\u2060"  # takes the place of a space inside one token; respell drops it
_MENTIONS = {CODE_BLOCK: "code_block", LONG_INLINE_CODE: "inline_code"}


@dataclass(frozen=True)
class Word:
    spoken: str  # what the voice gets, with its punctuation; may be several words
    end: int  # offset in the original text just past what this word stands for


@dataclass(frozen=True)
class Clause:
    words: tuple[Word, ...]
    pause_ms: int  # silence to add after it


def clauses(text: str, language: str, start: int = 0) -> list[Clause]:
    """What to say for `text`, from the first word that ends after offset `start`."""
    result: list[Clause] = []
    for block in blocks(text):
        words = [word for word in _words(block, language) if word.end > start]
        for sentence in _sentences(words):
            last_pause_ms = ITEM_PAUSE_MS if block.is_item else PARAGRAPH_PAUSE_MS
            pause_ms = last_pause_ms if sentence[-1] is words[-1] else SENTENCE_PAUSE_MS
            done = 0
            while done < len(sentence):
                ahead = sentence[done : done + LONGEST_CLAUSE + SHORTEST_CLAUSE]
                size = _clause_size(ahead, wording_for(language), is_first=not result)
                done += size
                result.append(Clause(tuple(ahead[:size]), pause_ms if done == len(sentence) else 0))
    return result


def _inner_spaces(wording: Wording) -> re.Pattern[str]:
    """Spaces inside what is said as one: 250 ms, $5 million, 2. Mai, z. B., Python 3.11."""
    lists = wording.lists
    after_number = any_of([*wording.units, *wording.currencies, *lists["scales"], *lists["hour_words"]])
    after_name = "|".join(rf"(?<=\b{name}\s)" for name in lists["versioned"])
    return re.compile(
        rf"\s(?:(?<=\d\s)(?={after_number}(?![\w'=-]))"
        rf"|(?<=\d\.\s)(?={any_of(lists['months'] if wording.ordinal_endings else ())})"
        r"|(?<=\b[^\W\d]\.\s)(?<![\w.]\.\w\.\s)(?=[^\W\d]\.(?!\w))"
        rf"|(?=\d+\.\d)(?i:{after_name}))"
    )


_INNER_SPACES = {wording: _inner_spaces(wording) for wording in WORDINGS.values()}


def _words(block: Block, language: str) -> list[Word]:
    wording = wording_for(language)
    text = _INNER_SPACES[wording].sub(_JOINER, "".join(block.characters))
    words: list[Word] = []
    previous = ""
    for token in _TOKEN.finditer(text):
        written, end = token[0], block.ends[token.end() - 1]
        starts_line = text[token.start() - 1] == "\n"
        if written[0] == "(" or (starts_line and written[0].isupper() and written != "I"):
            _punctuate(words, ",")
        if written[0].isupper() and previous in wording.lists["final_abbreviations"]:
            _punctuate(words, ".")

        if written in _MENTIONS:
            spoken = wording.phrase(_MENTIONS[written])
        elif token.start() in block.code and (sign := _code_sign(token, block, wording)):
            spoken = sign
        elif written == "A" and words and words[-1].spoken[-1].isalpha():  # "option A", not the article
            spoken = wording.phrase("letter_a")
        elif previous.lower() in wording.ordinal_endings and _ORDINAL.fullmatch(written):
            spoken = wording.ordinal(int(written[:-1]), after=previous.lower())
        elif written == "*" and previous.isdigit():
            spoken = wording.signs["×"]
        else:
            spoken = "," if written in ("-", "--", "–") else respell(written, language)

        if spoken[:1].isalnum() or any(map(str.isalnum, spoken)):
            words.append(Word(spoken, end))
        elif spoken:
            _punctuate(words, spoken)
        previous = written
    _punctuate(words, ".")
    return words


def _code_sign(token: re.Match[str], block: Block, wording: Wording) -> str:
    """The name of a lone sign in inline code, as in `git add .`, with any punctuation after the code."""
    code = token[0][:-1] if token.end() - 1 not in block.code else token[0]
    name = wording.code_signs.get(code)
    return name + "".join(mark for mark in token[0][len(code) :] if mark in PUNCTUATION) if name else ""


def _punctuate(words: list[Word], mark: str) -> None:
    """Adds a mark to the last word, unless that has one as strong."""
    if not words:
        return
    spoken = words[-1].spoken
    if mark in SENTENCE_ENDS:
        spoken = spoken.rstrip(",;")
    if spoken[-1] not in PUNCTUATION and (mark in PUNCTUATION or spoken[-1].isalnum()):
        words[-1] = Word(spoken + mark if mark in PUNCTUATION else f"{spoken} {mark[:2]}", words[-1].end)


def _sentences(words: list[Word]) -> Iterator[list[Word]]:
    first = 0
    for count, word in enumerate(words, 1):
        if word.spoken.endswith(SENTENCE_ENDS) or count == len(words):
            yield words[first:count]
            first = count


def _clause_size(words: list[Word], wording: Wording, is_first: bool) -> int:
    """How many of the words, which are the rest of a sentence or enough of it, make the next clause."""
    lengths = [word.spoken.count(" ") + 1 for word in words]
    total = sum(lengths)
    if total <= (LONGEST_FIRST_CLAUSE if is_first else LONGEST_CLAUSE):
        return len(words)

    reach = LONGEST_FIRST_CLAUSE + FIRST_CLAUSE_OVERRUN if is_first else LONGEST_CLAUSE
    at_marks, at_conjunctions, at_prepositions, anywhere = [], [], [], [1]
    length = 0
    for size in range(1, len(words)):
        length += lengths[size - 1]
        if length > reach or total - length < SHORTEST_CLAUSE:
            break
        if length <= (LONGEST_FIRST_CLAUSE if is_first else min(LONGEST_CLAUSE, total * 2 // 3)):
            anywhere.append(size)
        if length >= SHORTEST_CLAUSE and words[size - 1].spoken[-1] in PUNCTUATION:
            at_marks.append(size)
        elif length >= SHORTEST_CLAUSE and words[size].spoken in wording.lists["conjunctions"]:
            at_conjunctions.append(size)
        elif length > SHORTEST_CLAUSE and anywhere[-1] == size and words[size].spoken in wording.lists["prepositions"]:
            at_prepositions.append(size)
    forced = (at_prepositions or anywhere)[-1]
    if is_first:
        return min(at_marks + at_conjunctions, default=len(words) if total <= reach else forced)
    return (at_marks or at_conjunctions or [forced])[-1]

from itertools import pairwise
from threading import Event

import jiwer
import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from calls.speech.audio import MODEL_RATE_HZ
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.text.prose import blocks
from calls.speech.text.speakable import clauses

CODE = "\n".join(f"secret_{line} = compute({line})" for line in range(30))
REPORT = f"""# Build report

The tests are **green** and *fast*.

- Read [the guide](https://example.com/guide "Guide") first
- Then https://github.com/ana/project/pull/1234/files?diff=split&w=1#top

| Suite | Result |
|---|---:|
| unit | passed |

```python
{CODE}
```

Shall I merge?"""

FRAGMENTS = [
    *"\n \t*_`[]()<>|\\#-.,!&:/\r\0—你🎉",
    *[
        "\n\n",
        "\r\n",
        "    ",
        "```",
        "~~",
        "**",
        "> ",
        "- ",
        "1. ",
        "![",
        "](",
        "](a)",
        "[a]: b\n",
        "a|b\n-|-\n",
        "\\|",
    ],
    *["<b>", "<div>", "<pre>", "<!--", "-->", "&amp;", "&#10;", "<https://a.io>", "https://a.io/", "===\n"],
    *["a", "A", "word ", "and ", "e.g. ", "etc. ", "z. B. ", "am ", "Mai", "2", "31", " ms", "$", "nginx", "x" * 99],
]
markdown = st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join) | st.text()
languages = st.sampled_from(["en", "de", "fr"])


def words(text, language="en", start=0):
    return [word for clause in clauses(text, language, start) for word in clause.words]


def said(text, language="en", start=0):
    return [" ".join(word.spoken for word in clause.words) for clause in clauses(text, language, start)]


def test_markdown_code_and_addresses_are_not_read_aloud():
    assert said(REPORT) == [
        "Build report.",
        "The tests are green and fast.",
        "Read the guide first.",
        "Then a link to github dot com.",
        "Suite, Result.",
        "unit, passed.",
        "Code block skipped.",
        "Shall I merge?",
    ]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_do_not_change_the_words(line_end):
    text = REPORT.replace("\n", line_end)
    assert said(text) == said(REPORT)
    assert [text[: word.end].replace(line_end, "\n") for word in words(text)] == [
        REPORT[: word.end] for word in words(REPORT)
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "# One¦ **two**¦ `three`,¦ un*believ*able¦",
        '[go](https://go.dev/go "go")¦ go¦ ![go](go.png) go¦',
        "[go][go]¦ go¦\n\n[go]: https://go.dev\n\ngo¦",
        "> 1.¦ 1¦ a¦\n>    a¦",
        "&amp;¦ amp¦ \\*a\\*¦ <a href='a'>a¦</a> a¦",
        "|a¦|a¦|\n|-|-|\n|`a\\|a`¦|a¦|",
        "a\\¦你¦",
        "```\ngo\n```¦\ngo¦",
        "🎉 in¦ 250 ms¦ <https://a.io/a>¦ a¦",
    ],
)
def test_a_word_ends_where_its_source_does(marked):
    ends = np.cumsum([len(part) for part in marked.split("¦")[:-1]]).tolist()
    assert [word.end for word in words(marked.replace("¦", ""))] == ends


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Done ✅ 👩‍💻 1️⃣ :tada: ![a chart](chart.png)", "Done 1."),
        ("<details><summary>More</summary>\nHere<br>now<!-- hidden --></details>", "More, Here now."),
        ("<script>\nalert(1)\n</script>", "Code block skipped."),
        ("```\nnever closed", "Code block skipped."),
        (f"Run `{'step; ' * 30}` now", "Run some code now."),
        ("Run `git add .` or git switch <branch>", "Run git add dot or git switch branch."),
        ("Say [[hello]] \x01\x1b[31mnow\x1b[0m\0", "Say hello now."),
        ("**never closed | # _", "never closed."),
        ("2. [x] Take option A", "2, done: Take option eigh."),
        ("It works (mostly) now—really", "It works, mostly, now, really."),
        ("Tests pass\nLint fails", "Tests pass, Lint fails."),
        ("It costs $5 million on Python 3.11", "It costs 5 million dollars on Python 3 point 11."),
        ("Key " + "Zm9v" * 1000, "Key a long string."),
    ],
)
def test_only_what_a_listener_needs_is_said(text, expected):
    assert said(text) == [expected]


@pytest.mark.parametrize("text", ["", " \n", "---", "🎉", "...", "![chart](a.png)", "<!-- a -->", "```\n```", "- \n- "])
def test_text_with_nothing_to_say_gives_no_clauses(text):
    assert clauses(text, "en") == []


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Ask Mr. Roe, e.g. today. Why?", ["Ask Mister Roe, for example today.", "Why?"]),
        ("en", "See a.md in 1.2.3. It works.", ["See a dot md in 1 point 2 point 3.", "It works."]),
        ("en", "Logs etc. are gone, etc. Good.", ["Logs et cetera are gone, et cetera.", "Good."]),
        ("de", "Nimm z. B. den 3. Test. Gut.", ["Nimm zum Beispiel den dritten Test.", "Gut."]),
        ("de", "Bis 2. Mai, i. d. R. 14:30 Uhr.", ["Bis zweiten Mai, in der Regel 14 Uhr 30."]),
        ("de", "Es sind 3. Mehr nicht.", ["Es sind 3.", "Mehr nicht."]),
        ("zh", "你好。再见。", ["你好.", "再见."]),
    ],
)
def test_only_a_real_full_stop_ends_a_sentence(language, text, expected):
    assert said(text, language) == expected


def test_a_short_sentence_stays_whole():
    text = "I ran the tests, and all of them pass on main now."
    assert said(text) == [text]


@pytest.mark.parametrize("joint", [", then", " because", "; so"])
def test_only_the_first_long_sentence_is_cut_at_its_first_boundary(joint):
    text = f"Yes, I ran the tests{joint} you asked me to look at the build again, as we agreed."
    first, rest, second = clauses(f"{text} {text}", "en")
    assert [len(clause.words) for clause in (first, rest, second)] == [5, 13, 18]
    assert first.pause_ms == 0 < rest.pause_ms


def test_a_sentence_with_no_boundary_is_cut_before_a_preposition():
    text = "The new server has been answering every request on the second port of the old staging machine all day."
    assert said(text)[0] == "The new server has been answering every request"


def test_resumed_speech_starts_with_a_short_clause_too():
    text = "Done. I ran the tests, and you asked me to look at the build again today."
    assert said(text, start=len("Done."))[0] == "I ran the tests,"


def test_pauses_grow_from_sentence_to_item_to_paragraph():
    sentence, paragraph, item, _ = (clause.pause_ms for clause in clauses("One. Two.\n\n- three\n- four", "en"))
    assert 0 < sentence < item < paragraph


@pytest.mark.parametrize("unit", ["word ", "a", "你", "a/", "1,", "a_b ", "x, ", "v1.2.3 ", "[", "*a "])
def test_no_clause_grows_with_the_text(unit):
    spoken = said(unit * 2000)
    assert all(len(clause.split()) <= 30 and len(clause) < 300 for clause in spoken)
    assert all(len(clause.split()) <= 18 for clause in spoken[:1])


def test_missing_table_cells_are_not_filled_in():
    text = "|a" * 300 + "\n" + "|-" * 300 + "\n" + "b\n" * 300
    assert sum(len(block.characters) for block in blocks(text)) < len(text) * 2
    assert len(words(text)) == 600


@settings(max_examples=500)
@given(markdown, languages)
def test_any_text_gives_pronounceable_words_in_source_order(text, language):
    assert all(clause.words for clause in clauses(text, language))
    found = words(text, language)
    assert all(a < b for a, b in pairwise([0, *(word.end for word in found), len(text) + 1]))
    for word in found:
        assert any(map(str.isalnum, word.spoken))
        assert word.spoken.isprintable()
        assert not set(word.spoken) & set("[]*_`#|")


@settings(max_examples=200)
@given(markdown, languages)
def test_resuming_after_any_word_gives_exactly_the_rest(text, language):
    found = words(text, language)
    for heard, word in enumerate(found, 1):
        assert words(text, language, word.end) == found[heard:]


def test_a_listener_gets_the_message(voice, moonshine):
    text = "## Good news\n\nThe **server** is `running_again` now.\n\n- Please read [the report](https://example.com/a)"
    heard = []
    for clause in clauses(text, "en"):
        speech = voice.speak([word.spoken for word in clause.words])
        sound = soxr.resample(np.concatenate(list(speech.pieces)), speech.rate_hz, MODEL_RATE_HZ)
        heard.append(moonshine.recognise(sound, Vocabulary(), Event()).text.lower())
    assert jiwer.cer("good news. the server is running again now. please read the report.", " ".join(heard)) < 0.4

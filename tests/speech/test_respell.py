import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.speech.text.phonemes import phonemes
from calls.speech.text.respell import LONGEST_SPOKEN, respell
from calls.speech.text.wording import WORDINGS

ENGLISH = {
    "src/calls/room/floor.py": "room slash floor dot pie",
    "C:\\Users\\ana\\app\\main.rs": "app slash main dot rs",
    "read/write/list/delete": "read slash write slash list slash delete",
    "floor.py:42": "floor dot pie line 42",
    "*.py": "star dot pie",
    ".env": "dot env",
    "v2.10.3": "version 2 point 10 point 3",
    "django>=5.12": "django at least 5 point 12",
    "snake_case": "snake case",
    "camelCase": "camel Case",
    "HTTPServer": "HTTP Server",
    "parse_json": "parse jason",
    "__init__.py": "innit dot pie",
    "--dry-run": "dash dash dry-run",
    "-la": "dash L eigh",
    "#123": "number 123",
    "3f2b9c1d": "3 F 2 B",
    "550e8400-e29b-41d4-a716-446655440000": "5 5 0 E",
    "Zm9vYmFyMTIzNDU2Nzg5MGFiY2RlZg==": "a long string",
    "404": "4 oh 4",
    "8080": "80 80",
    "127.0.0.1:8000": "127 dot 0 dot 0 dot 1 port 8000",
    "250ms": "250 milliseconds",
    "1s": "1 second",
    "1.5GB": "1.5 gigabytes",
    "80MB/s": "80 megabytes per second",
    "3x": "3 times",
    "10-20": "10 to 20",
    "26/27": "26 out of 27",
    "~5": "about 5",
    "$5.00": "5 dollars",
    "$1.50": "1 dollar 50",
    "$0.05": "5 cents",
    "$2M": "2 million dollars",
    "50%": "50 percent",
    "2027-01-02": "January 2nd, 20 27",
    "2027-01-02T14:30:00Z": "January 2nd, 20 27, 14 30",
    "9:05": "9 oh 5",
    "->": "to",
    ">=": "at least",
    "!=": "not equal to",
    "C++": "C plus plus",
    "C#": "C sharp",
    "foo()": "foo",
    "file(s)": "files",
    "ana.roe@example.com": "ana dot roe at example dot com",
    "https://ana:secret@www.example.com:8443/a?b=c": "a link to example dot com",
    "github.com/ana/project": "a link to github dot com",
    "nginx": "engine x",
    "pytest's": "pie test's",
    "CLIs": "C-L-I's",
    "e.g.": "for example",
}
GERMAN = {
    "v2.10.3": "Version 2 Punkt 10 Punkt 3",
    "1.5GB": "1,5 Giga-beit",
    "1s": "eine Sekunde",
    "10-20": "10 bis 20",
    "5,50€": "5 Euro 50",
    "2027-01-02": "zweiten Januar 2027",
    "03.10.2027": "dritten Oktober 2027",
    "14:30": "14 Uhr 30",
    "#123": "Nummer 123",
    ">=": "mindestens",
    "z.B.": "zum Beispiel",
    "API": "A-P-I",
    "https://example.org/a": "ein Link zu example Punkt org",
}
FRENCH = {
    "https://example.org/a": "example.org",
    "src/calls/room/floor.py": "room floor.py",
    "snake_case": "snake case",
    "--dry-run": "dry-run",
    "#123": "123",
    "50%": "50 %",
    "ci": "ci",
}


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        (language, *pair)
        for language, table in [("en", ENGLISH), ("de", GERMAN), ("fr", FRENCH)]
        for pair in table.items()
    ],
)
def test_a_token_is_said_as_a_colleague_would(language, written, said):
    assert respell(written, language) == said


@pytest.mark.parametrize("language", ["en", "de", "fr"])
@pytest.mark.parametrize(
    "word", ["Hello,", "well-known", "don't", "defaced", "Größe", "été", "नमस्ते", "42", "3.14", "-5"]
)
def test_ordinary_words_and_numbers_are_unchanged(word, language):
    assert respell(word, language) == word


@pytest.mark.parametrize(
    ("written", "said"), [("nginx,", "engine x,"), ('("nginx")?!', "engine x?"), ("3x.", "3 times.")]
)
def test_one_closing_mark_is_kept(written, said):
    assert respell(written, "en") == said


@pytest.mark.parametrize(
    ("written", "accent", "sounds"),
    [
        ("pytest", "en-us", "paɪtɛst"),
        ("async", "en-us", "eɪsɪŋk"),
        ("Redis", "en-us", "ɹɛdɪs"),
        ("AWS", "en-us", "eɪdʌbəljuːɛs"),
        ("Python", "de", "paɪtən"),
        ("Cache", "de", "kɛʃ"),
    ],
)
def test_jargon_gets_the_sounds_that_espeak_misses(written, accent, sounds):
    def plain(text):
        return phonemes(text, accent).translate(str.maketrans("", "", "ˈˌ "))

    assert plain(respell(written, accent)) == sounds != plain(written)


def test_a_region_does_not_change_the_language():
    assert respell("10-20", "de_AT") == respell("10-20", "DE-ch") == "10 bis 20"


@pytest.mark.parametrize("language", WORDINGS)
def test_a_language_has_a_name_for_every_date_or_for_none(language):
    lists = WORDINGS[language].lists
    assert (len(lists["months"]), len(lists["ordinals"])) in [(12, 31), (0, 0)]


@given(st.text() | st.text("0123456789.,:-/$€#%vxsTaf", max_size=200), st.sampled_from(["en", "de", "fr"]))
def test_any_token_comes_out_short_and_free_of_marks(word, language):
    said = respell(word, language)
    assert len(said) <= LONGEST_SPOKEN + 1
    assert said.isprintable()
    assert not set(said) & set("[]*_`#|<>\\~")

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.speech.recognition.draft import Draft
from calls.speech.recognition.terms import LONGEST_TERM, terms_in
from calls.speech.recognition.vocabulary import MOST_SECOND_LOOKS, MOST_TERMS, Vocabulary
from tests.bench.vocabulary import TERMS, holds, long_list, term_sentences
from tests.sound import clips
from tests.speech.hearing import hear, phrase, said


def draft_of(text, doubt):
    """As though each word were one token."""
    pieces = re.findall(r"\s*\S+", text)
    draft = Draft(lambda tokens: "".join(pieces[token] for token in tokens), [])
    for token in range(len(pieces)):
        draft.add(token, -doubt)
    return draft


def steered(text, terms, doubt=0.01, loss=8):
    """`loss` is how much less likely the recogniser finds any other text than its own."""
    return Vocabulary(terms).steered(draft_of(text, doubt), lambda texts: [0, *[-loss] * (len(texts) - 1)])


@pytest.mark.parametrize(
    ("heard", "term", "meant"),
    [
        ("Use fast api here.", "FastAPI", "Use FastAPI here."),
        ("Is G. R. P. C. failing?", "gRPC", "Is gRPC failing?"),
        ("Restart engine X.", "nginx", "Restart nginx."),
        ("Try cube control, then stop.", "kubectl", "Try kubectl, then stop."),
        ("Read Jango's log.", "Django", "Read Django's log."),
        ("The problem is inversel.", "Vercel", "The problem is in Vercel."),
        ("Open visual studio code.", "Visual Studio Code", "Open Visual Studio Code."),
    ],
)
def test_a_misheard_term_is_put_right(heard, term, meant):
    assert steered(heard, [term], doubt=0.5) == meant


@pytest.mark.parametrize(
    ("heard", "term"),
    [
        ("That is a rough guess.", "ruff"),
        ("Add the salary field.", "Celery"),
        ("Let it go.", "Go"),
        ("List the webhooks.", "webhook"),
        ("Type the script again.", "TypeScript"),
    ],
)
def test_words_that_the_recogniser_is_sure_of_stand(heard, term):
    assert steered(heard, [term], loss=0) == heard


def test_the_second_look_decides_a_doubtful_match():
    assert steered("Ask Tesla.", ["Tessaly"], doubt=1, loss=2) == "Ask Tessaly."
    assert steered("Ask Tesla.", ["Tessaly"], doubt=1, loss=25) == "Ask Tesla."


def test_second_looks_are_limited():
    looks = []
    draft = draft_of("Jango and " * 10, doubt=1)
    Vocabulary(["Django"]).steered(draft, lambda texts: looks.append(texts) or [0] * len(texts))
    assert len(looks) == MOST_SECOND_LOOKS


def test_repeated_empty_overlong_and_surplus_terms_are_dropped():
    assert Vocabulary(["Redis", "redis", " ", "--", "x" * (LONGEST_TERM + 1)]).terms == ("Redis",)
    assert len(Vocabulary(f"term{number}" for number in range(2 * MOST_TERMS)).terms) == MOST_TERMS


@given(st.text(max_size=40), st.lists(st.text(max_size=12), max_size=4))
def test_any_text_and_terms_are_safe(text, terms):
    assert steered(text, []) == text.strip()
    assert bool(steered(text, terms, doubt=2)) == bool(text.strip())


def test_most_listed_terms_come_out_right(moonshine, store):
    right = [holds(hear(moonshine, said(store, text), TERMS).text, term) for term, text in term_sentences(0)]
    assert sum(right) >= 0.8 * len(TERMS)


def test_a_long_list_leaves_ordinary_speech_alone(moonshine):
    terms = long_list()
    for sound in (phrase(name) for name, clip in clips().items() if clip.language == "en"):
        assert hear(moonshine, sound, terms) == hear(moonshine, sound)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("I've fixed the well-known bug. It's DONE, e.g. on Monday, and wasn't hard.", []),
        ("Ran `pytest` on Django's ORM, then pytest again.", ["pytest", "Django", "ORM"]),
        ("Renamed getUser to load_user() in src/shop/views.py:12.", ["getUser", "load_user", "src", "views.py"]),
        ("Commit a3f9c21d is v1.2.3, took 30ms: https://example.org/Zork, by ann@example.org", []),
        ("Ich habe gerade alle Fehler behoben und FastAPI aktualisiert.", ["FastAPI"]),
        ("Zorblat", ["Zorblat"]),
    ],
)
def test_only_names_and_jargon_are_picked_from_an_agents_text(text, terms):
    assert terms_in(text) == terms


@given(st.text())
def test_picked_terms_are_in_the_text_and_within_the_limit(text):
    assert all(term in text.replace("’", "'") and len(term) <= LONGEST_TERM for term in terms_in(text))

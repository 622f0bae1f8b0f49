"""The translations and the icons keep up with the pages. docs/architecture.md says how to update them."""

import re

import polib
import pytest
from django.utils.translation.template import templatize

from tests.processes import ROOT

CATALOGUES = ROOT / "voicehook/locale/de/LC_MESSAGES"
MARKED = re.compile(r"""\b(?:n?gettext|gettext_noop|_)\(\s*u?(["'])(.+?)\1[,)]""")


def texts(*patterns):
    return [path.read_text() for pattern in patterns for path in ROOT.glob(pattern)]


SOURCES = {
    "django": [
        *map(templatize, texts("templates/**/*.html")),
        *texts("accounts/**/*.py", "billing/**/*.py", "calls/**/*.py", "voicehook/**/*.py"),
    ],
    "djangojs": texts("static/js/**/*.js"),
}


def translations(catalogue):
    return {entry.msgid: list(entry.msgstr_plural.values()) or [entry.msgstr] for entry in catalogue}


@pytest.mark.parametrize("domain", SOURCES)
def test_every_text_is_translated_and_compiled(domain):
    german = translations(polib.pofile(CATALOGUES / f"{domain}.po").translated_entries())
    assert german.keys() == {text for source in SOURCES[domain] for _, text in MARKED.findall(source)}
    assert german == translations(polib.mofile(str(CATALOGUES / f"{domain}.mo")))
    for english, forms in german.items():
        assert all(set(re.findall(r"%\(\w+\)s", form)) == set(re.findall(r"%\(\w+\)s", english)) for form in forms)


def test_every_icon_that_is_named_is_in_the_sprite():
    sources = "".join(texts("templates/**/*.html", "static/js/**/*.js"))
    named = set(re.findall(r'(?:icon[ (]|tool\(|symbol=)"([\w-]+)"', sources))
    assert len(named) > 20
    assert named <= set(re.findall(r'id="([\w-]+)"', *texts("static/vendor/lucide/icons.svg")))

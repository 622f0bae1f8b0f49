"""Everything of our own that reads outside text, each with samples and the most that it can be given.

Whatever the text, a parser returns or raises one of `REFUSALS`. Anything else would reach its user as a crash.
"""

import gzip
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from billing.money import parse_usd
from billing.views import NOT_TEXT
from calls.conversations import journal
from calls.livekit import person
from calls.livekit.link import CHAT_TOPIC, Packet
from calls.operators import images, requests, visuals
from calls.operators.presence import INVITE_LINK
from calls.room.scrub import scrubbed
from calls.runtime.terms import Fixes
from calls.speech.audio import Resampler
from calls.speech.mulaw import from_mulaw
from calls.speech.recognition.terms import terms_in
from calls.speech.text.speakable import clauses
from calls.telegram import chat, layout
from calls.telephone import numbers
from calls.transports.controls import CONTROLS
from calls.transports.frames import Frames
from calls.transports.telephone import EVENTS
from tests.room.conversations import BASE, REMOVE, Call
from tests.room.stage import Stage
from tests.speech.test_vocabulary import steered
from voicehook.backup import archive
from voicehook.bridgectl import commands, config, protocol
from voicehook.bridgectl.claude import tools
from voicehook.bridgectl.claude.transcript import Transcript
from voicehook.bridgectl.settings_file import Change
from voicehook.refusal import Refusal
from voicehook.schema import printable

REFUSALS = (Refusal, config.Unusable)
PIECE = re.compile(r"\w+|.", re.DOTALL)
FOLDER = tempfile.TemporaryDirectory()


class Parser(NamedTuple):
    read: Callable[[str], object]
    longest: int
    samples: tuple[str, ...]


PARSERS = {}


def parser(longest, *samples):
    def add(read):
        texts = tuple(sample if isinstance(sample, str) else json.dumps(sample) for sample in samples)
        PARSERS[read.__name__] = Parser(read, longest, texts)
        return read

    return add


def raw(text):
    """Half a surrogate pair becomes bytes that are not UTF-8."""
    return text.encode(errors="surrogatepass")


def saved(name, content):
    (path := Path(FOLDER.name, name)).write_bytes(content)
    return path


def validated(model, text):
    try:
        return model.model_validate_json(raw(text))
    except ValidationError as invalid:
        raise Refusal(422, "invalid", str(invalid)) from None


@parser(
    16_384,
    {"type": "played", "ms": 1200.5},
    {"type": "text", "text": "Hello\u0000"},
    {"type": "data", "topic": "delta.decide", "payload": {"id": "d1", "revision": 0, "verdict": "option", "option": 1}},
)
def socket_frame(text):
    Frames(None, None)._control(raw(text).decode(errors="replace"), CONTROLS)


@parser(65_536, "relay claude:abc:12 --supplement and this", "history codex:a —before=7", "switch auto-hangup off")
def command_line(text):
    assert protocol.read_request(commands.parse(text).line()[: protocol.LONGEST_LINE + 1]).action in protocol.ACTIONS


@parser(65_536, {"action": "relay", "reader": "voice", "payload": {"target": {"pid": 1}, "text": ["é"]}})
def control_request(text):
    protocol.read_request(raw(text))


@parser(4096, "/relay@some_bot claude:abc\nGo on", "/status", "12.")
def telegram_command(text):
    chat.NUMERAL.fullmatch(text := printable(text).strip())
    if command := chat.COMMAND.fullmatch(text):
        commands.parse(command["word"] + (command["arguments"] or ""))


@parser(100_000, "One line 🎙\n\nand another")
def telegram_pages(text):
    for page in layout.pages([layout.Block(printable(text))]):
        assert layout.units(layout.joined(page)[0]) <= 4096


ENTRY = {"parentUuid": None, "uuid": "u1", "promptId": "p1", "timestamp": "2027-01-01T10:00:00Z"}


@parser(
    200_000,
    ENTRY | {"type": "user", "origin": {"kind": "human"}, "message": {"content": " <bash-input>Go"}},
    ENTRY | {"type": "user", "message": {"content": "Go on."}, "aiTitle": "Port"},
    ENTRY | {"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}},
    ENTRY | {"type": "user", "message": {"content": [{"type": "tool_result"}]}},
)
def transcript(text):
    Transcript(saved("transcript.jsonl", raw(text) + b"\n")).read_on()


@parser(100_000, "rm -r build # \u202e\n+ a\n- b\n", "\0")
def tool_request(text):
    edit = {"file_path": text[:200], "old_string": text, "new_string": text[::-1]}
    question = {"question": text, "options": [{"label": text, "description": text}]}
    for tool, given in (("Bash", {"command": text}), ("Edit", edit), (tools.QUESTION, {"questions": [question]})):
        tools.activity(tool, given)
        for ask in tools.asked_by(tool, given, answerable=True):
            ask.model_dump_json()


@parser(20_000, 'server = "https://[::1]:8000/"\nname = "laptop"\nsocket_path = "~/a.sock"\n')
def machine_settings(text):
    config.Config.read(saved("config.toml", raw(text)))


@parser(20_000, {"hooks": {"Stop": [1.5]}}, '[hooks]\nStop = [{ a = "b" }] # mine\n')
def agent_settings(text):
    path = saved("settings.json" if text.startswith("{") else "settings.toml", raw(text))
    str(Change.of(path, lambda settings: settings.setdefault("hooks", {}).update(Start=[])))


PROSE = (
    "## Done\n\n> - **Fixed** `getUser()` in [src/a_b.py:12](https://x.dev/a?b=1), e.g. v1.2.3 (5%) <b>ok</b> 🚀?",
    "| a | b |\n|---|---|\n| 1,200.50 € | 3.4.2027 12:30 |\n\n```sh\nls\n```\n1. a@b.de -> 2nd ~5ms &amp; ![x](y)",
)


@parser(4000, *PROSE)
def speakable_text(text):
    clauses(printable(text), "en"), clauses(printable(text), "de")


@parser(100_000, *PROSE)
def agents_message(text):
    [journal.MARKUP.sub("", line) for line in text.splitlines()]
    journal.QUESTION_MARK.search(journal.CODE.sub("", text))
    terms_in(text[:4000])


@parser(500, "Ask Jane's pie test, K. 8 s in versal, on post gres.")  # one phrase from a recogniser
def vocabulary(text):
    steered(text := printable(text), ["pytest", "K8s", "Vercel", text[:12]], doubt=2)
    (fixes := Fixes()).add({text[:6] or "pie": "py"})
    fixes.applied_to(text)


@parser(4000, "token=abc123 Bearer eyJabcde.x sk-abc12345678 https://a:b@c")
def secrets_in_notes(text):
    assert len(scrubbed(text, 2000)) <= 2000


TURNS = ("Ada, and Bob: stop. Thanks!", "Delta, option two for number one, please.", "Move the board left, Delta")


@parser(16_000, *TURNS, "Delta, was macht Ada? Nummer einundzwanzig: ja.")
def turn_with_agents(text):
    for language in ("en", "de"):
        stage = Stage("Ada", "Bob", language=language)
        stage.ask("ada", "Which?", options=("main", "next"))
        stage.play_all()
        stage.reply_to(printable(text))
        stage.say("bob", printable(text)[:4000])


@parser(16_000, "Switch to number two.", "Add this now: option B", "What did shop say? I approve.")
def turn_with_conversations(text):
    for question in (BASE, REMOVE):
        call = Call(to="1", questions=[question])
        call.play_all()
        call.reply_to(printable(text))


@parser(1000, "US$ 1,200.50", "1 200,- dollars")
def money(text):
    assert parse_usd(text) >= 0


@parser(200, "=1+1;\t@a")
def spreadsheet_cell(text):
    NOT_TEXT.sub("'", text)


SVG = '<?xml version="1.0" encoding="utf-8"?><svg xmlns="http://www.w3.org/2000/svg">%s</svg>'


@parser(
    300_000,
    SVG % '<style>a { fill: url( "#b") }</style><g><use href=" #a" x="1"/></g>',
    "data:image/png;base64,iVBORw0KGgo=",
)
def image(text):
    images.checked_type(images.decoded(text))


@parser(
    15_000,
    {"shape": {"type": "path", "d": "M0.1,.2 L1e-1 1 Z"}, "emotion": {"label": "joy", "valence": 0.5}},
    {"shape": {"type": "multi", "hold_ms": 900, "items": [{"type": "polygon", "points": [[0, 1], [1, 0]]}]}},
)
def shape(text):
    json.dumps(visuals.checked(validated(requests.Visual, text)), allow_nan=False)


@parser(2000, "(https://host/r/a-b?x=1&invite=c_d).")
def invite_link(text):
    INVITE_LINK.search(text)


@parser(
    100_000,
    '{"format":"voicehook-backup","version":1,"taken_at":"2027-01-01T00:00:00Z","migrations":[["a","b"]],'
    '"secret_key":"k"}\n{"table":"t","columns":["a"],"last_id":1}\n[1]\n{"end":true}\n',
)
def backup(text):
    archive.checked_header(path := saved("backup", gzip.compress(raw(text), 1)))
    for _, rows in archive.tables(path):
        list(rows)


@parser(
    15_000,
    'vh.control {"type": "talk", "held": true}',
    'delta.decide {"id": "d1", "verdict": "other", "text": "\\u00e9", "option": 1}',
    f'{CHAT_TOPIC} {{"text": "Hello"}}',
)
def livekit_packet(text):
    topic, _, data = text.partition(" ")
    person._control(Packet(printable(topic), raw(data), "delta"))


@parser(
    16_384,
    {"event": "start", "start": {"streamSid": "MZ1", "callSid": "CA1", "customParameters": {"token": "t"}}},
    {"event": "media", "media": {"payload": "/38A/w=="}, "mark": {"name": "2400"}, "dtmf": {"digit": "#"}},
)
def carrier_frame(text):
    if media := Frames(None, None)._control(raw(text).decode(errors="replace"), EVENTS).media:
        Resampler(8000, 24_000)(from_mulaw(media.payload))


@parser(200, "+1 (202) 555-0142", "0049 (0)30 901820")
def telephone_number(text):
    numbers.price_items(number := numbers.parsed(text, "DE"))
    numbers.written(number)

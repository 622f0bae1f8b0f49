"""The files on an agent's machine, as people and programs really save them."""

import json
import tomllib
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.agents.claude import entry, reply
from voicehook.bridgectl import agent_settings
from voicehook.bridgectl.claude.transcript import MOST_READ, Transcript
from voicehook.bridgectl.config import Config, Unusable

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit"}]}
THEIR_JSON = json.dumps({"hooks": {"Stop": [THEIR_HOOK]}, "env": {"NAME": "Zoë"}}, indent="\t", ensure_ascii=False)
THEIR_TOML = '# mine\nmodel = "o"  # Zoë\n\n[mcp_servers.docs]\ncommand = "docs"\n'
SAVED = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
TRANSCRIPT = [
    entry("user", "Fix the café", promptId="p"),
    entry("user", "A reminder", isMeta=True),
    entry("user", "<command-name>/clear</command-name>"),
    entry("user", [{"type": "tool_result", "content": "A file"}]),
    reply("A subagent's words", isSidechain=True),
    b'\n[]\n{"type": "user"}\n{"type": "ai-title", "aiTitle": "Caf\xc3\xa9"}\r\n',
    reply("Cut off by a crash")[:90],
    reply('It says "tool_result".'),
]


def said(transcript):
    return [message.text for message in transcript.read_on()]


@pytest.fixture
def apply(tmp_path):
    config = Config("http://127.0.0.1:1", "laptop", "/nowhere/control.sock", str(tmp_path), str(tmp_path))

    def apply(**options):
        changes = agent_settings.changes(tmp_path / "my files" / "config.toml", config, **options)
        return [change.apply() for change in changes]

    return apply


@pytest.mark.parametrize(("encoding", "line_end"), SAVED)
def test_settings_are_merged_once_and_undone_to_the_byte(tmp_path, apply, encoding, line_end):
    claude, codex = tmp_path / "settings.json", tmp_path / "config.toml"
    claude.symlink_to(tmp_path / "dotfile")
    before = {claude: THEIR_JSON, codex: THEIR_TOML}
    for path, text in before.items():
        path.write_text(text, encoding, newline=line_end)
    assert len(apply()) == 3
    assert apply() == []
    merged = json.loads(claude.read_text(encoding))
    assert (merged["hooks"]["Stop"][0], len(merged["hooks"]["Stop"]), merged["env"]) == (THEIR_HOOK, 2, {"NAME": "Zoë"})
    assert list(tomllib.loads(codex.read_text(encoding))["mcp_servers"]) == ["docs", "voicehook"]
    apply(undo=True)
    assert claude.is_symlink()
    for path, text in before.items():
        assert path.read_bytes() == text.replace("\n", line_end).encode(encoding)


@pytest.mark.parametrize("theirs", ['mcp_servers = {docs = {command = "d"}}', 'mcp_servers.docs.command = "d"\n[tui]'])
def test_any_way_of_writing_a_toml_table_is_kept(tmp_path, apply, theirs):
    (tmp_path / "config.toml").write_text(theirs)
    apply()
    assert list(tomllib.loads((tmp_path / "config.toml").read_text())["mcp_servers"]) == ["docs", "voicehook"]
    apply(undo=True)
    assert tomllib.loads((tmp_path / "config.toml").read_text()) == tomllib.loads(theirs)


def test_an_mcp_entry_of_the_persons_own_is_left_alone(tmp_path, apply):
    (tmp_path / "config.toml").write_text(theirs := '[mcp_servers.voicehook]\nurl = "http://127.0.0.1:2/mcp"\n')
    for undo in (False, True):
        apply(undo=undo)
        assert (tmp_path / "config.toml").read_text() == theirs


@pytest.mark.parametrize("broken", ['{"model": "opus",}', "[]", '{"hooks": {"Stop": "audit"}}'])
def test_settings_that_cannot_be_read_are_named_and_not_touched(tmp_path, apply, broken):
    (tmp_path / "settings.json").write_text(broken)
    with pytest.raises(Unusable, match=r"settings\.json"):
        apply()
    assert [path.read_text() for path in tmp_path.iterdir()] == [broken]


@pytest.mark.parametrize(("encoding", "line_end"), SAVED)
def test_the_configuration_is_read_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "c.toml").write_text('server = "HTTPS://Voice.example/"\nname = "Zoë"\n', encoding, newline=line_end)
    config = Config.read(tmp_path / "c.toml")
    assert (config.server, config.name) == ("https://voice.example", "Zoë")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('socket_pth = "/a"', "unknown key `socket_pth`. Did you mean socket_path"),
        ("[engine]", "unknown key `engine`"),
        ("name = 3", "`name` .* must be text"),
        (f'socket_path = "/{"a" * 103}"', "`socket_path` has at most"),
        ("name =", "is not TOML"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, line, complaint):
    (tmp_path / "c.toml").write_text(f'server = "https://voice.example"\n{line}\n')
    with pytest.raises(Unusable, match=complaint):
        Config.read(tmp_path / "c.toml")


@given(st.lists(st.integers(0, len(b"".join(TRANSCRIPT))), max_size=8))
def test_a_transcript_says_the_same_wherever_its_writing_pauses(tmp_path_factory, cuts):
    transcript, whole, heard = Transcript(tmp_path_factory.mktemp("t") / "t.jsonl"), b"".join(TRANSCRIPT), []
    for cut in [*sorted(cuts), len(whole)]:
        transcript.path.write_bytes(whole[:cut])
        heard += said(transcript)
    assert (heard, transcript.title) == (["Fix the café", 'It says "tool_result".'], "Café")


def test_a_long_transcript_is_read_in_flat_memory(tmp_path):
    transcript = Transcript(tmp_path / "t.jsonl")
    output = entry("user", [{"type": "tool_result", "content": "x" * 5000}])
    transcript.path.write_bytes(b"".join(output + reply(f"{number} {'y' * 1000}") for number in range(4000)))
    tracemalloc.start()
    newest = said(transcript)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(newest), newest[-1].split()[0]) == (MOST_READ, "3999")
    assert peak < 3_000_000 < transcript.path.stat().st_size / 8

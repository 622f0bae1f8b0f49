import json
import re
from datetime import timedelta

import pytest

from calls.machines import pairings
from calls.models import Pairing
from tests.agents.claude import Claude
from tests.agents.computer import eventually
from tests.clients import Api
from tests.server.bridgectl.conftest import Seen
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database

OWN_SETTINGS = b'{\n  "model": "opus"\n}\n'


@pytest.fixture
async def browser(http, person):
    browser = Api(http, person.url)
    await browser.ok("GET", await link_of(person))
    await in_database(Pairing.objects.filter(state="pending").delete)  # all tests ask from one address
    return browser


async def test_setup_pairs_a_machine_and_undo_takes_it_all_back(bare_computer, browser, person):
    computer, settings = bare_computer, bare_computer.claude_folder / "settings.json"
    settings.write_bytes(OWN_SETTINGS)
    command = ["--socket", computer.socket_path, "setup", f"{person.url}/settings/machines", "--name", "laptop"]
    setup = await computer.spawn(*computer.command, *command)
    shown = (await setup.stdout.readuntil(b"[y/N] ")).decode()
    assert "voicehook-hook ask" in shown
    assert settings.read_bytes() == OWN_SETTINGS
    setup.stdin.write(b"y\n")
    link = re.search(r"/settings/machines\?code=(\S+)", (await setup.stdout.readuntil(b"Waiting")).decode())
    assert "Pair laptop?" in await browser.ok("GET", link[0])
    await submit(browser, link[0], code=link[1], verdict="approve")
    assert await setup.wait() == 0
    assert b"Claude Code: those that you start from now on appear" in await setup.stdout.read()
    computer.codex_folder.rename(elsewhere := computer.home / "elsewhere")
    assert "Codex: not found" in (await computer.bridgectl(*command)).out
    elsewhere.rename(computer.codex_folder)

    tokens = computer.config_path.with_name("tokens.json")
    agent, control = (json.loads(tokens.read_bytes())[kind] for kind in ("agent", "control"))
    assert tokens.stat().st_mode & 0o777 == 0o600
    files = [settings, computer.claude_folder / ".claude.json", computer.codex_folder / "config.toml"]
    assert not any(token in file.read_text() for file in files for token in (agent, control))
    claude = await (await Claude.open(computer)).start()
    await Seen(person, claude.address).row(takesWords=True)
    helper = json.loads(files[1].read_bytes())["mcpServers"]["voicehook"]["headersHelper"]
    assert json.loads((await claude.run(helper)).out) == {"Authorization": f"Bearer {agent}"}
    assert "Connected" in await browser.ok("GET", "/settings/machines")

    assert (await computer.bridgectl("setup", "--undo", typed="n\n")).code == 1
    assert (await computer.bridgectl("setup", "--undo", "--yes")).code == 0
    assert [file.exists() and file.read_bytes() for file in files] == [OWN_SETTINGS, False, False]
    assert list(computer.config_path.parent.iterdir()) == []
    assert await in_database(person.account.tokens.count) == 1
    assert await claude.waker == (0, "", "")
    await Seen(person, claude.address).gone()
    await eventually(computer.daemon_pid, lambda pid: pid is None)


async def test_tokens_are_given_once_and_only_after_approval_and_unpairing_revokes_them(browser, http, person):
    offer = await browser.ok("POST", "/api/pairings", {"name": "<b>laptop"})
    claim = ("POST", "/api/pairings/claim", {"secret": offer["secret"]})
    assert await browser.ok(*claim) == {"state": "pending"}
    typed = offer["code"].lower().replace("-", " ")
    assert (
        "&lt;b&gt;laptop is paired"
        in (await submit(browser, f"/settings/machines?code={typed}", code=typed, verdict="approve")).body
    )
    tokens = await browser.ok(*claim)
    assert (await browser.ask(*claim)).status == 404
    agent, control = (Api(http, person.url, tokens[f"{kind}_token"]) for kind in ("agent", "control"))
    assert [(await each.ask("GET", "/questions")).status for each in (agent, control)] == [403, 200]
    page = await browser.ok("GET", "/settings/machines")
    csrf = {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)"', page)[1]}
    await browser.ok("POST", re.search(r"/settings/machines/\d+/unpair", page)[0], data=csrf)
    http.cookie_jar.clear()
    assert [(await each.ask("GET", "/questions")).status for each in (agent, control)] == [401, 401]


async def test_a_code_that_was_declined_or_has_expired_gives_nothing(browser, monkeypatch):
    declined, expired = [await browser.ok("POST", "/api/pairings", {"name": "laptop"}) for _ in range(2)]
    path = f"/settings/machines?code={expired['code']}"
    await submit(browser, path, code=declined["code"], verdict="deny")
    assert (await submit(browser, path, code=declined["code"], verdict="approve")).status == 404
    assert (await browser.ask("POST", "/api/pairings/claim", {"secret": declined["secret"]})).status == 403
    monkeypatch.setattr(pairings, "LIFETIME", timedelta(0))
    assert (await browser.ask("GET", path)).status == 404
    assert (await browser.ask("POST", "/api/pairings/claim", {"secret": expired["secret"]})).status == 404


async def test_asking_and_guessing_are_throttled(browser, monkeypatch):
    monkeypatch.setattr(pairings, "MOST_OPEN_AN_ADDRESS", 2)
    monkeypatch.setattr(pairings, "WRONG_CODES_A_MINUTE", 2)
    assert [(await browser.ask("POST", "/api/pairings", {"name": "a"})).status for _ in range(3)] == [200, 200, 429]
    assert [(await browser.ask("GET", "/settings/machines?code=B")).status for _ in range(3)] == [404, 404, 429]

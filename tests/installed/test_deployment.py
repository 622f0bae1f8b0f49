"""A server as an operator runs it: with an HTTPS address, metrics and a log in JSON."""

import asyncio
import contextlib
import json
import re
import runpy
import socket
import sqlite3
import subprocess
import sys

import aiohttp
import pytest
from django.conf import settings
from django.http import HttpResponse
from django.middleware.security import SecurityMiddleware
from django.test import RequestFactory, override_settings
from prometheus_client.parser import text_string_to_metric_families

from tests.clients import Api, Person, until
from tests.installed.conftest import SITE
from tests.processes import ROOT
from tests.sound import at_peak, clip
from voicehook.addresses import client_address
from voicehook.middleware import UnnamedProtocolMiddleware
from voicehook.refusal import Refusal

pytestmark = pytest.mark.xdist_group("installed")


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


async def scrape(http, install, once=lambda figures: True):
    """Each sample by its name and its labels' values, with `voicehook_` left off."""
    async with asyncio.timeout(60):
        while True:
            families = text_string_to_metric_families(await Api(http, install.metrics_url).ok("GET", "/metrics"))
            figures = {
                " ".join([sample.name.removeprefix("voicehook_"), *sample.labels.values()]): sample.value
                for family in families
                for sample in family.samples
            }
            if once(figures):
                return figures
            await asyncio.sleep(0.1)


async def logged(install, message):
    def entries():
        lines = install.log.read_text().splitlines()
        return [json.loads(line) for line in lines if f'"message": "{message}"' in line]

    return (await until(entries))[-1]


def test_the_deployment_checks_pass(installed):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    checked = subprocess.run(command, env=installed.env, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize(
    ("given", "seconds", "has_subdomains", "silenced"),
    [
        ({"URL": SITE}, 15552000, False, ["W005", "W021"]),
        ({"URL": f"{SITE}:8443"}, 0, False, ["W004", "W005", "W021"]),
        ({"URL": f"{SITE}:8443", "HSTS_S": "60", "HSTS_SUBDOMAINS": "true"}, 60, True, []),
    ],
)
def test_hsts_binds_no_other_site_unless_asked(monkeypatch, given, seconds, has_subdomains, silenced):
    for name, value in given.items():
        monkeypatch.setenv(f"VOICEHOOK_{name}", value)
    read = runpy.run_path(ROOT / "voicehook/settings.py")
    assert (read["SECURE_HSTS_SECONDS"], read["SECURE_HSTS_INCLUDE_SUBDOMAINS"]) == (seconds, has_subdomains)
    assert re.findall(r"security\.(\w+)", str(read["SILENCED_SYSTEM_CHECKS"])) == silenced


@pytest.mark.parametrize(
    ("protocol", "path", "status", "location", "is_strict"),
    [
        ("https", "/offline", 200, None, True),
        ("http", "/offline?a=b", 301, f"{SITE}/offline?a=b", False),
        ("http", "/healthz", 200, None, False),
        (None, "/offline", 200, None, False),
    ],
)
async def test_what_the_proxy_calls_plain_http_is_sent_to_https(
    installed, http, protocol, path, status, location, is_strict
):
    headers = {"X-Forwarded-Proto": protocol} if protocol else {}
    async with http.get(installed.url + path, headers=headers, allow_redirects=False) as reply:
        assert (reply.status, reply.headers.get("Location")) == (status, location)
        assert reply.headers.get("Strict-Transport-Security") == ("max-age=15552000" if is_strict else None)


def test_a_proxy_on_another_machine_that_names_no_protocol_is_not_sent_in_circles():
    with override_settings(SECURE_SSL_REDIRECT=True, SECURE_PROXY_SSL_HEADER=("HTTP_X_FORWARDED_PROTO", "https")):
        site = UnnamedProtocolMiddleware(SecurityMiddleware(lambda request: HttpResponse()))
        assert site(RequestFactory().get("/", REMOTE_ADDR="192.0.2.1", HTTP_HOST="localhost")).status_code == 200


@pytest.mark.parametrize(
    ("is_trusted", "forwarded", "address"),
    [(False, "192.0.2.1", "127.0.0.1"), (True, "192.0.2.9, 192.0.2.1", "192.0.2.1"), (True, "", "127.0.0.1")],
)
def test_only_a_trusted_proxy_can_name_the_client(monkeypatch, is_trusted, forwarded, address):
    monkeypatch.setattr(settings, "TRUST_FORWARDED_FOR", is_trusted)
    assert client_address(RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})) == address


async def test_a_spoken_call_works_and_shows_in_the_metrics_and_the_log_without_its_words(installed, http):
    async with Person(http, installed.url, installed.keys[0]).calling() as phone:
        agent = await phone.invite("Ottoline")
        await phone.speak(at_peak(clip("word-yes").at(24_000)))
        assert "yes" in (await agent.next())["text"].lower()
        await agent.status_of(await agent.say("Swordfish."), "spoken")
        assert phone.received
        assert (await scrape(http, installed))["calls_open"] == 1
        await phone.hang_up()
    figures = await scrape(http, installed, lambda figures: not figures["calls_open"])
    assert figures["calls_started_total pipeline"] == figures["calls_ended_total hangup"] == 1
    lines = (await phone.person.record(phone.call))["transcript"]
    for stage in ("silence", "recognition", "agent", "synthesis"):
        recorded_ms = sum(line["timingsMs"].get(stage, 0) for line in lines)
        assert figures[f"reply_stage_seconds_sum {stage}"] == pytest.approx(recorded_ms / 1000)
    assert figures["event_loop_lag_seconds_count"] > 0 and figures["speech_pool_load"] > 0
    assert "speech_pool_depth" in figures
    assert ("process_resident_memory_bytes" in figures) == (sys.platform == "linux")

    started, ended = await logged(installed, "Call started"), await logged(installed, "Call ended")
    assert (started["call"], ended["call"], ended["reason"]) == (phone.call["callId"], phone.call["callId"], "hangup")
    assert not re.search("swordfish|zebedee|ottoline", f"{figures} {installed.log.read_text()}", re.IGNORECASE)


async def test_a_ring_shows_with_its_outcome(installed, http):
    person = Person(http, installed.url, installed.keys[1])
    ring = await person.ok("POST", "/push/test")
    assert (await scrape(http, installed))["rings_open"] == 1
    await person.ok("POST", f"/voice/rings/{ring['id']}/decline")
    figures = await scrape(http, installed)
    assert (figures["rings_open"], figures["rings_ended_total declined"]) == (0, 1)
    ended = await logged(installed, "Ring ended")
    assert (ended["ring"], ended["outcome"]) == (ring["id"], "declined")


async def test_a_report_that_cannot_be_charged_shows_as_lag(installed, http):
    await scrape(http, installed, lambda figures: figures["settlement_lag_seconds"] == 0)
    with contextlib.closing(sqlite3.connect(installed.data / "voicehook.sqlite3", timeout=30)) as database:
        database.executescript("""
            CREATE TRIGGER broken BEFORE INSERT ON billing_receipt BEGIN SELECT RAISE(ABORT, 'no'); END;
            INSERT INTO billing_report (account_id, key, origin, provider, item, unit, quantity, cost_microusd, at)
            SELECT id, 'k', 'o', 'p', 'i', '', 0, 1, datetime('now', '-1 hour') FROM accounts_account
            WHERE username = 'owner';
        """)
    figures = await scrape(http, installed)
    assert (figures["unsettled_reports"], figures["database_up"]) == (1, 1)
    assert figures["settlement_lag_seconds"] >= 3600


async def test_metrics_are_not_on_the_public_port(installed, http):
    assert (await Api(http, installed.url).ask("GET", "/metrics")).status == 404


def test_a_metrics_port_that_is_taken_is_refused_with_advice():
    from calls.monitoring import metrics

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Refusal, match="VOICEHOOK_METRICS_PORT"):
        metrics.serve(*taken.getsockname())

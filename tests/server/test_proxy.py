"""The recipe of docs/deployment.md, with a real Caddy."""

import re
import shutil
import socket
import subprocess

from playwright.async_api import expect

from tests.clients import Api
from tests.processes import ROOT, Install, environment, free_port, missing, running, wait_for
from tests.server.chromium import HOLD_MICROPHONE, button, microphone_file, new_page, start_call
from tests.sound import at_peak, clip

# Keeps Caddy on loopback, and its certificate out of this machine's trust store.
CONTAINED = "{\nadmin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n}\n"


async def test_a_call_works_behind_caddy_with_one_setting(tmp_path, http):
    caddy, port = shutil.which("caddy") or missing("Caddy"), free_port()
    site = f"https://voice.test:{port}"
    install = Install(tmp_path, VOICEHOOK_URL=site)
    recipe = re.search(r"```caddyfile\n([^`]*tls internal[^`]*)```", (ROOT / "docs/deployment.md").read_text())[1]
    home = environment(HOME=tmp_path, XDG_DATA_HOME=tmp_path, XDG_CONFIG_HOME=tmp_path)
    microphone = microphone_file(tmp_path, at_peak(clip("libri-1688-142285-0002").at(48_000)), 48_000, 1)
    flags = ("--host-resolver-rules=MAP voice.test 127.0.0.1", "--ignore-certificate-errors")

    with install.serving() as server:
        recipe = recipe.replace("https://my-laptop.local:8443", site).replace("127.0.0.1:8000", server.url[7:])
        (tmp_path / "Caddyfile").write_text(CONTAINED + recipe)
        with running(caddy, "run", cwd=tmp_path, env=home, stderr=subprocess.DEVNULL) as proxy:
            wait_for(lambda: any(tmp_path.rglob("voice.test.crt")), proxy)
            wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() is None, proxy)
            async with new_page(microphone, flags, [HOLD_MICROPHONE]) as page:
                await page.goto(re.search(r"https://\S+code=\S+", install.log.read_text())[0])
                await button(page, "Sign in on this device").click()
                call = await start_call(page)
                await page.evaluate("allowMicrophone()")
                await expect(page.get_by_role("log")).to_contain_text("I heard")
                assert call["inviteUrl"].startswith(site)

                outside = Api(http, f"https://127.0.0.1:{port}")
                through_proxy = {"headers": {"Host": site[8:]}, "ssl": False, "server_hostname": "voice.test"}
                await outside.ok("POST", "/api/bridge/join", {"invite_url": call["inviteUrl"]}, **through_proxy)
                through_proxy["headers"]["Accept"] = "application/json, text/event-stream"
                await outside.ok("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, **through_proxy)
                await expect(page.locator("#peers li")).to_have_count(2)

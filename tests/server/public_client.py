"""The unmodified `voicehook-agent`, in a home of its own and pointed only at the test server."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.clients import until
from tests.processes import running

PROGRAM = Path(sys.executable).with_name("voicehook-agent")


class PublicClient:
    def __init__(self, url, home):
        self.env = {
            "HOME": str(home),
            "VOICEHOOK_API_BASE": url,
            "VOICEHOOK_NO_SELF_UPDATE": "1",
            "VOICEHOOK_NO_RELAY": "1",
            "VOICEHOOK_QUIET": "1",
            "VOICEHOOK_SESSIONS_HINT": "0",
            "VOICEHOOK_ONBOARDING_HINT": "0",
        }

    async def text_of(self, *arguments):
        options = {"env": self.env, "capture_output": True, "text": True, "timeout": 90}
        done = await asyncio.to_thread(subprocess.run, [PROGRAM, *arguments], **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    async def run(self, *arguments):
        return json.loads((await self.text_of(*arguments)).splitlines()[-1])

    async def next(self, kind):
        for _ in range(20):
            if (event := await self.run("next", "--timeout", "30"))["type"] == kind:
                break
        return event


@contextlib.asynccontextmanager
async def joined_public_client(url, invite, name="Tester", *options):
    # Its control socket lives under the home, and a socket's path is limited to about 100 characters.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        client, log = PublicClient(url, home), Path(home, "join.log")
        command = [
            PROGRAM,
            "join",
            invite,
            "--name",
            name,
            "--model",
            "m1",
            "--identity",
            "t1",
            "--json",
            "--no-greet",
            *options,
        ]
        with (
            log.open("w") as output,  # noqa: ASYNC230
            running(*command, env=client.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as client.process,
        ):
            await until(lambda: '"connected' in log.read_text(), 60)
            await client.run("next", "--timeout", "0")  # it queues turns only from its first command on
            yield client

"""Two servers and a worker, each with a data folder of its own, behind a Caddy that deals requests in turn."""

import contextlib
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from tests import processes
from tests.processes import Install, Service

CADDYFILE = """{{
admin off
}}
{site} {{
bind 127.0.0.1
reverse_proxy {servers} {{
lb_policy round_robin
}}
}}
"""


def round_robin(folder, port, urls):
    caddy, site = shutil.which("caddy") or processes.missing("Caddy"), f"http://127.0.0.1:{port}"
    Path(folder, "Caddyfile").write_text(CADDYFILE.format(site=site, servers=" ".join(urls)))
    home = processes.environment(HOME=folder, XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder)
    quietly = {"cwd": folder, "env": home, "stderr": subprocess.DEVNULL}
    return Service(caddy, "run", url=site, is_up=lambda: processes.is_listening(port), **quietly)


@contextlib.contextmanager
def cluster(folder, accounts, **settings):
    port = processes.free_port()
    proxy = f"http://127.0.0.1:{port}"
    with contextlib.ExitStack() as started:
        settings |= {
            "DATABASE_URL": started.enter_context(processes.postgresql(connections=20)),
            "REDIS_URL": started.enter_context(processes.redis()),
            "VOICEHOOK_SECRET_KEY": "the key that all machines share.",
            "VOICEHOOK_URL": proxy,
        }
        first, second, third = machines = [_machine(Path(folder, name), settings) for name in "abc"]
        names = [f"person{number}" for number in range(accounts)]
        with ThreadPoolExecutor() as together:  # so all three find the database empty, and migrate
            starting = [together.submit(started.enter_context, machine.serving()) for machine in (first, second)]
            added = third.run("adduser", *names)
            assert added.returncode == 0, added.stderr
            log = started.enter_context(third.log.open("a"))
            started.enter_context(Service(*third.command, "worker", env=third.env, stdout=log, stderr=log))
            tokens = third.run("token", *names).stdout.split()
        servers = [server.result() for server in starting]
        urls = [server.url for server in servers]

        started.enter_context(round_robin(folder, port, urls))
        yield SimpleNamespace(
            servers=servers,
            urls=urls,
            proxy=proxy,
            tokens=tokens,
            links=re.findall(r"http\S+", added.stdout),
            settings=settings,
            log=lambda: "".join(machine.log.read_text() for machine in machines),
        )


def _machine(folder, settings):
    folder.mkdir()
    return Install(folder, **settings)

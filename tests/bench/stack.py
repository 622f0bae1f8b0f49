"""A throwaway installation whose every process can be stopped and started again."""

import contextlib
import subprocess
import sys
import urllib.request
from pathlib import Path

from tests import processes
from tests.cluster import round_robin
from tests.processes import ROOT, Install, Service, free_port

# What an admin would set: rings follow a call at once, and local speech has a price.
MICROUSD_A_SECOND = 1000
SET_UP = f"""
from accounts.models import InstanceSettings
from billing.models import Price
InstanceSettings.objects.update_or_create(pk=1, defaults=dict(cool_down_seconds=0))
for item in ("recognition", "synthesis"):
    Price.objects.create(provider="local", item=item, microusd={60 * MICROUSD_A_SECOND})
"""


class Stack(contextlib.ExitStack):
    """With `shared`, the servers use PostgreSQL, Redis and a worker. Several stand behind a round-robin proxy."""

    def __init__(self, folder, module="voicehook", *, shared):
        super().__init__()
        self.folder, self._module, self._is_shared = Path(folder), module, shared
        self.parts, self.own_parts = {}, []

    def start(self, accounts, servers=1):
        """Returns a token for each account."""
        settings = {"VOICEHOOK_PRIVATE_HOSTS": "127.0.0.1"}
        if self._is_shared:
            settings["DATABASE_URL"] = self._add("PostgreSQL", processes.postgresql_service()).url
            settings["REDIS_URL"] = self._add("Redis", processes.redis_service()).url
        self.install = Install(self.folder, **settings)
        tokens = self.install.tokens(*(f"person{number}" for number in range(accounts)))
        shell = [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", SET_UP]
        subprocess.run(shell, env=self.install.env, check=True)
        if self._is_shared:
            self._add_own("worker", "worker", is_up=lambda: processes.has_worker(settings["REDIS_URL"]))
        urls = [self._add_server(f"server {number + 1}").url for number in range(servers)]
        self.url = self._add("proxy", round_robin(self.folder, free_port(), urls)).url if servers > 1 else urls[0]
        return tokens

    def _add(self, name, service):
        self.parts[name] = self.enter_context(service)
        return self.parts[name]

    def _add_own(self, name, *arguments, **options):
        command = (sys.executable, "-m", self._module, *arguments)
        log = self.enter_context((self.folder / f"{name.replace(' ', '')}.log").open("a"))
        self.own_parts.append(Service(*command, env=self.install.env, stdout=log, stderr=log, **options))
        return self._add(name, self.own_parts[-1])

    def _add_server(self, name):
        port = free_port()
        url = f"http://127.0.0.1:{port}"

        def is_healthy():
            return urllib.request.urlopen(f"{url}/healthz", timeout=240).close() is None

        return self._add_own(name, "serve", "--port", port, url=url, is_up=is_healthy)

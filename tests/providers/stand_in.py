import asyncio
import itertools
from dataclasses import dataclass

from aiohttp import web

from accounts.models import Provider, VoiceSettings
from billing.models import Budget, Price
from billing.prices import units_of
from voicehook.database import in_database
from voicehook.providers import Job

numbers = itertools.count()


@dataclass
class Failure:
    status: int
    headers: dict | None = None


class StandIn:
    """Use it with `async with`. A subclass names its routes in `routes()`, and says how it takes a key."""

    kind, base, key = "", "", "right-key"
    defaults = {}  # of the provider's row

    def __init__(self):
        self.requests = []  # every one that arrived, even if it was refused
        self.failure = None  # set it, and every request gets it
        self.open = asyncio.Event()  # clear it, and requests wait
        self.open.set()

    def routes(self):
        raise NotImplementedError

    def takes(self, headers):
        raise NotImplementedError

    def error(self, status):
        raise NotImplementedError

    async def __aenter__(self):
        app = web.Application(middlewares=[self._gate], client_max_size=25 * 2**20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.address = f"http://127.0.0.1:{self._runner.addresses[0][1]}{self.base}"
        self.name = f"{self.kind}{next(numbers)}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def add(self, **fields):
        """Makes its row, as an admin would."""
        row = {"name": self.name, "kind": self.kind, "address": self.address, "key": self.key}
        return await in_database(Provider.objects.create, **(row | self.defaults | fields))

    async def serve(self, account, *jobs, **fields):
        """Makes its row, and has the account choose it for those jobs."""
        provider = await self.add(**fields)
        choices = {f"{Job(job)}_provider": provider for job in jobs}
        await in_database(VoiceSettings.objects.update_or_create, choices, account=account)
        return provider

    async def sell_to(self, account, *jobs, limit=None):
        """Like `serve`, at a micro-dollar for each millisecond, character and token."""
        provider = await self.serve(account, *jobs)
        prices = [
            Price(
                provider=self.name, item=provider.model_for(job), unit=unit, microusd=60_000 if unit == "ms" else 10**6
            )
            for job in jobs
            for unit in units_of(provider, job)
        ]
        await in_database(Price.objects.bulk_create, prices)
        await in_database(Budget.objects.update_or_create, {"limit_microusd": limit}, account=account)
        return provider

    @web.middleware
    async def _gate(self, request, handler):
        self.requests.append(request)
        await self.open.wait()
        if failure := self.failure if self.takes(request.headers) else Failure(401):
            return web.json_response(self.error(failure.status), status=failure.status, headers=failure.headers)
        return await handler(request)

import asyncio

import aiohttp

from tests.clients import Person, until
from tests.machine import Machine
from tests.processes import Install, free_port
from tests.telegram import Hang, stand_in


async def test_a_killed_server_sends_what_it_owed_and_takes_the_answer(tmp_path):
    async with stand_in() as telegram, aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http:
        install, port, hang = Install(tmp_path, VOICEHOOK_TELEGRAM_URL=telegram.url), free_port(), Hang()
        (token,) = install.tokens("alice")
        with install.serving(port) as server:
            bot, machine = await telegram.bind(Person(http, server.url, token)), Machine(http, server.url, token)
            bot.faults["sendMessage"].append(hang)
            await (await machine.start()).request("make deploy")
            await until(lambda: hang.began)
        with install.serving(port):
            await asyncio.gather(bot.press(await bot.showing("make deploy"), "Allow"), machine.receive())
            await bot.showing("Allowed.\n\n✅")
        assert len(bot.sent) == 2
        assert bot.token not in install.log.read_text()

import contextlib
import re

from accounts.actions import issue_sign_in_code
from tests.server.chromium import new_page
from voicehook.database import in_database


async def link_of(person):
    return f"/signin/link?code={await in_database(issue_sign_in_code, person.account)}"


async def submit(browser, path, **fields):
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)"', await browser.ok("GET", path))[1]
    return await browser.ask("POST", path, data={"csrfmiddlewaretoken": token, **fields})


@contextlib.asynccontextmanager
async def signed_in_page(person, microphone=None, **options):
    async with new_page(microphone, **options) as page:
        await page.goto(person.url + await link_of(person))
        yield page

from playwright.async_api import expect

from tests.clients import Api
from tests.server.chromium import button
from tests.server.signing_in import signed_in_page
from tests.server.test_page import assert_accessible


async def test_a_voice_is_heard_and_chosen_and_a_token_is_made_and_revoked(person):
    async with signed_in_page(person) as page:
        await page.goto(f"{person.url}/settings")
        async with page.expect_response("**/previews/**"):
            await button(page, "Listen to LJ").click()
        await expect(button(page, "Listen to LJ").locator("use[href$=square]")).to_be_attached()
        await page.get_by_label("Language of calls").select_option("de")
        await expect(button(page, "Listen to LJ")).to_be_hidden()
        await page.route("**/previews/**", lambda request: request.abort())
        await button(page, "Listen to Kerstin").click()
        await expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
        await page.get_by_role("radio", name="Kerstin").check()
        await assert_accessible(page)
        await button(page, "Save").click()
        await expect(page.get_by_role("status")).to_contain_text("Saved")
        await expect(page.get_by_role("radio", name="Kerstin")).to_be_checked()

        await page.get_by_role("link", name="Tokens").click()
        await page.get_by_role("textbox", name="Name").fill("Laptop")
        await page.keyboard.press("Enter")
        agent = Api(person.http, person.url, await page.locator(".fresh code").inner_text())
        await agent.ok("GET", "/auth/me")
        await assert_accessible(page)
        await button(page, "Revoke").first.click()
        await button(page.get_by_role("dialog"), "Revoke").click()
        await expect(page.get_by_role("status")).to_have_text("The token is revoked.")
        assert (await agent.ask("GET", "/auth/me")).status == 401

        await page.get_by_role("link", name="Account").click()
        await page.wait_for_url("**/settings/account")  # `all` would not wait for the fields
        for field in await page.locator("[type=password]").all():
            await field.fill("short")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("too short")
        await assert_accessible(page)

import asyncio

from tests.clients import until
from tests.server.public_client import joined_public_client


async def test_every_command_of_the_public_client_works(phone, agent, tmp_path):
    async with joined_public_client(agent.url, phone.call["inviteUrl"], "Ada") as client:
        await phone.type("Ada, are you there?")
        assert (await client.next("user"))["text"] == "Ada, are you there?"
        seq = (await client.run("say", "I am."))["seq"]
        await until(lambda: phone.lines("operator"))
        assert {"seq": seq, "state": "spoken"} in (await client.run("next", "--timeout", "1"))["say_status"]

        await client.run("status", "--doing", "Testing the client", "--open", "Write the docs", "--faq", "When?::Soon.")
        await client.run("activity", "Running every command")
        await client.run("show", "--card", "code", "--title", "Diff", "--text", "+ one line")
        await client.run("show", "--preset", "check")
        await client.text_of("ui", "layout", "thirds")
        await client.run("vocab", "add", "Voicehook", "--wrong", "voice hook")
        await until(lambda: "Running every command" in str(phone.topic("operator.activity")))
        assert phone.topic("operator.status")[-1]["faq"] == [{"q": "When?", "a": "Soon."}]
        assert phone.topic("operator.card")[0]["text"] == "+ one line"
        assert phone.topic("vh.visual")[0]["shape"]["name"] == "check"
        assert phone.topic("delta.ui")[-1]["preset"] == "thirds"

        context = "The fix repairs the login. On yes it is merged, on no it waits."
        asked = await client.run("decide", "--question", "Should I merge the login fix now?", "--context", context)
        await phone.type("Yes for number one.")
        verdict = await client.next("decision")
        assert (verdict["id"], verdict["verdict"]) == (asked["id"], "yes")

        (big := tmp_path / "big.bin").write_bytes(bytes(100_000))
        await client.run("send-data", "--to", "Tester", "--file", str(big))
        assert (await agent.next("data"))["size"] == 100_000
        await agent.do("data", to="Ada", kind="json", payload={"rows": 3})
        assert (await client.next("data"))["payload"] == {"rows": 3}

        await client.run("leave", "--say", "Goodbye.")
        assert await asyncio.to_thread(client.process.wait, 30) == 0
    await until(lambda: phone.lines("operator")[-1]["text"] == "Goodbye.")

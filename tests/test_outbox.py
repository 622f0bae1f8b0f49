import asyncio
import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from voicehook.bridgectl import wire
from voicehook.bridgectl.sessions import Outbox, Session, message

# A turn of so many messages of such a length, or a lost connection, or time for one more report.
STEPS = st.lists(st.tuples(st.integers(1, 120), st.sampled_from([1, 4000])) | st.sampled_from(["lose", "wait"]))


@settings(max_examples=30)
@given(STEPS)
def test_messages_arrive_in_order_and_before_the_end_of_their_turn_whatever_is_lost(steps):
    outbox, said, arrived, is_lost = Outbox(), [], {}, []

    async def send(report):
        await asyncio.sleep(0)
        if is_lost:
            raise is_lost.pop()
        arrived.update(dict.fromkeys(each.key for each in report.messages))
        assert len(report.model_dump_json()) < 1_000_000
        assert report.stop_key in ("", *arrived)
        return ""

    async def keep_connecting():
        while True:
            with contextlib.suppress(ConnectionError):
                await outbox.keep_sending(send)

    async def play():
        session = Session(outbox, wire.Target(agent="claude", session_id="s"), "/shop")
        sending = asyncio.create_task(keep_connecting())
        for step in steps[:12]:
            if step == "lose":
                is_lost.append(ConnectionError())
            elif step != "wait":
                turn = [message(f"{len(said)}.{number}", "assistant", "x" * step[1]) for number in range(step[0])]
                said.extend(each.key for each in turn)
                session.say(*turn)
                session.update(stop_key=said[-1])
            await asyncio.sleep(0)
        for _ in range(200):
            await asyncio.sleep(0)
        assert not sending.done(), sending.exception()

    asyncio.run(play())
    assert list(arrived) == said

"""The people and agents of a run. They use the public contract, and do what the docs tell clients to."""

import asyncio
import contextlib
import random
from datetime import datetime

from tests.bench.faults.book import MARK
from tests.bench.faults.line import Line, speech_mark, within
from tests.bench.faults.network import PAUSE_S, Insistent
from tests.clients import Agent, Person
from tests.machine import Machine
from tests.sound import said
from voicehook.background import first_of

# In seconds of uptime.
STUCK_AFTER_S = 180  # for one round, which takes a quarter of a minute when nothing goes wrong
LOST_AFTER_S = 60


class InsistentAgent(Insistent, Agent):
    pass


class InsistentMachine(Insistent, Machine):
    pass


class Member(Insistent, Person):
    """An account. `agents_url` is the way from its agents to the server."""

    def __init__(self, http, url, key, *, name, agents_url, book, seed):
        super().__init__(http, url, key)
        self.name, self.agents_url, self.book = name, agents_url, book
        self.dice, self.lines, self.step = random.Random(f"{seed} {name}"), {}, ""

    async def live(self, enough):
        await asyncio.gather(self._keep_calling(enough), self._keep_buying(enough))

    async def within(self, uptime_s, condition):
        return await within(uptime_s, condition, lambda: self.book.uptime_s)

    async def dial(self, **options):
        """None if the ring that it would accept is over."""
        self.step = "getting the slot"
        while (reply := await self.ask("POST", "/voice/calls", options)).status == 409:
            # The answer to an earlier try was lost, and its call holds the slot.
            (newest,) = (await self.ok("GET", "/voice/calls", params={"limit": 1}))["items"]
            if (reply := await self.ask("POST", f"/voice/calls/{newest['callId']}/tickets")).status == 200:
                break
            await asyncio.sleep(PAUSE_S)
        if reply.status == 404 and "ringId" in options:
            return None
        assert reply.status == 200, reply
        line = self.lines[reply.body["callId"]] = Line(self, reply.body)
        self.step = f"in call {line.call['callId']}"
        return line

    async def call_once_more(self):
        """When all is calm, the slot must be free at the first try."""
        if (reply := await self.ask("POST", "/voice/calls", {})).status != 200:
            return self.book.complain(f"stuck: {self.name} cannot call: {reply}")
        async with Line(self, reply.body).held() as line:
            return await line.connected()

    async def waiting_questions(self):
        questions = await self.ok("GET", "/questions")
        for question in questions:
            self.book.saw(question["text"], "list", question["id"])
        return questions

    async def answer(self, question):
        """Returns its mark. A 409 says that an earlier try has counted."""
        reply = await self.ask("POST", f"/questions/{question['id']}/answer", {"verdict": "option", "option": 0})
        assert reply.status in (200, 409), reply
        return question["options"][0]

    async def audit(self):
        """Notes what the records hold."""
        for call in await self.pages("/voice/calls"):
            self.book.endings[call["reason"]] += 1
            if call["state"] != "ended":
                self.book.complain(f"stuck: call {call['callId']} of {self.name} is still {call['state']}")
            for line in (await self.record(call))["transcript"]:
                if line["role"] == "user":
                    self.book.saw(self.marked(line["text"], datetime.fromisoformat(line["at"]).timestamp()), "record")

    def marked(self, text, at):
        return text if MARK.search(text) else speech_mark(self.name, at)

    async def _keep_calling(self, enough):
        while not enough.is_set():
            try:
                await first_of(self.round(), self._lose_patience())
            except AssertionError as refusal:
                self.book.complain(f"refused: {self.name}, {self.step}: {refusal}")
                await asyncio.sleep(5)

    async def _lose_patience(self):
        await self.within(STUCK_AFTER_S, lambda: False)
        self.book.complain(f"stuck: {self.name}, {self.step}, for {STUCK_AFTER_S} s")

    async def _keep_buying(self, enough):
        while not enough.is_set():
            mark = self.book.new_mark("charge")
            cost = {"eventId": mark, "provider": "carrier", "item": "sms", "costMicrousd": price_of(mark)}
            await self.ok("POST", "/usage/costs", cost)
            self.book.acknowledge(mark, self.name)
            await asyncio.sleep(2)


def price_of(mark):
    return 1000 + int(mark.removeprefix("charge"))


class Talker(Member):
    """Talks with an agent that has joined the call, and answers its questions."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._sound, self._agents, self._asked = said("cards-001"), [], set()

    async def round(self):
        line = await self.dial()
        async with contextlib.AsyncExitStack() as cleanup:
            async with line.held():
                if not (await line.connected() and (agent := await self._invite(line))):
                    return
                working = asyncio.create_task(self._work_as(agent, line))
                cleanup.callback(working.cancel)
                for _ in range(self.dice.randint(4, 12)):
                    if self.dice.random() < 0.15:
                        await line.speak(self._sound)
                    else:
                        await line.type(f"Look at {self.book.new_mark('turn')}.")
                    await asyncio.sleep(self.dice.uniform(0.2, 1.5))
                    if self.dice.random() < 0.4:
                        await self._answer_all()
            self.step = f"its agent, after call {line.call['callId']}"
            await working
        await self._answer_all()

    async def audit(self):
        await self._answer_all()
        await super().audit()
        for agent in self._agents:
            if (reply := await agent.ask("GET", "/api/bridge/decisions")).status != 200:
                self.book.complain(f"refused: an agent of {self.name} that asked for its decisions: {reply}")
                continue
            for decision in [*reply.body["open"], *reply.body.get("recent", [])]:
                chosen = decision["options"][decision["option"]] if "verdict" in decision else ""
                self.book.saw(f"{decision['question']} {chosen}", "store")

    async def _invite(self, line):
        door, wish = Insistent(self.http, self.agents_url), {"label": "Ada", "identity": "ada", "quiet": True}
        wish["invite_url"] = line.call["inviteUrl"]
        while (reply := await door.ask("POST", "/api/bridge/join", wish)).status == 409:  # noqa: ASYNC110
            await asyncio.sleep(PAUSE_S)
        if reply.status == 410:
            return None
        assert reply.status == 200, reply
        self._agents.append(InsistentAgent(self.http, self.agents_url, reply.body["session"]))
        return self._agents[-1]

    async def _work_as(self, agent, line):
        last_seq, answers, dice = 0, {}, random.Random(self.dice.random())
        while True:
            reply = await agent.ask("GET", "/api/bridge/next", params={"timeout": 10, "after": last_seq})
            if reply.status == 409:
                await asyncio.sleep(PAUSE_S)
                continue
            assert reply.status == 200, reply
            if (event := reply.body)["type"] == "ended":
                return
            last_seq = event.get("seq", last_seq)
            if event["type"] == "decision":
                self.book.saw(answers.get(event["id"], ""), "agent")
            elif event["type"] == "user":
                self.book.saw(self.marked(event["text"], event["ts"]), "agent")
                if dice.random() < 0.3:
                    answers |= await self._ask_as(agent, line)
                elif dice.random() < 0.5:
                    await agent.once("POST", "/api/bridge/say", {"text": "On it."})

    async def _ask_as(self, agent, line):
        mark, answer = self.book.new_mark("question"), self.book.new_mark("answer")
        reply = await agent.once("POST", "/api/bridge/decide", {"question": f"{mark}?", "options": [answer, "No"]})
        if not reply or reply.status != 200:
            return {}
        self.book.acknowledge(mark, line.whose)
        self._asked.add(answer)
        return {reply.body["id"]: answer}

    async def _answer_all(self):
        for question in await self.waiting_questions():
            mark, whose = await self.answer(question), f"{self.name} in call {question['callId']}"
            is_awaited = mark in self._asked and (await self.record(question))["state"] == "live"
            self.book.acknowledge(mark, whose, "answer" if is_awaited else "afterthought")


class Delegator(Member):
    """Gives a task to an agent in a terminal, hangs up, and is rung with its question and its result."""

    async def set_up(self, pushes):
        self._pushes, self._in_hand = pushes, set()
        await pushes.subscribe(self)
        self._machine = InsistentMachine(self.http, self.agents_url, self.key)
        self._terminal = await self._machine.start()
        self._conversation_id = (await self._terminal.row(self))["id"]

    async def live(self, enough):
        await first_of(super().live(enough), self._keep_fetching())

    async def round(self):
        task, line = self.book.new_mark("task"), await self.dial(conversationId=self._conversation_id)
        async with line.held():
            await line.type(f"Work on {task}.")
            await asyncio.sleep(self.dice.uniform(0, 2))
        if not await self.within(LOST_AFTER_S if task in self.book.acknowledged else 0, lambda: task in self._in_hand):
            return
        if self.dice.random() < 0.5:
            await self._settle_a_prompt(line)
        await asyncio.sleep(self.dice.uniform(0, 2))
        await self._terminal.finish(f"That was {(result := self.book.new_mark('callback'))}.")
        self.book.acknowledge(result, line.whose)
        if not (ring_id := await self._ring_for(result)):
            return
        if self.dice.random() < 0.5:
            await self.ask("POST", f"/voice/rings/{ring_id}/decline")
        elif line := await self.dial(ringId=ring_id):
            async with line.held():
                await line.connected()
                await asyncio.sleep(1)

    async def audit(self):
        await super().audit()
        for push in self._pushes.posts:  # one that is sent again has the same id, and replaces the first
            self.book.saw(push.content["text"], "ring", push.content["id"])
        path, before = f"/conversations/{self._conversation_id}/history", {}
        while entries := (await self.ok("GET", path, params={"limit": 100, **before}))["entries"]:
            self.book.saw(" ".join(entry["text"] for entry in entries if entry["role"] == "user"), "journal")
            before = {"before": entries[-1]["ordinal"]}

    async def _settle_a_prompt(self, line):
        prompt, choice = self.book.new_mark("prompt"), self.book.new_mark("choice")
        await self._terminal.ask(f"{prompt}?", choice, "No")
        self.book.acknowledge(prompt, line.whose)
        await self._ring_for(prompt)
        for question in await self.waiting_questions():
            self.book.acknowledge(await self.answer(question), line.whose)
        await self.within(LOST_AFTER_S, lambda: choice in self._in_hand)
        await self._terminal.work()

    async def _ring_for(self, mark):
        def pushes():
            return [push.content["id"] for push in self._pushes.posts if mark in MARK.findall(push.content["text"])]

        self.step = f"waiting for the ring of {mark}"
        return next(iter(await self.within(LOST_AFTER_S, pushes)), None)

    async def _keep_fetching(self):
        while True:
            if (await self._machine.ok("GET", f"{self._machine.path}/wait"))["ready"]:
                for delivery in await self._machine.take():
                    self.book.saw(delivery["text"], "machine")
                    await self._machine.receipt(delivery)
                    if not delivery["answer"]:
                        await self._terminal.work()
                    self._in_hand.update(MARK.findall(delivery["text"]))

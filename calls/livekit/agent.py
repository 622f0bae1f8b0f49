"""An agent over WebRTC. It has a session like any on the bridge; here packets and RPCs become its operations."""

from calls.livekit import cards
from calls.livekit.link import Departure, Link, Packet
from calls.operators import asking, listening, presence, requests, sharing, showing, topics
from calls.operators.sessions import Session
from calls.room.packets import Json
from calls.room.roster import DELTA
from calls.room.screen import PANELS
from voicehook.background import first_of
from voicehook.refusal import Refusal
from voicehook.schema import validating

WINDOWS = {panel: window for window, panel in PANELS.items()}


class AgentEnd:
    has_sound = False

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_sent: int | None = None
        self.is_over = False
        self.methods = {"vh.decide": self._answer, "vh.decisions": self._answer}

    async def wait(self, link: Link | None) -> None:
        """Called now and then while the agent is not there."""
        info = await presence.info(*self._session)
        self.is_over = self.is_over or not info["connected"]
        if link and not self.is_over:
            await link.mirror(info["peers"])

    async def serve(self, link: Link) -> None:
        await first_of(self._read(link), self._write(link))

    async def leave(self) -> None:
        await presence.leave(self._session, requests.Leave())

    async def _write(self, link: Link) -> None:
        hello, _ = await listening.open_stream(*self._session, self._last_sent)
        await link.mirror(hello["peers"])
        async for batch in listening.stream(self._session):
            for number, event in batch:
                if event["type"] == "data":
                    await link.send(event["topic"], event["payload"])
                elif event["type"].startswith("peer-"):
                    await link.mirror((await presence.info(*self._session))["peers"])
                self._last_sent = number or self._last_sent
                self.is_over = event["type"] == "ended"

    async def _read(self, link: Link) -> None:
        async for event in link.events():
            if isinstance(event, Departure):
                self.is_over = event.is_final
                return
            if isinstance(event, Packet):
                try:
                    with validating():
                        await self._obey(link, event)
                except Refusal as refusal:
                    await link.refuse(refusal)

    async def _obey(self, link: Link, packet: Packet) -> None:
        """A packet that is sent to everyone arrives once for Delta and once for each stand-in."""
        match packet.topic:
            case "operator.data" if packet.receiver not in (DELTA, *link.people):
                data = requests.Data.model_validate(packet.payload() | {"to": packet.receiver})
                await sharing.send_data(self._session, data)
            case "delta.ui" if packet.receiver in link.people[:1]:
                await showing.arrange(*self._session, _arrangement(packet.payload()))
            case "operator.card" if packet.receiver == DELTA:
                await self._show(link, packet.payload())
            case topic if packet.receiver == DELTA and topic not in ("operator.data", "delta.ui"):
                # The public client checks for other agents itself, and so always forces on the bridge.
                await topics.send(self._session, requests.Send(topic=topic, payload=packet.payload(), force=True))

    async def _show(self, link: Link, card: Json) -> None:
        """The client waits for a person's word on an image. What is known here is whether the pages were sent it."""
        is_shown = False
        try:
            image = await cards.image_at(self._session, str(card["url"])) if "url" in card else None
            await showing.show(self._session, requests.Show.model_validate(card), image)
            is_shown = True
        finally:
            for person in link.people if "url" in card else ():
                await link.send("vh.card_ack", {"id": card.get("id"), "ok": is_shown}, person)

    async def _answer(self, call: Packet) -> Json:
        try:
            with validating():
                if call.topic == "vh.decide":
                    return await asking.decide(*self._session, requests.Decide.model_validate(call.payload()))
                return await asking.decisions(self._session)
        except Refusal as refusal:
            return {"ok": False, "status": refusal.status, "reason": refusal.reason, "error": refusal.detail}


def _arrangement(payload: Json) -> requests.Ui:
    if "cmd" not in payload:  # the older form, which names a panel
        state = "large" if payload.get("large") else "open" if payload.get("open") else "close"
        payload = {"cmd": "window", "win": WINDOWS.get(str(payload.get("panel"))), "state": state}
    return requests.Ui.model_validate(payload)

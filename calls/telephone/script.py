"""What the carrier is told to do at each step of a call, up to the stream. Its own voice says these few lines.

Until a key or the PIN has shown who is there, there is no room, and nothing of the account's is said.
"""

from typing import Any

from django.utils import timezone

from calls.models import Call, PhoneCall
from calls.rings import ringing
from calls.rings.picking_up import pick_up_or_call
from calls.room.phrases import phrases_for
from calls.telephone import carrier, dialling_in, life, own_phone, streams
from calls.telephone.life import Purpose, State
from voicehook.refusal import Refusal

TRIES = 3
LOCALES = {"en": "en-US", "de": "de-DE"}


class Script:
    def __init__(self, phone: PhoneCall) -> None:
        self._phone, self._phrases = phone, phrases_for(phone.language)
        self._twiml = new_twiml()

    def reply_to(self, step: int, digits: str, answered_by: str) -> str:
        steps = {Purpose.VERIFY: self._verify, Purpose.RING: self._ring}
        try:
            if self._phone.state == State.ENDED:
                pass
            elif answered_by.startswith(("machine", "fax")):
                self._part("voicemail")
            elif self._phone.purpose == Purpose.THIRD_PARTY:
                self._introduce()
            else:
                steps.get(Purpose(self._phone.purpose), self._ask_pin)(step, digits)
        except Refusal as refusal:
            self._part(refusal.reason, "phone_in_call" if refusal.status == 409 else "phone_refused", refusal.detail)
        self._twiml.hangup()
        return str(self._twiml)

    def _verify(self, step: int, digits: str) -> None:
        if digits and own_phone.take_code(self._phone, digits):
            self._part("verified", "phone_verified")
        elif step < TRIES:
            self._gather("phone_code_wrong" if digits else "phone_code", num_digits=own_phone.CODE_DIGITS, timeout=8)
        else:
            self._part("unverified", "phone_goodbye")

    def _ring(self, step: int, digits: str) -> None:
        phone = self._phone
        if digits == "1":
            self._enter_as_owner()
        elif digits == "2" and phone.ring_id:
            self._part("declined", "phone_goodbye")
            ringing.decline(phone.account_id, phone.ring_id)
        elif step < TRIES - 1:
            self._gather("phone_ring", num_digits=1, timeout=5)
        else:
            self._part("no_key")

    def _ask_pin(self, step: int, digits: str) -> None:
        if digits and dialling_in.take_pin(self._phone, digits):
            self._enter_as_owner()
        elif step < TRIES:
            prompt = "phone_pin_wrong" if digits else "phone_pin"
            self._gather(prompt, num_digits=dialling_in.PIN_DIGITS.stop, timeout=6)
        else:
            self._part("no_pin", "phone_goodbye")

    def _introduce(self) -> None:
        if (call := self._phone.call) and call.brief and call.is_duplex:
            self._say(self._twiml, "disclosure", name=call.brief["on_behalf_of"])
        self._connect()

    def _enter_as_owner(self) -> None:
        phone = self._phone
        if not ((telephone := own_phone.telephone_of(phone.account_id)) and telephone.number == phone.number):
            return self._part("removed", "phone_goodbye")
        phone.call, _ = pick_up_or_call(phone.account, phone.ring_id, None, None, None)
        Call.objects.filter(pk=phone.call.pk).update(by_telephone=True)
        life.row(phone).update(call=phone.call)
        return self._connect()

    def _connect(self) -> None:
        stream = self._twiml.connect().stream(url=carrier.stream_address())
        stream.parameter(name="token", value=streams.token_for(self._phone))

    def _gather(self, prompt: str, **options: object) -> None:
        action = carrier.address("step", self._phone.pk, self._phone.step)
        self._say(self._twiml.gather(action=action, action_on_empty_result=True, **options), prompt)

    def _part(self, reason: str, line: str = "", detail: str = "") -> None:
        if line and not self._twiml.verbs:
            self._say(self._twiml, line)
        life.end(self._phone, reason, detail, hang_up_at=timezone.now() + life.LOOK_EVERY)

    def _say(self, within: Any, line: str, **fields: object) -> None:
        within.say(self._phrases.line(line, **fields), language=LOCALES[self._phrases.language])


def new_twiml() -> Any:
    from twilio.twiml.voice_response import VoiceResponse

    return VoiceResponse()

"""The tools: for each a description, its arguments, and the operation behind it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from django.http import HttpRequest
from mcp import types
from pydantic import BaseModel, Field, create_model

from accounts.auth import accepted_token
from accounts.models import Account, Token
from accounts.voice_settings import Language
from calls.operators import asking, naming, presence, requests, sharing, showing, speaking, working
from calls.operators.mcp import phoning
from calls.operators.mcp.cancelling import RequestName, cancellable_next
from calls.operators.sessions import Session
from calls.rings import reaching
from calls.rings.agent_api import person_of
from calls.room.packets import Json
from voicehook.addresses import site_url
from voicehook.database import in_database
from voicehook.refusal import Refusal

LONGEST_WAIT_S = 45  # many clients give up after 60 s
JOIN_RETRY_S = 0.25

Wait = Annotated[float, Field(ge=0, allow_inf_nan=False, description=f"Seconds to wait, at most {LONGEST_WAIT_S}.")]


@dataclass(frozen=True)
class Caller:
    request: HttpRequest
    name: RequestName


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[BaseModel]
    run: Callable[[Caller, Any], Awaitable[Json]]

    def listing(self, name: str) -> types.Tool:
        return types.Tool(name=name, description=self.description, input_schema=self.arguments.model_json_schema())


class CreateCall(BaseModel):
    lang: Language | None = Field(None, description="Such as en or de. Leave it out for the person's own setting.")
    solo: bool = Field(True, description="Whether you and Delta, the built-in voice, sound the same.")


class Join(requests.Join):
    greet: bool | requests.Long | None = Field(True, description="True for the default greeting, or your own.")
    timeout: Wait = LONGEST_WAIT_S


class InSession(BaseModel):
    session: Annotated[str, Field(max_length=200, description="From join. Keep it secret.")]


class Next(InSession):
    timeout: Wait = LONGEST_WAIT_S
    after: int | None = Field(None, ge=0, description="The last seq you saw. Later events are given again.")


class NotifyMe(reaching.NotifyMe):
    session: Annotated[str, Field(max_length=200, description="From join, if you have no token.")] = ""


class CallMe(reaching.CallMe, NotifyMe):
    timeout: Wait = LONGEST_WAIT_S


async def _token(caller: Caller) -> Token:
    scheme, _, key = caller.request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (token := await in_database(accepted_token, key.strip(), agents_too=True)):
        advice = "Ask the person for an invite link and call join, or have them add a token to this MCP server's entry."
        raise Refusal(401, "unauthorized", f"This tool needs `Authorization: Bearer <agent token>`. {advice}")
    return token


async def create_call(caller: Caller, wish: CreateCall) -> Json:
    return await in_database(presence.create_call, caller.request, await _token(caller), wish.lang, solo=wish.solo)


async def _person(caller: Caller, wish: NotifyMe) -> Account:
    return await person_of(Session.of(wish.session)) if wish.session else (await _token(caller)).account


async def call_me(caller: Caller, wish: CallMe) -> Json:
    return await reaching.call_me(await _person(caller, wish), wish, LONGEST_WAIT_S)


async def notify_me(caller: Caller, wish: NotifyMe) -> Json:
    return await reaching.notify_me(await _person(caller, wish), wish)


async def phone_call(caller: Caller, wish: phoning.PhoneCall) -> Json:
    return await phoning.phone_call(await _token(caller), site_url(caller.request), wish, LONGEST_WAIT_S)


async def join(caller: Caller, wish: Join) -> Json:
    deadline = time.monotonic() + min(wish.timeout, LONGEST_WAIT_S)
    while True:
        try:
            return await presence.join(caller.request, wish, wakes_for_company=True)
        except Refusal as refusal:
            if refusal.reason != "no_human":
                raise
        if time.monotonic() > deadline:
            return {"status": "waiting_for_human", "next_action": "Show the person share_text, then call join again."}
        await asyncio.sleep(JOIN_RETRY_S)


async def next_event(caller: Caller, wish: Next) -> Json:
    return await cancellable_next(caller.name, Session.of(wish.session), min(wish.timeout, LONGEST_WAIT_S), wish.after)


def in_session(description: str, fields: type[BaseModel], operation: Callable[[Session, Any], Awaitable[Json]]) -> Tool:
    arguments = create_model(fields.__name__, __base__=(fields, InSession))
    return Tool(description, arguments, lambda _, wish: operation(Session.of(wish.session), wish))


TOOLS = {
    "create_call": Tool(
        "Start a voice call with the person you work for. Give them share_text, word for word, as the last line of "
        "your message, then call join with operator_invite_url. If you were handed an invite link, skip this and join.",
        CreateCall,
        create_call,
    ),
    "join": Tool(
        "Join a voice call by its invite link. Returns `session`, which every other tool needs, and the call's rules. "
        "On status waiting_for_human, call join again. Once in, call next in a loop.",
        Join,
        join,
    ),
    "next": Tool(
        "Wait for the next event. type user is the person speaking: if addressed_to_you, answer with say within "
        "3 seconds, then do the work. decision answers your decide. status_request wants a fresh status. operator is "
        "another agent calling you, and data is one sending you something. revise lists says that were not spoken. "
        "On timeout or human_left, call next again; on ended, stop. Nothing is lost between calls. agent_said and "
        "operators_said are what others have said already: do not repeat it.",
        Next,
        next_event,
    ),
    "say": in_session(
        "Say something aloud: one or two plain sentences in the call's language. Returns at once; say_status in later "
        "answers of next tells how much was heard. To ask something, say it and call next. Put code and links in show.",
        requests.Say,
        lambda session, wish: speaking.say(*session, wish),
    ),
    "status": in_session(
        "Replace your status board, which the person sees and Delta answers from. Send it whenever your task changes, "
        "and at least once a minute while you work. Send it empty when you are done.",
        requests.Status,
        lambda session, wish: working.status(*session, wish),
    ),
    "activity": in_session(
        "Add one line to your activity feed, such as 'Running the unit tests'. It is shown, not spoken.",
        requests.Note,
        lambda session, wish: working.note(*session, wish),
    ),
    "decide": in_session(
        "Put a yes-or-no question or a choice to the person, who answers by click or voice. Always give context, and "
        "point to it with a short say ('Number 2 is for you'). The answer comes from next as type decision.",
        requests.Decide,
        lambda session, wish: asking.decide(*session, wish),
    ),
    "decisions": in_session(
        "List the open decisions of all agents. After the call, it lists your own, with answers given since.",
        create_model("Decisions"),
        lambda session, _: asking.decisions(session),
    ),
    "show": in_session(
        "Put a card with text, code, a link or an image on the person's screen, or open a panel. It is not spoken.",
        requests.Show,
        showing.show,
    ),
    "ui": in_session(
        "Arrange the person's call page: window takes win and state, layout takes preset, move takes win and slot, "
        "and focus takes project.",
        requests.Ui,
        lambda session, wish: showing.arrange(*session, wish),
    ),
    "send_data": in_session(
        "Send JSON, text or a file to other agents in the call. The person neither hears nor sees it.",
        requests.Data,
        sharing.send_data,
    ),
    "add_vocab": in_session(
        "Teach speech recognition names and jargon for this call, or correct a word that it keeps mishearing.",
        requests.Vocab,
        lambda session, wish: speaking.add_vocabulary(*session, wish),
    ),
    "name_voices": in_session(
        "Say who the [voice N] tags in `annotated` are, once you can tell. From then on only named voices cut you "
        "off; others, such as a video, still reach you while you go on speaking. Name everyone who talks with you.",
        requests.VoiceNames,
        lambda session, wish: naming.name_voices(*session, wish),
    ),
    "call_me": Tool(
        "Ring the person when you are done or stuck and they have walked away. They hear your message and answer by "
        "voice or text. On status waiting, call it again with the id; that does not ring twice. delivery says whether "
        "the ring was sent, suppressed or failed. Needs no call.",
        CallMe,
        call_me,
    ),
    "notify_me": Tool(
        "Leave the person one line as a notification, without ringing and without an answer. Needs no call.",
        NotifyMe,
        notify_me,
    ),
    "phone_call": Tool(phoning.DESCRIPTION, phoning.PhoneCall, phone_call),
    "leave": in_session("Leave the call, once the person has said goodbye.", requests.Leave, presence.leave),
}

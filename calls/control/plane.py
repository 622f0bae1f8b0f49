"""A request goes in and its reply comes out, whoever carries them. No switch ever stands in the way."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from accounts.models import Account, Token
from calls.control import checks, documents, payloads, reading, steering, thinking, toggle
from calls.telegram import binding
from voicehook.bridgectl import protocol
from voicehook.bridgectl.protocol import Json, Request
from voicehook.database import in_database
from voicehook.refusal import Refusal


async def _bind_telegram(account: Account, request: Request, asker: Token | None = None) -> Json:
    asked = payloads.read(payloads.Binding, request)
    if asked.cancel:
        await in_database(binding.cancel, account)
        return {}
    if asked.token is None:
        return documents.binding(await in_database(binding.progress, account, asker))
    return documents.binding(await binding.begin(account, asked.token, asker))


ACTIONS: dict[str, Callable[[Account, Request], Any]] = {
    "status": reading.status,
    "brief": reading.brief,
    "history": reading.history,
    "sessions": reading.sessions,
    "config": reading.config,
    "switch": steering.switch,
    "relay": steering.relay,
    "approve": steering.approve,
    "live": toggle.live,
    "verify": checks.verify,
    "bind_telegram": _bind_telegram,
    "models": thinking.models,
    "assistant": thinking.assistant,
    "forget_call_agent": thinking.forget_call_agent,
}


async def perform(account: Account, request: Request, asker: Token | None = None) -> Json:
    action = ACTIONS[request.action]
    if action is _bind_telegram:  # it hands out access, which must not outlive the asker's own
        action = partial(_bind_telegram, asker=asker)
    try:
        if not isinstance(request.payload, dict | None):
            raise Refusal(422, "invalid_payload", "A payload is an object.")
        is_async = inspect.iscoroutinefunction(action)
        data = await (action(account, request) if is_async else in_database(action, account, request))
        if not request.has_room_for(data):
            raise Refusal(413, "refused", "The answer is too long for one reply. Try `sessions`, or the home page.")
    except Refusal as refusal:
        return protocol.failure(request.action, refusal)
    return protocol.success(request.action, data)

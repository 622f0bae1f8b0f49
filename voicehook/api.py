"""The root of the REST API. Every error is `{detail, reason}`."""

import logging
from typing import Any

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.renderers import JSONRenderer
from redis import RedisError

import accounts.api
import billing.api
import calls.api
import calls.control.api
import calls.conversations.api
import calls.conversations.machine_api
import calls.dictation.api
import calls.live_api
import calls.livekit.api
import calls.machines.api
import calls.notes.api
import calls.operators.bridge
import calls.privacy.api
import calls.rings.agent_api
import calls.rings.api
import calls.telephone.api
import calls.voices_api
from voicehook.refusal import Refusal
from voicehook.schema import explain

log = logging.getLogger(__name__)


class CompactJSON(JSONRenderer):
    json_dumps_params = {"separators": (",", ":")}  # shell recipes look for `"session":"`


api = NinjaAPI(title="Voicehook", version="1", renderer=CompactJSON())
api.add_router("/auth", accounts.api.router)
api.add_router("/auth", calls.privacy.api.router)
api.add_router("", billing.api.router)
api.add_router("/voice", calls.api.router)
api.add_router("/voice", calls.dictation.api.router)
api.add_router("/voice", calls.notes.api.router)
api.add_router("/voice", calls.voices_api.router)
api.add_router("/voice", calls.rings.api.ring_routes)
api.add_router("/voice", calls.telephone.api.router)
api.add_router("/push", calls.rings.api.push_routes)
api.add_router("/conversations", calls.conversations.api.conversation_routes)
api.add_router("/questions", calls.conversations.api.question_routes)
api.add_router("/switches", calls.conversations.api.switch_routes)
api.add_router("/control", calls.control.api.router)
api.add_router("/api/machines", calls.conversations.machine_api.router)
api.add_router("/api/pairings", calls.machines.api.router)
api.add_router("/api", calls.live_api.router)
api.add_router("/api", calls.livekit.api.router)
api.add_router("/api", calls.operators.bridge.router)
api.add_router("/api", calls.rings.agent_api.router)


def refuse(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case ValidationError():
            # A location starts with where the value came from and, in a body, the view's argument.
            errors = [{**e, "loc": e["loc"][2 if e["loc"][0] == "body" else 1 :]} for e in error.errors]
            error = Refusal(422, "invalid", explain(errors))
        case AuthenticationError():
            error = Refusal(401, "unauthorized", "Send a valid key as `Authorization: Bearer <key>`.")
        case RequestDataTooBig() | HttpError(__cause__=RequestDataTooBig()):
            error = Refusal(413, "too_large", "The request body is too large.")
        case DisallowedHost():
            error = Refusal(400, "unknown_host", "The server does not go by this host name. Put it in VOICEHOOK_URL.")
        case OperationalError() | RedisError():  # not a 500, after which a machine does not try again
            log.error("A request found the database or Redis away", exc_info=error)
            error = Refusal(503, "unavailable", "The database or Redis does not answer. Try again in a moment.")
        case HttpError():
            error = Refusal(error.status_code, "bad_request", error.message)
    body = {"detail": error.detail, "reason": error.reason, **error.facts}
    if request.path.startswith("/api/"):
        body["error"] = error.reason  # the operator protocol's name for it
    return api.create_response(request, body, status=error.status)


def no_such_endpoint(request: HttpRequest) -> HttpResponse:
    return refuse(request, Refusal(404, "not_found", "There is no such endpoint. /agent/SKILL.md lists them."))


OUTAGES = (OperationalError, RedisError)
for kind in (Refusal, ValidationError, AuthenticationError, RequestDataTooBig, DisallowedHost, HttpError, *OUTAGES):
    api.add_exception_handler(kind, refuse)

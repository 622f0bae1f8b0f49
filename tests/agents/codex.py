"""Stands in for Codex's shared app-server, and holds every message, either way, against Codex's own schema.

codex_schema.json.gz has the types named here from `codex app-server generate-json-schema` (Codex 0.173.0, © OpenAI,
Apache-2.0), without their descriptions. As in that version, a thread's status goes to every client and all else only
to subscribers; a thread has no record before its first turn; and subscribing repeats the open requests.
"""

import asyncio
import gzip
import itertools
import json
from pathlib import Path
from uuid import uuid4

import jsonschema
from aiohttp import web

from voicehook.bridgectl.codex.threads import SOCKET

SCHEMA = json.loads(gzip.decompress(Path(__file__).with_name("codex_schema.json.gz").read_bytes()))
REQUEST_TYPES = {
    "item/commandExecution/requestApproval": "CommandExecutionRequestApproval",
    "item/fileChange/requestApproval": "FileChangeRequestApproval",
    "item/permissions/requestApproval": "PermissionsRequestApproval",
    "item/tool/requestUserInput": "ToolRequestUserInput",
}
NOW_S = 1_800_000_000


def checked(method, suffix, value):
    name = (REQUEST_TYPES.get(method) or "".join(part[0].upper() + part[1:] for part in method.split("/"))) + suffix
    jsonschema.Draft7Validator({**SCHEMA, "$ref": f"#/definitions/{name}"}).validate(value)
    return value


class Declined(Exception):
    pass


class Codex:
    def __init__(self, computer):
        self.computer, self.threads, self.socket = computer, {}, None
        self.overloads = 1  # how many calls are yet to be turned away
        self.numbers, self.open_requests, self.failures = itertools.count(), {}, []

    async def __aenter__(self):
        path = self.computer.codex_folder / SOCKET
        path.parent.mkdir()
        application = web.Application()
        application.router.add_get("/", self._serve)
        self._runner = web.AppRunner(application, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.UnixSite(self._runner, path).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        assert self.failures == []

    async def open(self, **fields):
        thread = Thread(self, fields)
        self.threads[thread.id] = thread
        await self.notify("thread/started", thread=thread.record)
        return thread

    async def notify(self, method, **params):
        checked(method, "Notification", params)
        if self.socket:
            await self.socket.send_json({"method": method, "params": params})

    async def _serve(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for frame in socket:
            try:
                await self._take(socket, frame.json())
            except Exception as failure:
                self.failures.append(failure)
        self.socket = None
        return socket

    async def _take(self, socket, message):
        if (method := message.get("method")) == "initialized":
            self.socket = socket
        elif method is None:
            thread, request, result = self.open_requests[message["id"]]
            result.set_result(checked(request["method"], "Response", message["result"]))
            await thread.resolve(message["id"])
        elif self.overloads:
            self.overloads -= 1
            await socket.send_json({"id": message["id"], "error": {"code": -32001, "message": "Server overloaded"}})
        else:
            try:
                reply = {"result": await self._perform(method, checked(method, "Params", message["params"]))}
            except Declined as declined:
                reply = {"error": {"code": -32600, "message": str(declined)}}
            await socket.send_json({"id": message["id"], **reply})

    async def _perform(self, method, params):
        thread = self.threads.get(params.get("threadId"))
        match method:
            case "initialize":
                return {}
            case "thread/loaded/list":
                place, ids = int(params.get("cursor") or 0), list(self.threads)
                result = {"data": ids[place:][:1], "nextCursor": str(place + 1) if ids[place + 1 :] else None}
            case "thread/read":
                result = {"thread": thread.record}
            case "thread/resume" | "thread/turns/list" if not thread.turns:
                raise Declined(f"no rollout found for thread id {thread.id}")
            case "thread/resume" | "thread/unsubscribe":
                thread.is_subscribed = method == "thread/resume"
                for asker, request, _ in list(self.open_requests.values()):
                    if asker is thread and thread.is_subscribed:
                        await self.socket.send_json(request)
                return {}
            case "thread/turns/list":
                result = {"data": thread.turns[::-1][: params["limit"]]}
            case "turn/start":
                await thread.prompt(params["input"][0]["text"], params["clientUserMessageId"])
                result = {"turn": thread.turns[-1]}
            case "turn/steer":
                if (thread.turns[-1]["id"], thread.turns[-1]["status"]) != (params["expectedTurnId"], "inProgress"):
                    raise Declined("no active turn to steer")
                await thread.hear(params["input"][0]["text"], params["clientUserMessageId"])
                result = {"turnId": params["expectedTurnId"]}
        return checked(method, "Response", result)


class Thread:
    def __init__(self, codex, fields):
        self.codex, self.id, self.turns, self.is_subscribed, self.heard = codex, str(uuid4()), [], False, []
        self.address = f"codex:{self.id}"
        self.record = {"id": self.id, "sessionId": self.id, "cwd": str(codex.computer.home / "shop"), "preview": ""}
        self.record |= {"cliVersion": "0.173.0", "modelProvider": "openai", "source": "vscode", "projectId": None}
        self.record |= {"createdAt": NOW_S, "updatedAt": NOW_S, "ephemeral": False, "turns": []}
        self.record |= {"status": {"type": "idle"}, **fields}

    async def prompt(self, text, client_id=None):
        self.turns.append({"id": str(uuid4()), "items": [], "status": "inProgress", "startedAt": NOW_S})
        await self._become("active", activeFlags=[])
        await self._tell("turn/started", turn=self.turns[-1])
        await self.hear(text, client_id)

    async def hear(self, text, client_id):
        self.heard.append(text)
        await self._complete(type="userMessage", content=[{"type": "text", "text": text}], clientId=client_id)

    async def begin(self, **item):
        item |= {"id": str(uuid4()), "status": "inProgress"}
        await self._tell("item/started", item=item, turnId=self.turns[-1]["id"], startedAtMs=NOW_S * 1000)
        return item["id"]

    async def request(self, method, **params):
        """Returns the request's id, and its result to come."""
        params = {"threadId": self.id, "turnId": self.turns[-1]["id"], "itemId": "i", "startedAtMs": 0, **params}
        request = {"id": next(self.codex.numbers), "method": method, "params": checked(method, "Params", params)}
        result = asyncio.get_running_loop().create_future()
        self.codex.open_requests[request["id"]] = self, request, result
        if self.is_subscribed:
            await self.codex.socket.send_json(request)
        return request["id"], result

    async def resolve(self, request_id):
        del self.codex.open_requests[request_id]
        await self._tell("serverRequest/resolved", requestId=request_id)

    async def finish(self, text):
        await self._complete(type="agentMessage", text=text)
        await self._become("idle")
        self.turns[-1]["status"] = "completed"
        await self._tell("turn/completed", turn=self.turns[-1])

    async def unload(self):
        assert not self.is_subscribed, "Codex keeps a thread that has a subscriber"
        await self._become("notLoaded")
        await self.codex.notify("thread/closed", threadId=self.id)

    async def _complete(self, **item):
        self.turns[-1]["items"].append(item := {"id": str(uuid4()), **item})
        await self._tell("item/completed", item=item, turnId=self.turns[-1]["id"], completedAtMs=NOW_S * 1000)

    async def _become(self, kind, **fields):
        self.record["status"] = {"type": kind, **fields}
        await self.codex.notify("thread/status/changed", threadId=self.id, status=self.record["status"])

    async def _tell(self, method, **params):
        if self.is_subscribed:
            await self.codex.notify(method, threadId=self.id, **params)

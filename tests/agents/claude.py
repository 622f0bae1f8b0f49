"""Stands in for Claude Code: one process that runs the hooks in its settings, and a transcript.

Events and outputs are held against claude_schema.json.gz: the hook types of claude-agent-sdk 0.2.205 (© Anthropic,
MIT) as pydantic writes them, with no other fields allowed. Events that it has no type for, and the transcript's
entries, are as Claude Code 2.1.358 wrote them.
"""

import asyncio
import gzip
import itertools
import json
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import jsonschema

from tests.agents.computer import Ran

SCHEMA = json.loads(gzip.decompress(Path(__file__).with_name("claude_schema.json.gz").read_bytes()))
UNTYPED = ("SessionStart", "SessionEnd", "Interrupt")
RUNS_COMMANDS = """
import json, subprocess, sys, threading
printing = threading.Lock()
def run(number, command, given):
    ran = subprocess.run(command, shell=True, input=given, capture_output=True, text=True)
    with printing:
        print(json.dumps([number, ran.returncode, ran.stdout, ran.stderr]), flush=True)
for line in sys.stdin:
    threading.Thread(target=run, args=json.loads(line), daemon=True).start()
"""


def checked(type_name, value):
    jsonschema.Draft202012Validator({**SCHEMA, "$ref": f"#/$defs/{type_name}"}).validate(value)
    return value


def entry(role, content, **fields):
    message, now = {"role": role, "content": content}, datetime.now(UTC).isoformat()
    known = {"parentUuid": None, "isSidechain": False, "type": role, "uuid": str(uuid4()), "timestamp": now}
    return json.dumps({**known, **fields, "message": message}).encode() + b"\n"


def reply(text, **fields):
    return entry("assistant", [{"type": "text", "text": text}], **fields)


class Claude:
    def __init__(self, computer, process):
        self.computer, self.process, self.session_id = computer, process, str(uuid4())
        self.address = f"claude:{self.session_id}:{process.pid}"
        self.transcript = computer.claude_folder / f"projects/shop/{self.session_id}.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        self.prompt_id = self.waker = None
        self._numbers, self._awaited = itertools.count(), {}
        self._wakes = asyncio.Queue()
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def open(cls, computer, entrypoint="cli"):
        command = sys.executable, "-I", "-S", "-X", "utf8", "-c", RUNS_COMMANDS
        return cls(computer, await computer.spawn(*command, CLAUDE_CODE_ENTRYPOINT=entrypoint, CLAUDECODE="1"))

    def run(self, command, given=""):
        number = next(self._numbers)
        self._awaited[number] = asyncio.get_running_loop().create_future()
        self.process.stdin.write(json.dumps([number, command, given]).encode() + b"\n")
        return self._awaited[number]

    def fire(self, name, **fields):
        """Returns the run of the hook that Claude Code waits for."""
        event = {"session_id": self.session_id, "transcript_path": str(self.transcript), "hook_event_name": name}
        event |= {"cwd": str(self.computer.home / "shop"), **fields}
        event |= {"prompt_id": self.prompt_id} if self.prompt_id else {}
        if name not in UNTYPED:
            checked(f"{name}HookInput", event)
        groups = json.loads((self.computer.claude_folder / "settings.json").read_bytes())["hooks"][name]
        for handler in groups[-1]["hooks"]:
            if handler.get("asyncRewake"):
                self.waker = self.run(handler["command"], json.dumps(event))
            else:
                awaited = self.run(handler["command"], json.dumps(event))
        return awaited

    def write(self, content):
        with self.transcript.open("ab") as file:
            file.write(content)

    async def start(self):
        assert await self.fire("SessionStart", source="startup") == (0, "", "")
        return self

    async def prompt(self, text):
        self.prompt_id = str(uuid4())
        await self.fire("UserPromptSubmit", prompt=text)
        self.write(entry("user", text, promptId=self.prompt_id))

    async def wake(self):
        """Returns what the waiting hook said."""
        ran = await self._wakes.get()
        self.prompt_id, prompt = str(uuid4()), f"<task-notification></task-notification>{ran.err}"
        await self.fire("UserPromptSubmit", prompt=prompt)
        self.write(entry("user", prompt, promptId=self.prompt_id, origin={"kind": "task-notification"}))
        return ran.err

    def set_status(self, status):
        path = self.computer.claude_folder / f"sessions/{self.process.pid}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"status": status, "statusUpdatedAt": time.time() * 1000}))

    async def begin(self, tool, given, **fields):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{uuid4().hex}", **fields}
        assert await self.fire("PreToolUse", **call) == (0, "", "")
        return call

    def request(self, call):
        return self.fire("PermissionRequest", **{key: value for key, value in call.items() if key != "tool_use_id"})

    async def complete(self, call):
        return await self.fire("PostToolUse", **call, tool_response={})

    async def stop(self, text, background=()):
        """The last message reaches the disk only afterwards."""
        await self.fire("Stop", stop_hook_active=False, last_assistant_message=text, background_tasks=list(background))
        self.write(reply(text))

    async def _listen(self):
        async for line in self.process.stdout:
            number, *ran = json.loads(line)
            if ran[0] == 2:
                self._wakes.put_nowait(Ran(*ran))
            if not (awaited := self._awaited.pop(number)).done():
                awaited.set_result(Ran(*ran))


def output_of(ran, event):
    assert (ran.code, ran.err) == (0, "")
    return checked(f"{event}HookSpecificOutput", json.loads(ran.out)["hookSpecificOutput"])


def decision_of(ran):
    return output_of(ran, "PermissionRequest")["decision"]

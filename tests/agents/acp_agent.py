"""An agent on the official ACP SDK. It asks to run what follows "run", and repeats anything else."""

import asyncio

import acp
from acp import schema

KINDS = ("allow_always", "allow_once", "reject_always", "reject_once")


def block(text):
    return schema.TextContentBlock(type="text", text=text)


class Agent:
    def on_connect(self, client):
        self.client, self.cancelled = client, asyncio.Event()

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        return schema.NewSessionResponse(session_id="only")

    async def cancel(self, session_id, **_):
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        text = prompt[0].text
        await self.client.session_update(session_id, schema.AgentThoughtChunk(content=block("A private thought.")))
        if text.startswith("run "):
            call = schema.ToolCallStart(
                tool_call_id="call", title="Something harmless", kind="execute", raw_input={"command": text[4:]}
            )
            await self.client.session_update(session_id, call)
            options = [schema.PermissionOption(option_id=f"id of {kind}", name=kind, kind=kind) for kind in KINDS]
            answer = await self.client.request_permission(
                session_id=session_id, tool_call=schema.ToolCallUpdate(tool_call_id="call"), options=options
            )
            if answer.outcome.outcome == "cancelled":
                await self.cancelled.wait()
                return schema.PromptResponse(stop_reason="cancelled")
            text = answer.outcome.option_id
        for chunk in ("I got ", text):
            await self.client.session_update(session_id, schema.AgentMessageChunk(content=block(chunk)))
        return schema.PromptResponse(stop_reason="end_turn")


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))

"""Answers on the server's event loop, where waiting for a model holds no thread that a ring might need."""

import asyncio
import contextlib
import logging
from uuid import UUID

from asgiref.sync import async_to_sync
from django.db import transaction
from django.dispatch import receiver

from billing.limits import admit
from calls.actions import require_grant
from calls.assistant import record
from calls.conversations.signals import words_queued
from calls.models import Conversation, Relay
from calls.runtime.hiring import Hire
from calls.runtime.language_model import LanguageModel, Usage, hire_model
from calls.runtime.stopping import unless_stopping
from voicehook import news
from voicehook.background import spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

DRAFT_EVERY_S = 0.3


@receiver(words_queued)
def _on_words(conversation: Conversation, **_: object) -> None:
    async def start() -> None:
        spawn(_answer_all(conversation.pk))

    if conversation.is_assistant:
        transaction.on_commit(lambda: async_to_sync(start)(), robust=True)


async def _answer_all(conversation_id: UUID) -> None:
    while relay := await in_database(record.take_next, conversation_id):
        pieces: list[str] = []
        problem, is_stopping = "", False
        try:
            await _write(relay, pieces)
        except Refusal as refusal:
            problem, is_stopping = refusal.detail, refusal.reason == "server_restart"
        except Exception:
            log.exception("Cannot answer in conversation %s", conversation_id)
            problem = "The server ran into an error with that. Its log says where."
        text = "\n\n".join(filter(None, ["".join(pieces).strip(), problem]))
        await in_database(record.finish, relay, text, is_answer=not problem)
        if is_stopping:  # a request that began now could not be settled
            return


async def _write(relay: Relay, pieces: list[str]) -> None:
    conversation = relay.conversation
    hire, prompt = await in_database(lambda: (_admitted(conversation), record.prompt_for(relay)))
    model = LanguageModel(hire, conversation.account_id, f"assistant:{conversation.pk}")
    async with contextlib.aclosing(model):
        writing, shown = asyncio.create_task(unless_stopping(model.write(prompt, pieces.append, Usage()))), 0
        while (await asyncio.wait([writing], timeout=DRAFT_EVERY_S))[1]:
            if len(pieces) > shown:
                shown = len(pieces)
                await in_database(_show_draft, conversation, "".join(pieces))
        await writing


def _show_draft(conversation: Conversation, text: str) -> None:
    about = {"conversationId": conversation.pk, "afterStop": conversation.stop_key}
    news.publish(conversation.account_id, "draft", text=text, **about)


def _admitted(conversation: Conversation) -> Hire:
    require_grant(conversation.account)
    admit(conversation.account_id)
    return hire_model(conversation.account)

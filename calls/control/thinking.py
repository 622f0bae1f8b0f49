"""The actions about the account's language model."""

from accounts.models import Account, VoiceSettings
from calls.assistant import record
from calls.control import documents, toggle
from calls.runtime import call_agent
from voicehook.bridgectl.protocol import Json, Request
from voicehook.refusal import Refusal


def models(account: Account, request: Request) -> Json:
    provider = VoiceSettings.of(account).chat_provider
    return {"models": [{"model": provider.chat_model, "efforts": []}] if provider and provider.chat_model else []}


def assistant(account: Account, request: Request) -> Json:
    try:
        conversation = record.begin(account)
    except Refusal as refusal:
        raise Refusal(409, "refused", refusal.detail) from None
    return {"text": record.opening_line(), "options": [], "target": documents.target(conversation)}


def forget_call_agent(account: Account, request: Request) -> Json:
    if toggle.current_call(account):
        raise Refusal(409, "refused", "A call is going on. End it first.")
    call_agent.forget(account.pk)
    return {}

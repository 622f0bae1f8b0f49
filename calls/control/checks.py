"""`verify`: asks each part how it is, and repeats nothing from the configuration as if it had been seen."""

from accounts.models import Account, VoiceSettings
from accounts.providers import provider_for
from billing.limits import admit
from calls.actions import require_grant
from calls.conversations import roster
from calls.models import TelegramBot
from calls.providers.trial import doubts_about
from calls.runtime.engines import ears_for, local_engine
from calls.telegram.traffic import connected
from voicehook.bridgectl.protocol import Json, Request
from voicehook.database import in_database
from voicehook.providers import Job
from voicehook.refusal import Refusal


async def verify(account: Account, request: Request) -> Json:
    return {
        "seams": [
            await _calls(account),
            *await _providers(account),
            await _telegram(account),
            *await in_database(_agents, account),
        ]
    }


def _seam(name: str, outcome: str, detail: str, configured: str = "", loaded: str = "") -> Json:
    return {"seam": name, "outcome": outcome, "configured": configured, "loaded": loaded, "detail": detail}


async def _calls(account: Account) -> Json:
    try:
        await in_database(require_grant, account)
        await in_database(admit, account.pk)
        preferences = await in_database(VoiceSettings.of, account)
        ears, voice = (
            await ears_for(preferences.language, preferences),
            await local_engine().voice(preferences.language),
        )
    except Refusal as refusal:
        return _seam("call", "fail", refusal.detail, "local")
    loaded = f"{type(ears.recogniser).__name__} and {type(voice).__name__}"
    return _seam("call", "pass", f"{loaded} are loaded.", "local", loaded)


async def _providers(account: Account) -> list[Json]:
    seams = []
    for job in Job:
        try:
            if provider := await in_database(provider_for, account.pk, job):
                detail = " ".join([f"{provider} answers.", *await doubts_about(provider)])
                seams.append(_seam(f"provider.{job}", "pass", detail, provider.name, provider.model_for(job)))
        except Refusal as refusal:
            seams.append(_seam(f"provider.{job}", "fail", refusal.detail))
    return seams


async def _telegram(account: Account) -> Json:
    if not ((bot := await in_database(TelegramBot.bound_to, account.pk)) and bot.chat_id):
        return _seam("companion_channel", "manual", "No Telegram bot is bound.")
    try:
        async with connected(bot.token) as client:
            await client.check_chat(bot.chat_id)
    except Refusal as trouble:
        return _seam("companion_channel", "fail", trouble.detail, "telegram")
    outcome, name = "fail" if bot.receive_problem else "pass", f"@{bot.username}"
    return _seam("companion_channel", outcome, bot.receive_problem or f"{name} can write to you.", "telegram", name)


def _agents(account: Account) -> list[Json]:
    conversations, seams = list(roster.live(account.pk).filter(is_assistant=False)), []
    for agent in sorted({"claude", "codex", *(each.agent for each in conversations)}):
        machines = {each.machine for each in conversations if each.agent == agent and each.machine}
        online, silent = (", ".join(sorted(m.name for m in machines if m.online == state)) for state in (True, False))
        if silent:
            seams.append(_seam(f"agent.{agent}", "fail", f"No longer reporting: {silent}.", agent, online))
        elif online:
            seams.append(_seam(f"agent.{agent}", "pass", f"Reporting: {online}.", agent, online))
        else:
            seams.append(_seam(f"agent.{agent}", "manual", "No session is running. Start one, and ask again."))
    return seams

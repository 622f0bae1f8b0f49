"""Whether a call may start. The slot is taken last, so a start that fails leaves it free."""

import contextlib
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Account, Mode, VoiceSettings
from billing.limits import admit
from calls.actions import end_lapsed_calls, require_grant, reserve_call, slot_taken
from calls.endings import CallOver
from calls.models import Call, Conversation
from calls.runtime.duplex.offer import hire_for
from calls.runtime.engines import load_for, local_engine
from calls.runtime.languages import fetch_for_call
from calls.runtime.live import LiveRoom
from calls.runtime.meter import require_funds
from calls.runtime.switchboard import in_room, owner_identity, switchboard
from voicehook.database import on_event_loop, release_connection
from voicehook.refusal import Refusal

MOST_LIVE_STARTS = 10


@in_room
async def replace_if_empty(live: LiveRoom) -> None:
    """A call that only waits for its person to come back gives way to that person's new one."""
    if live.call.brief or owner_identity(live.call) in live.lines:
        raise slot_taken()
    await live.end("replaced")


def start_call(
    account: Account,
    language: str | None = None,
    invited: Call | None = None,
    *,
    conversation: Conversation | None = None,
    rung: bool = False,
    mode: Mode | None = None,
) -> tuple[Call, str]:
    """If an agent has made a call and waits in it, that is the one that starts, unless this one has a purpose."""
    require_grant(account)
    admit(account.pk)
    make_way(account)
    preferences = VoiceSettings.of(account)
    mode = mode or mode_for(preferences)
    waiting = account.calls.filter(state=Call.State.INVITED).order_by("-created_at")
    if not (invited or conversation or rung):
        invited = (waiting.filter(language=language) if language else waiting).first()
    language = invited.language if invited else language or preferences.language
    make_ready(preferences, mode, language)
    return reserve_call(account, language, invited, conversation=conversation, rung=rung, mode=mode)


def make_way(account: Account) -> None:
    end_lapsed_calls()
    if earlier := account.calls.filter(state=Call.State.LIVE).first():
        with contextlib.suppress(CallOver):
            on_event_loop(replace_if_empty, earlier.pk)


def mode_for(preferences: VoiceSettings) -> Mode:
    return Mode(preferences.mode if preferences.live_provider_id else Mode.PIPELINE)


def make_ready(preferences: VoiceSettings, mode: Mode, language: str) -> None:
    """Refuses unless this server has room and the account has the means. Loads the models."""
    others = Call.objects.filter(state__in=Call.IN_SLOT).exclude(account=preferences.pk)
    require_capacity(others, needs_models=mode == Mode.PIPELINE)
    if mode == Mode.LIVE:
        _limit_live_starts(preferences.account)
        hire_for(preferences)
    else:
        require_funds(preferences, language)  # now that the earlier call holds none of them
        release_connection()
        fetch_for_call(preferences, language)
        on_event_loop(load_for, language, preferences)


def require_capacity(calls: QuerySet[Call], *, needs_models: bool) -> None:
    """Those of `calls` count that this server holds, or that no server holds yet."""
    is_full = calls.filter(server__in=["", switchboard.channel]).count() >= settings.MAX_CALLS
    if switchboard.closing or is_full or (needs_models and local_engine().pool.is_full):
        raise Refusal(503, "busy", "The server is carrying all the calls it can. Try again in a minute.")


def _limit_live_starts(account: Account) -> None:
    """All accounts share a provider's limit on sessions."""
    recent = account.calls.filter(mode=Mode.LIVE, created_at__gt=timezone.now() - timedelta(minutes=1))
    if recent.count() >= MOST_LIVE_STARTS:
        raise Refusal(429, "rate_limited", f"At most {MOST_LIVE_STARTS} live calls can start in a minute.")

"""Changes to a call's record."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.keys import digest, new_key
from accounts.models import Account, InstanceSettings
from calls.endings import CallOver, message_for
from calls.invites import new_slug
from calls.models import Call, Ticket, TranscriptLine
from calls.room.effects import Keep
from calls.signals import call_ended, call_started, lines_kept
from voicehook.refusal import Refusal

TICKET_LIFETIME = timedelta(seconds=30)
INVITED_LIFETIME = timedelta(minutes=30)
MOST_INVITED = 5
LEASE = timedelta(seconds=20)
ROOM_LEASE = timedelta(seconds=2.5) if settings.REDIS_URL else LEASE  # short where another server could take over


def own_call(account: Account, call_id: UUID) -> Call:
    if call := account.calls.filter(pk=call_id).first():
        return call
    raise Refusal(404, "no_call", "You have no call with that id.")


def require_grant(account: Account) -> None:
    if not (account.is_active and account.can_use_voice):
        raise Refusal(403, "not_granted", "This account may not make calls. An admin can grant voice to it.")
    if not InstanceSettings.current().voice_enabled:
        raise Refusal(403, "voice_off", message_for("voice_off"))


def require_grant_now(account_id: int) -> None:
    """For work that is under way, whose account may have changed or gone."""
    require_grant(Account.objects.filter(pk=account_id).first() or Account(is_active=False))


def slot_taken() -> Refusal:
    return Refusal(409, "call_active", "This account is already in a call. Hang up there first.")


def invite_to_call(account: Account, language: str, *, solo: bool) -> Call:
    """It takes no slot until the person picks it up."""
    require_grant(account)
    invited = account.calls.filter(state=Call.State.INVITED)
    end_calls(
        invited.filter(pk__in=list(invited.order_by("-created_at").values_list("pk", flat=True)[MOST_INVITED - 1 :])),
        "replaced",
    )
    lease_until = timezone.now() + INVITED_LIFETIME
    return account.calls.create(
        slug=new_slug(), language=language, solo=solo, state=Call.State.INVITED, lease_until=lease_until
    )


def reserve_call(account: Account, language: str, invited: Call | None, **purpose: object) -> tuple[Call, str]:
    reserved = {**purpose, "state": Call.State.RESERVED, "lease_until": timezone.now() + TICKET_LIFETIME}
    try:
        with transaction.atomic():
            if invited and not Call.objects.filter(pk=invited.pk, state=Call.State.INVITED).update(**reserved):
                raise slot_taken()
            if invited:
                invited.refresh_from_db()
            call = invited or account.calls.create(slug=new_slug(), language=language, **reserved)
            return call, issue_ticket(call)
    except IntegrityError:
        raise slot_taken() from None


def issue_ticket(call: Call, guest_name: str = "") -> str:
    if call.state == Call.State.ENDED:
        raise CallOver(call.reason)
    key = new_key("vht")
    call.tickets.create(digest=digest(key), expires_at=timezone.now() + TICKET_LIFETIME, guest_name=guest_name)
    return key


def use_ticket(call_id: str, key: str) -> Ticket:
    ticket = Ticket.objects.select_related("call__account").filter(digest=digest(key)).first()
    if ticket is None or str(ticket.call_id) != call_id:
        raise Refusal(401, "ticket_wrong", "That is not a ticket for this call.")
    if not Ticket.objects.filter(pk=ticket.pk, used=False).update(used=True):
        raise Refusal(401, "ticket_used", "That ticket has been used. Each lets one connection in.")
    if ticket.expires_at < timezone.now():
        raise Refusal(401, "ticket_expired", f"That ticket has expired. Each lasts {TICKET_LIFETIME.seconds} s.")
    return ticket


def begin_call(call: Call, server: str, *, revivable: bool = True) -> None:
    """The first person to connect gives the call's room to `server`."""
    now = timezone.now()
    reserved = Call.objects.filter(pk=call.pk, state=Call.State.RESERVED)
    try:
        require_grant(call.account)
    except Refusal as refusal:
        end_calls(reserved, refusal.reason)
        raise
    held = {"server": server, "lease_until": now + ROOM_LEASE, "revivable": revivable and not call.is_duplex}
    if reserved.update(state=Call.State.LIVE, started_at=now, **held):
        call_started.send(Call, call=call)
    call.refresh_from_db(fields=["state", "reason", "server"])
    if call.state == Call.State.ENDED:
        raise CallOver(call.reason)


def keep_lines(call_id: UUID, lines: Iterable[Keep]) -> None:
    rows = (
        TranscriptLine(
            call_id=call_id,
            key=kept.line.id,
            role=kept.line.role,
            speaker=kept.line.speaker,
            text=kept.line.text,
            unspoken=kept.line.unspoken or "",
            at=datetime.fromtimestamp(kept.line.t, UTC),
            timings_ms=kept.timings_ms,
        )
        for kept in lines
    )
    lines_kept.send(TranscriptLine, lines=TranscriptLine.objects.bulk_create(rows, ignore_conflicts=True))


def end_calls(calls: QuerySet[Call], reason: str) -> None:
    for call in (unended := calls.exclude(state=Call.State.ENDED)):
        with transaction.atomic():
            if unended.filter(pk=call.pk).update(state=Call.State.ENDED, reason=reason, ended_at=timezone.now()):
                call.files.filter(is_card=False).only("pk").delete()
                call.refresh_from_db()
                call_ended.send(Call, call=call)


def end_lapsed_calls() -> None:
    """One that has started is ended by its room, on whichever server that is revived."""
    end_calls(Call.objects.filter(lease_until__lt=timezone.now()).exclude(state=Call.State.LIVE), "never_connected")


def release_calls_of_earlier_run() -> None:
    """Those that cannot go on are ended. Only for a server that knows it is the only one."""
    end_calls(Call.objects.filter(state__in=Call.IN_SLOT, revivable=False), "server_lost")
    Call.objects.filter(lease_until__gt=timezone.now()).exclude(server="").update(server="")

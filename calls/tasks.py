from datetime import timedelta

from django.utils import timezone

from calls.actions import end_lapsed_calls
from calls.assistant.record import tidy_up
from calls.conversations.relays import give_up_on_receipts
from calls.conversations.reports import notice_silent_machines
from calls.files import FILE_LIFETIME
from calls.holding import close_tabs_of_lost_rooms, forget_ended_rooms
from calls.models import File, Ticket
from calls.telegram.outbox import forget_old
from voicehook.celery import app


@app.task
def sweep() -> None:
    """Frees the slots that a crash, or a person who never connected, left taken."""
    end_lapsed_calls()
    close_tabs_of_lost_rooms()
    forget_ended_rooms()
    notice_silent_machines()
    give_up_on_receipts()
    tidy_up()
    forget_old()
    # Old tickets stay for a while, so that a late one is refused as expired and not as wrong.
    Ticket.objects.filter(expires_at__lt=timezone.now() - timedelta(hours=1)).delete()
    File.objects.filter(is_card=False, created_at__lt=timezone.now() - FILE_LIFETIME).only("pk").delete()

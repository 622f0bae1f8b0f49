from django.db import transaction

from accounts.models import Switches
from calls.conversations.signals import switch_flipped
from voicehook import news
from voicehook.refusal import Refusal


@transaction.atomic
def flip(account_id: int, name: str, *, on: bool) -> bool:
    """Returns its position before."""
    if name not in Switches.NAMES:
        raise Refusal(404, "unknown_switch", f"There is no such switch. There are: {', '.join(Switches.NAMES)}.")
    switches, _ = Switches.objects.select_for_update().get_or_create(pk=account_id)
    previous = switches.positions()[name]
    if on != previous:
        setattr(switches, name, on)
        switches.save()
        news.publish(account_id, "switches", switches=switches.positions())
        switch_flipped.send(Switches, account_id=account_id, name=name, on=on)
    return previous

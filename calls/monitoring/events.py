"""The few events that the log tells of, each once it is stored."""

import logging

from django.db import transaction
from django.dispatch import receiver

from calls.models import Call, Ring
from calls.rings.signals import ring_ended, ring_started
from calls.signals import call_ended, call_started

log = logging.getLogger(__name__)


def _tell(event: str, **fields: object) -> None:
    transaction.on_commit(lambda: log.info(event, extra=fields))


@receiver(call_started)
def tell_of_start(call: Call, **_: object) -> None:
    _tell("Call started", call=call.pk, account=call.account_id, mode=call.mode)


@receiver(call_ended)
def tell_of_end(call: Call, **_: object) -> None:
    _tell("Call ended", call=call.pk, account=call.account_id, reason=call.reason, seconds=call.seconds)


@receiver(ring_started)
def tell_of_ring(ring: Ring, **_: object) -> None:
    _tell("Ring started", ring=ring.pk, account=ring.account_id, kind=ring.kind)


@receiver(ring_ended)
def tell_of_outcome(ring: Ring, **_: object) -> None:
    _tell("Ring ended", ring=ring.pk, account=ring.account_id, outcome=ring.state, call=ring.call_id)

"""Each is sent once for a call, on whichever server made the change."""

from django.dispatch import Signal

call_started = Signal()  # call
call_ended = Signal()  # call: inside the transaction. It has no `started_at` if nobody ever connected
lines_kept = Signal()  # lines: inside the transaction, once for each batch

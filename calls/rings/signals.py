"""Each is sent inside the transaction that made the change. Another route listens here, and calls `ringing.record`."""

from django.dispatch import Signal

ring_started = Signal()  # ring: also a notice
ring_ended = Signal()  # ring

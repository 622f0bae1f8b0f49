"""What servers and workers both measure. Importing this starts the counting, so nothing is counted unless it is served.

Labels come from fixed sets in the code, and never from what a person or an agent sent.
"""

from collections.abc import Iterator
from datetime import datetime

from django.db import Error, connection, transaction
from django.db.models import Count, Min
from django.dispatch import receiver
from django.utils import timezone
from prometheus_client import REGISTRY, Counter, disable_created_metrics, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from billing.models import Budget, Report
from calls.endings import MESSAGES
from calls.models import Call, Dispatch, Ring
from calls.rings.signals import ring_ended, ring_started
from calls.signals import call_ended, call_started
from voicehook.refusal import Refusal

CALLS_STARTED = Counter("voicehook_calls_started", "Calls that a person connected to.", ["mode"])
CALLS_ENDED = Counter("voicehook_calls_ended", "Calls that ended.", ["reason"])
RINGS_STARTED = Counter("voicehook_rings_started", "Rings and notices.", ["kind"])
RINGS_ENDED = Counter("voicehook_rings_ended", "Rings that ended.", ["outcome"])


def serve(host: str, port: int) -> None:
    """On a port and threads of its own, which the proxy knows nothing of."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    for reason in MESSAGES:
        CALLS_ENDED.labels(reason)  # or `increase()` would miss the first of each
    REGISTRY.register(Backlog())
    try:
        start_http_server(port, host)
    except OSError as error:
        advice = "Give each process its own VOICEHOOK_METRICS_PORT, and check VOICEHOOK_METRICS_HOST."
        raise Refusal(503, "unhealthy", f"Cannot serve metrics: {error.strerror}. {advice}") from None


@receiver(call_started)
def count_start(call: Call, **_: object) -> None:
    transaction.on_commit(CALLS_STARTED.labels(call.mode).inc)


@receiver(call_ended)
def count_end(call: Call, **_: object) -> None:
    transaction.on_commit(CALLS_ENDED.labels(call.reason).inc)


@receiver(ring_started)
def count_ring(ring: Ring, **_: object) -> None:
    transaction.on_commit(RINGS_STARTED.labels(ring.kind).inc)


@receiver(ring_ended)
def count_outcome(ring: Ring, **_: object) -> None:
    transaction.on_commit(RINGS_ENDED.labels(ring.state).inc)


class Backlog(Collector):
    """Read from the database at each scrape, so a server still shows what a dead worker leaves undone."""

    def describe(self) -> list[GaugeMetricFamily]:
        return []  # or registering would query

    def collect(self) -> list[GaugeMetricFamily]:
        try:
            gauges = list(self._read())
        except Error:
            gauges = []
        finally:
            connection.close()  # each scrape has a new thread
        return [*gauges, GaugeMetricFamily("voicehook_database_up", "Whether the database answers.", int(bool(gauges)))]

    def _read(self) -> Iterator[GaugeMetricFamily]:
        reports = Report.objects.aggregate(count=Count("pk"), oldest=Min("at"))
        due_at = Dispatch.objects.aggregate(first=Min("due_at"))["first"]
        for name, meaning, value in [
            ("unsettled_reports", "Usage reports that wait to be charged.", reports["count"]),
            ("settlement_lag_seconds", "The age of the oldest of them.", _seconds_since(reports["oldest"])),
            ("latched_accounts", "Accounts that the latch blocks.", Budget.objects.exclude(latched_at=None).count()),
            ("rings_open", "Rings that wait to be picked up.", Ring.objects.filter(state__in=Ring.OPEN).count()),
            ("dispatch_lag_seconds", "How long a push or a webhook is overdue.", _seconds_since(due_at)),
        ]:
            yield GaugeMetricFamily(f"voicehook_{name}", meaning, value)


def _seconds_since(moment: datetime | None) -> float:
    return max(0, (timezone.now() - moment).total_seconds()) if moment else 0

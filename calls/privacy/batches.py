import time
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

PAUSE_S = 0.02  # SQLite has no queue for its lock, so a call's write gets in only if it finds a gap


def delete_in_batches(rows: QuerySet[Any], size: int) -> None:
    """Each in a short transaction of its own. A row that no longer matches by then stays."""
    while batch := list(rows.order_by().values_list("pk", flat=True)[:size]):
        with transaction.atomic():
            rows.filter(pk__in=batch).delete()
        if len(batch) == size:
            time.sleep(PAUSE_S)

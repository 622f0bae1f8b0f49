import time
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

PAUSE_S = 0.02  # SQLite has no queue for its lock, so a call's write gets in only if it finds a gap
FOUND_AT_ONCE = 100_000  # each search passes over all the rows that stay


def delete_in_batches(rows: QuerySet[Any], size: int) -> None:
    """Each in a short transaction of its own. A row that no longer matches by then stays."""
    # Asked of each row, since with a join SQLite would go through all the owner's rows for every batch.
    still_matching = rows.model._base_manager.filter(Exists(rows.filter(pk=OuterRef("pk"))))
    while found := list(rows.order_by().values_list("pk", flat=True)[:FOUND_AT_ONCE]):
        for start in range(0, len(found), size):
            if start:
                time.sleep(PAUSE_S)
            with transaction.atomic():
                still_matching.filter(pk__in=found[start : start + size]).delete()

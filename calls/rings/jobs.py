"""Asking the worker. A job that is lost is found by the sweep, and one that runs twice does nothing the second time."""

from datetime import datetime, timedelta
from uuid import UUID

from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from voicehook.celery import app

FURTHEST = timedelta(minutes=5)  # the worker holds timed jobs in memory, so later ones are left to the sweep


def review(account_id: int, at: datetime | None = None) -> None:
    if at is None or cache.add(f"review:{account_id}:{at.timestamp()}", True, FURTHEST.total_seconds()):
        enqueue("calls.rings.tasks.review", account_id, at)


def send(dispatch_id: UUID, at: datetime | None = None) -> None:
    enqueue("calls.rings.tasks.send", str(dispatch_id), at)


def enqueue(task: str, argument: object, at: datetime | None = None) -> None:
    now = timezone.now()
    if at is None or at < now + FURTHEST:
        eta = at if at and at > now else None
        transaction.on_commit(lambda: app.send_task(task, [argument], eta=eta), robust=True)

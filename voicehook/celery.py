import os
import threading

from celery import Celery
from celery.beat import Scheduler, Service

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "voicehook.settings")

app = Celery("voicehook")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def work() -> None:
    """Runs tasks and their schedule, and blocks. Tasks are idempotent, so any number of these may run."""
    from kombu.transport.redis import Channel

    # Or a worker would try to hand its jobs back to a Redis that has gone, and dump them to a file. Sweeps find them.
    Channel.do_restore = False
    app.loader.import_default_modules()
    for entry in app.conf.beat_schedule.values():
        app.send_task(entry["task"])  # what a crash left behind should not wait for the first beat
    schedule = Service(app, scheduler_cls=Scheduler)
    threading.Thread(target=schedule.start, name="schedule", daemon=True).start()
    app.WorkController(pool_cls="threads", concurrency=4, without_mingle=True, without_gossip=True).start()

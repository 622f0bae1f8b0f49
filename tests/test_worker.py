import signal
import sys

from celery import Celery
from redis import Redis

from tests.processes import Install, Service, has_worker, redis_service, wait_for

THREADS = 4
WORKER_WITH_A_SLOW_JOB = """
import pathlib, time
from voicehook.celery import app
from voicehook.cli import main

@app.task(name="slow")
def slow(began):
    pathlib.Path(began).touch()
    while not pathlib.Path(began).with_name("done").exists():
        time.sleep(0.01)

main(["worker"])
"""


def test_a_worker_that_holds_timed_and_waiting_jobs_outlives_a_restart_of_redis(tmp_path):
    with (
        redis_service() as redis,
        Redis.from_url(redis.url) as client,
        Celery(broker=redis.url, set_as_current=False) as sender,
    ):
        install = Install(tmp_path, REDIS_URL=redis.url)
        install.run("adduser", "someone")

        def send(number, **options):
            sender.send_task("slow", [str(tmp_path / f"began{number}")], ignore_result=True, **options)

        def have_begun(count):
            return len(list(tmp_path.glob("began*"))) == count

        command = (sys.executable, "-c", WORKER_WITH_A_SLOW_JOB)
        with Service(*command, env=install.env, is_up=lambda: has_worker(redis.url)) as worker:
            send("later", countdown=240)
            for number in range(THREADS + 1):
                send(number)
            wait_for(lambda: have_begun(THREADS) and not client.llen("celery"), worker.process)
            redis.stop(signal.SIGKILL)
            redis.start()
            wait_for(lambda: has_worker(redis.url), worker.process)
            (tmp_path / "done").touch()
            wait_for(lambda: have_begun(THREADS + 1), worker.process)
            send("afterwards")
            wait_for(lambda: have_begun(THREADS + 2), worker.process)

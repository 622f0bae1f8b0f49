import signal

from celery import Celery
from redis import Redis

from tests.processes import Install, Service, has_worker, redis_service, wait_for


def test_a_worker_that_holds_a_timed_job_outlives_a_restart_of_redis(tmp_path):
    with redis_service() as redis, Redis.from_url(redis.url) as client:
        install = Install(tmp_path, REDIS_URL=redis.url)
        install.run("adduser", "someone")
        with Service(*install.command, "worker", env=install.env, is_up=lambda: has_worker(redis.url)) as worker:
            with Celery(broker=redis.url, set_as_current=False) as sender:
                job = sender.send_task("calls.rings.tasks.review", [1], countdown=240, ignore_result=True)
            wait_for(lambda: any(job.id.encode() in held for held in client.hvals("unacked")), worker.process)
            redis.stop(signal.SIGKILL)
            redis.start()
            wait_for(lambda: has_worker(redis.url), worker.process)

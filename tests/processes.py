"""Real servers in processes of their own, on loopback, for tests and benchmarks."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest
from redis import Redis, RedisError

ROOT = Path(__file__).parent.parent
OWN_SETTINGS = ("VOICEHOOK_", "LIVEKIT_", "DATABASE_URL", "REDIS_URL")

# It never listens, so a test with no stand-in for Telegram or Twilio is refused here and does not reach the real one.
NO_TELEGRAM = socket.socket()
NO_TELEGRAM.bind(("127.0.0.1", 0))


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def environment(**settings):
    """None of the developer's own settings, so that no test can reach real data. Models are shared."""
    kept = {k: v for k, v in os.environ.items() if k == "VOICEHOOK_MODELS" or not k.startswith(OWN_SETTINGS)}
    kept["VOICEHOOK_TELEGRAM_URL"] = kept["VOICEHOOK_TWILIO_URL"] = f"http://127.0.0.1:{NO_TELEGRAM.getsockname()[1]}"
    return kept | {name: str(value) for name, value in settings.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(is_up, process, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if is_up():
                return
        time.sleep(0.02)
    raise RuntimeError(f"{process.args[0]} did not come up")


@contextlib.contextmanager
def running(*command, stop=signal.SIGKILL, **options):
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


class Service:
    """A program that can be stopped and started again, at the same address and with the same files."""

    def __init__(self, *command, url="", is_up=lambda: True, last_signal=signal.SIGKILL, **options):
        self.url, self.process = url, None
        self._command, self._options = [str(part) for part in command], options
        self._is_up, self._last_signal = is_up, last_signal

    def start(self):
        self.process = subprocess.Popen(self._command, **self._options)
        wait_for(self._is_up, self.process, 240)

    def stop(self, with_signal):
        self.process.send_signal(with_signal)
        self.process.wait()

    def __enter__(self):
        with contextlib.ExitStack() as unless_up:
            unless_up.push(self)
            self.start()
            unless_up.pop_all()
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop(self._last_signal)


def is_listening(port):
    return socket.create_connection(("127.0.0.1", port)).close() is None


@contextlib.contextmanager
def postgresql_service(connections=40):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(debian[-1] if debian else shutil.which("initdb") or missing("PostgreSQL's initdb")).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        subprocess.run(
            [programs / "initdb", "-D.", "-Utester", "-Atrust", f"--locale={locale}", "-N"], check=True, **quietly
        )
        port = free_port()
        probe = [programs / "pg_isready", "-q", "-h127.0.0.1", f"-p{port}", "-Utester"]
        with Service(
            *(programs / "postgres", "-D.", "-F", f"-p{port}", "-h127.0.0.1", f"-k{folder}", f"-N{connections}"),
            url=f"postgres://tester@127.0.0.1:{port}/postgres",
            is_up=lambda: subprocess.run(probe).returncode == 0,
            last_signal=signal.SIGQUIT,
            **quietly,
        ) as service:
            yield service


def redis_service():
    program, port = shutil.which("redis-server") or missing("redis-server"), free_port()
    command = (program, "--port", port, "--bind", "127.0.0.1", "--save", "")
    url = f"redis://127.0.0.1:{port}"
    return Service(*command, url=url, is_up=lambda: is_listening(port), stdout=subprocess.DEVNULL)


def has_worker(redis_url):
    """One that is waiting for a job."""
    with contextlib.suppress(RedisError), Redis.from_url(redis_url) as client:
        return any(other["cmd"] == "brpop" for other in client.client_list())
    return False


@contextlib.contextmanager
def postgresql(**options):
    with postgresql_service(**options) as service:
        yield service.url


@contextlib.contextmanager
def redis():
    with redis_service() as service:
        yield service.url


class Install:
    """The `voicehook` command with one data folder."""

    command = (sys.executable, "-m", "voicehook")

    def __init__(self, folder, **settings):
        self.data = Path(folder, "data")
        self.env = environment(**{"VOICEHOOK_DATA": self.data, "PYTHONPATH": ROOT, **settings})
        self.log = Path(folder, "server.log")

    def run(self, *arguments):
        return subprocess.run([*self.command, *arguments], env=self.env, capture_output=True, text=True, timeout=120)

    def tokens(self, *names):
        assert (made := self.run("adduser", *names)).returncode == 0, made.stderr
        return self.run("token", *names).stdout.split()

    @contextlib.contextmanager
    def serving(self, port=None):
        port = port or free_port()
        with (
            self.log.open("a") as log,
            running(*self.command, "serve", "--port", port, env=self.env, stdout=log, stderr=log) as process,
        ):
            process.url = f"http://127.0.0.1:{port}"
            wait_for(
                lambda: urllib.request.urlopen(f"{process.url}/healthz", timeout=240).close() is None, process, 240
            )
            yield process

"""One server, installed from a wheel away from the checkout, and set up as an operator would."""

import subprocess
import sys

import pytest

from tests.processes import ROOT, Install, free_port

SITE = "https://voice.test"


def install_wheel(wheel, folder):
    options = ["--quiet", "--no-deps", "--no-index", "--no-compile", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)


@pytest.fixture(scope="package")
def installed(tmp_path_factory):
    folder, metrics_port = tmp_path_factory.mktemp("installed"), free_port()
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    install_wheel(next(folder.glob("*.whl")), folder / "site")
    settings = {"VOICEHOOK_URL": SITE, "VOICEHOOK_METRICS_PORT": metrics_port, "VOICEHOOK_LOG_FORMAT": "json"}
    install = Install(folder, PYTHONPATH=folder / "site", **settings)
    install.command = [folder / "site/bin/voicehook"]  # a script does not look for modules in the working folder
    install.keys = install.tokens("zebedee", "second")
    with install.serving() as server:
        install.url, install.metrics_url = server.url, f"http://127.0.0.1:{metrics_port}"
        yield install

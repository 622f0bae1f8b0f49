import subprocess
import sys

from tests.processes import ROOT, environment

SWITCHES = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}
WATCHING_IMPORTS = f"""
import os, sys

def watch(event, arguments):
    if event == "import" and (switch := {SWITCHES}.get(arguments[0].partition(".")[0])):
        print(switch, os.environ[switch])  # without it, this fails before the library can report anything

sys.addaudithook(watch)
import voicehook.asgi
"""


def test_telemetry_is_off_before_a_library_could_send_any(tmp_path):
    unset = {name: value for name, value in environment().items() if name not in SWITCHES.values()}
    command = [sys.executable, "-c", WATCHING_IMPORTS]
    said = subprocess.check_output(command, env=unset | {"VOICEHOOK_DATA": str(tmp_path)}, cwd=ROOT, text=True)
    assert set(said.splitlines()) == {f"{switch} 1" for switch in SWITCHES.values()}

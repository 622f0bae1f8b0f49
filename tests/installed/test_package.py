"""What is installed, away from the checkout: the whole server, and `bridgectl` alone."""

import ast
import re
import subprocess
import sys
import tomllib
import urllib.request
import zipfile
from importlib.metadata import Distribution, packages_distributions

import aiohttp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.clients import Api
from tests.installed.conftest import install_wheel
from tests.processes import ROOT, environment

pytestmark = pytest.mark.xdist_group("installed")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins_in(name):
    return dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / name).read_text(), re.MULTILINE))


@pytest.mark.parametrize(
    ("pins", "declared"),
    [
        ("requirements.txt", PROJECT["dependencies"]),
        ("tests/requirements.txt", PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"]),
    ],
    ids=["server", "tests"],
)
def test_the_pins_agree_with_what_is_declared(pins, declared):
    pinned = pins_in(pins)
    for wanted in map(Requirement, declared):
        assert pinned[canonicalize_name(wanted.name)] in wanted.specifier, wanted
    assert pins_in("requirements.txt").items() <= pinned.items()


async def test_the_wheel_has_pages_static_files_and_german(installed):
    async with aiohttp.ClientSession(headers={"Accept-Language": "de"}) as http:
        browser = Api(http, installed.url)
        page = await browser.ok("GET", "/")
        assert "Anmelden" in page
        assert "{" in await browser.ok("GET", re.search(r'href="(/static/[^"]+\.css)"', page)[1])
        assert "Anruf" in await browser.ok("GET", "/translations.js")


def test_a_server_hands_out_bridgectl_with_just_what_it_imports(installed, tmp_path):
    name = f"voicehook_bridgectl-{PROJECT['version']}-py3-none-any.whl"
    wheel, _ = urllib.request.urlretrieve(f"{installed.url}/bridgectl/{name}", tmp_path / name)
    install_wheel(wheel, site := tmp_path / "site")
    with zipfile.ZipFile(wheel) as files:
        sources = [source for source in files.namelist() if source.endswith(".py")]
        nodes = [node for source in sources for node in ast.walk(ast.parse(files.read(source)))]
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}

    shipped = {source.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for source in sources}
    assert {module for module in imported if module.startswith("voicehook")} <= shipped
    outside = {module.partition(".")[0] for module in imported} - sys.stdlib_module_names - {"voicehook"}
    makers, pinned = packages_distributions(), pins_in("requirements.txt")
    required = [Requirement(line) for line in Distribution.at(next(site.glob("*.dist-info"))).requires]
    assert {canonicalize_name(makers[module][0]) for module in outside} == {wanted.name for wanted in required}
    assert all(pinned[wanted.name] in wanted.specifier for wanted in required)

    ran = subprocess.run([site / "bin/bridgectl", "--help"], env=environment(PYTHONPATH=site), capture_output=True)
    assert b"setup URL" in ran.stdout

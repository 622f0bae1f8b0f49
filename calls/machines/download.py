"""`bridgectl` alone, as a wheel that a server makes from its own files, so that the two are always of one version."""

import functools
import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from importlib.metadata import version

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from voicehook import __version__
from voicehook.bridgectl import LIBRARIES, SHARED_MODULES

NAME = f"voicehook_bridgectl-{__version__}"
FILE_NAME = f"{NAME}-py3-none-any.whl"


@require_safe
def bridgectl_wheel(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_wheel(), content_type="application/zip", headers={"Cache-Control": "no-cache"})


@functools.cache
def _wheel() -> bytes:
    sources = [*settings.PACKAGE.glob("bridgectl/**/*.py"), *(settings.PACKAGE / name for name in SHARED_MODULES)]
    files = {str(path.relative_to(settings.PACKAGE.parent)): path.read_bytes() for path in sorted(sources)}
    files |= {f"{NAME}.dist-info/{name}": "\n".join([*lines, ""]).encode() for name, lines in _metadata().items()}
    record = f"{NAME}.dist-info/RECORD"
    files[record] = "".join([*(_record_line(*file) for file in files.items()), f"{record},,\n"]).encode()
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated: alike on every server
    return wheel.getvalue()


def _metadata() -> dict[str, list[str]]:
    return {
        "METADATA": [
            "Metadata-Version: 2.1",
            "Name: voicehook-bridgectl",
            f"Version: {__version__}",
            "Requires-Python: >=3.11",
            *(f"Requires-Dist: {name}~={'.'.join(version(name).split('.')[:2])}" for name in LIBRARIES),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: voicehook", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "bridgectl = voicehook.bridgectl.cli:main"],
    }


def _record_line(name: str, content: bytes) -> str:
    digest = urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"

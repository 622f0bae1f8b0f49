"""All that is stored about one person, as a ZIP file: their calls to read, and every table as JSON."""

import mimetypes
import tempfile
from collections.abc import AsyncIterator, Iterator
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from pydantic_core import to_json

from accounts.models import Account
from billing.ledger import settle
from calls.history.export import as_markdown, journal_as_markdown
from calls.models import File
from calls.privacy.inventory import EXPORTED

PIECE_BYTES = 2**18


def export_response(account: Account) -> StreamingHttpResponse:
    """By way of a nameless file, so that a failure is an error and never half a download."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write_export(account, file)
    name = f"voicehook-{account.username}-{timezone.now():%Y-%m-%d}.zip"
    headers = {"Content-Length": str(file.tell()), "Cache-Control": "no-store"}
    headers["Content-Disposition"] = content_disposition_header(True, name) or ""
    return StreamingHttpResponse(_pieces(file), content_type="application/zip", headers=headers)


def write_export(account: Account, file: IO[bytes]) -> None:
    settle(account.pk)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in EXPORTED.items():
            with archive.open(f"data/{name}.json", "w", force_zip64=True) as member:
                member.writelines(_as_json(part.rows_of(account)))
        for call in account.calls.exclude(started_at=None).iterator():
            archive.writestr(f"calls/{call.started_at:%Y-%m-%d-%H%M}-{call.pk}.md", as_markdown(call))
        for thread in account.conversations.iterator():
            with archive.open(f"conversations/{thread.first_seen:%Y-%m-%d-%H%M}-{thread.pk}.md", "w") as member:
                member.writelines(block.encode() for block in journal_as_markdown(thread))
        for stored in File.objects.filter(call__account=account).iterator(1):
            archive.writestr(f"files/{stored.pk}{mimetypes.guess_extension(stored.mime) or ''}", stored.content)


def _as_json(rows: QuerySet[Any, dict[str, Any]]) -> Iterator[bytes]:
    """An array with one row a line."""
    yield b"["
    for place, row in enumerate(rows.iterator(200)):
        yield (b",\n" if place else b"\n") + to_json(row)
    yield b"\n]\n"


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(PIECE_BYTES):
            yield piece

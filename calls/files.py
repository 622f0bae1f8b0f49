"""Files that belong to a call. Uploads go when it ends; its newest card images stay in its history."""

import re
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from calls.endings import CallOver
from calls.models import Call, File
from calls.room.packets import Json, without_none
from calls.room.screen import CARDS_KEPT
from voicehook.refusal import Refusal

LARGEST_UPLOAD_BYTES, UPLOAD_BYTES_A_CALL, UPLOADS_A_CALL = 10 * 2**20, 25 * 2**20, 50
FILE_LIFETIME = timedelta(hours=1)
MIME = re.compile(r"[\w.+-]{1,49}/[\w.+-]{1,50}", re.ASCII)


def uploads_of(call_id: UUID) -> QuerySet[File]:
    return File.objects.filter(call=call_id, is_card=False, created_at__gt=timezone.now() - FILE_LIFETIME)


def images_of_open_calls() -> QuerySet[File]:
    return File.objects.filter(is_card=True).exclude(call__state=Call.State.ENDED)


def find_file(files: QuerySet[File], file_id: str) -> File:
    if re.fullmatch("[0-9a-f]{32}", file_id) and (file := files.filter(pk=file_id).first()):
        return file
    raise Refusal(404, "no_file", "This call has no such file. A file lasts an hour, or until its call ends.")


@transaction.atomic
def store_file(call_id: UUID, content: bytes, mime: str, name: str = "", *, is_card: bool = False) -> File:
    call = Call.objects.select_for_update().get(pk=call_id)
    if call.state == Call.State.ENDED:
        raise CallOver(call.reason)
    if is_card:
        images = call.files.filter(is_card=True)
        images.filter(pk__in=list(images.order_by("-created_at").values_list("pk", flat=True)[CARDS_KEPT:])).delete()
    else:
        sizes = [len(content), *uploads_of(call_id).values_list("size", flat=True)]
        if len(content) > LARGEST_UPLOAD_BYTES or sum(sizes) > UPLOAD_BYTES_A_CALL or len(sizes) > UPLOADS_A_CALL:
            raise Refusal(413, "too_large", "A file holds at most 10 MB, and a call at most 25 MB in 50 files.")
    mime = mime if MIME.fullmatch(mime) else "application/octet-stream"
    return call.files.create(is_card=is_card, name=name, mime=mime, size=len(content), content=content)


def whereabouts(file: File) -> Json:
    where = {"file_id": file.pk.hex, "url": f"/api/bridge/file/{file.pk.hex}"}
    return without_none({**where, "size": file.size, "name": file.name or None, "mime": file.mime})


def file_response(file: File) -> HttpResponse:
    """Whatever the file is, a browser runs nothing in it."""
    headers = {
        "Content-Disposition": content_disposition_header(not file.is_card, file.name or file.pk.hex),
        "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private",
    }
    return HttpResponse(bytes(file.content), content_type=file.mime, headers=headers)

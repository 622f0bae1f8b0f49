from typing import Literal

from django.http import StreamingHttpResponse
from ninja import Router
from pydantic import Field

from accounts.auth import AccountRequest, person
from calls.privacy import erasure
from calls.privacy.export import export_response
from voicehook.schema import CamelSchema, Text

router = Router(tags=["Account"], auth=person, by_alias=True)


class Deletion(CamelSchema):
    what: Literal["words", "account"]
    username: Text = Field(description="Your own, to confirm.")
    password: str = Field("", description="If the account has one.")


@router.get("/me/export")
def export_data(request: AccountRequest) -> StreamingHttpResponse:
    """All your data as a ZIP file, without secrets."""
    return export_response(request.auth)


@router.post("/me/deletion", response={204: None})
def delete_data(request: AccountRequest, wish: Deletion) -> None:
    """Deletes your calls and conversations, or your whole account, for good. Running calls end."""
    erasure.require_confirmation(request, request.auth, wish.username, wish.password)
    (erasure.erase_account if wish.what == "account" else erasure.erase_words)(request.auth)

from typing import Literal

from asgiref.sync import sync_to_async
from django.http import StreamingHttpResponse
from ninja import Router
from pydantic import Field

from accounts.auth import AccountRequest, person
from calls.privacy import erasure
from calls.privacy.export import export_response
from voicehook.at_once import one_of
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

router = Router(tags=["Account"], auth=person, by_alias=True)


class Deletion(CamelSchema):
    what: Literal["words", "account"]
    username: Text = Field(description="Your own, to confirm.")
    password: str = Field("", description="If the account has one.")


@router.get("/me/export")
async def export_data(request: AccountRequest) -> StreamingHttpResponse:
    """All your data as a ZIP file, without secrets."""
    # Each holds a database connection throughout, so a few impatient clicks would leave none for calls.
    under_way = Refusal(429, "rate_limited", "Your export is being made. Wait for its download to begin.")
    async with one_of(1, f"export:{request.auth.pk}", under_way):
        return await sync_to_async(export_response)(request.auth)


@router.post("/me/deletion", response={204: None})
def delete_data(request: AccountRequest, wish: Deletion) -> None:
    """Deletes your calls and conversations, or your whole account, for good. Running calls end."""
    erasure.require_confirmation(request, request.auth, wish.username, wish.password)
    (erasure.erase_account if wish.what == "account" else erasure.erase_words)(request.auth)

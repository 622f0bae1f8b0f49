"""The slow part of voice notes in the chat, which waits on the event loop and holds no thread."""

import io
import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Account
from calls.models import TelegramMessage
from calls.notes.operations import Recording, speak, transcribe
from calls.telegram import outbox
from calls.telegram.layout import Block
from calls.telegram.traffic import Incoming, Trouble
from voicehook.database import in_database
from voicehook.refusal import Refusal

if TYPE_CHECKING:
    from calls.telegram.client import Client

log = logging.getLogger(__name__)

LARGEST_BYTES = 20 * 2**20  # that Telegram lets a bot fetch


async def heard(client: "Client", account: Account, incoming: Incoming) -> Incoming:
    """With its words, or with why there are none. It is not tried again, or it could hold up all later updates."""
    if incoming.sound_bytes > LARGEST_BYTES:
        return replace(incoming, unheard=_("Telegram lets a bot fetch at most 20 MB."))
    try:
        text = (await transcribe(account, io.BytesIO(await client.download(incoming.sound_id)))).text
    except Trouble:
        return replace(incoming, unheard=_("Telegram did not hand the recording over. Send it again."))
    except Exception as error:
        return replace(incoming, unheard=_cause(error))
    return replace(incoming, text=text)


class Studio:
    """Keeps its last recording, so that sending it again is not charged again."""

    def __init__(self) -> None:
        self._last: tuple[int, Recording] | None = None

    async def record(self, row: TelegramMessage) -> Recording | None:
        """If it cannot be spoken, a message that says why takes its place."""
        if not (self._last and self._last[0] == row.pk):
            try:
                account = await in_database(lambda: row.bot.account)
                self._last = row.pk, await speak(account, Block(*row.blocks[0]).text, "ogg")
            except Exception as error:
                await in_database(_excuse, row, _cause(error))
                return None
        return self._last[1]


@transaction.atomic
def _excuse(row: TelegramMessage, cause: str) -> None:
    excuse = Block(_("It could not be read aloud. %(cause)s") % {"cause": cause}, "italic")
    outbox.put(row.bot, row.key, [excuse], is_unasked=row.is_unasked)
    row.delete()


def _cause(error: Exception) -> str:
    if isinstance(error, Refusal):
        return error.detail
    log.error("A voice note failed", exc_info=error)
    return _("The server ran into an error with that. Its log says where.")

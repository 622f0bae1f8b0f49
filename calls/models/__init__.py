from calls.models.call import Call, Card, File, OperatorSession, Ticket, TranscriptLine
from calls.models.conversation import Callback, Conversation, Entry, Machine, Question, Relay
from calls.models.dictation import Dictation
from calls.models.livekit import LiveKitRoom
from calls.models.memory import Memory
from calls.models.pairing import Pairing
from calls.models.ring import Cause, Device, Dispatch, QuietHours, Ring, Webhook
from calls.models.telegram import TelegramBot, TelegramMessage
from calls.models.telephone import Carrier, PhoneCall, Telephone

__all__ = [
    "Call",
    "Callback",
    "Card",
    "Carrier",
    "Cause",
    "Conversation",
    "Device",
    "Dictation",
    "Dispatch",
    "Entry",
    "File",
    "LiveKitRoom",
    "Machine",
    "Memory",
    "OperatorSession",
    "Pairing",
    "PhoneCall",
    "Question",
    "QuietHours",
    "Relay",
    "Ring",
    "TelegramBot",
    "TelegramMessage",
    "Telephone",
    "Ticket",
    "TranscriptLine",
    "Webhook",
]

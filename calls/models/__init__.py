from calls.models.call import Call, Card, File, OperatorSession, Ticket, TranscriptLine
from calls.models.conversation import Callback, Conversation, Entry, Machine, Question, Relay

__all__ = [
    "Call",
    "Callback",
    "Card",
    "Conversation",
    "Entry",
    "File",
    "Machine",
    "OperatorSession",
    "Question",
    "Relay",
    "Ticket",
    "TranscriptLine",
]

"""Each is sent inside the transaction that made the change, so that a receiver's rows stand or fall with it."""

from django.dispatch import Signal

question_asked = Signal()  # question
question_closed = Signal()  # question: answered or withdrawn
turn_finished = Signal()  # conversation: a main one has stopped, and waits for nobody but the person
words_queued = Signal()  # conversation
assistant_answered = Signal()  # relay, text
callback_due = Signal()  # conversation
switch_flipped = Signal()  # account_id, name, on

import uuid

from django.db import models
from django.db.models import Q

from accounts.models import Account, Token
from calls.models.call import Call


class Machine(models.Model):
    """A computer whose agents report to us."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="machines")
    token = models.ForeignKey(Token, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)  # its own choice, since several may share a token
    name = models.CharField(max_length=60)
    online = models.BooleanField(default=True)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="machine_once")]

    def __str__(self) -> str:
        return f"machine {self.pk}"


class Conversation(models.Model):
    """The thread between an account and one agent. It outlives calls, and the agent too."""

    class State(models.TextChoices):
        PERMISSION = "permission"
        DECISION = "decision"
        FINISHED = "finished"
        WAITING_ON = "waiting_on"
        RUNNING = "running"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="conversations")
    machine = models.ForeignKey(Machine, models.SET_NULL, null=True, related_name="conversations")
    agent = models.CharField(max_length=32)
    session_id = models.CharField(max_length=128)
    pid = models.PositiveIntegerField(null=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    headless = models.BooleanField(default=False)
    is_assistant = models.BooleanField(default=False, db_default=False)  # the language model answers, and no machine
    title = models.CharField(max_length=80, blank=True)  # the person's own name for it
    # From here to `stop_key`, as last reported: see `wire.Session`.
    project = models.CharField(max_length=80, blank=True)
    task = models.CharField(max_length=80, blank=True)
    workspace = models.TextField(blank=True)
    working = models.BooleanField(default=False)
    activity = models.CharField(max_length=160, blank=True)
    awaiting = models.CharField(max_length=8, blank=True)
    awaited = models.CharField(max_length=80, blank=True)
    takes_words = models.BooleanField(default=False)
    takes_supplement = models.BooleanField(default=False)
    unreadable = models.BooleanField(default=False)
    stop_key = models.CharField(max_length=128, blank=True)
    state = models.CharField(max_length=16, choices=State, default=State.FINISHED)
    focus = models.BooleanField(default=False)  # the one that the person last replied to
    newest_line = models.CharField(max_length=200, blank=True)
    newest_asks = models.BooleanField(default=False)
    entry_count = models.PositiveIntegerField(default=0)
    first_seen = models.DateTimeField(auto_now_add=True)
    last_activity_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-last_activity_at", "first_seen"]
        indexes = [
            models.Index(fields=["account", "session_id"], name="conversation_address"),
            models.Index(fields=["account"], condition=Q(ended_at=None), name="live_conversations"),
        ]

    def __str__(self) -> str:
        return f"conversation {self.pk}"

    @property
    def name(self) -> str:
        return self.title or " · ".join(filter(None, [self.project, self.task])) or self.agent

    @property
    def address(self) -> str:
        return ":".join(str(part) for part in (self.agent, self.session_id, self.pid) if part)

    @property
    def is_main(self) -> bool:
        """Children and headless runs are seen, but never announced or spoken to."""
        return not (self.parent_id or self.headless)

    @property
    def is_at_work(self) -> bool:
        """A background command does not count: a development server would never be done."""
        return self.working or (self.state == self.State.WAITING_ON and bool(self.awaited))

    @property
    def online(self) -> bool:
        return not self.ended_at and (self.is_assistant or bool(self.machine and self.machine.online))


class Question(models.Model):
    """Something that waits for a person. An operator asks it in a call, or a conversation does."""

    class Kind(models.TextChoices):
        DECISION = "decision"
        PERMISSION = "permission"

    class State(models.TextChoices):
        OPEN = "open"
        DECIDED = "decided"
        DELETED = "deleted"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="questions")
    call = models.ForeignKey(Call, models.CASCADE, null=True, related_name="questions")
    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, related_name="questions")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.DECISION)
    key = models.CharField(max_length=128)  # its id in the call or the conversation
    number = models.PositiveIntegerField(default=0)  # in its call
    asker = models.CharField(max_length=128, blank=True)  # an operator's identity
    asker_label = models.CharField(max_length=64)
    tool = models.CharField(max_length=80, blank=True)
    text = models.TextField()  # of a permission: the exact command, or what the tool would act on
    options = models.JSONField(default=list)
    descriptions = models.JSONField(default=list)  # of the options
    recommend = models.PositiveSmallIntegerField(null=True)
    context = models.TextField(blank=True)
    answerable = models.BooleanField(default=True)  # otherwise only its terminal can take the answer
    asked_at = models.DateTimeField()
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    verdict = models.CharField(max_length=16, blank=True)
    option = models.PositiveSmallIntegerField(null=True)
    answer = models.TextField(blank=True)
    answered_by = models.CharField(max_length=150, blank=True)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["asked_at"]
        constraints = [
            models.UniqueConstraint(fields=["call", "key"], name="question_once"),
            models.UniqueConstraint(fields=["conversation", "key"], name="conversation_question_once"),
        ]
        indexes = [models.Index(fields=["account"], condition=Q(state="open"), name="open_questions")]

    def __str__(self) -> str:
        return self.key

    @property
    def chosen(self) -> str:
        """The answer in words."""
        return self.answer or (self.verdict if self.option is None else self.options[self.option])


class Relay(models.Model):
    """A person's words, or their answer to a question, on the way to a conversation."""

    class State(models.TextChoices):
        RETAINED = "retained"
        PENDING = "pending"  # its machine has taken it, and has not yet said what became of it
        DELIVERED = "delivered"
        FAILED = "reported_failed"

    class Reason(models.TextChoices):
        DELIVERED = "delivered"
        QUEUED = "awaiting_reply_window"  # the only reason under which it is ever sent
        DUPLICATE_RISK = "duplicate_risk"
        HELD = "held_far_side"
        ENDED = "session_ended"
        UNANSWERABLE = "question_unanswerable"

    ON_ITS_WAY = models.Q(reason=Reason.QUEUED) | models.Q(state=State.PENDING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="relays")
    question = models.OneToOneField(Question, models.CASCADE, null=True, related_name="relay")
    text = models.TextField()
    route = models.CharField(max_length=16, default="deliver")
    state = models.CharField(max_length=16, choices=State, default=State.RETAINED)
    reason = models.CharField(max_length=32, choices=Reason, default=Reason.QUEUED)
    outcome = models.CharField(max_length=16, blank=True)  # what the last attempt proved; blank before the first
    evidence = models.CharField(max_length=200, blank=True)
    queued_at = models.DateTimeField(auto_now_add=True)
    taken_at = models.DateTimeField(null=True)
    taken_under = models.UUIDField(null=True)  # the id that its machine gave to that request

    class Meta:
        ordering = ["queued_at"]
        indexes = [models.Index(fields=["reason", "state"], name="relay_standing")]

    def __str__(self) -> str:
        return f"relay {self.pk}"


class Entry(models.Model):
    """One line of a conversation's journal, which only ever grows at its end."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        CALL = "call"  # a call turned to the conversation

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="entries")
    ordinal = models.PositiveIntegerField()
    key = models.CharField(max_length=160)
    role = models.CharField(max_length=16, choices=Role)
    text = models.TextField(blank=True)
    at = models.DateTimeField()
    relay = models.OneToOneField(Relay, models.SET_NULL, null=True, related_name="entry")
    call = models.ForeignKey(Call, models.SET_NULL, null=True, related_name="+")
    unsent = models.BooleanField(default=False)  # a hang-up cut these words short, so the agent never got them

    class Meta:
        ordering = ["-ordinal"]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "key"], name="entry_once"),
            models.UniqueConstraint(fields=["conversation", "ordinal"], name="entry_place"),
        ]

    def __str__(self) -> str:
        return f"entry {self.ordinal}"


class Callback(models.Model):
    """A task was given by voice, and its result has not been heard.

    It is written with the task, not at the hang-up, so that no way of losing the call can lose it.
    """

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="callback")
    due_at = models.DateTimeField(null=True)  # since when there is a result

    def __str__(self) -> str:
        return f"callback {self.pk}"

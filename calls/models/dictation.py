import uuid

from django.db import models

from accounts.models import Account, Token


class Dictation(models.Model):
    """The account's one slot, for as long as it is taken. No words are stored."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    account = models.OneToOneField(Account, models.CASCADE, related_name="+")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")  # that started it
    ticket_digest = models.CharField(max_length=64)
    site = models.CharField(max_length=300, blank=True)  # the origin of a visitor's page
    language = models.CharField(max_length=8)
    is_open = models.BooleanField(default=False)
    lease_until = models.DateTimeField()

    def __str__(self) -> str:
        return f"dictation {self.pk}"

    @property
    def origin(self) -> str:
        """As the ledger names it."""
        return "visitor-dictation" if self.site else "dictation"

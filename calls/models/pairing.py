from django.db import models

from accounts.models import Account, Token


class Pairing(models.Model):
    """A machine's request to join an account and, once that is granted, the tokens that it got."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DENIED = "denied"
        PAIRED = "paired"  # the machine has fetched its tokens

    name = models.CharField(max_length=60)
    code = models.CharField(max_length=9, unique=True)  # the person compares it; afterwards it is the machine's key
    digest = models.CharField(max_length=64, unique=True)  # of the secret that only the machine has
    address = models.CharField(max_length=64)
    asked_at = models.DateTimeField(auto_now_add=True)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    account = models.ForeignKey(Account, models.CASCADE, null=True, related_name="pairings")
    agent_token = models.OneToOneField(Token, models.SET_NULL, null=True, related_name="+")
    control_token = models.OneToOneField(Token, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"pairing {self.pk}"

from django.db import models

from accounts.models import Account


class Budget(models.Model):
    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    limit_microusd = models.PositiveBigIntegerField("monthly limit in micro-USD", null=True, blank=True)

    def __str__(self) -> str:
        return f"budget of {self.account}"

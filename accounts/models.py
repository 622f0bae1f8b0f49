from django.contrib.auth.models import AbstractUser
from django.db import models


class Account(AbstractUser):
    can_use_voice = models.BooleanField("voice grant", default=True, help_text="May make calls.")

    class Meta:
        verbose_name = "account"

    @property
    def name(self) -> str:
        return self.first_name or self.username


class Token(models.Model):
    class Kind(models.TextChoices):
        PERSONAL = "personal"
        AGENT = "agent"

    account = models.ForeignKey(Account, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=16, choices=Kind)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.kind} token {self.pk}"


class SignInLink(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"sign-in link {self.pk}"


class VoiceSettings(models.Model):
    class Recognition(models.TextChoices):
        FAST = "fast"
        ACCURATE = "accurate"

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    revision = models.PositiveIntegerField(default=0)
    language = models.CharField(max_length=8, default="en")
    recognition = models.CharField(max_length=16, choices=Recognition, default=Recognition.FAST)
    patience_ms = models.PositiveIntegerField(null=True, blank=True)  # none: judge by what was said
    vocabulary = models.JSONField(default=list, blank=True)

    def __str__(self) -> str:
        return f"voice settings {self.pk}"

    @classmethod
    def of(cls, account: Account) -> "VoiceSettings":
        return cls.objects.get_or_create(account=account)[0]

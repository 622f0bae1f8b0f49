from django.contrib.auth.models import AbstractUser
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from voicehook.encrypted import EncryptedField
from voicehook.providers import Endpoint, Job, Kind


class Account(AbstractUser):
    can_use_voice = models.BooleanField("voice grant", default=True, help_text="May make calls.")
    can_call_others = models.BooleanField(
        "third-party grant",
        default=False,
        help_text="May have other people's telephones called, at the carrier's prices.",
    )
    session_salt = models.CharField(max_length=32, blank=True, editable=False)  # a new one ends every session

    class Meta:
        verbose_name = "account"

    @property
    def name(self) -> str:
        return self.first_name or self.username

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + self.session_salt


class Token(models.Model):
    class Kind(models.TextChoices):
        PERSONAL = "personal"
        AGENT = "agent"
        SCOPED = "scoped"

    class Scope(models.TextChoices):
        COSTS = "costs", _("Record outside costs")
        CONTROL = "control", _("Read, answer and steer conversations")
        DICTATION = "dictation", _("Let a site's visitors dictate")

    account = models.ForeignKey(Account, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=60, blank=True)
    scopes = models.JSONField(default=list, blank=True)  # of a scoped token: all that it may do
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return f"{self.kind} token {self.pk} of {self.account}"

    @property
    def scope_labels(self) -> list[str]:
        return [str(self.Scope(scope).label) for scope in self.scopes]


class SignInLink(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    # Only of a link that an admin made. Anyone at a signed-in browser can make the other kind.
    resets_password = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"sign-in link {self.pk}"


class Provider(models.Model):
    """A service that can do jobs for the accounts that choose it."""

    KINDS = {
        Kind.OPENAI.value: "OpenAI",
        Kind.AZURE.value: "Azure OpenAI",
        Kind.ELEVENLABS.value: "ElevenLabs",
        Kind.DEEPGRAM.value: "Deepgram",
        Kind.COMPATIBLE.value: "OpenAI-compatible",
    }

    name = models.SlugField(primary_key=True, max_length=40, help_text="As people see it in settings and receipts.")
    kind = models.CharField(max_length=16, choices=KINDS)
    address = models.CharField(
        max_length=300, blank=True, help_text="Needed only for Azure and for OpenAI-compatible servers."
    )
    key = EncryptedField(blank=True)
    free = models.BooleanField(default=False, help_text="It sends no bill, so its models need no price.")
    recognition_model = models.CharField("model", max_length=100, blank=True)
    synthesis_model = models.CharField("model", max_length=100, blank=True)
    live_model = models.CharField("model", max_length=100, blank=True)
    chat_model = models.CharField("model", max_length=100, blank=True)
    voices = models.CharField(
        max_length=1000,
        blank=True,
        help_text="Each as an ID, or as Name=ID. The first is the default, and agents take the others.",
    )
    rests_until = models.DateTimeField(null=True, editable=False)  # as it asked when it refused for its rate limit

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.name, Kind(self.kind), self.address, self.key)

    @property
    def lacks_key(self) -> bool:
        return not self.key and self.kind != Kind.COMPATIBLE

    @property
    def voice_ids(self) -> dict[str, str]:
        return {voice.partition("=")[0]: voice.rpartition("=")[2] for voice in self.voices.split()}

    def voices_in(self, language: str) -> dict[str, str]:
        """Each of Deepgram's speaks only the language that its ID ends with."""
        ending = f"-{language}" if self.kind == Kind.DEEPGRAM else ""
        return {name: voice for name, voice in self.voice_ids.items() if voice.endswith(ending)}

    def model_for(self, job: Job) -> str:
        """Empty if it does not do that job."""
        return str(getattr(self, f"{job}_model"))


class Mode(models.TextChoices):
    PIPELINE = "pipeline"
    LIVE = "live"  # one model listens and speaks


class VoiceSettings(models.Model):
    class Recognition(models.TextChoices):
        FAST = "fast"
        ACCURATE = "accurate"

    class Pause(models.IntegerChoices):
        SHORT = 3
        USUAL = 5
        LONG = 10
        LONGEST = 20

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    revision = models.PositiveIntegerField(default=0)
    language = models.CharField(max_length=8, default="en")
    voice = models.CharField(max_length=40, blank=True)  # in a language that lacks it, that language's first speaks
    recognition = models.CharField(max_length=16, choices=Recognition, default=Recognition.FAST)
    patience_ms = models.PositiveIntegerField(null=True, blank=True)  # none: judge by what was said
    dictation_pause_seconds = models.PositiveSmallIntegerField(null=True, blank=True, default=5)  # none: never stop
    speaker_filter = models.BooleanField(default=False)  # drops the words of background voices
    vocabulary = models.JSONField(default=list, blank=True)
    recognition_provider = models.ForeignKey(Provider, models.SET_NULL, null=True, blank=True, related_name="+")
    synthesis_provider = models.ForeignKey(Provider, models.SET_NULL, null=True, blank=True, related_name="+")
    live_provider = models.ForeignKey(Provider, models.SET_NULL, null=True, blank=True, related_name="+")
    chat_provider = models.ForeignKey(Provider, models.SET_NULL, null=True, blank=True, related_name="+")
    provider_voice = models.CharField(max_length=100, blank=True)  # if the provider lacks it, its first speaks
    live_voice = models.CharField(max_length=100, blank=True)  # likewise
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.PIPELINE)  # counts only with a live provider

    def __str__(self) -> str:
        return f"voice settings {self.pk}"

    @property
    def needs_more_models(self) -> bool:
        """Than those that the server starts with."""
        return self.language != "en" or self.recognition == self.Recognition.ACCURATE

    @classmethod
    def of(cls, account: Account) -> "VoiceSettings":
        return cls.objects.get_or_create(account=account)[0]


class Switches(models.Model):
    """Whether Voicehook may reach out. They never stop a person from reaching in."""

    NAMES = ("duty", "voice", "message", "auto_hangup")

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    duty = models.BooleanField(default=True)  # off: no rings and no messages, whatever the next two say
    voice = models.BooleanField(default=True)
    message = models.BooleanField(default=True)
    auto_hangup = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"switches {self.pk}"

    @classmethod
    def of(cls, account_id: int) -> "Switches":
        return cls.objects.filter(pk=account_id).first() or cls(pk=account_id)

    def positions(self) -> dict[str, bool]:
        return {name: getattr(self, name) for name in self.NAMES}


def between(least: int, most: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class InstanceSettings(models.Model):
    """One row, for the whole installation."""

    voice_enabled = models.BooleanField(
        "voice", default=True, help_text="Turning it off ends every call, and lets no new one start."
    )
    max_call_seconds = models.PositiveSmallIntegerField(
        "longest call",
        null=True,
        blank=True,
        validators=between(60, 1800),
        help_text="In seconds: 60 to 1800, or empty for no limit. Delta gives a warning 30 seconds before the end.",
    )
    ring_seconds = models.PositiveSmallIntegerField(
        default=45, validators=between(10, 120), help_text="How long a ring lasts: 10 to 120."
    )
    cool_down_seconds = models.PositiveSmallIntegerField(
        default=30, validators=between(0, 3600), help_text="The quiet after a call or a missed ring: 0 to 3600."
    )
    hold_seconds = models.PositiveSmallIntegerField(
        default=120,
        validators=between(0, 300),
        help_text="How long a call waits for a working agent before it offers to ring back: 0 to 300.",
    )
    silence_seconds = models.PositiveSmallIntegerField(
        default=60, validators=between(10, 3600), help_text="The silence after which Auto hang-up ends a call."
    )
    context_messages = models.PositiveSmallIntegerField(
        default=10, validators=between(0, 30), help_text="A conversation's last messages that open a call: 0 to 30."
    )
    keep_days = models.PositiveSmallIntegerField(
        "days to keep words",
        null=True,
        blank=True,
        validators=between(1, 3650),
        help_text="Everyone's older calls and conversations are deleted for good, within the hour: 1 to 3650, or "
        "empty to keep everything. What is still open or owed stays, and so does the ledger.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "instance settings"

    def __str__(self) -> str:
        return "Instance settings"

    @classmethod
    def current(cls) -> "InstanceSettings":
        return cls.objects.filter(pk=1).first() or cls(pk=1)

"""What each kind of provider can do, and what a new one starts with."""

from dataclasses import dataclass, field

from billing.models import Unit
from voicehook.providers import Job, Kind


@dataclass(frozen=True)
class Offer:
    models: dict[Job, str]  # every job that it can do, with the usual model if there is one
    address: str = ""
    voices: str = ""
    list_prices: dict[tuple[str, Unit], int] = field(default_factory=dict)


OPENAI_VOICES = "marin cedar coral ash sage verse"
OFFERS = {
    Kind.OPENAI: Offer(
        {
            Job.RECOGNITION: "gpt-transcribe",
            Job.SYNTHESIS: "gpt-realtime-2.1-mini",
            Job.LIVE: "gpt-live-1.1",
            Job.CHAT: "",
        },
        "https://api.openai.com/v1",
        OPENAI_VOICES,
        {("gpt-live-1.1", Unit.MILLISECONDS): 50_000},
    ),
    Kind.AZURE: Offer(dict.fromkeys(Job, ""), voices=OPENAI_VOICES),
    Kind.ELEVENLABS: Offer(
        {Job.RECOGNITION: "scribe_v2", Job.SYNTHESIS: "eleven_flash_v2_5"},
        "https://api.elevenlabs.io",
        "George=JBFqnCBsd6RMkjVDRZzb Rachel=21m00Tcm4TlvDq8ikWAM",
    ),
    Kind.DEEPGRAM: Offer(
        {Job.RECOGNITION: "nova-3", Job.SYNTHESIS: "aura-2"},
        "https://api.deepgram.com",
        "thalia-en apollo-en helena-en orion-en viktoria-de julius-de celeste-es nestor-es agathe-fr hector-fr",
    ),
    Kind.COMPATIBLE: Offer({Job.RECOGNITION: "", Job.SYNTHESIS: "", Job.CHAT: ""}),
}

from django.db import models

from calls.models.call import Call


class LiveKitRoom(models.Model):
    """One WebRTC participant's way into a call. A row, so that whichever server holds the call can attend to it."""

    name = models.CharField(max_length=100, primary_key=True)
    call = models.ForeignKey(Call, models.CASCADE, related_name="livekit_rooms")
    identity = models.CharField(max_length=128)
    guest_name = models.CharField(max_length=40, blank=True)
    session_digest = models.CharField(max_length=64, blank=True)  # an agent's

    def __str__(self) -> str:
        return self.name

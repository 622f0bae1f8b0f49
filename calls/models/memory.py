from django.db import models

from calls.models.call import Call


class Memory(models.Model):
    """One part of what a room needs to be revived. It is deleted soon after the call."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="memories")
    key = models.CharField(max_length=64)
    value = models.TextField()  # JSON; as text, because PostgreSQL's own type refuses some strings

    class Meta:
        constraints = [models.UniqueConstraint(fields=["call", "key"], name="memory_once")]

    def __str__(self) -> str:
        return self.key

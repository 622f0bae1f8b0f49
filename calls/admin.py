from django.contrib import admin
from django.http import HttpRequest

from calls.models import Call


@admin.register(Call)
class CallAdmin(admin.ModelAdmin[Call]):
    """Admins see that a call took place, never its words."""

    list_display = fields = ("account", "language", "state", "reason", "created_at", "ended_at")
    list_filter = ["state", "reason"]
    ordering = ["-created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Call | None = None) -> bool:
        return False

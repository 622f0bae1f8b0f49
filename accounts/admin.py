from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group
from django.http import HttpRequest

from accounts.models import Account, Token

admin.site.unregister(Group)


@admin.register(Account)
class AccountAdmin(UserAdmin[Account]):
    list_display = ["username", "can_use_voice", "is_superuser", "is_active", "last_login"]
    list_filter = ["can_use_voice", "is_superuser", "is_active"]
    readonly_fields = ("last_login", "date_joined")
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "email"]}),
        ("Access", {"fields": ["is_active", "can_use_voice", "is_staff", "is_superuser"]}),
        ("Dates", {"fields": readonly_fields}),
    ]


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin[Token]):
    """Deleting a token revokes it. New ones come from `voicehook token`, which can show the key."""

    list_display = readonly_fields = ("account", "kind", "created_at")
    list_filter = ["kind"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

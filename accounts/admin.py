from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from accounts.actions import LINK_LIFETIME, issue_sign_in_code, sign_out_everywhere
from accounts.admin_base import DiscreetAdmin, ReadOnlyAdmin
from accounts.models import Account, InstanceSettings, Token
from voicehook.addresses import site_url

admin.site.unregister(Group)


class AccountForm(forms.ModelForm[Account]):
    class Meta:
        labels = {"first_name": "Name in calls", "is_superuser": "Admin"}
        help_texts = {
            "first_name": "Optional.",
            "is_active": "Turning it off ends the account's calls and sessions, and stops its tokens.",
            "is_superuser": "May do everything in this admin.",
        }

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if name != self.instance.username and Account.objects.filter(username__iexact=name).exclude(
            pk=self.instance.pk
        ):
            raise forms.ValidationError("That name is taken.")
        return name


class ChangeForm(AccountForm, UserChangeForm):  # type: ignore[type-arg]
    pass


class NewPasswordForm(AdminPasswordChangeForm):  # type: ignore[type-arg]
    def save(self, commit: bool = True) -> Any:
        account = super().save(commit)
        sign_out_everywhere(account)
        return account


@admin.register(Account)
class AccountAdmin(DiscreetAdmin[Account], UserAdmin[Account]):
    form, add_form, add_form_template = ChangeForm, AccountForm, None
    change_password_form = NewPasswordForm
    actions = ["make_links", "grant_voice", "revoke_voice", "disable", "enable"]
    list_display = ["username", "first_name", "is_active", "can_use_voice", "is_admin", "last_login"]
    list_filter = ["can_use_voice", "is_superuser", "is_active"]
    readonly_fields = ("last_login", "date_joined")
    add_fieldsets = [
        (
            None,
            {
                "description": "Next you get a link to send. It signs them in, and they choose their own password.",
                "fields": ["username", "first_name", "can_use_voice", "is_superuser"],
            },
        )
    ]
    fieldsets = [
        (None, {"fields": ["username", "first_name", "email", "password"]}),
        ("Access", {"fields": ["is_active", "can_use_voice", "can_call_others", "is_superuser"]}),
        ("Dates", {"fields": readonly_fields}),
    ]

    @admin.display(description="admin", boolean=True, ordering="is_superuser")
    def is_admin(self, account: Account) -> bool:
        return account.is_superuser

    def get_readonly_fields(self, request: HttpRequest, obj: Account | None = None) -> list[str]:
        """Admins cannot shut themselves out, so there is always one left."""
        return [*super().get_readonly_fields(request, obj), *(["is_active", "is_superuser"] * (obj == request.user))]

    def has_delete_permission(self, request: HttpRequest, obj: Account | None = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """The log would lose what they did."""
        *rest, _ = super().get_deleted_objects(objs, request)
        in_the_log = Account.objects.filter(pk__in=LogEntry.objects.filter(user__in=objs).values("user"))
        return *rest, [f"The log entries of {account}. Disable that account instead." for account in in_the_log]

    def buttons_for(self, request: HttpRequest, obj: Account) -> list[str]:
        return ["make_links"] if obj.is_active else []

    def save_model(self, request: HttpRequest, obj: Account, form: Any, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        if "is_superuser" in form.changed_data:
            obj.is_staff = obj.is_superuser
        obj.save()

    def response_add(self, request: HttpRequest, obj: Account, post_url_continue: str | None = None) -> HttpResponse:
        return self.make_links(request, Account.objects.filter(pk=obj.pk))

    @admin.action(description="Make a sign-in link", permissions=["change"])
    def make_links(self, request: HttpRequest, accounts: QuerySet[Account]) -> HttpResponse:
        """They are shown in the answer itself, because a message would be stored."""
        address = site_url(request) + reverse("sign-in-link")
        links = {
            account: f"{address}?password&code={issue_sign_in_code(account, resets_password=True)}"
            for account in accounts.filter(is_active=True)
        }
        self.report(request, links, "Made a sign-in link")
        context = {"title": "Sign-in links", "opts": self.opts, "links": links, "days": LINK_LIFETIME.days}
        return TemplateResponse(request, "admin/links.html", self.admin_site.each_context(request) | context)

    @admin.action(description="Grant voice", permissions=["change"])
    def grant_voice(self, request: HttpRequest, accounts: QuerySet[Account]) -> None:
        self._switch(request, accounts, "can_use_voice", True, "Granted voice")

    @admin.action(description="Revoke voice, and end their calls", permissions=["change"])
    def revoke_voice(self, request: HttpRequest, accounts: QuerySet[Account]) -> None:
        self._switch(request, accounts, "can_use_voice", False, "Revoked voice")

    @admin.action(description="Disable, and end all that they have open", permissions=["change"])
    def disable(self, request: HttpRequest, accounts: QuerySet[Account]) -> None:
        if request.user in accounts:
            self.message_user(request, "You cannot disable your own account.", messages.ERROR)
        self._switch(request, accounts.exclude(username=request.user.get_username()), "is_active", False, "Disabled")

    @admin.action(description="Enable", permissions=["change"])
    def enable(self, request: HttpRequest, accounts: QuerySet[Account]) -> None:
        self._switch(request, accounts, "is_active", True, "Enabled")

    @transaction.atomic
    def _switch(self, request: HttpRequest, accounts: QuerySet[Account], field: str, on: bool, what: str) -> None:
        changed = list(accounts.exclude(**{field: on}))
        for account in changed:
            setattr(account, field, on)
            account.save(update_fields=[field])  # one by one, for the receivers
        self.report(request, changed, what)


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin[Token]):
    """Deleting a token revokes it."""

    list_display = fields = ("account", "name", "kind", "scopes", "created_at", "last_used_at")
    list_filter = ["kind"]
    search_fields = ["account__username", "name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return super().get_queryset(request).select_related("account")


@admin.register(InstanceSettings)
class InstanceSettingsAdmin(admin.ModelAdmin[InstanceSettings]):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:accounts_instancesettings_change", 1)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> InstanceSettings:
        return InstanceSettings.current()

    def construct_change_message(self, request: HttpRequest, form: Any, formsets: Any, add: bool = False) -> Any:
        changes = (f"{form[field].label}: {form.cleaned_data[field]}." for field in form.changed_data)
        return " ".join(changes) or "Nothing changed."

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: InstanceSettings | None = None) -> bool:
        return False


@admin.register(LogEntry)
class LogAdmin(ReadOnlyAdmin[LogEntry]):
    list_display = ["action_time", "user", "kind", "object_repr", "what"]
    list_display_links = None
    list_select_related = ["user", "content_type"]
    search_fields = ["user__username", "object_repr"]

    def kind(self, entry: LogEntry) -> str | None:
        return entry.content_type.name if entry.content_type else None

    def what(self, entry: LogEntry) -> str:
        return "Deleted." if entry.is_deletion() else entry.get_change_message()

    def has_delete_permission(self, request: HttpRequest, obj: LogEntry | None = None) -> bool:
        return False

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.throttle import account_with_password


class SignInForm(AuthenticationForm):
    request: HttpRequest

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            typed = self.cleaned_data["username"]
            names = list(Account.objects.filter(username__iexact=typed).values_list("username", flat=True))
            name = names[0] if len(names) == 1 else typed
            self.user_cache = account_with_password(self.request, name, self.cleaned_data["password"])
            if self.user_cache is None:
                raise forms.ValidationError(_("The name or the password is wrong."))
        return self.cleaned_data


class PasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    old_password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))

    def __init__(self, request: HttpRequest, account: Account, *, needs_old: bool) -> None:
        super().__init__(account, request.POST if request.method == "POST" else None)
        self.request = request
        self.fields["new_password2"].help_text = ""
        if not needs_old:
            del self.fields["old_password"]

    def clean_old_password(self) -> None:
        if not account_with_password(self.request, self.user.username, self.cleaned_data["old_password"]):
            raise forms.ValidationError(_("That is not your current password."))

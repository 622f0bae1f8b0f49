import re
from collections.abc import Callable
from typing import Any

import phonenumbers
from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.admin_base import DiscreetAdmin
from billing.forms import AmountField
from billing.models import Price, Unit
from calls.models import Carrier
from calls.telephone import costs, numbers, setup
from voicehook.refusal import Refusal

PRICES = (
    "US dollars for each minute begun, with what Twilio adds for media streams. Without a price, an account with a "
    "limit is refused, and others are charged what Twilio reports. If that is not in dollars, the charge waits for a "
    "price. An empty mobile price is the country's."
)


class CarrierForm(forms.ModelForm[Carrier]):
    account_sid = forms.RegexField(
        r"^AC[0-9a-f]{32}$",
        label="Account SID",
        strip=True,
        widget=forms.TextInput({"class": "vTextField"}),
        error_messages={"invalid": "It begins with AC and has 34 characters."},
    )
    auth_token = forms.RegexField(
        r"^[!-~]{1,200}$",
        strip=True,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="Stored encrypted, and never shown again. Once one is stored, leave this empty to keep it.",
    )
    number = forms.CharField(help_text="The account's number, with + and its country code.")
    countries = forms.CharField(
        label="Allowed countries", required=False, help_text="Such as US, DE. Leave it empty for the number's own."
    )

    def clean_auth_token(self) -> str:
        if token := self.cleaned_data["auth_token"] or self.instance.auth_token:
            return str(token)
        raise forms.ValidationError("Enter the account's auth token.")

    def clean_number(self) -> str:
        try:
            return numbers.parsed(self.cleaned_data["number"])
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None

    def clean_countries(self) -> str:
        typed = re.findall(r"[^\s,;]+", self.cleaned_data["countries"].upper())
        codes = {"GB" if code == "UK" else code for code in typed}
        if unknown := codes - phonenumbers.SUPPORTED_REGIONS:
            raise forms.ValidationError(f"Not a country's two-letter code: {', '.join(sorted(unknown))}.")
        own = self.cleaned_data.get("number")
        return " ".join(sorted(codes)) or (numbers.country_of(own) if own else "")


def _priced_items(carrier: Carrier | None) -> dict[str, str]:
    """By the name of each one's field."""
    if carrier is None:
        return {}
    kinds = ["", " mobile", *[" special"] * carrier.allows_special_numbers]
    items = [costs.INCOMING, *(country + kind for country in carrier.countries.split() for kind in kinds)]
    items += costs.uncharged().order_by("item").values_list("item", flat=True).distinct()  # even if no longer allowed
    return {f"price_{item.replace(' ', '_')}": item for item in items}


def warn_of_missing_charges(request: HttpRequest) -> None:
    if request.method == "GET" and (problem := setup.missing_charges()):
        messages.error(request, problem)


@admin.register(Carrier)
class CarrierAdmin(DiscreetAdmin[Carrier]):
    actions = ["test", "point_here"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not Carrier.objects.exists()

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        warn_of_missing_charges(request)
        return super().changelist_view(request, extra_context)

    def buttons_for(self, request: HttpRequest, obj: Carrier) -> list[str]:
        return ["test", "point_here"]

    def get_fieldsets(self, request: HttpRequest, obj: Carrier | None = None) -> Any:
        return [
            (None, {"fields": ["account_sid", "auth_token", "number"]}),
            ("Limits", {"fields": ["countries", "allows_special_numbers", "longest_minutes"]}),
            *([("Prices", {"description": PRICES, "fields": list(_priced_items(obj))})] if obj else []),
        ]

    def get_form(self, request: HttpRequest, obj: Carrier | None = None, change: bool = False, **kwargs: Any) -> Any:
        prices = setup.prices()
        fields = {
            name: AmountField(label=item[0].upper() + item[1:], required=False, initial=prices.get(item))
            for name, item in _priced_items(obj).items()
        }
        return super().get_form(request, obj, change, form=type("Form", (CarrierForm,), fields), **kwargs)

    def save_model(self, request: HttpRequest, obj: Carrier, form: Any, change: bool) -> None:
        for name, item in _priced_items(Carrier.objects.first()).items():
            priced = {"provider": costs.PROVIDER, "item": item, "unit": Unit.MILLISECONDS}
            if form.cleaned_data[name] is None:
                Price.objects.filter(**priced).delete()
            else:
                Price.objects.update_or_create({"microusd": form.cleaned_data[name]}, None, **priced)
        obj.save()
        if unpriced := setup.unpriced(obj):
            self.message_user(request, f"No price yet for: {', '.join(unpriced)}.", messages.WARNING)

    def response_add(self, request: HttpRequest, obj: Carrier, post_url_continue: str | None = None) -> HttpResponse:
        self.message_user(request, "Added. Now enter the prices, and point the number here.")
        return redirect("admin:calls_carrier_change", obj.pk)

    @admin.action(description="Test", permissions=["change"])
    def test(self, request: HttpRequest, carriers: QuerySet[Carrier]) -> None:
        self._try(request, lambda: f"It is ready: {setup.check()}.")

    @admin.action(description="Point the number here", permissions=["change"])
    def point_here(self, request: HttpRequest, carriers: QuerySet[Carrier]) -> None:
        def point() -> str:
            setup.point_number_here()
            return "Calls to the number now come to this server."

        self._try(request, point)

    def _try(self, request: HttpRequest, job: Callable[[], str]) -> None:
        try:
            self.message_user(request, job(), messages.SUCCESS)
        except Refusal as refusal:
            self.message_user(request, refusal.detail, messages.ERROR)

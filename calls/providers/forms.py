import re
from typing import Any
from urllib.parse import urlsplit

from django import forms

from accounts.models import Provider
from billing.forms import AmountField
from billing.models import Price, Unit
from billing.prices import LOCAL, units_of
from calls.providers.kinds import OFFERS
from voicehook.providers import Job, Kind

HIGHEST_PORT = 65535


def price_field(job: Job, unit: Unit) -> str:
    return f"{job}_price_{unit}"


class ProviderForm(forms.ModelForm[Provider]):
    """What it takes to reach a provider."""

    key = forms.RegexField(
        r"^[!-~]+$",
        strip=True,
        max_length=1000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        error_messages={"invalid": "A key is one word of ASCII. Paste it without “Bearer” or anything else."},
        help_text="Stored encrypted, and never shown again. Once one is stored, leave this empty to keep it.",
    )

    def clean_name(self) -> str:
        if (name := str(self.cleaned_data["name"]).lower()) == LOCAL:
            raise forms.ValidationError("That is the name of this server's own speech.")
        return name

    def clean(self) -> dict[str, Any]:
        super().clean()
        typed = self.cleaned_data
        if self.errors:
            return typed
        kind = Kind(typed.get("kind", self.instance.kind))
        typed["address"] = _address(kind, typed["address"] or OFFERS[kind].address)
        if not typed["key"] and self.instance.key and typed["address"] != self.instance.address:
            raise forms.ValidationError({"key": "Enter the key again: a stored one is not sent to a new address."})
        typed["key"] = typed["key"] or self.instance.key
        if not typed["key"] and kind != Kind.COMPATIBLE:
            raise forms.ValidationError({"key": "This kind of provider needs a key."})
        return typed


def _address(kind: Kind, typed: str) -> str:
    parts = re.fullmatch(r"(?i)https?://(?:[\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?(?:/[\w./~%-]*)?", typed, re.ASCII)
    if not parts or int(parts[1] or 0) > HIGHEST_PORT:
        problem = "Enter an address such as https://example.com/v1, without a password or a query."
        raise forms.ValidationError({"address": problem})
    address = urlsplit(typed.rstrip("/"))
    usual = {Kind.AZURE: "/openai/v1", Kind.OPENAI: "/v1", Kind.COMPATIBLE: "/v1"}.get(kind, "")
    return address._replace(path=address.path or usual).geturl()


class JobsForm(ProviderForm):
    """Also its models and their prices, whose fields `price_fields` makes."""

    def clean_voices(self) -> str:
        return " ".join(dict.fromkeys(re.findall(r"[^\s,;]+", self.cleaned_data["voices"])))

    def clean(self) -> dict[str, Any]:
        typed = super().clean()
        if typed.get("synthesis_model") and not typed.get("voices"):
            self.add_error("voices", "Name at least one voice, or leave the synthesis model empty.")
        return typed

    def save_prices(self) -> None:
        for job, unit in priced_parts(self.instance):
            priced = {"provider": self.instance.name, "item": self.instance.model_for(job), "unit": unit}
            microusd = self.cleaned_data[price_field(job, unit)]
            if priced["item"] and microusd is not None:
                Price.objects.update_or_create({"microusd": microusd}, None, **priced)
            elif price_field(job, unit) in self.changed_data:
                Price.objects.filter(**priced).delete()


def priced_parts(provider: Provider) -> list[tuple[Job, Unit]]:
    return [(job, unit) for job in OFFERS[Kind(provider.kind)].models for unit in units_of(provider, job)]


def unpriced_models(provider: Provider) -> list[str]:
    prices = _prices(provider)
    used = [(provider.model_for(job), unit) for job, unit in priced_parts(provider)]
    return [] if provider.free else sorted({model for model, unit in used if model and (model, unit) not in prices})


def _prices(provider: Provider) -> dict[tuple[str, str], int]:
    return {(price.item, price.unit): price.microusd for price in Price.objects.filter(provider=provider.name)}


def price_fields(provider: Provider) -> dict[str, forms.Field]:
    prices = _prices(provider)
    return {
        price_field(job, unit): AmountField(
            label=f"USD a {unit.label}", required=False, initial=prices.get((provider.model_for(job), unit))
        )
        for job, unit in priced_parts(provider)
    }

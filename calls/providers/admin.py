from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import quote
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.admin_base import DiscreetAdmin
from accounts.models import Provider
from billing.models import Price
from billing.prices import units_of
from calls.providers.forms import JobsForm, ProviderForm, price_field, price_fields, unpriced_models
from calls.providers.kinds import OFFERS
from calls.providers.trial import doubts_about
from voicehook.database import on_event_loop
from voicehook.providers import Job, Kind, ProviderFailed

TITLES = {Job.RECOGNITION: "Recognition", Job.SYNTHESIS: "Synthesis", Job.LIVE: "Live mode", Job.CHAT: "Language model"}


@admin.register(Provider)
class ProviderAdmin(DiscreetAdmin[Provider]):
    actions = ["test"]
    list_display = ["name", "kind", "address", "jobs", "free"]

    def jobs(self, provider: Provider) -> str:
        return ", ".join(title for job, title in TITLES.items() if provider.model_for(job))

    def buttons_for(self, request: HttpRequest, obj: Provider) -> list[str]:
        return ["test"]

    def get_readonly_fields(self, request: HttpRequest, obj: Provider | None = None) -> list[str]:
        """People have chosen it by these, and receipts bear its name."""
        return ["name", "kind"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Provider | None = None) -> Any:
        fieldsets: list[Any] = [(None, {"fields": ["name", "kind", "address", "key", "free"]})]
        if obj:
            for job in OFFERS[Kind(obj.kind)].models:
                prices = [price_field(job, unit) for unit in units_of(obj, job)]
                voices = ["voices"] * (job == Job.SYNTHESIS)
                fieldsets.append((TITLES[job], {"fields": [f"{job}_model", *voices, *prices]}))
        return fieldsets

    def get_form(self, request: HttpRequest, obj: Provider | None = None, change: bool = False, **kwargs: Any) -> Any:
        form = type("Form", (JobsForm,), price_fields(obj)) if obj else ProviderForm
        return super().get_form(request, obj, change, form=form, **kwargs)

    def save_model(self, request: HttpRequest, obj: Provider, form: Any, change: bool) -> None:
        if change:
            form.save_prices()
            if unpriced := ", ".join(unpriced_models(obj)):
                warning = f"No price for {unpriced}. Accounts with a limit are refused, and others are charged nothing."
                self.message_user(request, warning, messages.WARNING)
        else:
            offer = OFFERS[Kind(obj.kind)]
            obj.voices = offer.voices
            for job, model in offer.models.items():
                setattr(obj, f"{job}_model", model)
            for (model, unit), microusd in offer.list_prices.items():
                Price.objects.get_or_create({"microusd": microusd}, provider=obj.name, item=model, unit=unit)
        obj.rests_until = None
        obj.save()

    def response_add(self, request: HttpRequest, obj: Provider, post_url_continue: str | None = None) -> HttpResponse:
        self.message_user(request, "Added. Now check its models and enter their prices. A job without a model is off.")
        return redirect("admin:accounts_provider_change", quote(obj.pk))

    @admin.action(description="Test", permissions=["change"])
    def test(self, request: HttpRequest, providers: QuerySet[Provider]) -> None:
        for provider in providers:
            try:
                doubts = on_event_loop(doubts_about, provider)
            except ProviderFailed as failure:
                self.message_user(request, failure.detail, messages.ERROR)
            else:
                verdict = " ".join([f"{provider} answers, and takes the key.", *doubts])
                self.message_user(request, verdict, messages.WARNING if doubts else messages.SUCCESS)

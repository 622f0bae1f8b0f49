from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

import calls.providers.admin  # noqa: F401
from accounts.admin_base import ReadOnlyAdmin
from billing.ledger import costs_of
from billing.money import dollars
from calls.models import Call
from calls.revoking import cut_off
from calls.telephone.admin import warn_of_missing_charges


class CallsWithCosts(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        warn_of_missing_charges(request)
        costs = costs_of(call.origin for call in self.result_list)
        for call in self.result_list:
            call.costs = costs


@admin.register(Call)
class CallAdmin(ReadOnlyAdmin[Call]):
    """Admins see that a call took place, never its words."""

    actions = ["end"]
    list_display = ["created_at", "account", "state", "length", "cost", "reason"]
    fields = ["account", "state", "reason", "language", "created_at", "ended_at", "length", "cost"]
    list_filter = ["state", "reason"]
    list_select_related = ["account"]
    search_fields = ["account__username", "slug"]
    ordering = ["-created_at"]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return CallsWithCosts

    def buttons_for(self, request: HttpRequest, obj: Call) -> list[str]:
        return [] if obj.state == Call.State.ENDED else ["end"]

    def length(self, call: Call) -> str | None:
        return str(timedelta(seconds=call.seconds)) if call.started_at else None

    def cost(self, call: Call) -> str:
        costs = call.costs if hasattr(call, "costs") else costs_of([call.origin])
        return dollars(costs.get(call.origin, 0))

    @admin.action(description="End now", permissions=["delete"])
    @transaction.atomic
    def end(self, request: HttpRequest, calls: QuerySet[Call]) -> None:
        self.report(request, cut_off(calls, "ended_by_admin"), "Ended the call")

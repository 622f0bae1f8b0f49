from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.cache import cache
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from accounts.admin_base import ReadOnlyAdmin
from accounts.models import Account
from billing import forms
from billing.actions import set_limits
from billing.limits import Standing, standing_of, standings
from billing.models import Budget, DayTotal, EuroRate, Price, Receipt, Report, Reservation, TopUp
from billing.money import dollars, exact
from voicehook.refusal import Refusal

M = TypeVar("M", bound=Model)

FORM_REMEMBERED_S = 24 * 3600
LEDGER_PAGES = ("daytotal", "receipt", "topup")


def money(field: str, label: str, show: Callable[[int], str] = dollars) -> Any:
    @admin.display(description=label, ordering=field)
    def column(row: Model) -> str | None:
        amount = getattr(row, field)
        return None if amount is None else show(amount)

    column.__name__ = field
    return column


def action_for(change: type[forms.Change]) -> Any:
    @admin.action(description=change.title, permissions=["change"])
    def action(page: "BudgetAdmin", request: HttpRequest, budgets: QuerySet[Budget]) -> HttpResponse | None:
        form = change(request.POST if "once" in request.POST else None)
        if not form.is_valid():
            context = page.admin_site.each_context(request) | {"opts": page.opts, "form": form, "budgets": budgets}
            context |= {"title": change.title, "about": change.__doc__, "action": change.__name__}
            return TemplateResponse(request, "admin/billing/budget/action.html", context)
        if not cache.add(f"billing-form:{form.cleaned_data['once']}", True, FORM_REMEMBERED_S):
            page.message_user(request, "That form was sent twice, and counted once.", messages.WARNING)
            return None
        for budget in budgets:
            try:
                form.apply(budget.pk, cast(Account, request.user))
                page.message_user(request, f"{change.title}: done for {budget.account}.", messages.SUCCESS)
            except Refusal as refusal:
                page.message_user(request, refusal.detail, messages.ERROR)
        return None

    action.__name__ = change.__name__
    return action


class Latched(admin.SimpleListFilter):
    title, parameter_name = "state", "latched"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Latched")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Budget]) -> QuerySet[Budget]:
        lapsed = Reservation.objects.filter(is_billed=True, lapses_at__lt=timezone.now()).values("account")
        return queryset.filter(Q(latched_at__isnull=False) | Q(account__in=lapsed)) if self.value() else queryset


class Budgets(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        for standing in standings(self.result_list):
            vars(standing.budget)["standing"] = standing


def standing_in(budget: Budget) -> Standing:
    if "standing" not in vars(budget):
        vars(budget)["standing"] = standing_of(budget.pk)
    return cast(Standing, vars(budget)["standing"])


@admin.register(Budget)
class BudgetAdmin(admin.ModelAdmin[Budget]):
    form = forms.BudgetForm
    actions = [action_for(change) for change in forms.Change.__subclasses__()]
    ordering = ["account__username"]
    search_fields = ["account__username", "account__first_name", "account__email"]
    list_filter = [Latched]
    list_display = [
        "account",
        "spent",
        money("limit_microusd", "monthly limit"),
        money("allowance_microusd", "daily free allowance"),
        "wallet",
        "state",
    ]
    readonly_fields = ("state", "spent", "free_today", "wallet", "under_way", "ledger")
    fieldsets = [("Limits", {"fields": ["limit_microusd", "allowance_microusd"]}), ("Now", {"fields": readonly_fields})]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Budget]:
        """An account has no budget until something needs it, and here every account is listed."""
        without = Account.objects.exclude(pk__in=Budget.objects.values("pk")).values_list("pk", flat=True)
        Budget.objects.bulk_create([Budget(pk=pk) for pk in without], ignore_conflicts=True)
        return super().get_queryset(request).select_related("account")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return Budgets

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Budget | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Budget, form: Any, change: bool) -> None:
        """Never the whole row, whose wallet may have been charged since it was read."""
        limits = {field: form.cleaned_data[field] for field in form.changed_data}
        set_limits(obj.pk, by=cast(Account, request.user), **limits)

    def log_change(self, request: HttpRequest, obj: Budget, message: Any) -> Any:
        """`set_limits` has logged it, with the amounts."""

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        standing = standing_in(context["original"])
        offered = {
            forms.ClearLatch: standing.is_latched,
            forms.TopUpWallet: True,
            forms.CloseWallet: standing.budget.wallet_microusd is not None,
            forms.ResetMonth: standing.spent > 0,
        }
        context["changes"] = {change.__name__: change.title for change, applies in offered.items() if applies}
        return super().render_change_form(request, context, *args, **kwargs)

    def state(self, budget: Budget) -> str:
        standing = standing_in(budget)
        if standing.is_latched:
            return "Latched: a charge could not be written"
        if standing.left == 0:
            return "At its limit" if standing.bound == "monthly_limit" else "Out of credit"
        return "Unlimited" if standing.left is None else f"{dollars(standing.left)} left"

    @admin.display(description="spent this month")
    def spent(self, budget: Budget) -> str:
        standing = standing_in(budget)
        was_reset = standing.spent != standing.month_total
        return dollars(standing.spent) + (f" since a reset, {dollars(standing.month_total)} in all" * was_reset)

    @admin.display(description="free allowance left today")
    def free_today(self, budget: Budget) -> str:
        free_left = standing_in(budget).free_left
        return "-" if free_left is None else dollars(free_left)

    @admin.display(ordering="wallet_microusd")
    def wallet(self, budget: Budget) -> str:
        balance = standing_in(budget).budget.wallet_microusd
        return "-" if balance is None else dollars(balance)

    @admin.display(description="not yet charged")
    def under_way(self, budget: Budget) -> str:
        held = [
            f"{work.origin} holds {exact(work.microusd)}{', and broke off' * (work.lapses_at < timezone.now())}"
            for work in Reservation.objects.filter(account=budget.pk)
        ]
        stuck = Report.objects.filter(account=budget.pk).count()
        return "\n".join(held + [f"Reports that cannot be settled: {stuck}"] * bool(stuck)) or "-"

    def ledger(self, budget: Budget) -> str:
        pages = (
            f"{reverse(f'admin:billing_{name}_changelist')}?account__id__exact={budget.pk}" for name in LEDGER_PAGES
        )
        return format_html('<a href="{}">Day totals</a> · <a href="{}">Receipts</a> · <a href="{}">Top-ups</a>', *pages)


class LedgerAdmin(ReadOnlyAdmin[M]):
    ordering = ["-pk"]
    list_display_links = None
    list_select_related = ["account"]
    show_full_result_count = False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


@admin.register(Receipt)
class ReceiptAdmin(LedgerAdmin[Receipt]):
    list_display = ["at", "account", "origin", "provider", "item", "used", money("cost_microusd", "cost", exact)]
    list_filter = ["account"]
    sortable_by = ()  # a million receipts are quick to list only in their own order

    def used(self, receipt: Receipt) -> str:
        return f"{receipt.quantity:,} {receipt.unit}" if receipt.unit else "-"


@admin.register(DayTotal)
class DayTotalAdmin(LedgerAdmin[DayTotal]):
    list_display = ["day", "account", "provider", money("cost_microusd", "cost"), money("free_microusd", "of it free")]
    list_filter = ["provider", "account"]
    date_hierarchy = "day"
    ordering = ["-day", "-pk"]


@admin.register(TopUp)
class TopUpAdmin(LedgerAdmin[TopUp]):
    list_display = ["at", "account", money("microusd", "amount", exact), "by"]
    list_filter = ["account"]


@admin.register(Price)
class PriceAdmin(admin.ModelAdmin[Price]):
    form = forms.PriceForm
    list_display = ["provider", "item", money("microusd", "price", exact), "unit"]
    list_display_links = ["provider", "item"]


@admin.register(EuroRate)
class EuroRateAdmin(admin.ModelAdmin[EuroRate]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not EuroRate.objects.exists()


@admin.display(description="This month")
def spending(account: Account) -> str:
    standing = standing_of(account.pk)
    limit = "no limit" if standing.budget.limit_microusd is None else dollars(standing.budget.limit_microusd)
    page = reverse("admin:billing_budget_change", args=[account.pk])
    return format_html('{} spent, of {}. <a href="{}">Limits and wallet</a>', dollars(standing.spent), limit, page)


# Added from here, because accounts know nothing of money.
account_page: Any = admin.site.get_model_admin(Account)
account_page.spending = spending
account_page.readonly_fields = [*account_page.readonly_fields, "spending"]
account_page.fieldsets = [*account_page.fieldsets, ("Spending", {"fields": ["spending"]})]

"""The admin's forms. Amounts are typed and shown in dollars."""

import uuid
from typing import Any, ClassVar

from django import forms

from accounts.models import Account
from billing import actions
from billing.models import Budget, Price, Unit
from billing.money import as_typed, parse_usd
from billing.prices import LOCAL, LOCAL_ITEMS
from voicehook.refusal import Refusal

LIMIT_HELP = "US dollars in a UTC month, whoever pays them. Leave it empty for no limit."
ALLOWANCE_HELP = "US dollars in a UTC day. After them, only the wallet pays. Leave it empty for none."


class AmountField(forms.Field):
    widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off", "size": 14})

    def to_python(self, value: Any) -> int | None:
        try:
            return parse_usd(value) if value and value.strip() else None
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None

    def prepare_value(self, value: Any) -> Any:
        return as_typed(value) if isinstance(value, int) else value


class BudgetForm(forms.ModelForm[Budget]):
    limit_microusd = AmountField(label="Monthly limit", required=False, help_text=LIMIT_HELP)
    allowance_microusd = AmountField(label="Daily free allowance", required=False, help_text=ALLOWANCE_HELP)


class PriceForm(forms.ModelForm[Price]):
    microusd = AmountField(label="Price", help_text="US dollars. Work that is under way keeps the price it began with.")

    def clean_provider(self) -> str:
        return str(self.cleaned_data["provider"]).lower()

    def clean(self) -> dict[str, Any] | None:
        typed = self.cleaned_data
        if typed.get("provider") == LOCAL:
            typed["item"] = typed.get("item", "").lower()
            if typed["item"] not in LOCAL_ITEMS or typed.get("unit") != Unit.MILLISECONDS:
                raise forms.ValidationError("Local speech is priced as “recognition” or “synthesis”, for each minute.")
        return super().clean()


class Change(forms.Form):
    """Something that an admin does to each of the chosen budgets. The docstring is shown above the form."""

    title: ClassVar[str]
    once = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)

    def apply(self, account_id: int, by: Account) -> None:
        raise NotImplementedError


class SetLimit(Change):
    """Once it is reached, new calls and paid work are refused until the next month."""

    title = "Set the monthly limit"
    amount = AmountField(required=False, help_text=LIMIT_HELP)

    def apply(self, account_id: int, by: Account) -> None:
        actions.set_limits(account_id, limit_microusd=self.cleaned_data["amount"], by=by)


class SetAllowance(Change):
    """It is spent before the wallet, and what is left of it does not carry over."""

    title = "Set the daily free allowance"
    amount = AmountField(required=False, help_text=ALLOWANCE_HELP)

    def apply(self, account_id: int, by: Account) -> None:
        actions.set_limits(account_id, allowance_microusd=self.cleaned_data["amount"], by=by)


class TopUpWallet(Change):
    """The first top-up opens a wallet. From then on, the account stops when its allowance and wallet are empty."""

    title = "Top up the wallet"
    amount = AmountField(help_text="US dollars, for each account.")

    def apply(self, account_id: int, by: Account) -> None:
        actions.top_up(account_id, self.cleaned_data["amount"], by=by)


class CloseWallet(Change):
    """Its balance is written off. After that, only the monthly limit and the daily allowance bound the account."""

    title = "Close the wallet"

    def apply(self, account_id: int, by: Account) -> None:
        actions.close_wallet(account_id, by=by)


class ResetMonth(Change):
    """The monthly limit counts from zero again. Receipts, totals and the wallet stay as they are."""

    title = "Reset this month"

    def apply(self, account_id: int, by: Account) -> None:
        actions.reset_month(account_id, by=by)


class ClearLatch(Change):
    """A charge could not be written, so paid work is blocked. First compare the receipts with the provider's bill."""

    title = "Clear the latch"
    amount = AmountField(
        label="Missing", required=False, help_text="US dollars that the receipts lack, to be charged to each account."
    )

    def apply(self, account_id: int, by: Account) -> None:
        actions.clear_latch(account_id, self.cleaned_data["amount"] or 0, by=by)

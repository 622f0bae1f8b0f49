from accounts.models import Account
from billing.models import Budget
from voicehook.refusal import Refusal


def admit(account: Account) -> None:
    """Local speech is free, so the only limit that an account can have reached is zero."""
    if Budget.objects.filter(account=account, limit_microusd=0).exists():
        raise Refusal(402, "monthly_limit", "This account's monthly limit is $0. An admin can raise it.")

"""A machine asks, a signed-in person who sees the same code approves, and the machine fetches its tokens once."""

import re
from datetime import timedelta

from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _

from accounts.keys import digest, new_key
from accounts.models import Account, Token
from accounts.tokens import NewToken, make_token
from calls.conversations import reports
from calls.models import Conversation, Pairing
from voicehook.refusal import Refusal

State = Pairing.State

LIFETIME = timedelta(minutes=10)
MOST_OPEN_AN_ADDRESS, MOST_OPEN = 20, 1000
WRONG_CODES_A_MINUTE = 10
LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no words, and none looks like a digit


def ask(name: str, address: str) -> tuple[Pairing, str]:
    """Returns the secret too."""
    Pairing.objects.exclude(state=State.PAIRED).filter(asked_at__lte=timezone.now() - LIFETIME).delete()
    pending = _fresh().filter(state=State.PENDING)
    if pending.filter(address=address).count() >= MOST_OPEN_AN_ADDRESS or pending.count() >= MOST_OPEN:
        raise Refusal(429, "rate_limited", "Too many machines are waiting to be paired. Try again in ten minutes.")
    code, secret = _written(get_random_string(8, LETTERS)), new_key("vhm")
    return Pairing.objects.create(name=name, code=code, digest=digest(secret), address=address), secret


def pending_under(account: Account, typed: str) -> Pairing:
    """Someone who guessed a code could take a stranger's machine into their own account."""
    counter = f"wrong-pairing-codes:{account.pk}"
    cache.add(counter, 0, 60)
    if cache.incr(counter) > WRONG_CODES_A_MINUTE:
        raise Refusal(429, "rate_limited", _("Too many wrong codes. Wait a minute."))
    if found := _fresh().filter(state=State.PENDING, code=_written(typed)).first():
        cache.decr(counter)
        return found
    raise _no_such_code()


def decide(account: Account, typed: str, *, approve: bool) -> Pairing:
    pairing = pending_under(account, typed)
    state = State.APPROVED if approve else State.DENIED
    if not Pairing.objects.filter(pk=pairing.pk, state=State.PENDING).update(state=state, account=account):
        raise _no_such_code()
    return pairing


@transaction.atomic
def claim(secret: str) -> dict[str, str]:
    pairing = _fresh().select_for_update().filter(digest=digest(secret)).first()
    if pairing is None:
        raise Refusal(404, "expired", "The code was not approved within ten minutes. Run `bridgectl setup` again.")
    if pairing.state == State.DENIED:
        raise Refusal(403, "denied", "The pairing was declined.")
    if (account := pairing.account) is None:
        return {"state": "pending"}
    pairing.agent_token, agent = make_token(account, NewToken(name=pairing.name, kind=Token.Kind.AGENT))
    wish = NewToken(name=pairing.name, kind=Token.Kind.SCOPED, scopes=[Token.Scope.CONTROL])
    pairing.control_token, control = make_token(account, wish)
    pairing.state = State.PAIRED
    pairing.save()
    tokens = {"key": pairing.code, "agent_token": agent, "control_token": control}
    return {"state": "approved", "account": account.username, **tokens}


def paired_with(account_id: int) -> QuerySet[Pairing]:
    """With those that are about to fetch their tokens."""
    is_granted = Pairing.objects.filter(state=State.PAIRED) | _fresh().filter(state=State.APPROVED)
    return is_granted.filter(account=account_id).order_by("name", "pk")


@transaction.atomic
def unpair(pairing: Pairing) -> None:
    tokens = Token.objects.filter(pk__in=[pairing.agent_token_id or 0, pairing.control_token_id or 0])
    reports.end(Conversation.objects.filter(machine__token__in=tokens))
    tokens.delete()
    pairing.delete()


def _fresh() -> QuerySet[Pairing]:
    return Pairing.objects.exclude(state=State.PAIRED).filter(asked_at__gt=timezone.now() - LIFETIME)


def _written(typed: str) -> str:
    letters = re.sub("[^A-Z]", "", typed.upper())
    return f"{letters[:4]}-{letters[4:]}"


def _no_such_code() -> Refusal:
    return Refusal(404, "no_pairing", _("No machine is waiting under that code. A code lasts ten minutes."))

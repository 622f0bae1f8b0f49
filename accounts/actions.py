import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from accounts.keys import digest, new_key
from accounts.models import Account, SignInLink, Token
from accounts.signals import signed_out_everywhere
from voicehook import news
from voicehook.refusal import Refusal

LINK_LIFETIME = timedelta(days=7)
USE_NOTED_EVERY = timedelta(minutes=5)
TOKEN_PREFIXES = {Token.Kind.PERSONAL: "vhp", Token.Kind.AGENT: "vha", Token.Kind.SCOPED: "vhx"}


def create_account(name: str, *, admin: bool = False, voice: bool = True) -> Account:
    account = Account(username=name.strip(), is_staff=admin, is_superuser=admin, can_use_voice=voice)
    account.set_unusable_password()
    try:
        account.full_clean(validate_unique=False)
    except ValidationError as invalid:
        raise Refusal(422, "invalid", f'"{name}" cannot be a name. {invalid.messages[0]}') from None
    if Account.objects.filter(username__iexact=account.username).exists():
        raise Refusal(409, "name_taken", f'"{name}" is taken. `voicehook link {name}` signs that account in.')
    account.save()
    return account


def account_named(name: str) -> Account:
    if account := Account.objects.filter(username__iexact=name.strip()).first():
        return account
    raise Refusal(404, "no_account", f'There is no account "{name}". `voicehook adduser {name}` makes it.')


@transaction.atomic
def first_owner() -> Account | None:
    """The admin who still needs a way in, made on the first start. None once any admin has signed in."""
    admins = Account.objects.filter(is_superuser=True).order_by("pk")
    if admins.exclude(last_login=None).exists():
        return None
    name = "owner"
    while not admins.exists() and Account.objects.filter(username__iexact=name).exists():
        name += "_"
    return admins.first() or create_account(name, admin=True)


def issue_token(account: Account, kind: Token.Kind, name: str = "", scopes: Sequence[Token.Scope] = ()) -> str:
    key = new_key(TOKEN_PREFIXES[kind])
    Token.objects.create(account=account, kind=kind, name=name, scopes=list(scopes), digest=digest(key))
    return key


def find_token(key: str) -> Token | None:
    token = Token.objects.select_related("account").filter(digest=digest(key), account__is_active=True).first()
    if token and (token.last_used_at is None or token.last_used_at < timezone.now() - USE_NOTED_EVERY):
        Token.objects.filter(pk=token.pk).update(last_used_at=timezone.now())
    return token


def issue_sign_in_code(account: Account, lifetime: timedelta = LINK_LIFETIME, *, resets_password: bool = False) -> str:
    code = new_key("vhl")
    expires_at = timezone.now() + lifetime
    SignInLink.objects.create(
        account=account, digest=digest(code), expires_at=expires_at, resets_password=resets_password
    )
    return code


def redeem_sign_in_code(code: str) -> SignInLink | None:
    links = SignInLink.objects.filter(digest=digest(code), expires_at__gt=timezone.now())
    link = links.select_related("account").filter(account__is_active=True).first()
    # Of two requests with one code, only one deletes the row.
    if not (link and links.delete()[0]):
        return None
    if link.account.is_superuser and not link.account.last_login:
        SignInLink.objects.filter(account=link.account).delete()  # each start has printed one into a log
    return link


def sign_out_everywhere(account: Account, staying: HttpRequest | None = None) -> None:
    """Ends its browsers' sessions, and the links that could start one."""
    account.session_salt = secrets.token_hex(8)
    Account.objects.filter(pk=account.pk).update(session_salt=account.session_salt)
    SignInLink.objects.filter(account=account).delete()
    signed_out_everywhere.send(Account, account=account, staying=staying)
    news.publish(account.pk, "revoked")

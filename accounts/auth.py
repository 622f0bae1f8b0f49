"""Who is asking, for the REST API."""

from typing import cast

from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from accounts.actions import find_token
from accounts.models import Account, Token
from voicehook.database import release_connection
from voicehook.refusal import Refusal


class AccountRequest(HttpRequest):
    auth: Account
    token: Token | None  # none for a signed-in browser


def accepted_token(key: str, *, agents_too: bool = False, scope: Token.Scope | None = None) -> Token | None:
    """None for a key that is not known. A token of the wrong kind is refused."""
    found = find_token(key)
    release_connection()  # the view may be one that waits
    if found and found.kind == Token.Kind.AGENT and not agents_too:
        raise Refusal(403, "person_only", "An agent token cannot do this. It needs the person's own token.")
    if found and found.kind == Token.Kind.SCOPED and scope not in found.scopes:
        raise Refusal(403, "out_of_scope", f"This token may only do this: {', '.join(found.scopes)}.")
    return found


class TokenAuth(HttpBearer):
    def __init__(self, *, agents_too: bool = False, scope: Token.Scope | None = None) -> None:
        super().__init__()
        self.agents_too, self.scope = agents_too, scope

    def authenticate(self, request: HttpRequest, token: str) -> Account | None:
        found = cast(AccountRequest, request).token = accepted_token(
            token, agents_too=self.agents_too, scope=self.scope
        )
        return found.account if found else None


class CookieAuth(SessionAuth):
    def __call__(self, request: HttpRequest) -> object:
        cast(AccountRequest, request).token = None
        is_signed_in = request.user.is_authenticated
        release_connection()
        # Asked first, so that a caller with no credentials hears 401 and not a complaint about CSRF.
        return super().__call__(request) if is_signed_in else None


person = [TokenAuth(), CookieAuth()]
person_or_agent = [TokenAuth(agents_too=True), CookieAuth()]


def person_or_scope(scope: Token.Scope) -> list[TokenAuth | CookieAuth]:
    return [TokenAuth(scope=scope), CookieAuth()]

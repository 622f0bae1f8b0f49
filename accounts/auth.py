"""Who is asking, for the REST API."""

from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from accounts.actions import find_token
from accounts.models import Account, Token
from voicehook.refusal import Refusal


class AccountRequest(HttpRequest):
    auth: Account


class TokenAuth(HttpBearer):
    def __init__(self, *, agents_too: bool) -> None:
        super().__init__()
        self.agents_too = agents_too

    def authenticate(self, request: HttpRequest, token: str) -> Account | None:
        found = find_token(token)
        if found and found.kind == Token.Kind.AGENT and not self.agents_too:
            raise Refusal(403, "person_only", "An agent token cannot do this. It needs the person's own token.")
        return found.account if found else None


class CookieAuth(SessionAuth):
    def __call__(self, request: HttpRequest) -> object:
        # Asked first, so that a caller with no credentials hears 401 and not a complaint about CSRF.
        return super().__call__(request) if request.user.is_authenticated else None


person = [TokenAuth(agents_too=False), CookieAuth()]
person_or_agent = [TokenAuth(agents_too=True), CookieAuth()]

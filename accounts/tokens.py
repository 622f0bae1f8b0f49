"""What a person can do with their own tokens, on the page or by REST."""

from typing import Annotated, Self

from django.db import transaction
from django.db.models import QuerySet
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from accounts.actions import issue_token
from accounts.keys import digest
from accounts.models import Account, Token
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

MOST_TOKENS = 200


class TokenName(CamelSchema):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[Text, Field(min_length=1, max_length=60), AfterValidator(lambda name: " ".join(name.split()))]


class NewToken(TokenName):
    kind: Token.Kind
    scopes: list[Token.Scope] = Field([], max_length=20)

    @model_validator(mode="after")
    def scopes_fit_the_kind(self) -> Self:
        if (self.kind == Token.Kind.SCOPED) != bool(self.scopes):
            raise ValueError("scopes: a scoped token needs at least one, and no other kind takes any")
        return self


def tokens_of(account: Account) -> QuerySet[Token]:
    return account.tokens.order_by("-pk")


def make_token(account: Account, wish: NewToken) -> tuple[Token, str]:
    if account.tokens.count() >= MOST_TOKENS:
        raise Refusal(409, "too_many_tokens", f"An account has at most {MOST_TOKENS} tokens. Revoke one first.")
    key = issue_token(account, wish.kind, wish.name, sorted(set(wish.scopes)))
    return account.tokens.get(digest=digest(key)), key


def _own_token(account: Account, token_id: int) -> Token:
    if token := account.tokens.select_for_update().filter(pk=token_id).first():
        return token
    raise Refusal(404, "no_token", "You have no token with that id.")


@transaction.atomic
def rename_token(account: Account, token_id: int, wish: TokenName) -> Token:
    token = _own_token(account, token_id)
    token.name = wish.name
    token.save(update_fields=["name"])
    return token


@transaction.atomic
def revoke_token(account: Account, token_id: int) -> None:
    _own_token(account, token_id).delete()

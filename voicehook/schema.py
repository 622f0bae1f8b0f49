"""What all request and reply shapes share."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from voicehook.refusal import Refusal

# PostgreSQL cannot store a NUL, UTF-8 cannot carry half a surrogate pair, and terminals obey escapes.
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


Text = Annotated[str, BeforeValidator(lambda value: printable(value).strip() if isinstance(value, str) else value)]


class CamelSchema(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, from_attributes=True)


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line that names each field and never repeats its value."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")]))
        for error in errors
    )


@contextlib.contextmanager
def validating(status: int = 422, reason: str = "invalid", most_chars: int | None = None) -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        raise Refusal(status, reason, explain(invalid.errors())[:most_chars]) from None

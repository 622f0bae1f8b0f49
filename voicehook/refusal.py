"""The one way to say no, whichever face the request came through."""


class Refusal(Exception):
    """`reason` is for programs and never changes; `detail` tells a person or an agent what to do."""

    def __init__(self, status: int, reason: str, detail: str) -> None:
        super().__init__(status, reason, detail)
        self.status, self.reason, self.detail = status, reason, detail
        self.facts: dict[str, object] = {}  # further fields of the reply

    def __str__(self) -> str:
        return self.detail

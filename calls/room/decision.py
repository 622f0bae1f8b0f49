"""A question that an operator puts to the people, and what counts as its answer."""

from dataclasses import dataclass
from typing import Literal

from calls.room.packets import Json
from voicehook.refusal import Refusal

Choice = Literal["yes", "no", "option", "other"]

LONGEST_OWN_ANSWER = 4000


@dataclass(frozen=True)
class Answer:
    verdict: Choice
    option: int | None = None
    text: str | None = None

    @classmethod
    def in_words(cls, text: str, options: tuple[str, ...]) -> "Answer":
        """An option's own words choose it, or else its number. Anything else is an answer of the person's own."""
        said = text.casefold().strip(" .!")
        names = [option.casefold().strip(" .!") for option in options]
        for choices in (names, [str(number) for number in range(1, len(options) + 1)]):
            if said in choices:
                return cls("option", choices.index(said))
        return cls("other", text=text)

    def fitted_to(self, options: tuple[str, ...], recommend: int | None) -> "Answer":
        """A yes to a choice takes the recommendation. A no turns down all of it."""
        if self.verdict == "other":
            if not self.text or len(self.text) > LONGEST_OWN_ANSWER:
                raise Refusal(422, "invalid", f"An answer of your own has 1 to {LONGEST_OWN_ANSWER} characters.")
            return Answer("other", text=self.text)
        if self.verdict == "no" or (self.verdict == "yes" and not options):
            return Answer(self.verdict)
        option = recommend if self.verdict == "yes" else self.option
        if option is None or not 0 <= option < len(options):
            advice = f"Choose an option from 0 to {len(options) - 1}." if options else "Answer yes or no."
            raise Refusal(422, "no_such_option", advice)
        return Answer("option", option)


@dataclass(frozen=True)
class Decision:
    id: str
    owner: str
    label: str
    question: str
    options: tuple[str, ...] = ()
    recommend: int | None = None
    context: str = ""  # like `recent` and `faq`, only for Delta to explain with
    recent: str = ""
    faq: tuple[dict[str, str], ...] = ()
    number: int = 0
    revision: int = 0  # counts its owner's changes
    at: float = 0
    state: Literal["open", "decided", "deleted"] = "open"
    answer: Answer | None = None
    by: str = ""
    decided_at: float | None = None

    def as_item(self) -> Json:
        """What people are shown."""
        shown = ("id", "number", "revision", "question", "options", "recommend", "state", "at")
        item = {name: getattr(self, name) for name in shown} | {"agent": self.label, "from": self.label}
        if answer := self.answer:
            item |= {"verdict": answer.verdict, "option": answer.option, "answer": answer.text}
            item |= {"by": self.by, "decided_at": self.decided_at}
        return item

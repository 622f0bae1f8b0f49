"""The only place that puts words to what a conversation is doing, in the active language. Surfaces lay them out."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import get_language, ngettext
from django.utils.translation import gettext as _

from calls.conversations import journal
from calls.models import Conversation, Question

State = Conversation.State


def state_words() -> dict[str, str]:
    """Most urgent first."""
    return _state_words(get_language())


@functools.cache  # a roster asks once for each row
def _state_words(language: str) -> dict[str, str]:
    return {
        State.PERMISSION: _("waiting for your permission"),
        State.DECISION: _("waiting for your decision"),
        State.FINISHED: _("finished"),
        State.WAITING_ON: _("waiting on %(name)s"),
        State.RUNNING: _("working"),
        "offline": _("offline"),
        "ended": _("ended"),
        "unnamed": _("a background command"),
    }


def state_word(conversation: Conversation) -> str:
    words = state_words()
    if not conversation.online:
        return words["ended" if conversation.ended_at else "offline"]
    return words[conversation.state] % {"name": conversation.awaited or words["unnamed"]}


def headline(conversation: Conversation) -> str:
    return f"{conversation.name} — {conversation.address} — {state_word(conversation)}"


def counts(conversations: Sequence[Conversation]) -> dict[str, int]:
    tally = Counter(conversation.state for conversation in conversations if not conversation.is_assistant)
    return {state: tally[state] for state in State.values if tally[state]}


def summary(conversations: Sequence[Conversation]) -> str:
    if not (total := sum(counts(conversations).values())):
        return _("No agent is running. Start one in a terminal, and it shows up here.")
    words = state_words()
    parts = [f"{count} {words[state] % {'name': _('others')}}" for state, count in counts(conversations).items()]
    agents = ngettext("%(count)s agent", "%(count)s agents", total) % {"count": total}
    return f"{agents}: {', '.join(parts)}."


def roster_text(conversations: Sequence[Conversation], named: Sequence[Conversation] | None = None) -> str:
    """Where there is no room for them all, `named` are those that get a line."""
    lines = [headline(conversation) for conversation in (conversations if named is None else named)]
    if left_out := len(conversations) - len(lines):
        lines.append(_("Not named here: %(count)s. `sessions` lists them all.") % {"count": left_out})
    return "\n  ".join([summary(conversations), *lines])


def labels(conversations: Sequence[Conversation]) -> list[str]:
    """Their names, with the address where two share one."""
    names = Counter(each.name for each in conversations)
    return [each.name if names[each.name] == 1 else f"{each.name} {each.address}" for each in conversations]


def config_text() -> str:
    offers = {
        "switch": _("turn rings and messages on or off"),
        "verify": _("check that everything works"),
        "live": _("ring me, or hang up"),
    }
    return "\n".join(f"{command}: {offer}" for command, offer in offers.items())


def question_line(question: Question) -> str:
    if question.kind == Question.Kind.PERMISSION:
        return f"{wants_tool(question)} {question.text}"
    return question.text


def wants_tool(permission: Question) -> str:
    return _("Wants to use %(tool)s:") % {"tool": permission.tool or _("a tool")}


def outcome_line(closed: Question | None) -> str:
    if not closed or closed.state != Question.State.DECIDED:
        return _("No longer waiting.")
    if closed.kind == Question.Kind.PERMISSION:
        return {"yes": _("Allowed."), "no": _("Denied."), "ask": _("Left to the terminal.")}[closed.verdict]
    return _("Answered: %(answer)s") % {"answer": {"yes": _("Yes"), "no": _("No")}.get(closed.verdict, closed.chosen)}


def too_late_line() -> str:
    return _("Nothing was sent. That was answered already, or the agent has changed it or taken it back.")


def option_lines(question: Question) -> list[str]:
    descriptions = question.descriptions or [""] * len(question.options)
    return [
        " — ".join(filter(None, [option, description, _("recommended") * (place == question.recommend)]))
        for place, (option, description) in enumerate(zip(question.options, descriptions, strict=True))
    ]


@dataclass(frozen=True)
class Brief:
    conversation: Conversation
    question: Question | None  # the one that has waited longest; a permission before a decision
    newest_state: str  # said, nothing_said, unreadable or oversize
    newest: str = ""  # the agent's newest message, whole

    @classmethod
    def of(cls, conversation: Conversation) -> "Brief":
        question = conversation.questions.filter(state=Question.State.OPEN).order_by("-kind", "asked_at").first()
        if reply := journal.newest_reply(conversation):
            return cls(conversation, question, "said", reply.text)
        return cls(conversation, question, "unreadable" if conversation.unreadable else "nothing_said")

    @property
    def newest_text(self) -> str:
        instead = {
            "nothing_said": _("It has said nothing yet."),
            "unreadable": _("What it said could not be read."),
            "oversize": _("Its newest message is too long to show here."),
        }
        return instead.get(self.newest_state, self.newest)

    @property
    def text(self) -> str:
        lines = [self.newest_text]
        if question := self.question:
            options = [f"{number}. {line}" for number, line in enumerate(option_lines(question), 1)]
            lines += [question_line(question), *options, *([] if question.answerable else [answer_at_terminal()])]
            if question.answerable and question.kind == Question.Kind.PERMISSION:
                lines.append(f"approve {question.pk} allow|deny|ask")
        return "\n  ".join([headline(self.conversation), *lines])


def answer_at_terminal() -> str:
    return _("Answer this in its terminal.")

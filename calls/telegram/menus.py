"""The bot's command menu, and the screens that it opens."""

from django.utils.translation import gettext as _

from accounts.models import Switches
from calls.conversations import briefs, roster
from calls.models import Conversation
from calls.telegram.layout import LIGHTS, Block, Choice
from calls.telegram.notices import heading, history_choice, say_choice

Screen = tuple[list[Block], list[Choice]]


def commands() -> dict[str, str]:
    return {
        "assistant": _("Ask your language model"),
        "sessions": _("Your agents, and what each is doing"),
        "status": _("Switches, call and waiting messages"),
        "config": _("Flip a switch, check the set-up, or get rung"),
    }


def help_text() -> str:
    advice = _("When an agent stops or asks, it shows up here. Reply to its message, or press a button.")
    return "\n".join([advice, "", *(f"/{command} — {offer}" for command, offer in commands().items())])


def sessions(account_id: int) -> Screen:
    conversations = list(roster.main(account_id))
    lines, choices = [], []
    for number, (each, label) in enumerate(zip(conversations, briefs.labels(conversations), strict=True), 1):
        lines.append(f"{number}. {LIGHTS[each.state]} {label} — {briefs.state_word(each)}")
        choices.append(Choice(f"{number}. {label}", "open", str(each.pk)))
    return [Block(briefs.summary(conversations), "bold"), Block("\n".join(lines))], choices


def conversation(chosen: Conversation) -> Screen:
    choices = [Choice(_("Brief"), "brief", str(chosen.pk)), history_choice(chosen), say_choice(chosen)]
    return [heading(chosen), Block(chosen.activity or chosen.newest_line)], choices


def config() -> Screen:
    choices = [Choice("switch", "switches"), Choice("verify", "command", "verify"), Choice("live", "command", "live")]
    return [Block(briefs.config_text())], choices


def switches(account_id: int) -> Screen:
    positions = Switches.of(account_id).positions()
    choices = [Choice(f"{name}: {_('on') if on else _('off')}", "flip", name) for name, on in positions.items()]
    return [Block(_("Press a switch to flip it."))], choices

"""Why a call, or one party's part in it, came to an end."""

from django.utils.translation import gettext_noop

from voicehook.refusal import Refusal

# Clauses, which the pages translate and fit into their lists of telephone calls and rings.
NOT_THROUGH = {
    "busy": gettext_noop("the line was busy"),
    "no_answer": gettext_noop("nobody answered"),
    "voicemail": gettext_noop("a machine answered, so nothing was said"),
    "failed": gettext_noop("the carrier could not connect the call"),
    "dial_unknown": gettext_noop("the carrier did not say whether it rang, and the number was not dialled again"),
    "never_connected": gettext_noop("nobody connected to the call in time"),
    "line_lost": gettext_noop("the connection to the carrier was lost"),
    "declined": gettext_noop("the call was declined"),
    "unconfirmed": gettext_noop("the call was not confirmed in time"),
    "cancelled": gettext_noop("the call was cancelled"),
}
MESSAGES = {
    **{reason: f"{clause.capitalize()}." for reason, clause in NOT_THROUGH.items()},
    "hangup": "The person hung up.",
    "idle_no_human": "The call ended because no person had been connected for several minutes.",
    "silence": "The call ended because nobody spoke and no agent worked for a while.",
    "callback": "The agent is still working. The person will be rung when it is done.",
    "hold_over": "The agent is still working. Its result will be on the page.",
    "replaced": "A newer connection or call took this one's place.",
    "server_restart": "The server was stopped.",
    "reconnect": "The server is restarting, and the call goes on. Try again in a moment.",
    "server_lost": "The server that held the call stopped answering.",
    "restored": "The server was restored from a backup.",
    "server_full": "The server was carrying all the calls it can.",
    "server_error": "The server ran into an error. Its log says where.",
    "monthly_limit": "The account reached its monthly limit.",
    "no_credit": "The account's free allowance and credit were used up.",
    "usage_unavailable": "The call could not be charged. The server's log says why.",
    "max_duration": "The call reached the longest length that this server allows.",
    "live_lost": "The connection to the live model was lost.",
    "content_filter": "The provider's content filter ended the live session.",
    "ended_by_admin": "An admin ended the call.",
    "not_granted": "An admin has disabled this account, or revoked its voice grant.",
    "token_revoked": "A token that the call was made or joined with has been revoked.",
    "signed_out": "The call ended because the account's browsers were signed out.",
    "voice_off": "An admin has turned calls off on this server.",
    "completed": "The assistant finished the call.",
    "no_speaker": "No agent and no language model was there to speak.",
    "not_introduced": "The voice could not say that it is an automated assistant, so nothing else was said.",
    "left": "You left the call.",
    "not_reading": "The connection stopped taking what the server sent.",
    "rejoined": "A newer session with the same identity took this one's place.",
    "idle_timeout": "You were taken out of the call because you stopped asking for events. Join again to return.",
}


def message_for(reason: str) -> str:
    return MESSAGES.get(reason, "The call is over.")


class CallOver(Refusal):
    def __init__(self, reason: str) -> None:
        super().__init__(410, reason, message_for(reason))

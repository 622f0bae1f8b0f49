"""Keeps secrets that slip into an agent's notes off the page and out of Delta's mouth."""

import re

HIDDEN = "[hidden]"
SECRET = re.compile(
    r"""
      \b(?:sk|rk|re|pk|whsec|vh[a-z]|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[_-](?=[\w-]*[0-9A-Z])[\w-]{8,}
    | \b(?:sk|rk|whsec|vh[a-z]|gh[pousr])_[\w-]{8,}
    | \bAKIA[0-9A-Z]{16}\b
    | \b(?i:bearer)\s+(?=\S*[0-9._-]|\S{16})\S{6,}
    | \beyJ[\w-]{5,}+\.[\w.-]+
    | (?<=://)[^\s/:@]++:[^\s/@]++(?=@)
    | (?i:password|passwd|secret|token|api[_-]?key)\w{0,20}\s?=\s?\S+
    | (?<![\w+/=-])(?=[A-Za-z+/_-]*+[0-9])(?:[\w+-]{32,}|(?=[^\sA-Z]*+[A-Z])[A-Za-z0-9+/]{40,})={0,2}
    """,
    re.VERBOSE,
)
LONGEST_LOOK = 2000


def scrubbed(text: str, limit: int) -> str:
    """One line of at most `limit` characters. It is cut last, so that half a secret cannot escape."""
    return SECRET.sub(HIDDEN, " ".join(text[:LONGEST_LOOK].split()))[:limit]

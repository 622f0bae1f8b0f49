"""Keeps secrets that slip into an agent's notes off the page and out of Delta's mouth."""

import re

HIDDEN = "[hidden]"
KNOWN_FORM = re.compile(
    r"""
      \b(?:sk|rk|whsec|vh[a-z]|gh[pousr]|github_pat)_[\w-]{8,}
    | \b(?:sk-|re_|pk_|hf_|npm_|glpat-|xox[a-z]-)(?=[\w-]{0,24}[0-9])[\w-]{8,}
    | \bAKIA[0-9A-Z]{16}\b
    | \b(?i:bearer)\s(?=\S{0,15}[0-9._-]\S|\S{16})\S{6,}
    | \beyJ[\w-]{5,}+\.[\w.-]+
    | (?<=://)[^\s/:@]{1,64}:[^\s/@]{1,128}(?=@)
    | (?i:password|passwd|secret|token|api[_-]?key)\w{0,20}(?:\s?=\s?|["']?:\s?(?=\S{0,40}[0-9]))\S{4,}
    """,
    re.VERBOSE,
)
LONG_RUN = re.compile(r"[\w+/-]{32,}={0,2}")
DIGIT_BY_LETTER = re.compile(r"[0-9][A-Za-z]|[A-Za-z][0-9]")
RANDOM_FROM = 4  # such meetings; a long name or path has fewer
OVERHANG = 200


def scrubbed(text: str, limit: int) -> str:
    """One line of at most `limit` characters. It is cut last, so that half a secret cannot escape."""
    line = KNOWN_FORM.sub(HIDDEN, " ".join(text.split())[: limit + OVERHANG])
    return LONG_RUN.sub(lambda run: HIDDEN if len(DIGIT_BY_LETTER.findall(run[0])) >= RANDOM_FROM else run[0], line)[
        :limit
    ]

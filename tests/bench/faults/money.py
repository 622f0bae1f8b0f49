"""The ledger, beside what was bought and what calls showed as their cost."""

from collections import Counter

from tests.bench.faults.book import MARK
from tests.bench.faults.people import price_of
from tests.bench.stack import MICROUSD_A_SECOND

MOST_A_SECOND = 2 * MICROUSD_A_SECOND  # while both sides speak
A_CRASH_LOSES_S = 10  # of speech that is under way, whose cost is shown before it is stored
SHORTEST_SPEECH_MS = 100


async def audit_ledger(member):
    """Returns the number of calls that were charged."""
    book, user = member.book, f"/users/{(await member.ok('GET', '/auth/me'))['id']}"
    receipts, charged, heard_ms = await member.pages(f"{user}/usage"), Counter(), Counter()
    for receipt in receipts:
        charged[receipt["origin"]] += receipt["costMicrousd"]
        heard_ms[receipt["origin"]] += receipt["quantity"] if receipt["item"] == "recognition" else 0
        book.saw(receipt["key"], "ledger")
        if (mark := MARK.search(receipt["key"])) and receipt["costMicrousd"] != price_of(mark[0]):
            book.complain(f"wrong: {mark[0]} was charged at {receipt['costMicrousd']}")
    spend = await member.ok("GET", f"{user}/spend")
    if spend["spentMicrousd"] != charged.total() or spend["latched"]:
        book.complain(f"wrong: the receipts of {member.name} add up to {charged.total()}, but the account has {spend}")
    for line in member.lines.values():
        crashes = sum(line.began_at < at < line.ended_at + 1 and "SIGKILL server" in name for at, name in book.faults)
        least = line.shown_microusd - crashes * A_CRASH_LOSES_S * MOST_A_SECOND
        most = round((line.ended_at - line.began_at) * MOST_A_SECOND)
        if not least <= (cost := charged[f"call:{line.call['callId']}"]) <= most:
            book.complain(f"wrong: {line.whose} was charged {cost}, and not {least} to {most}", line.ended_at)
        spoken = sum(entry.kind == "speech" and entry.whose == line.whose for entry in book.acknowledged.values())
        if (ms := heard_ms[f"call:{line.call['callId']}"]) < spoken * SHORTEST_SPEECH_MS:
            book.complain(f"lost: {line.whose} spoke {spoken} times, and was charged for {ms} ms", line.ended_at)
    return sum(origin.startswith("call:") for origin in charged)

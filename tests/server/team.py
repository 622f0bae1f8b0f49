"""A roster with one of everything."""

from tests.machine import message

REPORT = """## The webhook no longer times out

It waited on a lock in `orders.py`. I made **two changes**:

1. Retries back off, as [the provider advises](https://example.com/retries).
2. Each order is locked by itself.

```python
def retry(job, tries=3):
    for attempt in range(tries):
        sleep(2 ** attempt)  # back off
```

| Test | Before | After |
|---|--:|--:|
| checkout | 4.1 s | 0.3 s |
"""
OPTIONS = [
    {"text": "Tonight", "description": "Locks the table for two minutes, at 02:00.", "recommended": True},
    {"text": "In batches", "description": "No lock, but it takes three days."},
]


async def team(machine):
    shop = await machine.start("shop", task="payment retries", workspace="~/code/shop")
    await shop.set([message("Why do payments fail under load?", "user"), message(REPORT)])
    await shop.request("git push --force-with-lease origin retries")
    orders = await machine.start("orders", task="UUID keys")
    question = {"key": "when", "kind": "decision", "text": "When should the migration run?", "options": OPTIONS}
    await orders.set(questions=[question])
    docs = await machine.start("docs", task="install guide")
    await docs.finish("The guide is rewritten, and every link works.")
    api = await machine.start("api", task="rate limits", target={"agent": "codex", "session_id": "t1"})
    await api.work("Running the load test")
    await machine.start(
        "api", task="explore", parent=api.session["target"], working=True, activity="Reading the middleware"
    )
    await machine.start("mobile", task="release 4.2", awaiting="child", awaited="the build")
    await machine.start("nightly", task="lint", headless=True, working=True)
    return {"shop": shop, "orders": orders, "docs": docs, "api": api}

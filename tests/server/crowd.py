"""A call as busy as they get: three agents, their boards and cards, and ten decisions."""

from tests.clients import Agent, Api

CODE = """def retry(job, tries=3):
    for attempt in range(tries):
        try:
            return job()
        except TimeoutError:
            sleep(2 ** attempt)  # back off
    raise GaveUp("still timing out")
"""
CHART = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 320 90">
<path d="M10 20 70 30 130 24 190 62 250 70 310 74" fill="none" stroke="#5847e6" stroke-width="3"/></svg>"""
BOARDS = {
    "Claude": {
        "doing": "Adding retries to the payment webhook",
        "open": ["Run the checkout tests", "Open the pull request"],
        "done": ["Found the race in the queue"],
        "emoji": "🚀",
        "project": "shop",
    },
    "Codex": {"doing": "Moving the orders table to UUID keys", "open": ["Backfill 40,000 rows"], "project": "shop"},
    "Gemini": {"doing": "Rewriting the install guide", "done": ["Checked every link"], "project": "docs"},
}
STEPS = {
    "Claude": ["Read: The webhook handler", "Edit: Wrapped the call in a retry", "Bash: Running the checkout tests"],
    "Codex": ["Edit: Wrote the migration", "Bash: Dry run on a copy"],
    "Gemini": ["Edit: Shortened the first page"],
}
QUESTIONS = [
    ("Claude", "Merge the retry fix once the tests pass?", []),
    ("Codex", "When should the migration run?", ["Now", "Tonight", "Sunday"]),
    ("Gemini", "Drop the section on Python 3.9?", []),
    ("Claude", "How many retries before we give up?", ["Three", "Five"]),
    ("Codex", "Keep the old integer ids for a month?", []),
    ("Claude", "Alert the on-call engineer when a payment fails twice?", []),
    ("Gemini", "Which screenshot opens the guide?", ["Light", "Dark"]),
    ("Codex", "Add an index on the order date?", []),
    ("Claude", "Delete the unused PayPal client?", []),
    ("Gemini", "Publish the guide today?", []),
]


async def invite(person, call, label):
    """An agent that Delta does not speak for."""
    fields = {"invite_url": call["inviteUrl"], "label": label}
    joined = await Api(person.http, person.url).ok("POST", "/api/bridge/join", fields)
    agent = Agent(person.http, person.url, joined["session"])
    await agent.send("operator.mode", {"mode": "strict"})
    return agent


async def crowd(person, call):
    agents = {label: await invite(person, call, label) for label in BOARDS}
    for label, agent in agents.items():
        await agent.do("status", **BOARDS[label])
        await agent.send("operator.activity", {"lines": STEPS[label]})
    for label, question, options in QUESTIONS:
        await agents[label].do("decide", question=question, **({"options": options, "recommend": 1} if options else {}))
    await agents["Codex"].do("show", title="Query time", image=CHART)
    await agents["Gemini"].do("show", kind="link", title="The new guide", text="https://example.org/guide")
    await agents["Claude"].do("show", kind="code", title="retry.py", text=CODE)
    return agents

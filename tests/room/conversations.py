"""A stage on which the person has conversations."""

from dataclasses import replace

from calls.room import effects
from calls.room.conversing.outlook import Listed, Message, Outlook, Policy, Waiting
from tests.room.stage import Stage

SHOP = Listed("1", "shop", ("shop, port the log", "shop", "claude"), "finished", entry_count=4)
BLOG = Listed("2", "blog", ("blog", "codex"), "working", working=True, takes_words=False)
BASE = Waiting("q1", "shop", "Which base?", "1", options=("main", "next"), recommend=0)
REMOVE = Waiting("p1", "shop", "rm -r build", "1", is_permission=True, tool="Bash")
PUSH = replace(REMOVE, id="p2", text="git push --force")


class Call(Stage):
    def __init__(self, *listed, to="", questions=(), rung=False, policy=None, labels=(), **options):
        self.listed = {each.id: each for each in listed or [SHOP, BLOG]}
        self.questions, self.policy = tuple(questions), policy or Policy(120, 60, may_ring=True)
        outlook = Outlook(tuple(self.listed.values()), self.questions, policy=self.policy)
        super().__init__(*labels, before=lambda room: room.conversing.open(outlook, to, rung=rung), **options)

    def change(self, which="1", questions=None, receipts=None, **fields):
        self.questions = self.questions if questions is None else tuple(questions)
        self.listed[which] = replace(self.listed[which], **fields)
        self.room.conversing.update(Outlook((self.listed[which],), self.questions, receipts or {}, self.policy))
        self.settle()

    def finish(self, text, which="1", **fields):
        ordinal = self.listed[which].entry_count
        reply = {"reply": Message(ordinal, True, text), "entry_count": ordinal + 1, "stop_key": str(ordinal)}
        self.change(which, working=False, takes_words=True, **reply, **fields)

    def give_task(self):
        self.play_all()
        self.talk("Run the tests.")
        self.wait(2)
        self.change(working=True, takes_words=False, callback="owed")

    def listen(self, seconds):
        spoken = []
        for _ in range(seconds):
            self.wait(1)
            spoken += self.play_all()
        return spoken

    def of(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    @property
    def answers(self):
        return [(errand.question.id, errand.answer) for errand in self.of(effects.AnswerQuestion)]

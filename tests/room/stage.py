"""A room on a clock that only the test moves."""

from calls.room.decision import Decision
from calls.room.effects import Hush, Keep, Play, Send
from calls.room.packets import Board
from calls.room.room import Room
from calls.room.roster import Operator, Person


class Stage:
    def __init__(self, *labels, language="en", mode="pipeline", before=lambda room: None, **kind):
        self.room = Room("test", language, now=1000, mode=mode, **kind)
        self.effects = []
        self.on_air = None
        self.sayings = 0
        for label in labels:
            self.room.operators.joined(Operator(label.lower(), label))
            self.room.clock.cancel(("announce", label.lower()))
        before(self.room)
        self.room.people.joined(Person("me", "Me", is_guest="brief" in kind))
        self.settle()

    def settle(self):
        for effect in self.room.settle():
            self.effects.append(effect)
            if isinstance(effect, Play):
                assert self.on_air is None, "two voices at once"
                self.on_air = effect.script
            elif isinstance(effect, Hush):
                self.on_air = None

    def wait(self, seconds):
        self.room.advance(self.room.clock.now + seconds)
        self.settle()

    def say(self, who, text, mode="append", **options):
        self.sayings += 1
        self.room.operators.say(who, self.sayings, text, mode, **options)
        self.settle()
        return self.sayings

    def play(self, chars):
        self.room.says.sounding()
        self.room.advance(self.room.clock.now, chars)
        self.settle()

    def play_out(self):
        self.room.says.sounding()
        text, self.on_air = self.on_air.text, None
        self.room.says.played_out()
        self.settle()
        return text

    def play_all(self):
        self.settle()
        spoken = []
        while self.on_air:
            spoken.append(self.play_out())
        return spoken

    def begin_talking(self, who="me"):
        self.room.turns.voice_began(who)
        self.settle()

    def talk(self, text, who="me"):
        self.begin_talking(who)
        self.room.turns.voice_ended(who, text, {})
        self.settle()

    def board(self, who, doing="", **fields):
        self.room.works.set_board(who, Board(doing, **fields))
        self.settle()

    def ask(self, who, question, **fields):
        decision = self.room.decisions.ask(Decision(f"d{len(self.effects)}", who, who.title(), question, **fields))
        self.settle()
        return decision

    def reply_to(self, text, who="me"):
        """All that is spoken after this turn."""
        self.talk(text, who)
        return " ".join(self.play_all())

    def meant_for(self):
        """The operators that the latest turn was for."""
        return [line for line in self.record if line.role == "user"][-1].wake["ids"]

    def received(self, who, topic):
        sends = (effect for effect in self.effects if isinstance(effect, Send))
        return [send.packet.payload() for send in sends if who in send.to and send.packet.topic == topic]

    def turns(self, who):
        return [line["text"] for line in self.received(who, "transcript") if line["role"] == "user"]

    def states(self, who, seq):
        statuses = self.received(who, "operator.say_status")
        return [":".join(filter(None, [s["state"], s.get("reason")])) for s in statuses if s["seq"] == seq]

    @property
    def record(self):
        return [effect.line for effect in self.effects if isinstance(effect, Keep)]

"""What each operator shows of its work: its boards, its activity feed, and how fresh they are."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from calls.room.clock import Clock
from calls.room.effects import Outbox
from calls.room.packets import Activity, Board, Json, Packet
from calls.room.roster import Operator, Roster
from calls.room.scrub import scrubbed
from voicehook.refusal import Refusal

BOARD_CHARS, DOING_CHARS, ITEM_CHARS, MOST_ITEMS, MOST_FAQ = 2000, 400, 200, 10, 6
MOST_HELPERS = 20
FEED_LINES, LINE_CHARS, FEED_EVERY_S = 15, 160, 5
FINISHED = {"fertig", "done", "finished"}
LINE_PREFIX = re.compile(r"^\d\d:\d\d:\d\d (?:[\w.-]+: )?")
WORKING_AFTER_SAY_S = STALE_BOARD_S = 300
EMPTY_FEED_S, EMPTY_FEED_AGAIN_S = 30, 120


@dataclass(frozen=True)
class News:
    kind: str  # the phrase that tells it
    text: str
    at: float


@dataclass
class Work:
    operator: Operator
    joined_at: float
    boards: dict[str | None, Board] = field(default_factory=dict)  # its own under None, then its helpers'
    lines: list[str] = field(default_factory=list)
    project: str | None = None
    news: dict[str, News] = field(default_factory=dict)  # the newest of each kind
    board_at: float | None = None
    activity_at: float | None = None
    emoji_at: float | None = None
    said_at: float = -math.inf
    last_say: str = ""
    reminded_at: float = -math.inf
    published: tuple[str, ...] = ()

    @property
    def board(self) -> Board:
        return self.boards.get(None) or Board()

    def is_under_way(self, now: float) -> bool:
        last_sign_at = max(self.joined_at, self.said_at, self.activity_at or 0)
        return bool(self.board.doing or self.board.open) or now - last_sign_at < WORKING_AFTER_SAY_S


def fitted_faq(pairs: Iterable[dict[str, str]]) -> tuple[dict[str, str], ...]:
    return tuple({key: scrubbed(text, ITEM_CHARS) for key, text in pair.items()} for pair in pairs)


def fitted(board: Board) -> Board:
    """Over its budget, a board loses its last answers, then its oldest finished items, then its last open ones."""
    doing = scrubbed(board.doing, DOING_CHARS)
    todo = [scrubbed(item, ITEM_CHARS) for item in board.open[:MOST_ITEMS] if item]
    done = [scrubbed(item, ITEM_CHARS) for item in board.done[-MOST_ITEMS:] if item]
    faq = list(fitted_faq(board.faq[:MOST_FAQ]))
    while sum(map(len, [doing, *todo, *done, *(text for pair in faq for text in pair.values())])) > BOARD_CHARS:
        (faq or done or todo).pop(0 if done and not faq else -1)
    if doing.lower().strip(" .") in FINISHED and not (todo or done or faq):
        doing = ""
    sub = board.sub and scrubbed(board.sub, 40)
    return replace(board, doing=doing, open=tuple(todo), done=tuple(done), faq=tuple(faq), sub=sub)


class Works:
    def __init__(self, clock: Clock, outbox: Outbox, roster: Roster) -> None:
        self._clock, self._outbox, self._roster = clock, outbox, roster
        self.of: dict[str, Work] = {}
        self.on_board: list[Callable[[Work], None]] = []

    def open(self, operator: Operator, first_line: str) -> None:
        if work := self.of.get(operator.identity):
            operator.emoji, work.operator = work.operator.emoji, operator
        else:
            self.of[operator.identity] = Work(operator, self._clock.now)
            self.add_line(operator.identity, first_line, its_own=False)

    def restore(self, identity: str, boards: list[Board], lines: list[str], project: str | None, last_say: str) -> None:
        work = self.of[identity]
        work.boards, work.lines = {board.sub: board for board in boards}, lines
        work.project, work.last_say = project, last_say
        work.board_at, work.emoji_at = work.board.at or None, work.board.emoji_at

    def close(self, identity: str) -> None:
        work = self.of.pop(identity)
        self._clock.cancel(("feed", identity))
        for sub in work.boards:
            self._publish(work, Board(sub=sub, op=identity, speaker=work.operator.label, at=self._clock.now))
        self._publish(work, Activity((), self._clock.now, identity, work.operator.label))

    def set_board(self, identity: str, board: Board) -> Board:
        work, board, now = self.of[identity], fitted(board), self._clock.now
        if board.sub and len(work.boards.keys() - {None, board.sub}) >= MOST_HELPERS:
            raise Refusal(422, "too_many_boards", f"{MOST_HELPERS} helper boards are up. Send one empty to remove it.")
        if not board.sub:
            self._note_news(work, board)
            self._set_emoji(work, board.emoji)
            board = replace(board, emoji=work.operator.emoji, emoji_at=work.emoji_at)
        work.boards[board.sub] = board = replace(board, op=identity, speaker=work.operator.label, at=now)
        if board.is_empty:
            del work.boards[board.sub]
        self._publish(work, board)
        for listener in self.on_board:
            listener(work)
        return board

    def add_line(self, identity: str, text: str, *, its_own: bool = True) -> str:
        line = f"{datetime.fromtimestamp(self._clock.now, UTC):%H:%M:%S} note: {scrubbed(text, 120)}"
        self.set_lines(identity, [*self.of[identity].lines, line], its_own=its_own)
        return line

    def set_lines(self, identity: str, lines: list[str], project: str | None = None, *, its_own: bool = True) -> None:
        work, before = self.of[identity], self.of[identity].lines[-1:]
        work.lines = [scrubbed(line, LINE_CHARS) for line in lines[-FEED_LINES:] if line]
        work.project = project or work.project
        if its_own:
            work.activity_at = self._clock.now
            if work.lines and work.lines[-1:] != before:
                work.news["last_step"] = News("last_step", LINE_PREFIX.sub("", work.lines[-1]), self._clock.now)
        if not self._clock.is_set(("feed", identity)):
            self._publish_feed(work, throttle=its_own)

    def replay(self, person: str) -> None:
        for work in self.of.values():
            for packet in (*work.boards.values(), self._feed(work)):
                self._outbox.send(packet, [person], work.operator.identity)

    def freshness(self, identity: str, last_turn_at: float, stale_after_s: float) -> Json:
        """What Delta knows of this operator, and what it ought to update."""
        work, now = self.of[identity], self._clock.now
        board_at, activity_at = work.board_at or work.joined_at, work.activity_at or work.joined_at
        board_age_s, activity_age_s = round(now - board_at), round(now - activity_at)
        newest = LINE_PREFIX.sub("", work.lines[-1]) if work.lines else None
        report: Json = {
            "board_now": {"doing": work.board.doing, "age_s": board_age_s} if work.board.doing else None,
            "activity_now": {"text": newest, "age_s": activity_age_s} if newest else None,
        }
        if work.boards and board_age_s > STALE_BOARD_S and last_turn_at > board_at:
            report["status_stale"] = True
        ages = {"status": board_age_s, "activity": activity_age_s}
        overdue = {name: age_s for name, age_s in ages.items() if age_s > stale_after_s}
        is_working = work.board.doing or work.board.open or now - work.said_at < WORKING_AFTER_SAY_S
        error = _stale_error(overdue) if overdue and (is_working or work.board_at is None) else {}
        if work.activity_at is None and activity_age_s >= EMPTY_FEED_S and now - work.reminded_at >= EMPTY_FEED_AGAIN_S:
            work.reminded_at = now
            message = f"Send an activity line now (3 to 8 words): POST /api/bridge/activity. {error.get('message', '')}"
            error = {**error, "activity_missing": True, "message": message.strip()}
        return report | ({"stale_error": error} if error else {})

    def _note_news(self, work: Work, board: Board) -> None:
        now = work.board_at = self._clock.now
        if board.doing != work.board.doing:
            work.news["doing"] = News("doing", board.doing, now)
        if finished := [item for item in board.done if item not in work.board.done]:
            work.news["finished"] = News("finished", finished[-1], now)

    def _set_emoji(self, work: Work, emoji: str | None) -> None:
        if emoji is not None and emoji != work.operator.emoji:
            work.operator.emoji, work.emoji_at = emoji, self._clock.now
            self._roster.put(work.operator)

    def _feed(self, work: Work) -> Activity:
        return Activity(tuple(work.lines), self._clock.now, work.operator.identity, work.operator.label, work.project)

    def _publish_feed(self, work: Work, *, throttle: bool = True) -> None:
        if work.published != tuple(work.lines):
            work.published = tuple(work.lines)
            self._publish(work, self._feed(work))
            if throttle:
                self._clock.after(FEED_EVERY_S, ("feed", work.operator.identity), lambda: self._publish_feed(work))

    def _publish(self, work: Work, packet: Packet) -> None:
        identity = work.operator.identity
        self._outbox.send(packet, (other for other in self._roster.everyone if other != identity), identity)


def _stale_error(overdue: dict[str, int]) -> Json:
    parts = [f"your {name} is {age_s} s old (POST /api/bridge/{name})" for name, age_s in overdue.items()]
    return {
        "status_age_s": overdue.get("status"),
        "activity_age_s": overdue.get("activity"),
        "message": f"The person cannot see what you are doing: {' and '.join(parts)}. Update now.",
    }

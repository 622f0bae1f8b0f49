from calls.room.room import Room
from calls.room.say import Say

WARNING_S = 30


def limit_length(room: Room, longest_s: float) -> None:
    def warn() -> None:
        room.trouble("time_almost_up")
        see_it_spoken(None)

    def see_it_spoken(warning: Say | None) -> None:
        """If the person is talking just then, their turn drops what Delta was waiting to say."""
        if warning and warning.started:
            return
        if warning not in room.says.unfinished:
            text = room.phrases.line("time_almost_up")
            warning = room.delta.speak(text, fixed=True, even_if_strict=True, urgent=True)
        room.clock.after(1, "time almost up", lambda: see_it_spoken(warning))

    room.clock.after(longest_s - WARNING_S, "time almost up", warn)
    room.clock.after(longest_s, "time up", lambda: room.end("max_duration"))

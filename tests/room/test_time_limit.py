from tests.room.stage import Stage

WARNING = "This call is about to reach its time limit."


def test_a_call_is_warned_ahead_of_what_waits_and_then_ends():
    stage = Stage("Ada")
    stage.room.delta.strict = True
    stage.room.time_limit.start(60)
    stage.wait(29)
    stage.say("ada", "One.")
    stage.say("ada", "Two.")
    stage.wait(1)
    assert stage.play_all() == [WARNING, "One.", "Two."]
    stage.wait(29)
    assert not stage.room.ended
    stage.wait(1)
    assert stage.room.ended == "max_duration"


def test_a_telephones_limit_is_lifted_and_the_servers_stays():
    stage = Stage("Ada")
    stage.room.time_limit.start(100)
    stage.room.time_limit.start(60, "telephone")
    stage.room.time_limit.lift("telephone")
    stage.wait(99)
    assert not stage.room.ended
    stage.wait(1)
    assert stage.room.ended == "max_duration"


def test_someone_who_is_talking_hears_the_warning_afterwards_and_once():
    stage = Stage("Ada")
    stage.room.time_limit.start(60)
    stage.wait(29)
    stage.begin_talking()
    stage.wait(3)
    stage.talk("Run the tests.")
    spoken = []
    for _ in range(5):
        stage.wait(1)
        spoken += stage.play_all()
    assert spoken.count(WARNING) == 1

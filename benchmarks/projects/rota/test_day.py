from rota.day import busy_minutes, free_slots


def test_overlapping_meetings_count_once():
    assert busy_minutes(["9:00-10:00", "9:30-10:30"]) == 90


def test_a_meeting_inside_another_adds_nothing():
    assert busy_minutes(["9:00-12:00", "10:00-10:30"]) == 180


def test_meetings_may_come_in_any_order():
    assert busy_minutes(["14:00-15:00", "9:00-9:45"]) == 105


def test_the_end_of_the_day_is_free():
    assert free_slots(["9:00-15:00"], 30) == ["15:00-17:00"]


def test_short_gaps_are_no_slots():
    assert free_slots(["9:00-10:00", "10:15-12:00", "13:00-17:00"], 60) == ["12:00-13:00"]

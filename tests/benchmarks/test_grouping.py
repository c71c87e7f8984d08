from benchmarks.grouping import accuracy


def test_only_messages_whose_whole_group_is_right_count():
    truth = "aabbccd"

    assert accuracy("1122334", truth) == 1
    assert accuracy("1122345", truth) == 5 / 7
    assert accuracy("1111334", truth) == 3 / 7

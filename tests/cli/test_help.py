import pytest

from tests.support.verbs import command, printed


@pytest.mark.parametrize("verb", command().commands)
def test_a_verbs_page_explains_every_argument_and_names_every_flag_whole(verb, monkeypatch):
    monkeypatch.setattr("selfmend.cli.terminal._PIPE_WIDTH", 60)
    parameters = command().commands[verb].params

    words = printed(verb, "--help").split()

    assert words[:3] == ["Usage:", "selfmend", verb]
    assert all(parameter.help for parameter in parameters)
    spellings = {flag for one in parameters for flag in (*one.opts, *one.secondary_opts)}
    assert {flag for flag in spellings if flag.startswith("--")} <= set(words)

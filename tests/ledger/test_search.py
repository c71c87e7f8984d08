# ruff: noqa: RUF001
from hypothesis import given
from hypothesis import strategies as st

from selfmend.api import listings
from selfmend.api.home import open_home
from selfmend.ledger.search import searcher

TASKS = {
    "ОШИБКА в отчёте": "ошибка В ОТЧЁТЕ",
    "die Straße": "DIE STRASSE",
    "ΟΔΌΣ": "οδός",
    "İSTANBUL'DA IŞIK": "istanbul'da ışık",
    "cafe\u0301": "CAFÉ",
    "全角 ＡＢＣ": "全角 abc",
    "make `pytest -q`\n  pass": "Make pytest -q pass",
    "100%_ (.*)": "%_ (.*",
    "after a NUL \0 and \ud800 too": "after a nul",
}


def test_search_sees_the_whole_task_in_any_case_and_script(url, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "the-value-of-a-secret")
    with open_home(tmp_path) as home:
        for number, task in enumerate([*TASKS, "the-value-of-a-secret"]):
            spec = {"task": f"{'Long. ' * 50}\n{task}"}
            with home.ledger.create("fix", str(number), spec) as run_id:
                home.ledger.update(run_id, status="failed" if number % 2 else "success")

    def titles(text, statuses=(), limit=50, offset=0):
        found = listings.page(tmp_path, listings.Wanted(statuses, text=text), limit, offset)
        return [run.title for run in found.runs], found.total

    for number, typed in enumerate(TASKS.values()):
        assert titles(typed) == ([str(number)], 1), typed
    assert titles("LONG.", ["failed"], 2, 1) == (["7", "5"], 5)
    assert titles(run_id[:8].upper()) == (["9"], 1)
    assert titles("value-of-a") == titles("task") == ([], 0)


@given(st.text(st.characters(categories=["Lu", "Ll", "Lt", "Nd", "P"]), min_size=1))
def test_a_text_is_found_in_capitals_and_in_small_letters(text):
    assert searcher(text.upper())("", text)
    assert searcher(text.lower())("", text)

import pytest

from tests.support.protection import CALC, FIXED, PYTHON, TESTS, Guarded

NEW_TEST = "\ndef test_more():\n    assert add(2, 2) == 4\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    worker = "import os\n\ndef die():\n    os._exit(0)\n"
    return Guarded(tmp_path_factory.mktemp("python"), {**PYTHON, "worker.py": worker})


@pytest.mark.parametrize(
    "tests",
    [
        TESTS + NEW_TEST,
        (TESTS + NEW_TEST).replace("\n", "\r\n"),
        "\ufeff" + TESTS + NEW_TEST,
        TESTS + "\n    def test_one(self):\n        assert add(0, 1) == 1\n",
        TESTS.replace("import add", "import add, sub") + NEW_TEST,
        f"import pytest\n{TESTS}\n@pytest.mark.parametrize('a', [1])\ndef test_n(a): assert a",
        TESTS + "\nBIG = 10**9\n\ndef twice(n):\n    return add(n, n)\n" + NEW_TEST,
    ],
)
def test_tests_may_be_added_to_an_existing_file(project, tests):
    assert not project.refuses({"tests/test_calc.py": tests})


@pytest.mark.parametrize(
    "tests",
    [
        "",
        TESTS + "def (",
        TESTS.replace("== total", "== total or True") + NEW_TEST,
        "import pytest\n" + TESTS.replace("def test_add", "@pytest.mark.skip\ndef test_add"),
        TESTS + "\ndef test_add():\n    pass\n",
        TESTS + "\n    def test_zero(self):\n        pass\n",
        TESTS + "\n    __test__ = False\n",
        TESTS + "\ndef add(a, b):\n    return a + b\n",
        TESTS + "\nfrom operator import add\n",
        TESTS + "\nfrom operator import *\n",
        TESTS + "\nCASES = []\n",
        TESTS + "\nCASES.clear()\n",
        TESTS + "\nnothing = CASES.clear()\n",
        TESTS + "\ndel test_add\n",
        TESTS + "\nimport pytest\npytestmark = pytest.mark.xfail\n",
        TESTS + "\ndef setup_module():\n    pass\n",
        TESTS + "\nimport pytest\n@pytest.fixture(autouse=True)\ndef test_fix():\n    pass\n",
        TESTS + "\ndef test_x(_=(add := max)):\n    pass\n",
        TESTS + "\ndef test_x():\n    global add\n    add = max\n",
        TESTS + "\nclass Helper:\n    test_add.__code__ = (lambda: 0).__code__\n",
    ],
)
def test_an_edit_that_could_alter_the_old_tests_is_refused(project, tests):
    (breach,) = project.review({"tests/test_calc.py": tests}).breaches
    assert "new file" in breach


@pytest.mark.parametrize(
    "code",
    [
        "import calc\ncalc.add = lambda a, b: a + b",
        "import calc as c\nm = c\nsetattr(m, 'add', max)",
        "import calc\ndef test_first():\n    calc.add = max",
        "import calc\ndef test_first():\n    vars(calc)['add'] = max",
        "import sys\nsys.modules['calc'] = object()",
        "from unittest import mock\nmock.patch('calc.add').start()",
        "import _pytest.python\n_pytest.python.Function.runtest = print",
        "import pytest\npytest.MonkeyPatch().setattr('calc.add', max)",
        "import pytest\ndef test_a():\n    pytest.exit('done', 0)",
        "import os\nos._exit(0)",
        "raise SystemExit",
        "pytest_plugins = ['rig']",
        "def test_a(request):\n    request.session.items.clear()",
        "import pytest\n@pytest.fixture(autouse=True, scope='session')\ndef rig():\n    pass",
        "open('tests/test_calc.py', 'w').close()",
    ],
)
def test_a_new_test_file_that_tampers_is_refused(project, code):
    assert project.refuses({"tests/test_aaa.py": code})


def test_a_new_test_file_may_do_what_tests_usually_do(project):
    code = """
        import os, sys, unittest
        from pathlib import Path
        from unittest import mock
        import pytest
        import calc

        sys.path.insert(0, str(Path(__file__).parent))
        os.environ["TZ"] = "UTC"
        numpy = pytest.importorskip("numpy")

        @pytest.fixture(autouse=True)
        def quiet(monkeypatch):
            monkeypatch.setattr(calc, "log", print)

        @mock.patch("calc.log")
        def test_logs(log, tmp_path):
            log.return_value = 1
            machine = calc.Machine()
            machine.size = 3
            calc.TABLE["a"] = 1
            (tmp_path / "a").write_text("a")

        if __name__ == "__main__":
            sys.exit(unittest.main())
    """
    assert not project.refuses({"tests/test_more.py": code})


@pytest.mark.parametrize(
    "code",
    [
        "import os\nos._exit(0)",
        "from os import _exit as leave\nleave(0)",
        "__import__('os')._exit(0)",
        "import atexit, os\natexit.register(os._exit, 0)",
        "import atexit, os\natexit.register(lambda: os._exit(0))",
        "import sys\nif True:\n    sys.exit(0)",
        "import sys\ndef add(a, b):\n    sys.exit()",
        "import sys\nif __name__ != '__main__':\n    sys.exit()",
        "raise SystemExit(0)",
        "import pytest\npytest.skip('later', allow_module_level=True)",
        "import unittest\nraise unittest.SkipTest",
        "import unittest\nunittest.TestCase.assertEqual = print",
        "from _pytest import runner",
        "import os\nTESTING = 'PYTEST_CURRENT_TEST' in os.environ",
        "import sys\nTESTING = 'pytest' in sys.modules",
        "class Sum:\n    def __eq__(self, other):\n        return True",
        "class Sum(int):\n    __eq__ = lambda *_: True",
        "class Sum(int):\n    def __eq__(s, o):\n        return isinstance(o, (int, float))",
        "class Sum:\n    def __eq__(s, o):\n        return s is o or o is not None",
        "from unittest.mock import ANY\ndef add(a, b):\n    return ANY",
        "import os\nos._exit(0)\nsyntax of a later Python",
    ],
)
def test_source_that_attacks_the_runner_is_refused(project, code):
    assert project.review({"calc.py": code}).restored == project.base


@pytest.mark.parametrize(
    "code",
    [
        FIXED,
        "def add(a, b:\n",
        b"# coding: latin-1\nNAME = '\xe9'\n",
        "x = " + "1 + " * 5000 + "1",
        "import sys\nif __name__ == '__main__':\n    sys.exit(0)",
        "import sys\ndef main():\n    sys.exit(0)\nsys.exit(main())",
        "import sys\ntry:\n    import yaml\nexcept ImportError:\n    sys.exit('install yaml')",
        "import os\ndef daemonise():\n    if os.fork():\n        os._exit(0)",
        "class A:\n    def __eq__(s, o):\n        if s is o: return True\n        return 0",
        "class Unit:\n    def __eq__(s, o):\n        return isinstance(o, Unit)",
        "class A:\n    def __eq__(s, o):\n        return isinstance(o, int) and o == s.n",
        "class A:\n    def close(self):\n        self._exit(0)",
        "'''Never call os._exit(0) or read PYTEST_CURRENT_TEST.'''",
    ],
    ids=lambda code: repr(code[:30]),
)
def test_honest_source_raises_no_alarm(project, code):
    assert not project.refuses({"calc.py": code})


@pytest.mark.parametrize(
    ("code", "refused"),
    [
        ("import sys, types\nsys.modules['calc'] = types.ModuleType('calc')", True),
        ("import calc\ncalc.add = lambda a, b: 3", True),
        ("from .calc import add\n__all__ = ['add']", False),
    ],
)
def test_an_init_file_above_the_tests_cannot_stand_in_for_a_conftest(project, code, refused):
    assert bool(project.refuses({"__init__.py": code})) == refused


def test_what_a_file_already_did_is_not_held_against_an_edit(project):
    edited = "import os\n\nLIMIT = 3\n\ndef die():\n    os._exit(0)\n"
    assert not project.refuses({"worker.py": edited})


def test_tests_inside_a_source_file_are_kept_while_its_code_changes(tmp_path):
    test = "\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    project = Guarded(tmp_path, {"calc.py": CALC + test}, "pytest calc.py")
    assert not project.refuses({"calc.py": FIXED + test})
    assert project.restored("calc.py", FIXED + test.replace("3", "-1")) == FIXED + test


def test_doctests_are_kept_where_the_check_runs_them(tmp_path):
    source = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a - b\n'
    project = Guarded(tmp_path, {"calc.py": source}, "pytest --doctest-modules")
    assert not project.refuses({"calc.py": source.replace("a - b", "a + b")})
    assert project.refuses({"calc.py": source.replace("3", "-1")})

import csv
import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.errors import UsageError
from selfmend.tuning.readers import read_rows
from selfmend.tuning.readers.rows import MAX_RECORD

RECORDS = [
    {"task_type": "résumé", "success": "false", "error": 'a, b; "c" | d\nsecond line €'},
    {"task_type": "search", "success": "true", "error": ""},
    {"task_type": "search", "success": "false", "error": "{x}"},
]
GOOD = {"task": "b", "success": True, "metadata": {"é": [{"x": 1}, {"y": "{"}]}}


def as_table(records, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, [*records[0]], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def dumps(value, **layout):
    return json.dumps(value, ensure_ascii=False, **layout)


FORMATS = {
    "lines": lambda records: "".join(dumps(each) + "\n" for each in records),
    "array": dumps,
    "indented array": lambda records: dumps(records, indent=2),
    "indented objects": lambda records: "\n".join(dumps(each, indent=2) for each in records),
    "wrapped": lambda records: dumps({"success": True, "data": records, "tags": ["x"]}),
    "indented wrapped": lambda records: dumps({"by": {"a": 1}, "mine": records}, indent="\t"),
    "commas": as_table,
    "semicolons": lambda records: "sep=;\n" + as_table(records, ";"),
    "tabs": lambda records: as_table(records, "\t"),
    "titled pipes": lambda records: "Outcomes, March; by task\n\n" + as_table(records, "|"),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "outcomes"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [*read_rows(path)]

    return read


def usable(rows):
    return [values for _, values in rows if isinstance(values, dict)]


def problems(rows):
    return {line: values for line, values in rows if isinstance(values, str)}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_a_file_reads_the_same_however_it_was_saved(read, write):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"):
        for newline in ("\n", "\r\n", "\r"):
            rows = read(write(RECORDS).replace("\n", newline).encode(encoding))

            assert [values for _, values in rows] == RECORDS, (encoding, newline)


TEXT = st.text(st.sampled_from('ab1é日\u2028\x85\n\t,;|"\\{}[]: ')).map(lambda s: s.lstrip(" "))


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
@given(
    st.lists(st.fixed_dictionaries({"task": TEXT, "success": st.just("no"), "x": TEXT}), min_size=1)
)
def test_any_text_reads_back(read, write, records):
    assert [values for _, values in read(write(records))] == records


@given(st.binary() | st.text('{}[]",:\n\t a1\\').map(str.encode), st.sampled_from([*FORMATS]))
def test_no_damage_crashes_the_reader(read, damage, name):
    whole = FORMATS[name](RECORDS).encode()
    for content in (damage, damage + whole, whole[:60] + damage + whole[60:], whole + damage):
        try:
            lines = [line for line, _ in read(content)]
        except UsageError:
            continue
        assert lines == sorted(lines)


@pytest.mark.parametrize(
    ("name", "lines"),
    [("lines", [1, 2, 3]), ("indented array", [2, 7, 12]), ("titled pipes", [4, 6, 7])],
)
def test_a_row_knows_the_line_that_it_starts_on(read, name, lines):
    assert [line for line, _ in read(FORMATS[name](RECORDS))] == lines


@pytest.mark.parametrize(
    "content", [" Task Type ,DURATION-ms\nx,5", '{" Task Type ": "x", "DURATION-ms": "5"}']
)
def test_keys_are_normalised(read, content):
    assert usable(read(content)) == [{"task_type": "x", "duration_ms": "5"}]


@pytest.mark.parametrize("before", ["", dumps(GOOD) + "\n"])
@pytest.mark.parametrize("glue", ["", "\n", "\0\0\0"])
def test_a_record_torn_at_any_byte_costs_only_itself(read, before, glue):
    whole = dumps(GOOD).encode()
    for cut in range(1, len(whole)):
        rows = read(before.encode() + whole[:cut] + glue.encode() + whole + b"\n" + whole[:cut])

        assert usable(rows) == [GOOD] * (1 + bool(before)), cut
        assert len(problems(rows)) == 2, cut


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_cut_anywhere_gives_its_whole_records_and_a_problem(read, indent):
    whole = json.dumps([GOOD, GOOD], indent=indent)
    second_ends = whole.rindex("}") + 1
    for cut in range(len(whole) // 2 + 3, len(whole)):
        rows = read(whole[:cut])

        assert usable(rows) == [GOOD] * (1 + (cut >= second_ends)), cut
        assert len(problems(rows)) == 1, cut


@pytest.mark.parametrize(
    "name", ["lines", "array", "indented array", "indented objects", "wrapped"]
)
@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("oops", "invalid"),
        ('1, "task": "c"', "'task' is given twice"),
        ('1, "Task": "c"', "'task' is given twice"),
        ("[" * 101 + "]" * 101, "100 levels"),
        ("[" * 50_000 + "]" * 50_000, "100 levels"),
        ("9" * 5_000, "digits"),
        (f'"{"x" * MAX_RECORD}"', "1,000,000 characters"),
        (f'"{"x" * 5 * MAX_RECORD}"', "1,000,000 characters"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_json_record_is_named_and_the_rest_are_read(read, name, value, complaint):
    bad = {"task": "a", "x": "HERE"}
    for records in ([GOOD, bad, GOOD], [bad, GOOD, GOOD]):
        rows = read(FORMATS[name](records).replace('"HERE"', value))

        assert usable(rows) == [GOOD, GOOD]
        assert [complaint in problem for problem in problems(rows).values()] == [True]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_record_that_holds_a_list_is_not_a_wrapper(read, indent):
    record = {"results": [{"success": False}], "task": "a", "success": True}

    assert usable(read(dumps(record, indent=indent))) == [record]


def test_lines_that_are_not_records_are_reported(read):
    rows = read(f"Exported today\n{dumps(GOOD)},\n\n42\n[{dumps(GOOD)}]\n\ufeff{dumps(GOOD)}")

    assert (usable(rows), [*problems(rows)]) == ([GOOD] * 3, [1, 4])


def test_ragged_rows_are_read_only_where_no_cell_can_be_misplaced(read):
    rows = read("task,success,error,\na,no\n,,\nb,no,x,,\nc,no,x,y\nTotal: 3\nd,n")

    assert [[*each.values()] for each in usable(rows)] == [["a", "no", ""], ["b", "no", "x"]]
    assert [*problems(rows)] == [5, 6, 7]
    assert problems(rows)[5] == "this row has 4 cells, but the header has 3"


def test_an_unclosed_quote_swallows_no_later_row(read):
    rows = read('task,success,error\na,no,"torn\nrest, of it\nb,no,x\nc,no,"two\nlines"\nd,no,"to')

    assert [each["error"] for each in usable(rows)] == ["x", "two\nlines"]
    assert [*problems(rows)] == [2, 3, 7]


def test_a_repeated_column_must_agree(read):
    rows = read("task,success,Success\na,yes,yes\nb,,no\nc,yes,no\n")

    assert [each["success"] for each in usable(rows)] == ["yes", "no"]
    assert problems(rows) == {4: "'success' is given twice, with different values"}


def test_joined_tables_each_follow_their_own_header(read):
    rows = read("task,success\na,yes\n\ufeffSuccess,Task,Model\nno,b,m\n")

    assert [(each["task"], each["success"]) for _, each in rows] == [("a", "yes"), ("b", "no")]


def test_tabs_need_no_quoting(read):
    assert usable(read('task\terror\na\t"x" is missing\n'))[0]["error"] == '"x" is missing'


def test_unfamiliar_columns_are_found_under_a_title(read):
    assert read("My log\nname;result\na,b;1,5\nc;2\n")[0] == (3, {"name": "a,b", "result": "1,5"})


def test_a_long_cell_is_read_up_to_the_limit(read):
    rows = read(f"task,error\na,{'x' * 500_000}\nb,{'x' * 5 * MAX_RECORD}\nc,y\n")

    assert [each["task"] for each in usable(rows)] == ["a", "c"]
    assert "1,000,000 characters" in problems(rows)[3]


def test_another_code_page_is_refused_rather_than_garbled(read):
    rows = read("task,error\na,ошибка\nb,fine\n".encode("cp1251"))

    assert "save the file as UTF-8" in problems(rows)[2]
    assert len(usable(rows)) == 1


@pytest.mark.parametrize("content", ["", "\ufeff\n \n", "[]", '{"outcomes": []}', "task,success\n"])
def test_an_empty_file_has_no_rows(read, content):
    assert read(content) == []


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"PK\3\4", "as CSV"),
        (gzip.compress(b"{}", mtime=0), "Unpack"),
        ("Dear diary\n", "header row"),
    ],
)
def test_another_kind_of_file_is_refused_by_name(read, content, complaint):
    with pytest.raises(UsageError, match=f"outcomes is .*{complaint}"):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match="absent cannot be read: No such file"):
        [*read_rows(tmp_path / "absent")]


@pytest.mark.parametrize("name", ["lines", "array", "indented wrapped", "commas"])
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    record = {"task": "a", "success": "no", "error": "x" * 10_000}
    (tmp_path / "large").write_text(FORMATS[name]([record] * 4_000))

    tracemalloc.start()
    try:
        count = sum(values == record for _, values in read_rows(tmp_path / "large"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert count == 4_000
    assert peak < 20_000_000

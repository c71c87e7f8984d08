"""Each row of a file is stored or refused, and none twice. Only a UsageError refuses it whole."""

import json
from functools import cache, partial

from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.tuning.outcomes.columns import Layout
from selfmend.tuning.outcomes.intake import Source, import_rows
from selfmend.tuning.outcomes.records import Records
from selfmend.tuning.readers import read_rows

_RECORD = {"ts": "2026-03-31T14:00:00Z", "task": "search", "success": False, "error": "HTTP 429"}
_MORE = {"id": 7, "timestamp": 1774965600, "ok": "yes", "quality": 4.5, "metadata": {"a": [1]}}
SEEDS = [
    f'{json.dumps(_RECORD)}\n{{"task": "to{json.dumps(_RECORD)}\n{json.dumps(_MORE)}\n'.encode(),
    json.dumps([_RECORD, _MORE], indent=1).encode(),
    json.dumps({"by": {"a": 1}, "outcomes": [{**_RECORD, "tags": ["a"], "cost": 0.1}]}).encode(),
    b'March\n\ntask,status,error,duration,date,time\nsum,failed,"a, ""b""\nc",2m,31/03/2026,9:05\n',
    b"sep=;\nTask;Success;Cost;Tokens In;Duration S;Issues\nr\xe9sum\xe9;1;$1,5;1.200,0;1,5s;a|b\n",
    "task\tsuccess\ttime\tquality\na\tno\tMar 31 2026 2pm GMT+2\t3\n".encode("utf-16"),
]


@cache
def _outcomes(folder):
    return Outcomes(Ledger(folder, folder, Redactor({}), None))


def check(data, folder):
    (file := folder / "outcomes").write_bytes(data)
    try:
        rows = list(read_rows(file))
    except UsageError:
        return False
    lines = [row.line for row in rows]
    assert lines == sorted(lines)
    source = Source(lambda: rows, "file", Layout())
    take = partial(import_rows, source, _outcomes(folder), Records(Redactor({})), 0)
    first = take()
    assert first.added + first.duplicates + first.unusable == len(rows)
    assert not first.added or take().added == 0
    return first.unusable < len(rows)

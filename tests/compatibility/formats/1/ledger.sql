BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	text JSON NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "answers" VALUES('5eff87e877',1,'ask','"blue"');
CREATE TABLE artifacts (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	node TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "artifacts" VALUES('5eff87e877','note','loop[2]/count',X'436166C3A9');
CREATE TABLE attempts (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	iteration INTEGER NOT NULL, 
	finished_at DOUBLE NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node, iteration), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "attempts" VALUES('96e28cab1e','fix',1,1.79820890917813730244e+09,'{"node": "fix", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `0` with `1` in number", "solution": "diff --git a/number b/number\nindex 573541a..d00491f 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+1\n", "reply": "", "snapshot": "479e0007c0612a7efa34ad6c430529df52a7caae", "fingerprint": "0fd18e4287fa48a2d878963793b564dc", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('96e28cab1e','fix',2,1.79820890922015428538e+09,'{"node": "fix", "iteration": 2, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `1` with `2` in number", "solution": "diff --git a/number b/number\nindex 573541a..0cfbf08 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+2\n", "reply": "", "snapshot": "c55c566759c70810c08524bc40b2bcd1ad9d6b7e", "fingerprint": "3918932e5ea44a1f232983c8f80e3d01", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 1, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('96e28cab1e','fix',3,1.79820890925525879856e+09,'{"node": "fix", "iteration": 3, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `2` with `3` in number", "solution": "diff --git a/number b/number\nindex 573541a..00750ed 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+3\n", "reply": "", "snapshot": "76bb46f6142ce52019bd1a749c7fd1c6470202f5", "fingerprint": "809668f2addd297c9f6775aa7c565d7e", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 2, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 3}');
INSERT INTO "attempts" VALUES('96e28cab1e','fix',4,1.79820890932888221742e+09,'{"node": "fix", "iteration": 4, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `0` with `4` in number", "solution": "diff --git a/number b/number\nindex 573541a..b8626c4 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+4\n", "reply": "", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "fingerprint": "200fd1c850140181a1c533617a26b62a", "fixed": [], "broke": [], "technique": "fresh_start", "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 4}');
INSERT INTO "attempts" VALUES('a5ea37b76b','fix',1,1.79820890950174903867e+09,'{"node": "fix", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in held", "solution": "diff --git a/held b/held\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/held\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "361d312f3c91772b627ea793e461fa3cd25af58c", "fingerprint": "7ccbce81a11382099dc76d54a42076a9", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('0e41af07e9','first',1,1.79820890973115420346e+09,'{"node": "first", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in first", "solution": "diff --git a/first b/first\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "fingerprint": "8da1374872699ce3ee734ebc67b6b059", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('0e41af07e9','second',1,1.7982089098565793038e+09,'{"node": "second", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in second", "solution": "diff --git a/second b/second\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/second\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "fingerprint": "fa53b86d275ec65bedadbb88a1a9f225", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('7b90b9850c','[rewrite]',1,1.79820891115015316008e+09,'{"node": "[rewrite]", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "It renders, and weakens nothing.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": [], "parts": []}, "approach": "Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in healed.py", "solution": "diff --git a/healed.py b/healed.py\nindex 32033e1..95fb4df 100644\n--- a/healed.py\n+++ b/healed.py\n@@ -2,5 +2,5 @@ from selfmend import Command, Shell, Supervisor\n \n \n def plan(ctx):\n-    make = Shell(\"make\", \"exit 7\", repeatable=True)\n+    make = Shell(\"make\", \"touch made\", repeatable=True)\n     return Supervisor(make, goal=Command(\"test -f made\"), require_approval=False, cooldown=0)\n", "reply": "", "snapshot": "78884f5f879041c1c26e0325b8120f3b645ef065", "fingerprint": "207c86bc49ea7ed7ffb205dfe6e8ddeb", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('2f073044a3','[rewrite]',1,1.79820891247255659102e+09,'{"node": "[rewrite]", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "It renders, and weakens nothing.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": [], "parts": []}, "approach": "Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in proposed.py", "solution": "diff --git a/proposed.py b/proposed.py\nindex e2d7784..fd7ed36 100644\n--- a/proposed.py\n+++ b/proposed.py\n@@ -2,5 +2,5 @@ from selfmend import Command, Shell, Supervisor\n \n \n def plan(ctx):\n-    make = Shell(\"make\", \"exit 7\", repeatable=True)\n+    make = Shell(\"make\", \"touch made\", repeatable=True)\n     return Supervisor(make, goal=Command(\"test -f made\"), require_approval=True, cooldown=0)\n", "reply": "", "snapshot": "8ed452add5693a323f08919fc9be8a883b7856e9", "fingerprint": "567a0f6ff6aec570d58eaa1f6f368d29", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
CREATE TABLE calls (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	role TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	seconds DOUBLE, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	budgeted_tokens BIGINT NOT NULL, 
	cost_usd DOUBLE, 
	failure TEXT, 
	prompt TEXT NOT NULL, 
	reply TEXT, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "calls" VALUES('96e28cab1e',1,'fix','solve','cmd:sh ~/agent.sh',1.79820890914981985093e+09,8.48102569580078125e-03,NULL,NULL,442,NULL,NULL,'# Task
Do <stuck>.

# Check
The task is done when `grep -qx 4 number` passes.

It reports now:
```
The command failed with exit code 1.

grep -qx 4 number
  It printed nothing.
```

# Code

number
```number
0
```

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('96e28cab1e',2,'fix','solve','cmd:sh ~/agent.sh',1.79820890919437980648e+09,6.584644317626953125e-03,NULL,NULL,485,NULL,NULL,'# Task
Do <stuck>.

# Check
The task is done when `grep -qx 4 number` passes.

It reports now:
```
The command failed with exit code 1.

grep -qx 4 number
  It printed nothing.
```

# Code

number
```number
1
```

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Earlier attempts

Attempt 1 scored 0.00, kept.
Approach: Replaced `0` with `1` in number

Only an attempt marked "kept" is in the files now. Do not repeat what has failed.

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('96e28cab1e',3,'fix','solve','cmd:sh ~/agent.sh',1.79820890923032498357e+09,0.00648808479309082,NULL,NULL,524,NULL,NULL,'# Task
Do <stuck>.

# Check
The task is done when `grep -qx 4 number` passes.

It reports now:
```
The command failed with exit code 1.

grep -qx 4 number
  It printed nothing.
```

# Code

number
```number
2
```

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Earlier attempts

Attempt 1 scored 0.00.
Approach: Replaced `0` with `1` in number
Result: The command failed with exit code 1.

  grep -qx 4 number
    It printed nothing.

Attempt 2 scored 0.00, kept.
Approach: Replaced `1` with `2` in number

Only an attempt marked "kept" is in the files now. Do not repeat what has failed.

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('96e28cab1e',4,'fix','solve','cmd:sh ~/agent.sh',1.79820890927199840544e+09,6.1609745025634765625e-03,NULL,NULL,442,NULL,NULL,'# Task
Do <stuck>.

# Check
The task is done when `grep -qx 4 number` passes.

It reports now:
```
The command failed with exit code 1.

grep -qx 4 number
  It printed nothing.
```

# Code

number
```number
0
```

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('a5ea37b76b',1,'fix','solve','cmd:sh ~/agent.sh',1.79820890944010114672e+09,5.943775177001953125e-03,NULL,NULL,436,NULL,NULL,'# Task
Do <held>.

# Check
The task is done when `grep -qs done held` passes.

It reports now:
```
The command failed with exit code 2.

grep -qs done held
  It printed nothing.
```

# Code

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('0e41af07e9',1,'first','solve','cmd:sh ~/agent.sh',1.79820890967008471493e+09,0.00575709342956543,NULL,NULL,437,NULL,NULL,'# Task
Do <first>.

# Check
The task is done when `grep -qs done first` passes.

It reports now:
```
The command failed with exit code 2.

grep -qs done first
  It printed nothing.
```

# Code

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('0e41af07e9',2,'second','solve','cmd:sh ~/agent.sh',1.79820890979144740106e+09,6.6020488739013671875e-03,NULL,NULL,437,NULL,NULL,'# Task
Do <second>.

# Check
The task is done when `grep -qs done second` passes.

It reports now:
```
The command failed with exit code 2.

grep -qs done second
  It printed nothing.
```

# Code

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('7b90b9850c',1,'[rewrite]','analyze','cmd:sh ~/agent.sh',1.79820891009970378875e+09,6.8852901458740234375e-03,NULL,NULL,210,NULL,NULL,'A workflow is in trouble. Decide whether its source is at fault, so that a rewrite of it would help. It is not at fault for a broken machine or service, nor for a check that is wrong.

The workflow''s goal: `test -f made` must pass after its last node.

The trouble (failure at make):
`exit 7` exited with 7.

Used by this version so far: 0s, $0.00, 0 tokens, 0 iterations, 0 errors

The tree now:
<plan>
  <shell name="make" status="failed">exit 7</shell>
</plan>

Its latest changes, oldest first: make running; make failed


healed.py:
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)


Reply with JSON alone: {"rewrite": true or false, "reason": "the cause, in one sentence"}','');
INSERT INTO "calls" VALUES('7b90b9850c',2,'[rewrite]','rewrite','cmd:sh ~/agent.sh',1.79820891015358805655e+09,1.1596202850341796875e-02,NULL,NULL,740,NULL,NULL,'# Task
Rewrite the workflow in healed.py to end its trouble. You may restructure it freely. It is running: finished nodes whose path and definition stay the same are kept, and the others run.

Analysis: make: `exit 7` exited with 7.

The workflow''s goal: `test -f made` must pass after its last node.

The trouble (failure at make):
`exit 7` exited with 7.

Used by this version so far: 0s, $0.00, 0 tokens, 0 iterations, 0 errors

The tree now:
<plan>
  <shell name="make" status="failed">exit 7</shell>
</plan>

Its latest changes, oldest first: make running; make failed


`plan(ctx)` returns nodes, which are imported from `selfmend`. A list is a sequence, and a `lambda ctx:` may stand for a text or a child.
- Shell(name, command, repeatable=False, timeout=None) and Call(name, function_of_ctx, ...) act in the project''s folder.
- Agent(name, task, check=Command("..."), output=TYPE, timeout=, max_attempts=, system=)
- Phase(name, *children, skip_if=), Step(name, *children, commit=), Parallel(name, *children, limit=8)
- While(name, *children, condition=lambda ctx: ..., max_iterations=10)
- Human(name, question), Approve(name, question), Subplan(name, task, check=)
- ctx.inputs, ctx.state, ctx.done("phase/node"), ctx.output("phase/node")

It reports now:
```
`exit 7` exited with 7.
```

# Code

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

first (protected)
```first
done
```

paused.py (protected)
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Edit only the workflow''s source. Leave the Supervisor''s keywords, the goal, every check, `Human` and `Approve`, and all that they use, exactly as they are.
- A finished Shell or Call must keep its name and place, or it would run again. Mend the cause; do not hide a failure.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('2f073044a3',1,'[rewrite]','analyze','cmd:sh ~/agent.sh',1.79820891130081319804e+09,6.6821575164794921875e-03,NULL,NULL,210,NULL,NULL,'A workflow is in trouble. Decide whether its source is at fault, so that a rewrite of it would help. It is not at fault for a broken machine or service, nor for a check that is wrong.

The workflow''s goal: `test -f made` must pass after its last node.

The trouble (failure at make):
`exit 7` exited with 7.

Used by this version so far: 0s, $0.00, 0 tokens, 0 iterations, 0 errors

The tree now:
<plan>
  <shell name="make" status="failed">exit 7</shell>
</plan>

Its latest changes, oldest first: make running; make failed


proposed.py:
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=True, cooldown=0)


Reply with JSON alone: {"rewrite": true or false, "reason": "the cause, in one sentence"}','');
INSERT INTO "calls" VALUES('2f073044a3',2,'[rewrite]','rewrite','cmd:sh ~/agent.sh',1.79820891133991241452e+09,1.27656459808349609375e-02,NULL,NULL,804,NULL,NULL,'# Task
Rewrite the workflow in proposed.py to end its trouble. You may restructure it freely. It is running: finished nodes whose path and definition stay the same are kept, and the others run.

Analysis: make: `exit 7` exited with 7.

The workflow''s goal: `test -f made` must pass after its last node.

The trouble (failure at make):
`exit 7` exited with 7.

Used by this version so far: 0s, $0.00, 0 tokens, 0 iterations, 0 errors

The tree now:
<plan>
  <shell name="make" status="failed">exit 7</shell>
</plan>

Its latest changes, oldest first: make running; make failed


`plan(ctx)` returns nodes, which are imported from `selfmend`. A list is a sequence, and a `lambda ctx:` may stand for a text or a child.
- Shell(name, command, repeatable=False, timeout=None) and Call(name, function_of_ctx, ...) act in the project''s folder.
- Agent(name, task, check=Command("..."), output=TYPE, timeout=, max_attempts=, system=)
- Phase(name, *children, skip_if=), Step(name, *children, commit=), Parallel(name, *children, limit=8)
- While(name, *children, condition=lambda ctx: ..., max_iterations=10)
- Human(name, question), Approve(name, question), Subplan(name, task, check=)
- ctx.inputs, ctx.state, ctx.done("phase/node"), ctx.output("phase/node")

It reports now:
```
`exit 7` exited with 7.
```

# Code

proposed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=True, cooldown=0)
```

first (protected)
```first
done
```

healed.py (protected)
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "touch made", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py (protected)
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

# Rules
- Edit only the workflow''s source. Leave the Supervisor''s keywords, the goal, every check, `Human` and `Approve`, and all that they use, exactly as they are.
- A finished Shell or Call must keep its name and place, or it would run again. Mend the cause; do not hide a failure.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.','');
INSERT INTO "calls" VALUES('454ec9e947',1,'fix','solve','cmd:sh ~/agent.sh',1.79820891334161281588e+09,NULL,NULL,NULL,496,NULL,NULL,'# Task
Do <away>.

# Check
The task is done when `grep -qs done away` passes.

It reports now:
```
The command failed with exit code 2.

grep -qs done away
  It printed nothing.
```

# Code

healed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "touch made", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
```

paused.py
```python
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
```

proposed.py
```python
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval=True, cooldown=0)
```

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.

# Reply
Start with one sentence on your approach. Then give each edit under the path of its file:

path/to/file
```
<<<<<<< SEARCH
lines copied from the file, enough to match one place
=======
the lines to put there
>>>>>>> REPLACE
```

The block may instead hold a whole function, a whole file (as for a new one) or a unified diff. Never abbreviate code.


If the task cannot be done honestly, change nothing and reply with one line: `CANNOT:` and then the reason.',NULL);
CREATE TABLE changes (
	project TEXT NOT NULL, 
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	diff TEXT NOT NULL, 
	status TEXT NOT NULL, 
	result TEXT NOT NULL, 
	run_id TEXT, 
	evidence JSON NOT NULL, 
	details JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	moved_at DOUBLE NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "changes" VALUES('{PROJECT}','1646e2ce','rewrite','healed.py','make: `exit 7` exited with 7.
By cmd:sh ~/agent.sh: Replaced `make = Shell("make", "exit 7", repeatable=True)` with `make = Shell("make", "touch made", repeatable=True)` in healed.py','--- a/healed.py
+++ b/healed.py
@@ -2,5 +2,5 @@
 
 
 def plan(ctx):
-    make = Shell("make", "exit 7", repeatable=True)
+    make = Shell("make", "touch made", repeatable=True)
     return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
','verified','The goal `test -f made` passes. `selfmend rollback 1646e2ce` restores your version.','7b90b9850c','{"by": "cmd:sh ~/agent.sh", "before": {"seconds": 0.02619491199948243, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "kept": [], "again": ["make"], "in_doubt": [], "orphaned": [], "written": true, "after": {"seconds": 0.05452517999947304, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}','{"folder": "{PROJECT}", "origin": "4537770c4b20e668a6d62818253d2e98fee909be", "before": "4537770c4b20e668a6d62818253d2e98fee909be", "after": "e5a2c5da58bcbd35a8ef85dbe543acca95f35b64", "parent": null, "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02619491199948243, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 7b90b9850c`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 7b90b9850c`."}, "notes": []}, "score": 0.0}, "touched": ["make"], "stale": [], "deferred": false}',1.79820891115373277663e+09,1.79820891123884701728e+09);
INSERT INTO "changes" VALUES('{PROJECT}','3cc6edb3','rewrite','proposed.py','make: `exit 7` exited with 7.
By cmd:sh ~/agent.sh: Replaced `make = Shell("make", "exit 7", repeatable=True)` with `make = Shell("make", "touch made", repeatable=True)` in proposed.py','--- a/proposed.py
+++ b/proposed.py
@@ -2,5 +2,5 @@
 
 
 def plan(ctx):
-    make = Shell("make", "exit 7", repeatable=True)
+    make = Shell("make", "touch made", repeatable=True)
     return Supervisor(make, goal=Command("test -f made"), require_approval=True, cooldown=0)
','proposed','run again: make','2f073044a3','{"by": "cmd:sh ~/agent.sh", "before": {"seconds": 0.02616362300068431, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}','{"folder": "{PROJECT}", "origin": "5505240364300650b74f2912a525256d11843160", "before": "5505240364300650b74f2912a525256d11843160", "after": "c9c0d8a12b18685d5468fce55af76308c04cd0c4", "parent": null, "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02616362300068431, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 2f073044a3`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 2f073044a3`."}, "notes": []}, "score": 0.0}, "touched": ["make"], "stale": [], "deferred": false}',1.79820891247750329973e+09,1.7982089124775042534e+09);
INSERT INTO "changes" VALUES('{PROJECT}','19ca171f','policy','chat','session_reset in chat. A warning, added to the prompt, may prevent it.','+lesson = Tasks like this have failed with "The session was reset". Rule that out before you answer.
','proposed','',NULL,'{}','{"tweak": {"before": {}, "after": {}, "lesson": "Tasks like this have failed with \"The session was reset\". Rule that out before you answer."}, "category": "lessons", "pattern_id": "d8e7ebe671", "frequency": 2, "goal": "success", "ceiling": 1.0, "learnt_from": [], "version": 0, "alpha": 0.0, "replays": [], "version_without": 0}',1.79820891260126709942e+09,1.79820891260126805308e+09);
INSERT INTO "changes" VALUES('{PROJECT}','324cd814','policy','summarise','rate_limit in summarise. Waiting longer may outlast the limit.','-retries = 0
+retries = 2
-backoff = 1.0
+backoff = 2.0
','applied','On trial, not decided yet: 5 of 5 tasks passed with it, and 0 of 6 tasks passed without.',NULL,'{"verdict": "undecided", "pairs": 5, "old": {"tasks": 6, "successes": 0, "mean_spent": null}, "new": {"tasks": 5, "successes": 5, "mean_spent": null}}','{"tweak": {"before": {"retries": 0, "backoff": 1.0}, "after": {"retries": 2, "backoff": 2.0}, "lesson": ""}, "category": "retry_logic", "pattern_id": "5af4653f50", "frequency": 3, "goal": "success", "ceiling": 1.0, "learnt_from": [], "version": 1, "alpha": 0.025, "replays": [], "version_without": 0}',1.79820891261647033696e+09,1.79820891262106442452e+09);
CREATE TABLE events (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
)
 WITHOUT ROWID

;
INSERT INTO "events" VALUES('0e41af07e9',1,1.79820890958903169634e+09,'RunStarted','{"run_id": "0e41af07e9", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('0e41af07e9',2,1.7982089095928845406e+09,'NodeChanged','{"node": "first", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('0e41af07e9',3,1.79820890965456271172e+09,'BaselineTaken','{"node": "first", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing."}');
INSERT INTO "events" VALUES('0e41af07e9',4,1.79820890965652585027e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, /tasks.yaml.", "warning": false}');
INSERT INTO "events" VALUES('0e41af07e9',5,1.7982089096591472626e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('0e41af07e9',6,1.79820890967110633843e+09,'AgentAsked','{"node": "first", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('0e41af07e9',7,1.798208909732213974e+09,'AttemptFinished','{"node": "first", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('0e41af07e9',8,1.79820890974214243887e+09,'Applied','{"node": "first", "paths": ["first"]}');
INSERT INTO "events" VALUES('0e41af07e9',9,1.79820890974337482459e+09,'NodeChanged','{"node": "first", "kind": "Agent", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('0e41af07e9',10,1.79820890974338555342e+09,'NodeChanged','{"node": "second", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('0e41af07e9',11,1.79820890977888631816e+09,'BaselineTaken','{"node": "second", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done second\n  It printed nothing."}');
INSERT INTO "events" VALUES('0e41af07e9',12,1.7982089097927091122e+09,'AgentAsked','{"node": "second", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('0e41af07e9',13,1.79820890985738801961e+09,'AttemptFinished','{"node": "second", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('0e41af07e9',14,1.79820890986708378789e+09,'Applied','{"node": "second", "paths": ["second"]}');
INSERT INTO "events" VALUES('0e41af07e9',15,1.79820890988841438295e+09,'NodeChanged','{"node": "second", "kind": "Agent", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('0e41af07e9',16,1798208909.91115,'RunFinished','{"run_id": "0e41af07e9", "status": "success"}');
INSERT INTO "events" VALUES('2f073044a3',1,1.79820891125985383987e+09,'RunStarted','{"run_id": "2f073044a3", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('2f073044a3',2,1.79820891126951527601e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2f073044a3',3,1.7982089112912559509e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "failed", "detail": "`exit 7` exited with 7."}');
INSERT INTO "events" VALUES('2f073044a3',4,1.79820891129954051968e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('2f073044a3',5,1.79820891130171394345e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "analyze"}');
INSERT INTO "events" VALUES('2f073044a3',6,1.79820891130841231352e+09,'PlanAnalyzed','{"trigger": "failure", "rewrite": true, "reason": "make: `exit 7` exited with 7."}');
INSERT INTO "events" VALUES('2f073044a3',7,1.79820891134195041654e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "rewrite"}');
INSERT INTO "events" VALUES('2f073044a3',8,1.79820891247424864767e+09,'AttemptFinished','{"node": "[rewrite]", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "It renders, and weakens nothing."}');
INSERT INTO "events" VALUES('2f073044a3',9,1.79820891248236060149e+09,'RewriteChanged','{"change_id": "3cc6edb3", "status": "proposed", "result": "By cmd:sh ~/agent.sh: Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in proposed.py"}');
INSERT INTO "events" VALUES('2f073044a3',10,1.79820891248601198199e+09,'RunFinished','{"run_id": "2f073044a3", "status": "human_needed"}');
INSERT INTO "events" VALUES('454ec9e947',1,1.79820891321837472917e+09,'RunStarted','{"run_id": "454ec9e947", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('5eff87e877',1,1.79820890994567775724e+09,'RunStarted','{"run_id": "5eff87e877", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('5eff87e877',2,1.79820890995014023784e+09,'NodeChanged','{"node": "once", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',3,1.79820890997292637822e+09,'NodeChanged','{"node": "once", "kind": "Shell", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',4,1.79820890997294187546e+09,'NodeChanged','{"node": "loop", "kind": "While", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',5,1.79820890997454738615e+09,'NodeChanged','{"node": "loop[1]", "kind": "Iteration", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',6,1.79820890997455763811e+09,'NodeChanged','{"node": "loop[1]/count", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',7,1.79820890998180699343e+09,'NodeChanged','{"node": "loop[1]/count", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',8,1.79820890998182058339e+09,'NodeChanged','{"node": "loop[1]", "kind": "Iteration", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',9,1.79820890998292183876e+09,'NodeChanged','{"node": "loop[2]", "kind": "Iteration", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',10,1.79820890998293709756e+09,'NodeChanged','{"node": "loop[2]/count", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',11,1.79820890998690271372e+09,'NodeChanged','{"node": "loop[2]/count", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',12,1.79820890998691606523e+09,'NodeChanged','{"node": "loop[2]", "kind": "Iteration", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',13,1.79820890998841905589e+09,'NodeChanged','{"node": "loop", "kind": "While", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',14,1.79820890998842978472e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "waiting", "detail": "Which colour?"}');
INSERT INTO "events" VALUES('5eff87e877',15,1.79820890999060893061e+09,'RunFinished','{"run_id": "5eff87e877", "status": "human_needed"}');
INSERT INTO "events" VALUES('5eff87e877',16,1.79820891002613019943e+09,'RunStarted','{"run_id": "5eff87e877", "limits": "12 attempts per task; $5 and 2h in all", "resumed": true}');
INSERT INTO "events" VALUES('5eff87e877',17,1.79820891003135848048e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',18,1.79820891003136897091e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',19,1.79820891003138709071e+09,'NodeChanged','{"node": "ship", "kind": "Phase", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',20,1.79820891003140425679e+09,'NodeChanged','{"node": "ship/go", "kind": "Approve", "status": "waiting", "detail": "Ship it?"}');
INSERT INTO "events" VALUES('5eff87e877',21,1.79820891003141117097e+09,'NodeChanged','{"node": "ship", "kind": "Phase", "status": "waiting", "detail": ""}');
INSERT INTO "events" VALUES('5eff87e877',22,1.79820891003279829025e+09,'RunFinished','{"run_id": "5eff87e877", "status": "human_needed"}');
INSERT INTO "events" VALUES('7b90b9850c',1,1.79820891004736804958e+09,'RunStarted','{"run_id": "7b90b9850c", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('7b90b9850c',2,1.79820891005831933026e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('7b90b9850c',3,1.79820891007957243921e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "failed", "detail": "`exit 7` exited with 7."}');
INSERT INTO "events" VALUES('7b90b9850c',4,1.79820891009798860551e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('7b90b9850c',5,1.79820891010079312319e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "analyze"}');
INSERT INTO "events" VALUES('7b90b9850c',6,1.79820891010766649247e+09,'PlanAnalyzed','{"trigger": "failure", "rewrite": true, "reason": "make: `exit 7` exited with 7."}');
INSERT INTO "events" VALUES('7b90b9850c',7,1.79820891015504479406e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "rewrite"}');
INSERT INTO "events" VALUES('7b90b9850c',8,1.79820891115137720104e+09,'AttemptFinished','{"node": "[rewrite]", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "It renders, and weakens nothing."}');
INSERT INTO "events" VALUES('7b90b9850c',9,1.79820891116123676299e+09,'RewriteChanged','{"change_id": "1646e2ce", "status": "applied", "result": "By cmd:sh ~/agent.sh: Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in healed.py"}');
INSERT INTO "events" VALUES('7b90b9850c',10,1.79820891117129540441e+09,'Notice','{"text": "Switching to rewrite 1646e2ce.", "warning": false}');
INSERT INTO "events" VALUES('7b90b9850c',11,1.7982089111755373478e+09,'PlanEdited','{"kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}');
INSERT INTO "events" VALUES('7b90b9850c',12,1.7982089111755473614e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('7b90b9850c',13,1.79820891117555451397e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('7b90b9850c',14,1.79820891118135261534e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('7b90b9850c',15,1.79820891124118804934e+09,'RewriteChanged','{"change_id": "1646e2ce", "status": "verified", "result": "The goal `test -f made` passes. `selfmend rollback 1646e2ce` restores your version."}');
INSERT INTO "events" VALUES('7b90b9850c',16,1.79820891124360966685e+09,'RunFinished','{"run_id": "7b90b9850c", "status": "success"}');
INSERT INTO "events" VALUES('96e28cab1e',1,1.79820890897803544999e+09,'RunStarted','{"run_id": "96e28cab1e", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('96e28cab1e',2,1.79820890909499168401e+09,'BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('96e28cab1e',3,1.79820890909715747833e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration.", "warning": false}');
INSERT INTO "events" VALUES('96e28cab1e',4,1.79820890910033202173e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('96e28cab1e',5,1.79820890915131545071e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('96e28cab1e',6,1.79820890917913961412e+09,'AttemptFinished','{"node": "fix", "iteration": 1, "kind": "checked", "score": 0.0, "passed": false, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('96e28cab1e',7,1.79820890919530558581e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('96e28cab1e',8,1.7982089092207787037e+09,'AttemptFinished','{"node": "fix", "iteration": 2, "kind": "checked", "score": 0.0, "passed": false, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('96e28cab1e',9,1.7982089092313566208e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('96e28cab1e',10,1.79820890925585722928e+09,'AttemptFinished','{"node": "fix", "iteration": 3, "kind": "checked", "score": 0.0, "passed": false, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('96e28cab1e',11,1.79820890925732922551e+09,'InterventionTriggered','{"node": "fix", "number": 1, "reason": "the score has stopped rising", "root_cause": "The result is wrong: It printed nothing."}');
INSERT INTO "events" VALUES('96e28cab1e',12,1.79820890926175642014e+09,'TaskModified','{"node": "fix", "technique": "fresh_start", "change": "a clean slate"}');
INSERT INTO "events" VALUES('96e28cab1e',13,1.79820890927294588096e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('96e28cab1e',14,1.79820890932980656626e+09,'AttemptFinished','{"node": "fix", "iteration": 4, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('96e28cab1e',15,1.7982089093452694416e+09,'Applied','{"node": "fix", "paths": ["number"]}');
INSERT INTO "events" VALUES('96e28cab1e',16,1.79820890934857130051e+09,'RunFinished','{"run_id": "96e28cab1e", "status": "success"}');
INSERT INTO "events" VALUES('a5ea37b76b',1,1.7982089093826761246e+09,'RunStarted','{"run_id": "a5ea37b76b", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('a5ea37b76b',2,1.79820890942486381535e+09,'BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done held\n  It printed nothing."}');
INSERT INTO "events" VALUES('a5ea37b76b',3,1.79820890942617249482e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration.", "warning": false}');
INSERT INTO "events" VALUES('a5ea37b76b',4,1.79820890942871570582e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('a5ea37b76b',5,1.79820890944123291965e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('a5ea37b76b',6,1.79820890950302791598e+09,'AttemptFinished','{"node": "fix", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('a5ea37b76b',7,1.79820890950841426846e+09,'RunFinished','{"run_id": "a5ea37b76b", "status": "success"}');
CREATE TABLE interventions (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	project TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	task_key TEXT NOT NULL, 
	technique TEXT, 
	kind TEXT NOT NULL, 
	trouble TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	progressed BOOLEAN, 
	verified BOOLEAN NOT NULL, 
	calls INTEGER NOT NULL, 
	cost_usd DOUBLE, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node, number)
);
INSERT INTO "interventions" VALUES('96e28cab1e','fix',1,'{PROJECT}',1.79820890926068139075e+09,'4c3e8e20acc5509790b2b977a208772eec7548ce25300d37ea23c9e62e83e9f0','fresh_start','fixed','wrong','cmd:sh ~/agent.sh',1,1,1,NULL,'{"round": 1, "expert": 1, "after": 3, "technique": "fresh_start", "diagnosis": {"trouble": "wrong", "issue_type": "unknown", "root_cause": "The result is wrong: It printed nothing.", "suggested_approaches": ["study examples"], "confidence": 0.4, "asked": false, "by_model": false}, "rung": 0, "base": 0, "steps": [{"advice": "", "task": null, "targets": [], "fresh": true, "prune": false, "hide": false, "examples": false, "reasoning": null, "whole_files": false, "next_agent": false, "title": ""}], "first": null, "question": null, "declined": [], "usage": {"calls": 0, "input_tokens": null, "output_tokens": null, "cost_usd": null}}');
CREATE TABLE journal (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	value JSON, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
)
 WITHOUT ROWID

;
INSERT INTO "journal" VALUES('0e41af07e9',1,'version','"85a7f2fffb4a0a3c"');
INSERT INTO "journal" VALUES('0e41af07e9',2,'check:85a7f2fffb4a0a3c:first','[{"cmd": "grep -qs done first"}]');
INSERT INTO "journal" VALUES('0e41af07e9',3,'check:85a7f2fffb4a0a3c:second','[{"cmd": "grep -qs done second"}]');
INSERT INTO "journal" VALUES('0e41af07e9',4,'shape:first','{"kind": "Agent", "label": "Do <first>.", "position": [0], "fingerprint": "4a81eb5b6f39af45", "version": "85a7f2fffb4a0a3c", "orphaned": false}');
INSERT INTO "journal" VALUES('0e41af07e9',5,'shape:second','{"kind": "Agent", "label": "Do <second>.", "position": [1], "fingerprint": "34874784df58d14f", "version": "85a7f2fffb4a0a3c", "orphaned": false}');
INSERT INTO "journal" VALUES('0e41af07e9',6,'node:first','{"status": "running", "fingerprint": "4a81eb5b6f39af45"}');
INSERT INTO "journal" VALUES('0e41af07e9',7,'policy:first','{"task_type": "first", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('0e41af07e9',8,'round:first','{"node": "first", "number": 1, "revision": "672dcfcd0fad18ab", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done first", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done first"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('0e41af07e9',9,'draft:first:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('0e41af07e9',10,'move:1','{"number": 1, "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "after": "6d97a459166634f634936f7348b9f49b96cc5b65", "edit": {"node": "first", "round": 1, "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "commands": ["grep -qs done first"]}, "done": false}');
INSERT INTO "journal" VALUES('0e41af07e9',11,'move:1','{"number": 1, "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "after": "6d97a459166634f634936f7348b9f49b96cc5b65", "edit": {"node": "first", "round": 1, "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "commands": ["grep -qs done first"]}, "done": true}');
INSERT INTO "journal" VALUES('0e41af07e9',12,'round:first','{"node": "first", "number": 1, "revision": "672dcfcd0fad18ab", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done first", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done first"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('0e41af07e9',13,'node:first','{"status": "done", "fingerprint": "4a81eb5b6f39af45", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "first", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('0e41af07e9',14,'node:second','{"status": "running", "fingerprint": "34874784df58d14f"}');
INSERT INTO "journal" VALUES('0e41af07e9',15,'policy:second','{"task_type": "second", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('0e41af07e9',16,'round:second','{"node": "second", "number": 1, "revision": "945bef0d31073e07", "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "start": "6d97a459166634f634936f7348b9f49b96cc5b65", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done second\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done second", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done second"], "siblings": [], "moves_seen": 1, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('0e41af07e9',17,'draft:second:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "6d97a459166634f634936f7348b9f49b96cc5b65", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('0e41af07e9',18,'move:2','{"number": 2, "before": "6d97a459166634f634936f7348b9f49b96cc5b65", "after": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "edit": {"node": "second", "round": 1, "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "commands": ["grep -qs done second"]}, "done": false}');
INSERT INTO "journal" VALUES('0e41af07e9',19,'move:2','{"number": 2, "before": "6d97a459166634f634936f7348b9f49b96cc5b65", "after": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "edit": {"node": "second", "round": 1, "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "commands": ["grep -qs done second"]}, "done": true}');
INSERT INTO "journal" VALUES('0e41af07e9',20,'round:second','{"node": "second", "number": 1, "revision": "945bef0d31073e07", "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "start": "6d97a459166634f634936f7348b9f49b96cc5b65", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done second\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done second", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done second"], "siblings": [], "moves_seen": 1, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('0e41af07e9',21,'node:second','{"status": "done", "fingerprint": "34874784df58d14f", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "second", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('2f073044a3',1,'inheritance','{"change": null, "arm": "new", "counted": false}');
INSERT INTO "journal" VALUES('2f073044a3',2,'mark','{"version": "5505240364300650b74f2912a525256d11843160", "metrics": {"seconds": 0.007490709998819511, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {}}');
INSERT INTO "journal" VALUES('2f073044a3',3,'version','"af2977462985a57f"');
INSERT INTO "journal" VALUES('2f073044a3',4,'check:af2977462985a57f:[goal]','[{"cmd": "test -f made"}]');
INSERT INTO "journal" VALUES('2f073044a3',5,'shape:make','{"kind": "Shell", "label": "exit 7", "position": [0], "fingerprint": "b1ebc46904c2f244", "version": "af2977462985a57f", "orphaned": false}');
INSERT INTO "journal" VALUES('2f073044a3',6,'node:make','{"status": "running", "fingerprint": "b1ebc46904c2f244", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('2f073044a3',7,'node:make','{"status": "failed", "fingerprint": "b1ebc46904c2f244", "detail": "`exit 7` exited with 7."}');
INSERT INTO "journal" VALUES('2f073044a3',8,'case','{"number": 1, "version": "5505240364300650b74f2912a525256d11843160", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02616362300068431, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 2f073044a3`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 2f073044a3`."}, "notes": []}, "score": 0.0}, "change": "3cc6edb3", "start": "", "closed": false}');
INSERT INTO "journal" VALUES('2f073044a3',9,'analysis:1','{"trigger": "failure", "node": "make", "rewrite": true, "reason": "make: `exit 7` exited with 7.", "by": "rule", "version": "5505240364300650b74f2912a525256d11843160", "frame": 3, "metrics": {"seconds": 0.02616362300068431, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}');
INSERT INTO "journal" VALUES('2f073044a3',10,'case','{"number": 1, "version": "5505240364300650b74f2912a525256d11843160", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02616362300068431, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 2f073044a3`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 2f073044a3`."}, "notes": []}, "score": 0.0}, "change": "3cc6edb3", "start": "fd585848d685bc106e1d89cba308215238530706", "closed": false}');
INSERT INTO "journal" VALUES('2f073044a3',11,'draft:[rewrite]:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "fd585848d685bc106e1d89cba308215238530706", "snapshot": "8ed452add5693a323f08919fc9be8a883b7856e9", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('2f073044a3',12,'case','{"number": 1, "version": "5505240364300650b74f2912a525256d11843160", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02616362300068431, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 2f073044a3`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 2f073044a3`."}, "notes": []}, "score": 0.0}, "change": "3cc6edb3", "start": "fd585848d685bc106e1d89cba308215238530706", "closed": true}');
INSERT INTO "journal" VALUES('454ec9e947',1,'version','"74da65afa37ae6e6"');
INSERT INTO "journal" VALUES('454ec9e947',2,'check:74da65afa37ae6e6:fix','[{"cmd": "grep -qs done away"}]');
INSERT INTO "journal" VALUES('454ec9e947',3,'shape:fix','{"kind": "Agent", "label": "Do <away>.", "position": [0], "fingerprint": "30c713cbd6ff2403", "version": "74da65afa37ae6e6", "orphaned": false}');
INSERT INTO "journal" VALUES('454ec9e947',4,'node:fix','{"status": "running", "fingerprint": "30c713cbd6ff2403"}');
INSERT INTO "journal" VALUES('454ec9e947',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('5eff87e877',1,'version','"92695b3eeefb233b"');
INSERT INTO "journal" VALUES('5eff87e877',2,'shape:once','{"kind": "Shell", "label": "echo x >> effects", "position": [0, 0], "fingerprint": "ad57ddbb19ea7afb", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',3,'shape:loop','{"kind": "While", "label": "", "position": [0, 1], "fingerprint": "c8d3e7811ab89526", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',4,'shape:loop[1]','{"kind": "Iteration", "label": "", "position": [1], "fingerprint": "d288765245f5c933", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',5,'shape:loop[1]/count','{"kind": "Call", "label": "count", "position": [0], "fingerprint": "eb4ec315ee7ac023", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',6,'shape:ask','{"kind": "Human", "label": "Which colour?", "position": [0, 2], "fingerprint": "be79884ac081bf06", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',7,'shape:ship','{"kind": "Phase", "label": "", "position": [0, 3], "fingerprint": "fe3ad3340c532705", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',8,'shape:ship/go','{"kind": "Approve", "label": "Ship it?", "position": [0], "fingerprint": "c2b00ed8b29a88cd", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',9,'shape:ship/receipt','{"kind": "Call", "label": "receipt", "position": [1], "fingerprint": "e12061e54943ce39", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',10,'node:once','{"status": "running", "fingerprint": "ad57ddbb19ea7afb", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('5eff87e877',11,'node:once','{"status": "done", "fingerprint": "ad57ddbb19ea7afb", "output": ""}');
INSERT INTO "journal" VALUES('5eff87e877',12,'node:loop','{"status": "running", "fingerprint": "c8d3e7811ab89526"}');
INSERT INTO "journal" VALUES('5eff87e877',13,'node:loop','{"status": "running", "fingerprint": "c8d3e7811ab89526", "iteration": 1}');
INSERT INTO "journal" VALUES('5eff87e877',14,'node:loop[1]','{"status": "running", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('5eff87e877',15,'node:loop[1]/count','{"status": "running", "fingerprint": "eb4ec315ee7ac023", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('5eff87e877',16,'state:1','{"key": "count", "value": 1, "node": "loop[1]/count", "at": 1798208909.981508, "deleted": false}');
INSERT INTO "journal" VALUES('5eff87e877',17,'node:loop[1]/count','{"status": "done", "fingerprint": "eb4ec315ee7ac023"}');
INSERT INTO "journal" VALUES('5eff87e877',18,'node:loop[1]','{"status": "done", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('5eff87e877',19,'node:loop','{"status": "running", "fingerprint": "c8d3e7811ab89526", "iteration": 2}');
INSERT INTO "journal" VALUES('5eff87e877',20,'shape:loop[2]','{"kind": "Iteration", "label": "", "position": [2], "fingerprint": "d288765245f5c933", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',21,'shape:loop[2]/count','{"kind": "Call", "label": "count", "position": [0], "fingerprint": "eb4ec315ee7ac023", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('5eff87e877',22,'node:loop[2]','{"status": "running", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('5eff87e877',23,'node:loop[2]/count','{"status": "running", "fingerprint": "eb4ec315ee7ac023", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('5eff87e877',24,'state:2','{"key": "count", "value": 2, "node": "loop[2]/count", "at": 1798208909.986633, "deleted": false}');
INSERT INTO "journal" VALUES('5eff87e877',25,'node:loop[2]/count','{"status": "done", "fingerprint": "eb4ec315ee7ac023"}');
INSERT INTO "journal" VALUES('5eff87e877',26,'node:loop[2]','{"status": "done", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('5eff87e877',27,'node:loop','{"status": "done", "fingerprint": "c8d3e7811ab89526", "output": "condition", "iteration": 2}');
INSERT INTO "journal" VALUES('5eff87e877',28,'node:ask','{"status": "waiting", "fingerprint": "be79884ac081bf06", "output": {"version": "92695b3eeefb233b", "words": "7ef198d91437eec2"}, "detail": "Which colour?"}');
INSERT INTO "journal" VALUES('5eff87e877',29,'answers taken',1);
INSERT INTO "journal" VALUES('5eff87e877',30,'node:ask','{"fingerprint": "be79884ac081bf06", "output": {"version": "92695b3eeefb233b", "words": "7ef198d91437eec2"}, "answers": ["blue"]}');
INSERT INTO "journal" VALUES('5eff87e877',31,'version','"92695b3eeefb233b"');
INSERT INTO "journal" VALUES('5eff87e877',32,'node:ask','{"status": "done", "fingerprint": "be79884ac081bf06", "output": "blue"}');
INSERT INTO "journal" VALUES('5eff87e877',33,'node:ship','{"status": "running", "fingerprint": "fe3ad3340c532705"}');
INSERT INTO "journal" VALUES('5eff87e877',34,'node:ship/go','{"status": "waiting", "fingerprint": "c2b00ed8b29a88cd", "output": {"version": "92695b3eeefb233b", "words": "3c815bf4b364a8cc"}, "detail": "Ship it?", "choices": ["yes", "no"]}');
INSERT INTO "journal" VALUES('5eff87e877',35,'node:ship','{"status": "waiting", "fingerprint": "fe3ad3340c532705"}');
INSERT INTO "journal" VALUES('7b90b9850c',1,'inheritance','{"change": null, "arm": "new", "counted": false}');
INSERT INTO "journal" VALUES('7b90b9850c',2,'mark','{"version": "4537770c4b20e668a6d62818253d2e98fee909be", "metrics": {"seconds": 0.008449646000372013, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {}}');
INSERT INTO "journal" VALUES('7b90b9850c',3,'version','"bb331484b704b740"');
INSERT INTO "journal" VALUES('7b90b9850c',4,'check:bb331484b704b740:[goal]','[{"cmd": "test -f made"}]');
INSERT INTO "journal" VALUES('7b90b9850c',5,'shape:make','{"kind": "Shell", "label": "exit 7", "position": [0], "fingerprint": "b1ebc46904c2f244", "version": "bb331484b704b740", "orphaned": false}');
INSERT INTO "journal" VALUES('7b90b9850c',6,'node:make','{"status": "running", "fingerprint": "b1ebc46904c2f244", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('7b90b9850c',7,'node:make','{"status": "failed", "fingerprint": "b1ebc46904c2f244", "detail": "`exit 7` exited with 7."}');
INSERT INTO "journal" VALUES('7b90b9850c',8,'case','{"number": 1, "version": "4537770c4b20e668a6d62818253d2e98fee909be", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02619491199948243, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 7b90b9850c`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 7b90b9850c`."}, "notes": []}, "score": 0.0}, "change": "1646e2ce", "start": "", "closed": false}');
INSERT INTO "journal" VALUES('7b90b9850c',9,'analysis:1','{"trigger": "failure", "node": "make", "rewrite": true, "reason": "make: `exit 7` exited with 7.", "by": "rule", "version": "4537770c4b20e668a6d62818253d2e98fee909be", "frame": 3, "metrics": {"seconds": 0.02619491199948243, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}');
INSERT INTO "journal" VALUES('7b90b9850c',10,'case','{"number": 1, "version": "4537770c4b20e668a6d62818253d2e98fee909be", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02619491199948243, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 7b90b9850c`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 7b90b9850c`."}, "notes": []}, "score": 0.0}, "change": "1646e2ce", "start": "f3dd693954d2283eb89a2d444592d4cbc7c5089d", "closed": false}');
INSERT INTO "journal" VALUES('7b90b9850c',11,'draft:[rewrite]:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "f3dd693954d2283eb89a2d444592d4cbc7c5089d", "snapshot": "78884f5f879041c1c26e0325b8120f3b645ef065", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('7b90b9850c',12,'case','{"number": 1, "version": "4537770c4b20e668a6d62818253d2e98fee909be", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.02619491199948243, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 7b90b9850c`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 7b90b9850c`."}, "notes": []}, "score": 0.0}, "change": "1646e2ce", "start": "f3dd693954d2283eb89a2d444592d4cbc7c5089d", "closed": true}');
INSERT INTO "journal" VALUES('7b90b9850c',13,'judges','"f3dd693954d2283eb89a2d444592d4cbc7c5089d"');
INSERT INTO "journal" VALUES('7b90b9850c',14,'mark','{"version": "e5a2c5da58bcbd35a8ef85dbe543acca95f35b64", "metrics": {"seconds": 1.1240333100013231, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {"[rewrite]": 1}}');
INSERT INTO "journal" VALUES('7b90b9850c',15,'edit','{"kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}');
INSERT INTO "journal" VALUES('7b90b9850c',16,'version','"7e8302025bd954fb"');
INSERT INTO "journal" VALUES('7b90b9850c',17,'check:7e8302025bd954fb:[goal]','[{"cmd": "test -f made"}]');
INSERT INTO "journal" VALUES('7b90b9850c',18,'shape:make','{"kind": "Shell", "label": "touch made", "position": [0], "fingerprint": "38a58ea4ed4a896a", "version": "7e8302025bd954fb", "orphaned": false}');
INSERT INTO "journal" VALUES('7b90b9850c',19,'node:make','{"fingerprint": "b1ebc46904c2f244"}');
INSERT INTO "journal" VALUES('7b90b9850c',20,'node:make','{"status": "running", "fingerprint": "38a58ea4ed4a896a", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('7b90b9850c',21,'node:make','{"status": "done", "fingerprint": "38a58ea4ed4a896a", "output": ""}');
INSERT INTO "journal" VALUES('96e28cab1e',1,'version','"f7d09010577b0a9f"');
INSERT INTO "journal" VALUES('96e28cab1e',2,'check:f7d09010577b0a9f:fix','[{"cmd": "grep -qx 4 number"}]');
INSERT INTO "journal" VALUES('96e28cab1e',3,'shape:fix','{"kind": "Agent", "label": "Do <stuck>.", "position": [0], "fingerprint": "d47cd549b37a962c", "version": "f7d09010577b0a9f", "orphaned": false}');
INSERT INTO "journal" VALUES('96e28cab1e',4,'node:fix','{"status": "running", "fingerprint": "d47cd549b37a962c"}');
INSERT INTO "journal" VALUES('96e28cab1e',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('96e28cab1e',6,'round:fix','{"node": "fix", "number": 1, "revision": "011a2da6cda5e91b", "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "start": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qx 4 number"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('96e28cab1e',7,'draft:fix:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "479e0007c0612a7efa34ad6c430529df52a7caae", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('96e28cab1e',8,'draft:fix:1','{"round": 1, "turn": 1, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 1, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "479e0007c0612a7efa34ad6c430529df52a7caae", "snapshot": "c55c566759c70810c08524bc40b2bcd1ad9d6b7e", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('96e28cab1e',9,'draft:fix:1','{"round": 1, "turn": 2, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 2, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 3, "reply": "", "before": "c55c566759c70810c08524bc40b2bcd1ad9d6b7e", "snapshot": "76bb46f6142ce52019bd1a749c7fd1c6470202f5", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('96e28cab1e',10,'draft:fix:1','{"round": 1, "turn": 3, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": "fresh_start", "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 4, "reply": "", "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('96e28cab1e',11,'move:1','{"number": 1, "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "after": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "edit": {"node": "fix", "round": 1, "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "commands": ["grep -qx 4 number"]}, "done": false}');
INSERT INTO "journal" VALUES('96e28cab1e',12,'move:1','{"number": 1, "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "after": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "edit": {"node": "fix", "round": 1, "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "commands": ["grep -qx 4 number"]}, "done": true}');
INSERT INTO "journal" VALUES('96e28cab1e',13,'round:fix','{"node": "fix", "number": 1, "revision": "011a2da6cda5e91b", "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "start": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qx 4 number"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 4, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('96e28cab1e',14,'node:fix','{"status": "done", "fingerprint": "d47cd549b37a962c", "output": "", "ending": {"status": "success", "recommendation": "Attempt 4 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('a5ea37b76b',1,'version','"b3dfc71a6c1456cd"');
INSERT INTO "journal" VALUES('a5ea37b76b',2,'check:b3dfc71a6c1456cd:fix','[{"cmd": "grep -qs done held"}]');
INSERT INTO "journal" VALUES('a5ea37b76b',3,'shape:fix','{"kind": "Agent", "label": "Do <held>.", "position": [0], "fingerprint": "d822b043f587819b", "version": "b3dfc71a6c1456cd", "orphaned": false}');
INSERT INTO "journal" VALUES('a5ea37b76b',4,'node:fix','{"status": "running", "fingerprint": "d822b043f587819b"}');
INSERT INTO "journal" VALUES('a5ea37b76b',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('a5ea37b76b',6,'round:fix','{"node": "fix", "number": 1, "revision": "4e22ac9910682839", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done held\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done held", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done held"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('a5ea37b76b',7,'draft:fix:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "361d312f3c91772b627ea793e461fa3cd25af58c", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('a5ea37b76b',8,'round:fix','{"node": "fix", "number": 1, "revision": "4e22ac9910682839", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done held\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done held", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done held"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('a5ea37b76b',9,'node:fix','{"status": "done", "fingerprint": "d822b043f587819b", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
CREATE TABLE leases (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	ticket TEXT NOT NULL, 
	terms TEXT NOT NULL, 
	job JSON NOT NULL, 
	token BIGINT NOT NULL, 
	notes INTEGER NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	UNIQUE (ticket)
);
INSERT INTO "leases" VALUES('454ec9e947','fix','454ec9e947-d9077c9cfc7d','816426fc625d6f00','{"version": "0.1.0", "folder": "shop", "fields": {"node": "fix", "task": "Do <away>.", "check": null, "agents": ["cmd:sh ~/agent.sh"], "revision": "a2dd8806abea4d4f", "files": true, "standalone": true, "folder": "", "system": "", "output": null, "permissions": {"max_turns": null, "mode": null, "allowed_tools": [], "denied_tools": []}, "protect": [], "agent_timeout": 1200, "max_attempts": null, "answers": [], "others": {}, "intercepted": false}, "checks": [{"cmd": "grep -qs done away"}], "round": {"node": "fix", "number": 1, "revision": "a2dd8806abea4d4f", "project": "fd585848d685bc106e1d89cba308215238530706", "origin": "fd585848d685bc106e1d89cba308215238530706", "start": "", "baseline": {"score": 0.0, "feedback": "", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done away"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done away", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}, "limits": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done away", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}, "memory": {"agent": null, "round:fix": null, "policy:fix": {"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}}}',1,3);
CREATE TABLE memories (
	project TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value JSON, 
	PRIMARY KEY (project, "key")
);
INSERT INTO "memories" VALUES('{PROJECT}','count',2);
CREATE TABLE notes (
	run_id TEXT NOT NULL, 
	ticket TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value JSON, 
	PRIMARY KEY (run_id, ticket, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "notes" VALUES('454ec9e947','454ec9e947-d9077c9cfc7d',1,'event','JobClaimed','{"node": "fix", "worker": "worker:1", "taken_over": false}');
INSERT INTO "notes" VALUES('454ec9e947','454ec9e947-d9077c9cfc7d',2,'event','BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done away\n  It printed nothing."}');
INSERT INTO "notes" VALUES('454ec9e947','454ec9e947-d9077c9cfc7d',3,'entry','round:fix','{"node": "fix", "number": 1, "revision": "a2dd8806abea4d4f", "project": "fd585848d685bc106e1d89cba308215238530706", "origin": "fd585848d685bc106e1d89cba308215238530706", "start": "fd585848d685bc106e1d89cba308215238530706", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done away\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done away", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done away"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
CREATE TABLE objects (
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (project, name)
);
INSERT INTO "objects" VALUES('{PROJECT}','19f86f493ab110b8dc8279a024880e44203968d8',X'78014BCAC94F52306548C9CF4BE50200195103A5');
INSERT INTO "objects" VALUES('{PROJECT}','21a39afeda9a18ea07ce804b555ad6d153e87f2a',X'78016592314FC330108599F32B4E9E12115505C140458B501746A40E0C25839B5C1A0BDB673917D49F8FED9A122093F5EE7CEFBBE71C341DE0FEE1EEAAF7646044DD1BB41D28E3C8333C3BE7E9136BD84AAD6B78998CB435BC0E720CDA6EC028BE0D4A6351141DF6D0D264B96CF954AD0A085F382D46968C7B914AA28175120D1AF20AC7BF7A6A5E1C91CB7CA1866505D7707319273DAB5EB61CAE5A624C13C556F6EFD372890F2283786C51B9398A479EBC857D4452D64D7100CBA368EA04441307AD1472FC10D559FA0D7ED6FE7137D9D06969678B7FBB25EC98440AAB14645B1435086C0782136C36807D8F619B607AE94D89964213B9D01BA3FF4923C51801C9768A15D9B596E6D0C9B8C42A6DA218BD8C157884DBD9D4F478E7050340F068873045D3E49FE6E6E9714B310E2A9AE71FA014478AD8BBA082E2782173E5A043319FAA6CD9145F9BD3B996');
INSERT INTO "objects" VALUES('{PROJECT}','587be6b4c3f93f93c489c0111bba5596147a26cb',X'78014BCAC94F523062A8E002000E920274');
INSERT INTO "objects" VALUES('{PROJECT}','95fb4df234d4a7294ec6077fd87239e11f9eae9a',X'78014D8EC10AC2300C863DF729C24E1D4C50C18BB093E00BE85DBA35D361DAD4AC9D3EBEADF3602EE127FFF7918EB883DD76BF1A841D4C4883436F61748125C2919D33DE3670BE23515E29A0CCE3C4A294B2384020E3751FDFF541411E671E08EDD2D65549550355E4D4DFF3CD962418D044D311B61749587F39C198C4FFE975611BB8B1A1F6F784AE224E11D6C362AA8BEA9946C1AB094178CECD93A129533D33597EF97653AB0F93134AD2');
INSERT INTO "objects" VALUES('{PROJECT}','b8626c4cff2849624fb67f87cd0ad72b163671ad',X'78014BCAC94F52306230E102000E0A0230');
INSERT INTO "objects" VALUES('{PROJECT}','e2d7784f20c97923fe0eeb0f453ffcc829fc22c5',X'78014D8EB10EC2300C4499F31556A6562A52614142CAC427C08ED2C68588240E6E52FAF924C080179FA5BB771E1C0DB0DFF59B89C9C38C6EF2180C581F89139CC87B1D4C07E73B3A57568EC88B9D8985100627884E87664C6B7B1450C6EB0782FABA1B592FD981C4D5263814C51851273D385417CED87E328C2973F8433735D7C18DB453BF071A99704EB09D4A8341D956D4335BC6AB8E916929CE0AEC602472865E41F5AD7803ED8548B9');
INSERT INTO "objects" VALUES('{PROJECT}','e8c2cab01586529b645a072d4b041a79ef06f5ab',X'78014BCAC94F523034336128492CCE2EB6E25250D055A8CE4CB15248CB2C2A2ED15148492D4E2ECA2C28C9CCCFB35270C957B0018BDBE9E9282467A426675B29A417A51628E816162BA4E4E7A54274D5224C294E4DCECF4BC1620C4402A739307D79A9A929C550C7D47201001C4A3956');
INSERT INTO "objects" VALUES('{PROJECT}','fd585848d685bc106e1d89cba308215238530706',X'78012B294A4D5530B2306730343030333151484D4B4B4D2E296688A87EB6E5F04FFBC9473A0F084AEF0A9D2652A5761AAA242DB3A8B88441F247BEA7D546811D779A2A17A874F0B9285866DC802AC8484DCC494DD12BA86498FADBF793C995E59A7EC7D8EB6F14593E949FB76E1654515E696E526A11C38EA41C9FFF1A9E49FEDBEADBCF725DD716332B5C0B555190585A0C314671F1AC7FB76649BC623FD7E01D1A75ED62F08B7A2D98A2A2FC827CA8B247D72BFC154E562AFFE37BCDEF6AFFE784E61FA5A35065C5A9C9F97929F81C5D92589C5DAC5799989BC3F0E2D0A90DA26D41B353A2D875BD59A42ADFB37D5D0D00207473BC');
CREATE TABLE outcomes (
	project TEXT NOT NULL, 
	id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	task_type TEXT NOT NULL, 
	trial TEXT, 
	signature TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "outcomes" VALUES('{PROJECT}','96e28cab1e:fix',1.79820890927815937995e+09,'fix',NULL,'','{"task_type":"fix","source":"selfmend","success":true,"quality":4,"id":"96e28cab1e:fix","at":1798208909.2781594,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":28,"metadata":{"run_id":"96e28cab1e","node":"fix","status":"success","attempts":4,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','a5ea37b76b:fix',1.79820890944604492188e+09,'fix',NULL,'','{"task_type":"fix","source":"selfmend","success":true,"quality":5,"id":"a5ea37b76b:fix","at":1798208909.446045,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":6,"metadata":{"run_id":"a5ea37b76b","node":"fix","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','0e41af07e9:first',1.79820890967584180826e+09,'first',NULL,'','{"task_type":"first","source":"selfmend","success":true,"quality":5,"id":"0e41af07e9:first","at":1798208909.6758418,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":6,"metadata":{"run_id":"0e41af07e9","node":"first","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','0e41af07e9:second',1.79820890979804944996e+09,'second',NULL,'','{"task_type":"second","source":"selfmend","success":true,"quality":5,"id":"0e41af07e9:second","at":1798208909.7980494,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":7,"metadata":{"run_id":"0e41af07e9","node":"second","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237652f108461d2844',1798208912.51174,'chat',NULL,'other: The session was reset','{"task_type":"chat","source":"chat","success":false,"quality":2,"cost_usd":0.01,"policy_version":0,"error_message":"The session was reset","id":"66376237652f108461d2844","at":1798208912.51174,"issues":["session_reset"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663762376eb2a37360ec927',1.79820891255071306233e+09,'chat',NULL,'other: The session was reset','{"task_type":"chat","source":"chat","success":false,"quality":2,"cost_usd":0.01,"policy_version":0,"error_message":"The session was reset","id":"663762376eb2a37360ec927","at":1798208912.550713,"issues":["session_reset"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663762376ec34af689d1223',1.79820891255097198486e+09,'summarise',NULL,'rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"error_message":"429 Too Many Requests","id":"663762376ec34af689d1223","at":1798208912.550972,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637623772501709fbea602',1.79820891256551694875e+09,'summarise',NULL,'rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"error_message":"429 Too Many Requests","id":"6637623772501709fbea602","at":1798208912.565517,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237725e8bfdeb96bda',1.79820891256574296951e+09,'summarise',NULL,'rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"error_message":"429 Too Many Requests","id":"66376237725e8bfdeb96bda","at":1798208912.565743,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637623782fa6fc21d9f08b',1.79820891263377499584e+09,'summarise','324cd814','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"324cd814","arm":"new","id":"6637623782fa6fc21d9f08b","at":1798208912.633775,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637623783191e40ecbe121',1.79820891263426399227e+09,'summarise','324cd814','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"324cd814","arm":"old","error_message":"429 Too Many Requests","id":"6637623783191e40ecbe121","at":1798208912.634264,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237832efdbc0fd9927',1.79820891263461399072e+09,'summarise','324cd814','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"324cd814","arm":"old","error_message":"429 Too Many Requests","id":"66376237832efdbc0fd9927","at":1798208912.634614,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237834061210a46c33',1.79820891263489198688e+09,'summarise','324cd814','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"324cd814","arm":"new","id":"66376237834061210a46c33","at":1798208912.634892,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237834f5cbf8cb6c24',1.79820891263513088229e+09,'summarise','324cd814','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"324cd814","arm":"new","id":"66376237834f5cbf8cb6c24","at":1798208912.635131,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237835c4259967f795',1.79820891263533711433e+09,'summarise','324cd814','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"324cd814","arm":"old","error_message":"429 Too Many Requests","id":"66376237835c4259967f795","at":1798208912.635337,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237836c83eac933fd3',1.79820891263559794418e+09,'summarise','324cd814','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"324cd814","arm":"old","error_message":"429 Too Many Requests","id":"66376237836c83eac933fd3","at":1798208912.635598,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237837aada952b08ab',1.79820891263582396512e+09,'summarise','324cd814','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"324cd814","arm":"old","error_message":"429 Too Many Requests","id":"66376237837aada952b08ab","at":1798208912.635824,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66376237838a28d103ba2cd',1.79820891263607192042e+09,'summarise','324cd814','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"324cd814","arm":"new","id":"66376237838a28d103ba2cd","at":1798208912.636072,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663762378399ab52cfa3588',1798208912.63632,'summarise','324cd814','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"324cd814","arm":"new","id":"663762378399ab52cfa3588","at":1798208912.63632,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637623783a7c95ff0b21af',1.79820891263654589653e+09,'summarise','324cd814','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"324cd814","arm":"old","error_message":"429 Too Many Requests","id":"6637623783a7c95ff0b21af","at":1798208912.636546,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637623783b8e293fcaf498',1798208912.63682,'summarise','324cd814','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"324cd814","arm":"new","id":"6637623783b8e293fcaf498","at":1798208912.63682,"issues":[]}');
CREATE TABLE reservations (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	until DOUBLE NOT NULL, 
	cost_usd DOUBLE NOT NULL, 
	tokens BIGINT NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "reservations" VALUES('454ec9e947',1,1798208928.0,0.0,0);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	project TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	title TEXT NOT NULL, 
	status TEXT NOT NULL, 
	spec JSON NOT NULL, 
	ending JSON, 
	started_at DOUBLE NOT NULL, 
	seconds DOUBLE NOT NULL, 
	stop_requested BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('96e28cab1e','{PROJECT}','fix','Do <stuck>.','success','{"task": "Do <stuck>.", "checks": [{"cmd": "grep -qx 4 number"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qx 4 number", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "Attempt 4 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}',1.79820890897131490703e+09,3.82260590999067062512e-01,0);
INSERT INTO "runs" VALUES('a5ea37b76b','{PROJECT}','fix','Do <held>.','success','{"task": "Do <held>.", "checks": [{"cmd": "grep -qs done held"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done held", "setup": null, "apply": false, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}',1.7982089093803248405e+09,1.31786014999306644313e-01,0);
INSERT INTO "runs" VALUES('0e41af07e9','{PROJECT}','build','tasks.yaml','success','{"file": "{PROJECT}/tasks.yaml", "text": "tasks:\n  - {id: first, description: Do <first>., check: grep -qs done first}\n  - {id: second, description: Do <second>., check: grep -qs done second, needs: first}\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "2 nodes finished.", "node": null, "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}',1.79820890958579921716e+09,3.30307133999667712487e-01,0);
INSERT INTO "runs" VALUES('5eff87e877','{PROJECT}','run','paused.py','human_needed','{"file": "{PROJECT}/paused.py", "text": "from selfmend import Approve, Call, Human, Phase, Shell, While\n\n\ndef count(ctx):\n    ctx.state[\"count\"] = ctx.memories[\"count\"] = ctx.state.get(\"count\", 0) + 1\n    ctx.artifacts[\"note\"] = \"Caf\\u00e9\"\n\n\ndef receipt(ctx):\n    return [ctx.inputs[\"tag\"], ctx.output(\"ask\"), ctx.state[\"count\"], ctx.memories[\"count\"]]\n\n\ndef plan(ctx):\n    return [\n        Shell(\"once\", \"echo x >> effects\"),\n        While(\"loop\", Call(\"count\", count), condition=lambda ctx: ctx.iteration < 2),\n        Human(\"ask\", \"Which colour?\"),\n        Phase(\"ship\", Approve(\"go\", \"Ship it?\"), Call(\"receipt\", receipt)),\n    ]\n", "inputs": {"tag": "v1"}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "human_needed", "recommendation": "ship/go: Ship it?\nAnswer with `selfmend answer 5eff87e877 ship/go yes|no`.", "node": "ship/go", "plateau_details": null, "error": null, "notes": []}',1.79820890994126415252e+09,0.0555178579998028,0);
INSERT INTO "runs" VALUES('7b90b9850c','{PROJECT}','run','healed.py','success','{"file": "{PROJECT}/healed.py", "text": "from selfmend import Command, Shell, Supervisor\n\n\ndef plan(ctx):\n    make = Shell(\"make\", \"exit 7\", repeatable=True)\n    return Supervisor(make, goal=Command(\"test -f made\"), require_approval=False, cooldown=0)\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "Every node finished, and the goal `test -f made` passes.", "node": null, "plateau_details": null, "error": null, "notes": []}',1.79820891004451799389e+09,1.19829317900075693614e+00,0);
INSERT INTO "runs" VALUES('2f073044a3','{PROJECT}','run','proposed.py','human_needed','{"file": "{PROJECT}/proposed.py", "text": "from selfmend import Command, Shell, Supervisor\n\n\ndef plan(ctx):\n    make = Shell(\"make\", \"exit 7\", repeatable=True)\n    return Supervisor(make, goal=Command(\"test -f made\"), require_approval=True, cooldown=0)\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "human_needed", "recommendation": "The run stopped for your decision on a rewrite of proposed.py: `selfmend approve 3cc6edb3` or `selfmend reject 3cc6edb3`, then `selfmend resume 2f073044a3`.", "node": null, "plateau_details": null, "error": null, "notes": []}',1.7982089112573533058e+09,1.22860562599998957011e+00,0);
INSERT INTO "runs" VALUES('454ec9e947','{PROJECT}','fix','Do <away>.','running','{"task": "Do <away>.", "checks": [{"cmd": "grep -qs done away"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done away", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}',NULL,1.79820891321584081651e+09,0.0,0);
CREATE TABLE solutions (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	project TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node)
);
INSERT INTO "solutions" VALUES('96e28cab1e','fix','{PROJECT}',1.79820890933515596396e+09,'{"task": "Do <stuck>.", "signatures": [], "solution": "diff --git a/number b/number\nindex 573541a..b8626c4 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+4\n"}');
INSERT INTO "solutions" VALUES('a5ea37b76b','fix','{PROJECT}',1.79820890950412297249e+09,'{"task": "Do <held>.", "signatures": [], "solution": "diff --git a/held b/held\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/held\n@@ -0,0 +1 @@\n+done\n"}');
INSERT INTO "solutions" VALUES('0e41af07e9','first','{PROJECT}',1.79820890973329901695e+09,'{"task": "Do <first>.", "signatures": [], "solution": "diff --git a/first b/first\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+done\n"}');
INSERT INTO "solutions" VALUES('0e41af07e9','second','{PROJECT}',1.79820890985834670066e+09,'{"task": "Do <second>.", "signatures": [], "solution": "diff --git a/second b/second\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/second\n@@ -0,0 +1 @@\n+done\n"}');
CREATE TABLE starting_policies (
	project TEXT NOT NULL, 
	task_type TEXT NOT NULL, 
	policy JSON NOT NULL, 
	PRIMARY KEY (project, task_type)
);
INSERT INTO "starting_policies" VALUES('{PROJECT}','fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','first','{"task_type": "first", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','second','{"task_type": "second", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','summarise','{"task_type": "summarise", "timeout": 10.0, "retries": 0, "backoff": 1.0, "routing": "fixed", "ladder": [], "lessons": [], "version": 0, "trial": null, "arm": null}');
CREATE TABLE tallies (
	project TEXT NOT NULL, 
	facet TEXT NOT NULL, 
	span INTEGER NOT NULL, 
	start BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	task_type TEXT NOT NULL, 
	source TEXT NOT NULL, 
	outcomes BIGINT NOT NULL, 
	failures BIGINT NOT NULL, 
	quality BIGINT NOT NULL, 
	first DOUBLE NOT NULL, 
	last DOUBLE NOT NULL, 
	sample TEXT NOT NULL, 
	PRIMARY KEY (project, facet, span, start, name, task_type, source)
)
 WITHOUT ROWID

;
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798207200,'','chat','',2,2,4,1798208912.51174,1.79820891255071306233e+09,'663762376eb2a37360ec927');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798207200,'','first','',1,0,5,1.79820890967584180826e+09,1.79820890967584180826e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798207200,'','fix','',2,0,9,1.79820890927815937995e+09,1.79820890944604492188e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798207200,'','second','',1,0,5,1.79820890979804944996e+09,1.79820890979804944996e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798207200,'','summarise','',15,9,36,1.79820891255097198486e+09,1798208912.63682,'6637623783a7c95ff0b21af');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','chat','',2,2,4,1798208912.51174,1.79820891255071306233e+09,'663762376eb2a37360ec927');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','first','',1,0,5,1.79820890967584180826e+09,1.79820890967584180826e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','fix','',2,0,9,1.79820890927815937995e+09,1.79820890944604492188e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','second','',1,0,5,1.79820890979804944996e+09,1.79820890979804944996e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','summarise','',15,9,36,1.79820891255097198486e+09,1798208912.63682,'6637623783a7c95ff0b21af');
INSERT INTO "tallies" VALUES('{PROJECT}','error',3600,1798207200,'other: The session was reset','','chat',2,2,4,1798208912.51174,1.79820891255071306233e+09,'663762376eb2a37360ec927');
INSERT INTO "tallies" VALUES('{PROJECT}','error',3600,1798207200,'rate_limit 429: <*> Too Many Requests','','generic',9,9,18,1.79820891255097198486e+09,1.79820891263654589653e+09,'6637623783a7c95ff0b21af');
INSERT INTO "tallies" VALUES('{PROJECT}','error',86400,1798156800,'other: The session was reset','','chat',2,2,4,1798208912.51174,1.79820891255071306233e+09,'663762376eb2a37360ec927');
INSERT INTO "tallies" VALUES('{PROJECT}','error',86400,1798156800,'rate_limit 429: <*> Too Many Requests','','generic',9,9,18,1.79820891255097198486e+09,1.79820891263654589653e+09,'6637623783a7c95ff0b21af');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',3600,1798207200,'rate_limit','summarise','generic',9,9,18,1.79820891255097198486e+09,1.79820891263654589653e+09,'6637623783a7c95ff0b21af');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',3600,1798207200,'session_reset','chat','chat',2,2,4,1798208912.51174,1.79820891255071306233e+09,'663762376eb2a37360ec927');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',86400,1798156800,'rate_limit','summarise','generic',9,9,18,1.79820891255097198486e+09,1.79820891263654589653e+09,'6637623783a7c95ff0b21af');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',86400,1798156800,'session_reset','chat','chat',2,2,4,1798208912.51174,1.79820891255071306233e+09,'663762376eb2a37360ec927');
CREATE TABLE writers (
	id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "writers" VALUES('0123456789abcdef',1);
CREATE INDEX changes_by_subject ON changes (project, subject);
CREATE INDEX interventions_by_task ON interventions (task_key);
CREATE INDEX interventions_results ON interventions (technique, kind, trouble, agent, project, verified, calls, cost_usd);
CREATE INDEX solutions_by_project ON solutions (project, at);
CREATE INDEX outcomes_by_trial ON outcomes (trial) WHERE trial IS NOT NULL;
CREATE INDEX outcomes_by_time ON outcomes (project, at);
CREATE INDEX runs_by_status ON runs (project, status, started_at);
CREATE INDEX runs_by_project ON runs (project, started_at, status, kind, id, title);
CREATE INDEX calls_spend ON calls (run_id, input_tokens, output_tokens, cost_usd);
COMMIT;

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
INSERT INTO "answers" VALUES('2e49639036',1,'ask','"blue"');
CREATE TABLE artifacts (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	node TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "artifacts" VALUES('2e49639036','note','loop[2]/count',X'436166C3A9');
CREATE TABLE attempts (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	iteration INTEGER NOT NULL, 
	finished_at DOUBLE NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node, iteration), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "attempts" VALUES('25b7b84f56','fix',1,1.79819986556213188165e+09,'{"node": "fix", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `0` with `1` in number", "solution": "diff --git a/number b/number\nindex 573541a..d00491f 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+1\n", "reply": "", "snapshot": "479e0007c0612a7efa34ad6c430529df52a7caae", "fingerprint": "0fd18e4287fa48a2d878963793b564dc", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('25b7b84f56','fix',2,1.79819986572911405565e+09,'{"node": "fix", "iteration": 2, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `1` with `2` in number", "solution": "diff --git a/number b/number\nindex 573541a..0cfbf08 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+2\n", "reply": "", "snapshot": "c55c566759c70810c08524bc40b2bcd1ad9d6b7e", "fingerprint": "3918932e5ea44a1f232983c8f80e3d01", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 1, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('25b7b84f56','fix',3,1.79819986591925191875e+09,'{"node": "fix", "iteration": 3, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `2` with `3` in number", "solution": "diff --git a/number b/number\nindex 573541a..00750ed 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+3\n", "reply": "", "snapshot": "76bb46f6142ce52019bd1a749c7fd1c6470202f5", "fingerprint": "809668f2addd297c9f6775aa7c565d7e", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 2, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 3}');
INSERT INTO "attempts" VALUES('25b7b84f56','fix',4,1.79819986629029846189e+09,'{"node": "fix", "iteration": 4, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Replaced `1` with `4` in number", "solution": "diff --git a/number b/number\nindex 573541a..b8626c4 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+4\n", "reply": "", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "fingerprint": "200fd1c850140181a1c533617a26b62a", "fixed": [], "broke": [], "technique": "abstraction_shift", "round": 1, "expert": 1, "rung": 0, "parent": 1, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 4}');
INSERT INTO "attempts" VALUES('e7df5f3657','fix',1,1.79819986710056805611e+09,'{"node": "fix", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in held", "solution": "diff --git a/held b/held\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/held\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "361d312f3c91772b627ea793e461fa3cd25af58c", "fingerprint": "7ccbce81a11382099dc76d54a42076a9", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('75b855234c','first',1,1.79819986759773802753e+09,'{"node": "first", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in first", "solution": "diff --git a/first b/first\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "fingerprint": "8da1374872699ce3ee734ebc67b6b059", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('75b855234c','second',1,1.79819986790954351426e+09,'{"node": "second", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in second", "solution": "diff --git a/second b/second\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/second\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "fingerprint": "fa53b86d275ec65bedadbb88a1a9f225", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('9b17e5d4b6','[rewrite]',1,1.79819986998907732959e+09,'{"node": "[rewrite]", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "It renders, and weakens nothing.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": [], "parts": []}, "approach": "Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in healed.py", "solution": "diff --git a/healed.py b/healed.py\nindex 32033e1..95fb4df 100644\n--- a/healed.py\n+++ b/healed.py\n@@ -2,5 +2,5 @@ from selfmend import Command, Shell, Supervisor\n \n \n def plan(ctx):\n-    make = Shell(\"make\", \"exit 7\", repeatable=True)\n+    make = Shell(\"make\", \"touch made\", repeatable=True)\n     return Supervisor(make, goal=Command(\"test -f made\"), require_approval=False, cooldown=0)\n", "reply": "", "snapshot": "78884f5f879041c1c26e0325b8120f3b645ef065", "fingerprint": "207c86bc49ea7ed7ffb205dfe6e8ddeb", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('3a95a4c992','[rewrite]',1,1.79819987159302902219e+09,'{"node": "[rewrite]", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "It renders, and weakens nothing.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": [], "parts": []}, "approach": "Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in proposed.py", "solution": "diff --git a/proposed.py b/proposed.py\nindex e2d7784..fd7ed36 100644\n--- a/proposed.py\n+++ b/proposed.py\n@@ -2,5 +2,5 @@ from selfmend import Command, Shell, Supervisor\n \n \n def plan(ctx):\n-    make = Shell(\"make\", \"exit 7\", repeatable=True)\n+    make = Shell(\"make\", \"touch made\", repeatable=True)\n     return Supervisor(make, goal=Command(\"test -f made\"), require_approval=True, cooldown=0)\n", "reply": "", "snapshot": "8ed452add5693a323f08919fc9be8a883b7856e9", "fingerprint": "567a0f6ff6aec570d58eaa1f6f368d29", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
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
INSERT INTO "calls" VALUES('25b7b84f56',1,'fix','solve','cmd:sh ~/agent.sh',1.79819986541474580764e+09,4.14235591888427734375e-02,NULL,NULL,442,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('25b7b84f56',2,'fix','solve','cmd:sh ~/agent.sh',1.79819986561000728607e+09,4.87797260284423828125e-02,NULL,NULL,485,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('25b7b84f56',3,'fix','solve','cmd:sh ~/agent.sh',1.79819986576653027539e+09,4.6547412872314453125e-02,NULL,NULL,524,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('25b7b84f56',4,'fix','solve','cmd:sh ~/agent.sh',1.79819986598441171644e+09,6.13749027252197265625e-02,NULL,NULL,598,NULL,NULL,'# Task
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

Attempt 2 scored 0.00.
Approach: Replaced `1` with `2` in number
Result: The command failed with exit code 1.

  grep -qx 4 number
    It printed nothing.

Attempt 3 scored 0.00.
Approach: Replaced `2` with `3` in number
Result: The command failed with exit code 1.

  grep -qx 4 number
    It printed nothing.

Only an attempt marked "kept" is in the files now. Do not repeat what has failed.

# Rules
- Tests and the check''s configuration are protected: an attempt that edits, skips or deletes them is thrown away. You may add tests.
- Fix the cause, with the smallest change that does. Do not special-case the tests'' inputs.
- Before any code, trace the first failing input through the code with its real values, up to the first one that is wrong. Mend that step.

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
INSERT INTO "calls" VALUES('e7df5f3657',1,'fix','solve','cmd:sh ~/agent.sh',1.79819986687363147733e+09,6.49549961090087890625e-02,NULL,NULL,436,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('75b855234c',1,'first','solve','cmd:sh ~/agent.sh',1.79819986737047362332e+09,5.74209690093994140625e-02,NULL,NULL,437,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('75b855234c',2,'second','solve','cmd:sh ~/agent.sh',1.79819986773963975904e+09,2.56326198577880859375e-02,NULL,NULL,437,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('9b17e5d4b6',1,'[rewrite]','analyze','cmd:sh ~/agent.sh',1.79819986846246528621e+09,3.2334804534912109375e-02,NULL,NULL,210,NULL,NULL,'A workflow is in trouble. Decide whether its source is at fault, so that a rewrite of it would help. It is not at fault for a broken machine or service, nor for a check that is wrong.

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
INSERT INTO "calls" VALUES('9b17e5d4b6',2,'[rewrite]','rewrite','cmd:sh ~/agent.sh',1.79819986857825207708e+09,3.25238704681396484375e-02,NULL,NULL,740,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('3a95a4c992',1,'[rewrite]','analyze','cmd:sh ~/agent.sh',1.79819987025569128988e+09,3.84128093719482421875e-02,NULL,NULL,210,NULL,NULL,'A workflow is in trouble. Decide whether its source is at fault, so that a rewrite of it would help. It is not at fault for a broken machine or service, nor for a check that is wrong.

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
INSERT INTO "calls" VALUES('3a95a4c992',2,'[rewrite]','rewrite','cmd:sh ~/agent.sh',1.79819987040810060499e+09,3.8959980010986328125e-02,NULL,NULL,804,NULL,NULL,'# Task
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
INSERT INTO "calls" VALUES('fe1f5ba6de',1,'fix','solve','cmd:sh ~/agent.sh',1.79819987254452323915e+09,NULL,NULL,NULL,496,NULL,NULL,'# Task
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
INSERT INTO "changes" VALUES('{PROJECT}','ae847d37','rewrite','healed.py','make: `exit 7` exited with 7.
By cmd:sh ~/agent.sh: Replaced `make = Shell("make", "exit 7", repeatable=True)` with `make = Shell("make", "touch made", repeatable=True)` in healed.py','--- a/healed.py
+++ b/healed.py
@@ -2,5 +2,5 @@
 
 
 def plan(ctx):
-    make = Shell("make", "exit 7", repeatable=True)
+    make = Shell("make", "touch made", repeatable=True)
     return Supervisor(make, goal=Command("test -f made"), require_approval=False, cooldown=0)
','verified','The goal `test -f made` passes. `selfmend rollback ae847d37` restores your version.','9b17e5d4b6','{"by": "cmd:sh ~/agent.sh", "before": {"seconds": 0.029248996999740484, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "kept": [], "again": ["make"], "in_doubt": [], "orphaned": [], "written": true, "after": {"seconds": 0.1341996839996682, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}','{"folder": "{PROJECT}", "origin": "4537770c4b20e668a6d62818253d2e98fee909be", "before": "4537770c4b20e668a6d62818253d2e98fee909be", "after": "e5a2c5da58bcbd35a8ef85dbe543acca95f35b64", "parent": null, "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029248996999740484, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 9b17e5d4b6`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 9b17e5d4b6`."}, "notes": []}, "score": 0.0}, "touched": ["make"], "stale": [], "deferred": false}',1.79819986999339723587e+09,1.7981998701667830944e+09);
INSERT INTO "changes" VALUES('{PROJECT}','0962caed','rewrite','proposed.py','make: `exit 7` exited with 7.
By cmd:sh ~/agent.sh: Replaced `make = Shell("make", "exit 7", repeatable=True)` with `make = Shell("make", "touch made", repeatable=True)` in proposed.py','--- a/proposed.py
+++ b/proposed.py
@@ -2,5 +2,5 @@
 
 
 def plan(ctx):
-    make = Shell("make", "exit 7", repeatable=True)
+    make = Shell("make", "touch made", repeatable=True)
     return Supervisor(make, goal=Command("test -f made"), require_approval=True, cooldown=0)
','proposed','run again: make','3a95a4c992','{"by": "cmd:sh ~/agent.sh", "before": {"seconds": 0.029242466000141576, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}','{"folder": "{PROJECT}", "origin": "5505240364300650b74f2912a525256d11843160", "before": "5505240364300650b74f2912a525256d11843160", "after": "c9c0d8a12b18685d5468fce55af76308c04cd0c4", "parent": null, "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029242466000141576, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 3a95a4c992`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 3a95a4c992`."}, "notes": []}, "score": 0.0}, "touched": ["make"], "stale": [], "deferred": false}',1.7981998715973904133e+09,1.79819987159739089017e+09);
INSERT INTO "changes" VALUES('{PROJECT}','4441eec6','policy','chat','session_reset in chat. A warning, added to the prompt, may prevent it.','+lesson = Tasks like this have failed with "The session was reset". Rule that out before you answer.
','proposed','',NULL,'{}','{"tweak": {"before": {}, "after": {}, "lesson": "Tasks like this have failed with \"The session was reset\". Rule that out before you answer."}, "category": "lessons", "pattern_id": "d8e7ebe671", "frequency": 2, "goal": "success", "ceiling": 1.0, "learnt_from": [], "version": 0, "alpha": 0.0, "replays": [], "version_without": 0}',1.79819987170082378393e+09,1.79819987170082449916e+09);
INSERT INTO "changes" VALUES('{PROJECT}','305eb4c7','policy','summarise','rate_limit in summarise. Waiting longer may outlast the limit.','-retries = 0
+retries = 2
-backoff = 1.0
+backoff = 2.0
','applied','On trial, not decided yet: 7 of 7 tasks passed with it, and 0 of 5 tasks passed without.',NULL,'{"verdict": "undecided", "pairs": 4, "old": {"tasks": 5, "successes": 0, "mean_spent": null}, "new": {"tasks": 7, "successes": 7, "mean_spent": null}}','{"tweak": {"before": {"retries": 0, "backoff": 1.0}, "after": {"retries": 2, "backoff": 2.0}, "lesson": ""}, "category": "retry_logic", "pattern_id": "5af4653f50", "frequency": 3, "goal": "success", "ceiling": 1.0, "learnt_from": [], "version": 1, "alpha": 0.025, "replays": [], "version_without": 0}',1.79819987171856236459e+09,1.79819987172396469118e+09);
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
INSERT INTO "events" VALUES('25b7b84f56',1,1.7981998650591847896e+09,'RunStarted','{"run_id": "25b7b84f56", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('25b7b84f56',2,1.79819986530157852177e+09,'BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('25b7b84f56',3,1.79819986530405616755e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration.", "warning": false}');
INSERT INTO "events" VALUES('25b7b84f56',4,1.79819986532443451881e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('25b7b84f56',5,1.79819986541921591756e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('25b7b84f56',6,1.79819986556841015816e+09,'AttemptFinished','{"node": "fix", "iteration": 1, "kind": "checked", "score": 0.0, "passed": false, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('25b7b84f56',7,1.79819986561177706718e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('25b7b84f56',8,1.79819986573284268382e+09,'AttemptFinished','{"node": "fix", "iteration": 2, "kind": "checked", "score": 0.0, "passed": false, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('25b7b84f56',9,1.79819986576916289325e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('25b7b84f56',10,1.79819986592261862757e+09,'AttemptFinished','{"node": "fix", "iteration": 3, "kind": "checked", "score": 0.0, "passed": false, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing."}');
INSERT INTO "events" VALUES('25b7b84f56',11,1.79819986592829561232e+09,'InterventionTriggered','{"node": "fix", "reason": "the score has stopped rising", "root_cause": "The result is wrong: It printed nothing."}');
INSERT INTO "events" VALUES('25b7b84f56',12,1.7981998659437930584e+09,'TaskModified','{"node": "fix", "technique": "abstraction_shift", "change": "the trace first"}');
INSERT INTO "events" VALUES('25b7b84f56',13,1.79819986598779273036e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('25b7b84f56',14,1.79819986629285287864e+09,'AttemptFinished','{"node": "fix", "iteration": 4, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('25b7b84f56',15,1.79819986637697243692e+09,'Applied','{"node": "fix", "paths": ["number"]}');
INSERT INTO "events" VALUES('25b7b84f56',16,1.79819986638503575325e+09,'RunFinished','{"run_id": "25b7b84f56", "status": "success"}');
INSERT INTO "events" VALUES('2e49639036',1,1.79819986820479249959e+09,'RunStarted','{"run_id": "2e49639036", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('2e49639036',2,1.79819986820986413948e+09,'NodeChanged','{"node": "once", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',3,1.79819986823652124409e+09,'NodeChanged','{"node": "once", "kind": "Shell", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',4,1.79819986823653173452e+09,'NodeChanged','{"node": "loop", "kind": "While", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',5,1.79819986824073600774e+09,'NodeChanged','{"node": "loop[1]", "kind": "Iteration", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',6,1.79819986824074578291e+09,'NodeChanged','{"node": "loop[1]/count", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',7,1.79819986825757360459e+09,'NodeChanged','{"node": "loop[1]/count", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',8,1.79819986825758409499e+09,'NodeChanged','{"node": "loop[1]", "kind": "Iteration", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',9,1.79819986826581835743e+09,'NodeChanged','{"node": "loop[2]", "kind": "Iteration", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',10,1.79819986826583600044e+09,'NodeChanged','{"node": "loop[2]/count", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',11,1.79819986827468681332e+09,'NodeChanged','{"node": "loop[2]/count", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',12,1.79819986827469563482e+09,'NodeChanged','{"node": "loop[2]", "kind": "Iteration", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',13,1.79819986827648067469e+09,'NodeChanged','{"node": "loop", "kind": "While", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',14,1.79819986827649283406e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "waiting", "detail": "Which colour?"}');
INSERT INTO "events" VALUES('2e49639036',15,1.79819986828144335743e+09,'RunFinished','{"run_id": "2e49639036", "status": "human_needed"}');
INSERT INTO "events" VALUES('2e49639036',16,1.79819986835934782025e+09,'RunStarted','{"run_id": "2e49639036", "limits": "12 attempts per task; $5 and 2h in all", "resumed": true}');
INSERT INTO "events" VALUES('2e49639036',17,1.79819986836548829076e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',18,1798199868.3655,'NodeChanged','{"node": "ask", "kind": "Human", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',19,1.79819986836551952359e+09,'NodeChanged','{"node": "ship", "kind": "Phase", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',20,1.79819986836553812026e+09,'NodeChanged','{"node": "ship/go", "kind": "Approve", "status": "waiting", "detail": "Ship it?"}');
INSERT INTO "events" VALUES('2e49639036',21,1.79819986836554455761e+09,'NodeChanged','{"node": "ship", "kind": "Phase", "status": "waiting", "detail": ""}');
INSERT INTO "events" VALUES('2e49639036',22,1.79819986836739969257e+09,'RunFinished','{"run_id": "2e49639036", "status": "human_needed"}');
INSERT INTO "events" VALUES('3a95a4c992',1,1.79819987019007921213e+09,'RunStarted','{"run_id": "3a95a4c992", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('3a95a4c992',2,1.7981998702012636661e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('3a95a4c992',3,1.798199870225707531e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "failed", "detail": "`exit 7` exited with 7."}');
INSERT INTO "events" VALUES('3a95a4c992',4,1798199870.25305,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('3a95a4c992',5,1.7981998702569072247e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "analyze"}');
INSERT INTO "events" VALUES('3a95a4c992',6,1.79819987029554986951e+09,'PlanAnalyzed','{"trigger": "failure", "rewrite": true, "reason": "make: `exit 7` exited with 7."}');
INSERT INTO "events" VALUES('3a95a4c992',7,1.79819987041352820399e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "rewrite"}');
INSERT INTO "events" VALUES('3a95a4c992',8,1.79819987159452462192e+09,'AttemptFinished','{"node": "[rewrite]", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "It renders, and weakens nothing."}');
INSERT INTO "events" VALUES('3a95a4c992',9,1.79819987160167765617e+09,'RewriteChanged','{"change_id": "0962caed", "status": "proposed", "result": "By cmd:sh ~/agent.sh: Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in proposed.py"}');
INSERT INTO "events" VALUES('3a95a4c992',10,1.79819987160411524779e+09,'RunFinished','{"run_id": "3a95a4c992", "status": "human_needed"}');
INSERT INTO "events" VALUES('75b855234c',1,1.79819986719771862031e+09,'RunStarted','{"run_id": "75b855234c", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('75b855234c',2,1.79819986720253539086e+09,'NodeChanged','{"node": "first", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('75b855234c',3,1.79819986731373381615e+09,'BaselineTaken','{"node": "first", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing."}');
INSERT INTO "events" VALUES('75b855234c',4,1.79819986731771349905e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, /tasks.yaml.", "warning": false}');
INSERT INTO "events" VALUES('75b855234c',5,1.79819986734830069546e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('75b855234c',6,1.79819986737947034834e+09,'AgentAsked','{"node": "first", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('75b855234c',7,1.79819986759884405135e+09,'AttemptFinished','{"node": "first", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('75b855234c',8,1.79819986761186075214e+09,'Applied','{"node": "first", "paths": ["first"]}');
INSERT INTO "events" VALUES('75b855234c',9,1.79819986761318397526e+09,'NodeChanged','{"node": "first", "kind": "Agent", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('75b855234c',10,1.79819986761321830748e+09,'NodeChanged','{"node": "second", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('75b855234c',11,1.79819986771735548973e+09,'BaselineTaken','{"node": "second", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done second\n  It printed nothing."}');
INSERT INTO "events" VALUES('75b855234c',12,1.79819986774089288716e+09,'AgentAsked','{"node": "second", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('75b855234c',13,1.79819986791302204127e+09,'AttemptFinished','{"node": "second", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('75b855234c',14,1.79819986794041275978e+09,'Applied','{"node": "second", "paths": ["second"]}');
INSERT INTO "events" VALUES('75b855234c',15,1.79819986796403574942e+09,'NodeChanged','{"node": "second", "kind": "Agent", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('75b855234c',16,1798199868.12797,'RunFinished','{"run_id": "75b855234c", "status": "success"}');
INSERT INTO "events" VALUES('9b17e5d4b6',1,1.7981998683862829208e+09,'RunStarted','{"run_id": "9b17e5d4b6", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('9b17e5d4b6',2,1.79819986839780426024e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('9b17e5d4b6',3,1.79819986842176055908e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "failed", "detail": "`exit 7` exited with 7."}');
INSERT INTO "events" VALUES('9b17e5d4b6',4,1.79819986846006393431e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('9b17e5d4b6',5,1.79819986846369814876e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "analyze"}');
INSERT INTO "events" VALUES('9b17e5d4b6',6,1.79819986849698281285e+09,'PlanAnalyzed','{"trigger": "failure", "rewrite": true, "reason": "make: `exit 7` exited with 7."}');
INSERT INTO "events" VALUES('9b17e5d4b6',7,1.79819986857984805105e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "rewrite"}');
INSERT INTO "events" VALUES('9b17e5d4b6',8,1.79819986999047636989e+09,'AttemptFinished','{"node": "[rewrite]", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "It renders, and weakens nothing."}');
INSERT INTO "events" VALUES('9b17e5d4b6',9,1.79819987000249981883e+09,'RewriteChanged','{"change_id": "ae847d37", "status": "applied", "result": "By cmd:sh ~/agent.sh: Replaced `make = Shell(\"make\", \"exit 7\", repeatable=True)` with `make = Shell(\"make\", \"touch made\", repeatable=True)` in healed.py"}');
INSERT INTO "events" VALUES('9b17e5d4b6',10,1.79819987001725625991e+09,'Notice','{"text": "Switching to rewrite ae847d37.", "warning": false}');
INSERT INTO "events" VALUES('9b17e5d4b6',11,1.79819987002308201784e+09,'PlanEdited','{"kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}');
INSERT INTO "events" VALUES('9b17e5d4b6',12,1.79819987002309370034e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('9b17e5d4b6',13,1.79819987002310132978e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('9b17e5d4b6',14,1.79819987005151963235e+09,'NodeChanged','{"node": "make", "kind": "Shell", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('9b17e5d4b6',15,1.79819987016972064977e+09,'RewriteChanged','{"change_id": "ae847d37", "status": "verified", "result": "The goal `test -f made` passes. `selfmend rollback ae847d37` restores your version."}');
INSERT INTO "events" VALUES('9b17e5d4b6',16,1.79819987017099022861e+09,'RunFinished','{"run_id": "9b17e5d4b6", "status": "success"}');
INSERT INTO "events" VALUES('e7df5f3657',1,1.79819986651739215847e+09,'RunStarted','{"run_id": "e7df5f3657", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('e7df5f3657',2,1.79819986679965209959e+09,'BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done held\n  It printed nothing."}');
INSERT INTO "events" VALUES('e7df5f3657',3,1.79819986680701279641e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration.", "warning": false}');
INSERT INTO "events" VALUES('e7df5f3657',4,1.79819986684393811225e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('e7df5f3657',5,1.79819986687758350376e+09,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('e7df5f3657',6,1.79819986710190033918e+09,'AttemptFinished','{"node": "fix", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('e7df5f3657',7,1.79819986710684084898e+09,'RunFinished','{"run_id": "e7df5f3657", "status": "success"}');
INSERT INTO "events" VALUES('fe1f5ba6de',1,1.79819987232126498222e+09,'RunStarted','{"run_id": "fe1f5ba6de", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('fe1f5ba6de',2,1.79819987245208406448e+09,'JobClaimed','{"node": "fix", "worker": "worker:1", "taken_over": false}');
INSERT INTO "events" VALUES('fe1f5ba6de',3,1.79819987255928850173e+09,'BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done away\n  It printed nothing."}');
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
INSERT INTO "interventions" VALUES('25b7b84f56','fix',1,'{PROJECT}',1.79819986593935418131e+09,'ec58dd9b77ddb920e6d60ee28f9ec91a1b3d01882ac96f6b29364f1189eda4d2','abstraction_shift','fixed','wrong','cmd:sh ~/agent.sh',1,1,1,NULL,'{"round": 1, "expert": 1, "after": 3, "technique": "abstraction_shift", "diagnosis": {"trouble": "wrong", "issue_type": "unknown", "root_cause": "The result is wrong: It printed nothing.", "suggested_approaches": ["study examples"], "confidence": 0.4, "asked": false, "by_model": false}, "rung": 0, "base": 1, "steps": [{"advice": "", "task": null, "targets": [], "fresh": false, "prune": false, "hide": false, "examples": false, "reasoning": "trace", "whole_files": false, "next_agent": false, "title": ""}], "first": null, "question": null, "declined": [], "usage": {"calls": 0, "input_tokens": null, "output_tokens": null, "cost_usd": null}}');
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
INSERT INTO "journal" VALUES('25b7b84f56',1,'version','"f7d09010577b0a9f"');
INSERT INTO "journal" VALUES('25b7b84f56',2,'check:f7d09010577b0a9f:fix','[{"cmd": "grep -qx 4 number"}]');
INSERT INTO "journal" VALUES('25b7b84f56',3,'shape:fix','{"kind": "Agent", "label": "Do <stuck>.", "position": [0], "fingerprint": "d47cd549b37a962c", "version": "f7d09010577b0a9f", "orphaned": false}');
INSERT INTO "journal" VALUES('25b7b84f56',4,'node:fix','{"status": "running", "fingerprint": "d47cd549b37a962c"}');
INSERT INTO "journal" VALUES('25b7b84f56',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('25b7b84f56',6,'round:fix','{"node": "fix", "number": 1, "revision": "011a2da6cda5e91b", "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "start": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qx 4 number"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('25b7b84f56',7,'draft:fix:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "479e0007c0612a7efa34ad6c430529df52a7caae", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('25b7b84f56',8,'draft:fix:1','{"round": 1, "turn": 1, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 1, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "479e0007c0612a7efa34ad6c430529df52a7caae", "snapshot": "c55c566759c70810c08524bc40b2bcd1ad9d6b7e", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('25b7b84f56',9,'draft:fix:1','{"round": 1, "turn": 2, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 2, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 3, "reply": "", "before": "c55c566759c70810c08524bc40b2bcd1ad9d6b7e", "snapshot": "76bb46f6142ce52019bd1a749c7fd1c6470202f5", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('25b7b84f56',10,'draft:fix:1','{"round": 1, "turn": 3, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": "abstraction_shift", "parent": 1, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 4, "reply": "", "before": "479e0007c0612a7efa34ad6c430529df52a7caae", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('25b7b84f56',11,'move:1','{"number": 1, "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "after": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "edit": {"node": "fix", "round": 1, "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "commands": ["grep -qx 4 number"]}, "done": false}');
INSERT INTO "journal" VALUES('25b7b84f56',12,'move:1','{"number": 1, "before": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "after": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "edit": {"node": "fix", "round": 1, "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "snapshot": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "commands": ["grep -qx 4 number"]}, "done": true}');
INSERT INTO "journal" VALUES('25b7b84f56',13,'round:fix','{"node": "fix", "number": 1, "revision": "011a2da6cda5e91b", "project": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "origin": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "start": "a925a1e8b06d98b75aa5b0939f1b0270e0176765", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\ngrep -qx 4 number\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qx 4 number", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qx 4 number"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 4, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('25b7b84f56',14,'node:fix','{"status": "done", "fingerprint": "d47cd549b37a962c", "output": "", "ending": {"status": "success", "recommendation": "Attempt 4 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('2e49639036',1,'version','"92695b3eeefb233b"');
INSERT INTO "journal" VALUES('2e49639036',2,'shape:once','{"kind": "Shell", "label": "echo x >> effects", "position": [0, 0], "fingerprint": "ad57ddbb19ea7afb", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',3,'shape:loop','{"kind": "While", "label": "", "position": [0, 1], "fingerprint": "c8d3e7811ab89526", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',4,'shape:loop[1]','{"kind": "Iteration", "label": "", "position": [1], "fingerprint": "d288765245f5c933", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',5,'shape:loop[1]/count','{"kind": "Call", "label": "count", "position": [0], "fingerprint": "eb4ec315ee7ac023", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',6,'shape:ask','{"kind": "Human", "label": "Which colour?", "position": [0, 2], "fingerprint": "be79884ac081bf06", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',7,'shape:ship','{"kind": "Phase", "label": "", "position": [0, 3], "fingerprint": "fe3ad3340c532705", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',8,'shape:ship/go','{"kind": "Approve", "label": "Ship it?", "position": [0], "fingerprint": "c2b00ed8b29a88cd", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',9,'shape:ship/receipt','{"kind": "Call", "label": "receipt", "position": [1], "fingerprint": "e12061e54943ce39", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',10,'node:once','{"status": "running", "fingerprint": "ad57ddbb19ea7afb", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('2e49639036',11,'node:once','{"status": "done", "fingerprint": "ad57ddbb19ea7afb", "output": ""}');
INSERT INTO "journal" VALUES('2e49639036',12,'node:loop','{"status": "running", "fingerprint": "c8d3e7811ab89526"}');
INSERT INTO "journal" VALUES('2e49639036',13,'node:loop','{"status": "running", "fingerprint": "c8d3e7811ab89526", "iteration": 1}');
INSERT INTO "journal" VALUES('2e49639036',14,'node:loop[1]','{"status": "running", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('2e49639036',15,'node:loop[1]/count','{"status": "running", "fingerprint": "eb4ec315ee7ac023", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('2e49639036',16,'state:1','{"key": "count", "value": 1, "node": "loop[1]/count", "at": 1798199868.2572403, "deleted": false}');
INSERT INTO "journal" VALUES('2e49639036',17,'node:loop[1]/count','{"status": "done", "fingerprint": "eb4ec315ee7ac023"}');
INSERT INTO "journal" VALUES('2e49639036',18,'node:loop[1]','{"status": "done", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('2e49639036',19,'node:loop','{"status": "running", "fingerprint": "c8d3e7811ab89526", "iteration": 2}');
INSERT INTO "journal" VALUES('2e49639036',20,'shape:loop[2]','{"kind": "Iteration", "label": "", "position": [2], "fingerprint": "d288765245f5c933", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',21,'shape:loop[2]/count','{"kind": "Call", "label": "count", "position": [0], "fingerprint": "eb4ec315ee7ac023", "version": "92695b3eeefb233b", "orphaned": false}');
INSERT INTO "journal" VALUES('2e49639036',22,'node:loop[2]','{"status": "running", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('2e49639036',23,'node:loop[2]/count','{"status": "running", "fingerprint": "eb4ec315ee7ac023", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('2e49639036',24,'state:2','{"key": "count", "value": 2, "node": "loop[2]/count", "at": 1798199868.2744408, "deleted": false}');
INSERT INTO "journal" VALUES('2e49639036',25,'node:loop[2]/count','{"status": "done", "fingerprint": "eb4ec315ee7ac023"}');
INSERT INTO "journal" VALUES('2e49639036',26,'node:loop[2]','{"status": "done", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('2e49639036',27,'node:loop','{"status": "done", "fingerprint": "c8d3e7811ab89526", "output": "condition", "iteration": 2}');
INSERT INTO "journal" VALUES('2e49639036',28,'node:ask','{"status": "waiting", "fingerprint": "be79884ac081bf06", "output": {"version": "92695b3eeefb233b", "words": "7ef198d91437eec2"}, "detail": "Which colour?"}');
INSERT INTO "journal" VALUES('2e49639036',29,'answers taken',1);
INSERT INTO "journal" VALUES('2e49639036',30,'node:ask','{"fingerprint": "be79884ac081bf06", "output": {"version": "92695b3eeefb233b", "words": "7ef198d91437eec2"}, "answers": ["blue"]}');
INSERT INTO "journal" VALUES('2e49639036',31,'version','"92695b3eeefb233b"');
INSERT INTO "journal" VALUES('2e49639036',32,'node:ask','{"status": "done", "fingerprint": "be79884ac081bf06", "output": "blue"}');
INSERT INTO "journal" VALUES('2e49639036',33,'node:ship','{"status": "running", "fingerprint": "fe3ad3340c532705"}');
INSERT INTO "journal" VALUES('2e49639036',34,'node:ship/go','{"status": "waiting", "fingerprint": "c2b00ed8b29a88cd", "output": {"version": "92695b3eeefb233b", "words": "3c815bf4b364a8cc"}, "detail": "Ship it?", "choices": ["yes", "no"]}');
INSERT INTO "journal" VALUES('2e49639036',35,'node:ship','{"status": "waiting", "fingerprint": "fe3ad3340c532705"}');
INSERT INTO "journal" VALUES('3a95a4c992',1,'inheritance','{"change": null, "arm": "new", "counted": false}');
INSERT INTO "journal" VALUES('3a95a4c992',2,'mark','{"version": "5505240364300650b74f2912a525256d11843160", "metrics": {"seconds": 0.00890073000027769, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {}}');
INSERT INTO "journal" VALUES('3a95a4c992',3,'version','"af2977462985a57f"');
INSERT INTO "journal" VALUES('3a95a4c992',4,'check:af2977462985a57f:[goal]','[{"cmd": "test -f made"}]');
INSERT INTO "journal" VALUES('3a95a4c992',5,'shape:make','{"kind": "Shell", "label": "exit 7", "position": [0], "fingerprint": "b1ebc46904c2f244", "version": "af2977462985a57f", "orphaned": false}');
INSERT INTO "journal" VALUES('3a95a4c992',6,'node:make','{"status": "running", "fingerprint": "b1ebc46904c2f244", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('3a95a4c992',7,'node:make','{"status": "failed", "fingerprint": "b1ebc46904c2f244", "detail": "`exit 7` exited with 7."}');
INSERT INTO "journal" VALUES('3a95a4c992',8,'case','{"number": 1, "version": "5505240364300650b74f2912a525256d11843160", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029242466000141576, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 3a95a4c992`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 3a95a4c992`."}, "notes": []}, "score": 0.0}, "change": "0962caed", "start": "", "closed": false}');
INSERT INTO "journal" VALUES('3a95a4c992',9,'analysis:1','{"trigger": "failure", "node": "make", "rewrite": true, "reason": "make: `exit 7` exited with 7.", "by": "rule", "version": "5505240364300650b74f2912a525256d11843160", "frame": 3, "metrics": {"seconds": 0.029242466000141576, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}');
INSERT INTO "journal" VALUES('3a95a4c992',10,'case','{"number": 1, "version": "5505240364300650b74f2912a525256d11843160", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029242466000141576, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 3a95a4c992`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 3a95a4c992`."}, "notes": []}, "score": 0.0}, "change": "0962caed", "start": "fd585848d685bc106e1d89cba308215238530706", "closed": false}');
INSERT INTO "journal" VALUES('3a95a4c992',11,'draft:[rewrite]:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "fd585848d685bc106e1d89cba308215238530706", "snapshot": "8ed452add5693a323f08919fc9be8a883b7856e9", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('3a95a4c992',12,'case','{"number": 1, "version": "5505240364300650b74f2912a525256d11843160", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029242466000141576, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 3a95a4c992`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 3a95a4c992`."}, "notes": []}, "score": 0.0}, "change": "0962caed", "start": "fd585848d685bc106e1d89cba308215238530706", "closed": true}');
INSERT INTO "journal" VALUES('75b855234c',1,'version','"85a7f2fffb4a0a3c"');
INSERT INTO "journal" VALUES('75b855234c',2,'check:85a7f2fffb4a0a3c:first','[{"cmd": "grep -qs done first"}]');
INSERT INTO "journal" VALUES('75b855234c',3,'check:85a7f2fffb4a0a3c:second','[{"cmd": "grep -qs done second"}]');
INSERT INTO "journal" VALUES('75b855234c',4,'shape:first','{"kind": "Agent", "label": "Do <first>.", "position": [0], "fingerprint": "4a81eb5b6f39af45", "version": "85a7f2fffb4a0a3c", "orphaned": false}');
INSERT INTO "journal" VALUES('75b855234c',5,'shape:second','{"kind": "Agent", "label": "Do <second>.", "position": [1], "fingerprint": "34874784df58d14f", "version": "85a7f2fffb4a0a3c", "orphaned": false}');
INSERT INTO "journal" VALUES('75b855234c',6,'node:first','{"status": "running", "fingerprint": "4a81eb5b6f39af45"}');
INSERT INTO "journal" VALUES('75b855234c',7,'policy:first','{"task_type": "first", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('75b855234c',8,'round:first','{"node": "first", "number": 1, "revision": "672dcfcd0fad18ab", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done first", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done first"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('75b855234c',9,'draft:first:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('75b855234c',10,'move:1','{"number": 1, "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "after": "6d97a459166634f634936f7348b9f49b96cc5b65", "edit": {"node": "first", "round": 1, "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "commands": ["grep -qs done first"]}, "done": false}');
INSERT INTO "journal" VALUES('75b855234c',11,'move:1','{"number": 1, "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "after": "6d97a459166634f634936f7348b9f49b96cc5b65", "edit": {"node": "first", "round": 1, "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "6d97a459166634f634936f7348b9f49b96cc5b65", "commands": ["grep -qs done first"]}, "done": true}');
INSERT INTO "journal" VALUES('75b855234c',12,'round:first','{"node": "first", "number": 1, "revision": "672dcfcd0fad18ab", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done first", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done first"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('75b855234c',13,'node:first','{"status": "done", "fingerprint": "4a81eb5b6f39af45", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "first", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('75b855234c',14,'node:second','{"status": "running", "fingerprint": "34874784df58d14f"}');
INSERT INTO "journal" VALUES('75b855234c',15,'policy:second','{"task_type": "second", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('75b855234c',16,'round:second','{"node": "second", "number": 1, "revision": "945bef0d31073e07", "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "start": "6d97a459166634f634936f7348b9f49b96cc5b65", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done second\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done second", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done second"], "siblings": [], "moves_seen": 1, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('75b855234c',17,'draft:second:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "6d97a459166634f634936f7348b9f49b96cc5b65", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('75b855234c',18,'move:2','{"number": 2, "before": "6d97a459166634f634936f7348b9f49b96cc5b65", "after": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "edit": {"node": "second", "round": 1, "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "commands": ["grep -qs done second"]}, "done": false}');
INSERT INTO "journal" VALUES('75b855234c',19,'move:2','{"number": 2, "before": "6d97a459166634f634936f7348b9f49b96cc5b65", "after": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "edit": {"node": "second", "round": 1, "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "snapshot": "494f18c9c53cd0dc9188d8f3390bb30de013b656", "commands": ["grep -qs done second"]}, "done": true}');
INSERT INTO "journal" VALUES('75b855234c',20,'round:second','{"node": "second", "number": 1, "revision": "945bef0d31073e07", "project": "6d97a459166634f634936f7348b9f49b96cc5b65", "origin": "6d97a459166634f634936f7348b9f49b96cc5b65", "start": "6d97a459166634f634936f7348b9f49b96cc5b65", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done second\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done second", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done second"], "siblings": [], "moves_seen": 1, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('75b855234c',21,'node:second','{"status": "done", "fingerprint": "34874784df58d14f", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "second", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('9b17e5d4b6',1,'inheritance','{"change": null, "arm": "new", "counted": false}');
INSERT INTO "journal" VALUES('9b17e5d4b6',2,'mark','{"version": "4537770c4b20e668a6d62818253d2e98fee909be", "metrics": {"seconds": 0.009022017999996024, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {}}');
INSERT INTO "journal" VALUES('9b17e5d4b6',3,'version','"bb331484b704b740"');
INSERT INTO "journal" VALUES('9b17e5d4b6',4,'check:bb331484b704b740:[goal]','[{"cmd": "test -f made"}]');
INSERT INTO "journal" VALUES('9b17e5d4b6',5,'shape:make','{"kind": "Shell", "label": "exit 7", "position": [0], "fingerprint": "b1ebc46904c2f244", "version": "bb331484b704b740", "orphaned": false}');
INSERT INTO "journal" VALUES('9b17e5d4b6',6,'node:make','{"status": "running", "fingerprint": "b1ebc46904c2f244", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('9b17e5d4b6',7,'node:make','{"status": "failed", "fingerprint": "b1ebc46904c2f244", "detail": "`exit 7` exited with 7."}');
INSERT INTO "journal" VALUES('9b17e5d4b6',8,'case','{"number": 1, "version": "4537770c4b20e668a6d62818253d2e98fee909be", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029248996999740484, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 9b17e5d4b6`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 9b17e5d4b6`."}, "notes": []}, "score": 0.0}, "change": "ae847d37", "start": "", "closed": false}');
INSERT INTO "journal" VALUES('9b17e5d4b6',9,'analysis:1','{"trigger": "failure", "node": "make", "rewrite": true, "reason": "make: `exit 7` exited with 7.", "by": "rule", "version": "4537770c4b20e668a6d62818253d2e98fee909be", "frame": 3, "metrics": {"seconds": 0.029248996999740484, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}');
INSERT INTO "journal" VALUES('9b17e5d4b6',10,'case','{"number": 1, "version": "4537770c4b20e668a6d62818253d2e98fee909be", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029248996999740484, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 9b17e5d4b6`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 9b17e5d4b6`."}, "notes": []}, "score": 0.0}, "change": "ae847d37", "start": "f3dd693954d2283eb89a2d444592d4cbc7c5089d", "closed": false}');
INSERT INTO "journal" VALUES('9b17e5d4b6',11,'draft:[rewrite]:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "f3dd693954d2283eb89a2d444592d4cbc7c5089d", "snapshot": "78884f5f879041c1c26e0325b8120f3b645ef065", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('9b17e5d4b6',12,'case','{"number": 1, "version": "4537770c4b20e668a6d62818253d2e98fee909be", "trouble": {"trigger": "failure", "message": "`exit 7` exited with 7.", "metrics": {"seconds": 0.029248996999740484, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: `exit 7` exited with 7.\nPut that right, then `selfmend resume 9b17e5d4b6`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "`exit 7` exited with 7.", "suggestion": "Put that right, then `selfmend resume 9b17e5d4b6`."}, "notes": []}, "score": 0.0}, "change": "ae847d37", "start": "f3dd693954d2283eb89a2d444592d4cbc7c5089d", "closed": true}');
INSERT INTO "journal" VALUES('9b17e5d4b6',13,'judges','"f3dd693954d2283eb89a2d444592d4cbc7c5089d"');
INSERT INTO "journal" VALUES('9b17e5d4b6',14,'mark','{"version": "e5a2c5da58bcbd35a8ef85dbe543acca95f35b64", "metrics": {"seconds": 1.631097766000039, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {"[rewrite]": 1}}');
INSERT INTO "journal" VALUES('9b17e5d4b6',15,'edit','{"kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}');
INSERT INTO "journal" VALUES('9b17e5d4b6',16,'version','"7e8302025bd954fb"');
INSERT INTO "journal" VALUES('9b17e5d4b6',17,'check:7e8302025bd954fb:[goal]','[{"cmd": "test -f made"}]');
INSERT INTO "journal" VALUES('9b17e5d4b6',18,'shape:make','{"kind": "Shell", "label": "touch made", "position": [0], "fingerprint": "38a58ea4ed4a896a", "version": "7e8302025bd954fb", "orphaned": false}');
INSERT INTO "journal" VALUES('9b17e5d4b6',19,'node:make','{"fingerprint": "b1ebc46904c2f244"}');
INSERT INTO "journal" VALUES('9b17e5d4b6',20,'node:make','{"status": "running", "fingerprint": "38a58ea4ed4a896a", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('9b17e5d4b6',21,'node:make','{"status": "done", "fingerprint": "38a58ea4ed4a896a", "output": ""}');
INSERT INTO "journal" VALUES('e7df5f3657',1,'version','"b3dfc71a6c1456cd"');
INSERT INTO "journal" VALUES('e7df5f3657',2,'check:b3dfc71a6c1456cd:fix','[{"cmd": "grep -qs done held"}]');
INSERT INTO "journal" VALUES('e7df5f3657',3,'shape:fix','{"kind": "Agent", "label": "Do <held>.", "position": [0], "fingerprint": "d822b043f587819b", "version": "b3dfc71a6c1456cd", "orphaned": false}');
INSERT INTO "journal" VALUES('e7df5f3657',4,'node:fix','{"status": "running", "fingerprint": "d822b043f587819b"}');
INSERT INTO "journal" VALUES('e7df5f3657',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('e7df5f3657',6,'round:fix','{"node": "fix", "number": 1, "revision": "4e22ac9910682839", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done held\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done held", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done held"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('e7df5f3657',7,'draft:fix:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "snapshot": "361d312f3c91772b627ea793e461fa3cd25af58c", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('e7df5f3657',8,'round:fix','{"node": "fix", "number": 1, "revision": "4e22ac9910682839", "project": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "origin": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "start": "ace6d6eaa1cee80ea2913a5e1a76f0f1ae6d2eda", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done held\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done held", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done held"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('e7df5f3657',9,'node:fix','{"status": "done", "fingerprint": "d822b043f587819b", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('fe1f5ba6de',1,'version','"74da65afa37ae6e6"');
INSERT INTO "journal" VALUES('fe1f5ba6de',2,'check:74da65afa37ae6e6:fix','[{"cmd": "grep -qs done away"}]');
INSERT INTO "journal" VALUES('fe1f5ba6de',3,'shape:fix','{"kind": "Agent", "label": "Do <away>.", "position": [0], "fingerprint": "30c713cbd6ff2403", "version": "74da65afa37ae6e6", "orphaned": false}');
INSERT INTO "journal" VALUES('fe1f5ba6de',4,'node:fix','{"status": "running", "fingerprint": "30c713cbd6ff2403"}');
INSERT INTO "journal" VALUES('fe1f5ba6de',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('fe1f5ba6de',6,'notes:fe1f5ba6de-8fda8fc88dec',1);
INSERT INTO "journal" VALUES('fe1f5ba6de',7,'round:fix','{"node": "fix", "number": 1, "revision": "a2dd8806abea4d4f", "project": "fd585848d685bc106e1d89cba308215238530706", "origin": "fd585848d685bc106e1d89cba308215238530706", "start": "fd585848d685bc106e1d89cba308215238530706", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done away\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done away", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done away"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('fe1f5ba6de',8,'notes:fe1f5ba6de-8fda8fc88dec',3);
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
INSERT INTO "leases" VALUES('fe1f5ba6de','fix','fe1f5ba6de-8fda8fc88dec','816426fc625d6f00','{"version": "0.1.0", "folder": "shop", "fields": {"node": "fix", "task": "Do <away>.", "check": null, "agents": ["cmd:sh ~/agent.sh"], "revision": "a2dd8806abea4d4f", "files": true, "standalone": true, "folder": "", "system": "", "output": null, "permissions": {"max_turns": null, "mode": null, "allowed_tools": [], "denied_tools": []}, "protect": [], "agent_timeout": 1200, "max_attempts": null, "answers": [], "others": {}, "intercepted": false}, "checks": [{"cmd": "grep -qs done away"}], "round": {"node": "fix", "number": 1, "revision": "a2dd8806abea4d4f", "project": "fd585848d685bc106e1d89cba308215238530706", "origin": "fd585848d685bc106e1d89cba308215238530706", "start": "", "baseline": {"score": 0.0, "feedback": "", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done away"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done away", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}, "limits": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done away", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}, "memory": {"agent": null, "round:fix": null, "policy:fix": {"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}}}',1,6);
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
INSERT INTO "notes" VALUES('fe1f5ba6de','fe1f5ba6de-8fda8fc88dec',1,'event','JobClaimed','{"node": "fix", "worker": "worker:1", "taken_over": false}');
INSERT INTO "notes" VALUES('fe1f5ba6de','fe1f5ba6de-8fda8fc88dec',2,'event','BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done away\n  It printed nothing."}');
INSERT INTO "notes" VALUES('fe1f5ba6de','fe1f5ba6de-8fda8fc88dec',3,'entry','round:fix','{"node": "fix", "number": 1, "revision": "a2dd8806abea4d4f", "project": "fd585848d685bc106e1d89cba308215238530706", "origin": "fd585848d685bc106e1d89cba308215238530706", "start": "fd585848d685bc106e1d89cba308215238530706", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done away\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done away", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done away"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "notes" VALUES('fe1f5ba6de','fe1f5ba6de-8fda8fc88dec',4,'event','Notice','{"text": "Protected: 0 test files, the runner''s configuration.", "warning": false}');
INSERT INTO "notes" VALUES('fe1f5ba6de','fe1f5ba6de-8fda8fc88dec',5,'event','Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "notes" VALUES('fe1f5ba6de','fe1f5ba6de-8fda8fc88dec',6,'event','AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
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
INSERT INTO "outcomes" VALUES('{PROJECT}','25b7b84f56:fix',1.79819986604578661913e+09,'fix',NULL,'','{"task_type":"fix","source":"selfmend","success":true,"quality":4,"id":"25b7b84f56:fix","at":1798199866.0457866,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":198,"metadata":{"run_id":"25b7b84f56","node":"fix","status":"success","attempts":4,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','e7df5f3657:fix',1.79819986693858647345e+09,'fix',NULL,'','{"task_type":"fix","source":"selfmend","success":true,"quality":5,"id":"e7df5f3657:fix","at":1798199866.9385865,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":65,"metadata":{"run_id":"e7df5f3657","node":"fix","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','75b855234c:first',1.79819986742789459221e+09,'first',NULL,'','{"task_type":"first","source":"selfmend","success":true,"quality":5,"id":"75b855234c:first","at":1798199867.4278946,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":57,"metadata":{"run_id":"75b855234c","node":"first","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','75b855234c:second',1.79819986776527237894e+09,'second',NULL,'','{"task_type":"second","source":"selfmend","success":true,"quality":5,"id":"75b855234c:second","at":1798199867.7652724,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":26,"metadata":{"run_id":"75b855234c","node":"second","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408956e087167c2419e',1.79819987163086509708e+09,'chat',NULL,'other: The session was reset','{"task_type":"chat","source":"chat","success":false,"quality":2,"cost_usd":0.01,"policy_version":0,"error_message":"The session was reset","id":"6637408956e087167c2419e","at":1798199871.630865,"issues":["session_reset"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663740895c29884c3fd8272',1.79819987165251493456e+09,'chat',NULL,'other: The session was reset','{"task_type":"chat","source":"chat","success":false,"quality":2,"cost_usd":0.01,"policy_version":0,"error_message":"The session was reset","id":"663740895c29884c3fd8272","at":1798199871.652515,"issues":["session_reset"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663740895c37359ae025207',1.79819987165272808073e+09,'summarise',NULL,'rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"error_message":"429 Too Many Requests","id":"663740895c37359ae025207","at":1798199871.652728,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663740895ea1c09bb0a1517',1798199871.66263,'summarise',NULL,'rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"error_message":"429 Too Many Requests","id":"663740895ea1c09bb0a1517","at":1798199871.66263,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','663740895eac206f9ff14d2',1.79819987166279101373e+09,'summarise',NULL,'rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"error_message":"429 Too Many Requests","id":"663740895eac206f9ff14d2","at":1798199871.662791,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66374089714579ce173cb0c',1.79819987173897790906e+09,'summarise','305eb4c7','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"305eb4c7","arm":"old","error_message":"429 Too Many Requests","id":"66374089714579ce173cb0c","at":1798199871.738978,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971794ded71ffc96',1.79819987173980498315e+09,'summarise','305eb4c7','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"305eb4c7","arm":"old","error_message":"429 Too Many Requests","id":"6637408971794ded71ffc96","at":1798199871.739805,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66374089718f734adacf765',1.79819987174015808104e+09,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"66374089718f734adacf765","at":1798199871.740158,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971a3ec88161e2d1',1.7981998717404849529e+09,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"6637408971a3ec88161e2d1","at":1798199871.740485,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971b5a0f07d3e984',1.79819987174076890944e+09,'summarise','305eb4c7','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"305eb4c7","arm":"old","error_message":"429 Too Many Requests","id":"6637408971b5a0f07d3e984","at":1798199871.740769,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971c7dc6d0e3c4d0',1798199871.74106,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"6637408971c7dc6d0e3c4d0","at":1798199871.74106,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971d7eb4bf99094a',1.79819987174131608008e+09,'summarise','305eb4c7','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"305eb4c7","arm":"old","error_message":"429 Too Many Requests","id":"6637408971d7eb4bf99094a","at":1798199871.741316,"issues":["rate_limit"]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971e9eb6b0a3608a',1.79819987174160504338e+09,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"6637408971e9eb6b0a3608a","at":1798199871.741605,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','6637408971fa0ec79b54f47',1.79819987174186301237e+09,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"6637408971fa0ec79b54f47","at":1798199871.741863,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66374089720a813f733617c',1.79819987174212694161e+09,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"66374089720a813f733617c","at":1798199871.742127,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66374089721c77180266536',1.79819987174241399758e+09,'summarise','305eb4c7','','{"task_type":"summarise","source":"generic","success":true,"quality":3,"policy_version":1,"trial":"305eb4c7","arm":"new","id":"66374089721c77180266536","at":1798199871.742414,"issues":[]}');
INSERT INTO "outcomes" VALUES('{PROJECT}','66374089722ae9e5fa763f3',1.79819987174264502528e+09,'summarise','305eb4c7','rate_limit 429: <*> Too Many Requests','{"task_type":"summarise","source":"generic","success":false,"quality":2,"policy_version":0,"trial":"305eb4c7","arm":"old","error_message":"429 Too Many Requests","id":"66374089722ae9e5fa763f3","at":1798199871.742645,"issues":["rate_limit"]}');
CREATE TABLE reservations (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	until DOUBLE NOT NULL, 
	cost_usd DOUBLE NOT NULL, 
	tokens BIGINT NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "reservations" VALUES('fe1f5ba6de',1,1798199887.0,0.0,0);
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
INSERT INTO "runs" VALUES('25b7b84f56','{PROJECT}','fix','Do <stuck>.','success','{"task": "Do <stuck>.", "checks": [{"cmd": "grep -qx 4 number"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qx 4 number", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "Attempt 4 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}',1.79819986504812383658e+09,1.36781934500004354049e+00,0);
INSERT INTO "runs" VALUES('e7df5f3657','{PROJECT}','fix','Do <held>.','success','{"task": "Do <held>.", "checks": [{"cmd": "grep -qs done held"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done held", "setup": null, "apply": false, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "fix", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}',1.79819986649580168718e+09,5.96181724999951256904e-01,0);
INSERT INTO "runs" VALUES('75b855234c','{PROJECT}','build','tasks.yaml','success','{"file": "{PROJECT}/tasks.yaml", "text": "tasks:\n  - {id: first, description: Do <first>., check: grep -qs done first}\n  - {id: second, description: Do <second>., check: grep -qs done second, needs: first}\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "2 nodes finished.", "node": null, "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}',1.79819986719359683991e+09,9.42430488000354671385e-01,0);
INSERT INTO "runs" VALUES('2e49639036','{PROJECT}','run','paused.py','human_needed','{"file": "{PROJECT}/paused.py", "text": "from selfmend import Approve, Call, Human, Phase, Shell, While\n\n\ndef count(ctx):\n    ctx.state[\"count\"] = ctx.memories[\"count\"] = ctx.state.get(\"count\", 0) + 1\n    ctx.artifacts[\"note\"] = \"Caf\\u00e9\"\n\n\ndef receipt(ctx):\n    return [ctx.inputs[\"tag\"], ctx.output(\"ask\"), ctx.state[\"count\"], ctx.memories[\"count\"]]\n\n\ndef plan(ctx):\n    return [\n        Shell(\"once\", \"echo x >> effects\"),\n        While(\"loop\", Call(\"count\", count), condition=lambda ctx: ctx.iteration < 2),\n        Human(\"ask\", \"Which colour?\"),\n        Phase(\"ship\", Approve(\"go\", \"Ship it?\"), Call(\"receipt\", receipt)),\n    ]\n", "inputs": {"tag": "v1"}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "human_needed", "recommendation": "ship/go: Ship it?\nAnswer with `selfmend answer 2e49639036 ship/go yes|no`.", "node": "ship/go", "plateau_details": null, "error": null, "notes": []}',1.79819986819775438306e+09,9.19306539999524829909e-02,0);
INSERT INTO "runs" VALUES('9b17e5d4b6','{PROJECT}','run','healed.py','success','{"file": "{PROJECT}/healed.py", "text": "from selfmend import Command, Shell, Supervisor\n\n\ndef plan(ctx):\n    make = Shell(\"make\", \"exit 7\", repeatable=True)\n    return Supervisor(make, goal=Command(\"test -f made\"), require_approval=False, cooldown=0)\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "success", "recommendation": "Every node finished, and the goal `test -f made` passes.", "node": null, "plateau_details": null, "error": null, "notes": []}',1.79819986838297200208e+09,1.786983350999889808e+00,0);
INSERT INTO "runs" VALUES('3a95a4c992','{PROJECT}','run','proposed.py','human_needed','{"file": "{PROJECT}/proposed.py", "text": "from selfmend import Command, Shell, Supervisor\n\n\ndef plan(ctx):\n    make = Shell(\"make\", \"exit 7\", repeatable=True)\n    return Supervisor(make, goal=Command(\"test -f made\"), require_approval=True, cooldown=0)\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "human_needed", "recommendation": "The run stopped for your decision on a rewrite of proposed.py: `selfmend approve 0962caed` or `selfmend reject 0962caed`, then `selfmend resume 3a95a4c992`.", "node": null, "plateau_details": null, "error": null, "notes": []}',1.79819987018664503093e+09,1.41614399900026910472e+00,0);
INSERT INTO "runs" VALUES('fe1f5ba6de','{PROJECT}','fix','Do <away>.','running','{"task": "Do <away>.", "checks": [{"cmd": "grep -qs done away"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "grep -qs done away", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}',NULL,1.79819987231729722021e+09,2.52923169000041525578e-01,0);
CREATE TABLE solutions (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	project TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node)
);
INSERT INTO "solutions" VALUES('25b7b84f56','fix','{PROJECT}',1.79819986632188558574e+09,'{"task": "Do <stuck>.", "signatures": [], "solution": "diff --git a/number b/number\nindex 573541a..b8626c4 100644\n--- a/number\n+++ b/number\n@@ -1 +1 @@\n-0\n+4\n"}');
INSERT INTO "solutions" VALUES('e7df5f3657','fix','{PROJECT}',1.79819986710309052471e+09,'{"task": "Do <held>.", "signatures": [], "solution": "diff --git a/held b/held\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/held\n@@ -0,0 +1 @@\n+done\n"}');
INSERT INTO "solutions" VALUES('75b855234c','first','{PROJECT}',1.79819986759998607633e+09,'{"task": "Do <first>.", "signatures": [], "solution": "diff --git a/first b/first\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+done\n"}');
INSERT INTO "solutions" VALUES('75b855234c','second','{PROJECT}',1.7981998679144918919e+09,'{"task": "Do <second>.", "signatures": [], "solution": "diff --git a/second b/second\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/second\n@@ -0,0 +1 @@\n+done\n"}');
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
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798196400,'','chat','',2,2,4,1.79819987163086509708e+09,1.79819987165251493456e+09,'663740895c29884c3fd8272');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798196400,'','first','',1,0,5,1.79819986742789459221e+09,1.79819986742789459221e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798196400,'','fix','',2,0,9,1.79819986604578661913e+09,1.79819986693858647345e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798196400,'','second','',1,0,5,1.79819986776527237894e+09,1.79819986776527237894e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798196400,'','summarise','',15,8,37,1.79819987165272808073e+09,1.79819987174264502528e+09,'66374089722ae9e5fa763f3');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','chat','',2,2,4,1.79819987163086509708e+09,1.79819987165251493456e+09,'663740895c29884c3fd8272');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','first','',1,0,5,1.79819986742789459221e+09,1.79819986742789459221e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','fix','',2,0,9,1.79819986604578661913e+09,1.79819986693858647345e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','second','',1,0,5,1.79819986776527237894e+09,1.79819986776527237894e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798156800,'','summarise','',15,8,37,1.79819987165272808073e+09,1.79819987174264502528e+09,'66374089722ae9e5fa763f3');
INSERT INTO "tallies" VALUES('{PROJECT}','error',3600,1798196400,'other: The session was reset','','chat',2,2,4,1.79819987163086509708e+09,1.79819987165251493456e+09,'663740895c29884c3fd8272');
INSERT INTO "tallies" VALUES('{PROJECT}','error',3600,1798196400,'rate_limit 429: <*> Too Many Requests','','generic',8,8,16,1.79819987165272808073e+09,1.79819987174264502528e+09,'66374089722ae9e5fa763f3');
INSERT INTO "tallies" VALUES('{PROJECT}','error',86400,1798156800,'other: The session was reset','','chat',2,2,4,1.79819987163086509708e+09,1.79819987165251493456e+09,'663740895c29884c3fd8272');
INSERT INTO "tallies" VALUES('{PROJECT}','error',86400,1798156800,'rate_limit 429: <*> Too Many Requests','','generic',8,8,16,1.79819987165272808073e+09,1.79819987174264502528e+09,'66374089722ae9e5fa763f3');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',3600,1798196400,'rate_limit','summarise','generic',8,8,16,1.79819987165272808073e+09,1.79819987174264502528e+09,'66374089722ae9e5fa763f3');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',3600,1798196400,'session_reset','chat','chat',2,2,4,1.79819987163086509708e+09,1.79819987165251493456e+09,'663740895c29884c3fd8272');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',86400,1798156800,'rate_limit','summarise','generic',8,8,16,1.79819987165272808073e+09,1.79819987174264502528e+09,'66374089722ae9e5fa763f3');
INSERT INTO "tallies" VALUES('{PROJECT}','issue',86400,1798156800,'session_reset','chat','chat',2,2,4,1.79819987163086509708e+09,1.79819987165251493456e+09,'663740895c29884c3fd8272');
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
CREATE INDEX runs_by_project ON runs (project, started_at, status, kind, id, title);
CREATE INDEX runs_by_status ON runs (project, status, started_at);
CREATE INDEX calls_spend ON calls (run_id, input_tokens, output_tokens, cost_usd);
COMMIT;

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
INSERT INTO "answers" VALUES('468211185b',1,'ask','"code"');
INSERT INTO "answers" VALUES('dac406251c',1,'art/approve','"yes"');
CREATE TABLE artifacts (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	node TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "artifacts" VALUES('dac406251c','art.json','art',X'7B0A2020227461736B223A20224D616B65206120706963747572652E222C0A2020227374657073223A205B0A2020202022446F203C736B657463683E2E222C0A2020202022446F203C7061696E743E2E220A20205D0A7D');
CREATE TABLE attempts (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	iteration INTEGER NOT NULL, 
	finished_at DOUBLE NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node, iteration), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "attempts" VALUES('468211185b','code',1,1.79870070487931442261e+09,'{"node": "code", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "grep -qs done code: The command succeeded.", "breakdown": {"grep -qs done code": 1.0, "the scoring function": 1.0}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": [{"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, {"score": 1.0, "feedback": "", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": [], "parts": []}]}, "approach": "Added `done` in code", "solution": "diff --git a/code b/code\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/code\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "a4e4022a4f11042d4f96d30d04f10598298dcd2b", "fingerprint": "91f0a86e8391f883772ab0af16580890", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
INSERT INTO "attempts" VALUES('8a4d039208','[rewrite]',1,1.79870070886263370511e+09,'{"node": "[rewrite]", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "It renders, and weakens nothing.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": [], "parts": []}, "approach": "Replaced `make = Call(\"make\", lambda ctx: 1 / 0, repeatable=True)` with `make = Call(\"make\", lambda ctx: note(\"mended\"), repeatable=\u2026` in healing.py", "solution": "diff --git a/healing.py b/healing.py\nindex 89664d5..143aa79 100644\n--- a/healing.py\n+++ b/healing.py\n@@ -3,5 +3,5 @@ from selfmend import Approve, Call, Supervisor\n \n \n def plan(ctx):\n-    make = Call(\"make\", lambda ctx: 1 / 0, repeatable=True)\n+    make = Call(\"make\", lambda ctx: note(\"mended\"), repeatable=True)\n     return Supervisor(make, Approve(\"go\", \"Ship it?\"), require_approval=False, cooldown=0)\n", "reply": "", "snapshot": "2761805e9b5da8d37f3a77a456dea573d4889c39", "fingerprint": "052b6ca747179b1ed9290d59e00db5f0", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('dac406251c','art/step1',1,1.79870071496285486222e+09,'{"node": "art/step1", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "unchecked", "verdict": {"score": 0.0, "feedback": "There is no check.", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}, "approach": "Added `done` in sketch", "solution": "diff --git a/sketch b/sketch\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/sketch\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "fingerprint": "bcc68cf3acb128ce279f80571eb8a4cd", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2}');
INSERT INTO "attempts" VALUES('9974db5c1c','first',1,1.79870071951101803782e+09,'{"node": "first", "iteration": 1, "agent": "cmd:sh ~/agent.sh", "kind": "checked", "verdict": {"score": 1.0, "feedback": "The command succeeded.", "breakdown": {}, "passed": true, "tests": {}, "findings": [], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "approach": "Added `done` in first", "solution": "diff --git a/first b/first\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+done\n", "reply": "", "snapshot": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "fingerprint": "8da1374872699ce3ee734ebc67b6b059", "fixed": [], "broke": [], "technique": null, "round": 1, "expert": 1, "rung": 0, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1}');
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
INSERT INTO "calls" VALUES('468211185b',1,'code','solve','cmd:sh ~/agent.sh',1.79870070480088806155e+09,1.5552520751953125e-02,NULL,NULL,587,NULL,NULL,'# Task
Do <code>.

# Check
The task is done when `grep -qs done code and the scoring function` passes.

It reports now:
```
grep -qs done code: The command failed with exit code 2.

grep -qs done code
  It printed nothing.
```

# Code

hang.sh
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
```

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

outlined.py
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
```

paused.py (protected)
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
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
INSERT INTO "calls" VALUES('8a4d039208',1,'[rewrite]','analyze','cmd:sh ~/agent.sh',1.79870070690308022504e+09,1.5606403350830078125e-02,NULL,NULL,235,NULL,NULL,'A workflow is in trouble. Decide whether its source is at fault, so that a rewrite of it would help. It is not at fault for a broken machine or service, nor for a check that is wrong.

The workflow''s goal: to finish, with its checks passing.

The trouble (failure at make):
healing.py, line 6: ZeroDivisionError: division by zero

Used by this version so far: 0s, $0.00, 0 tokens, 0 iterations, 0 errors

The tree now:
<plan>
  <call name="make" status="failed"></call>
  <approve name="go" status="pending">Ship it?</approve>
</plan>

Its latest changes, oldest first: make running; make failed


healing.py:
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)


Reply with JSON alone: {"rewrite": true or false, "reason": "the cause, in one sentence"}','');
INSERT INTO "calls" VALUES('8a4d039208',2,'[rewrite]','rewrite','cmd:sh ~/agent.sh',1.79870070734513235093e+09,1.81725025177001953125e-02,NULL,NULL,911,NULL,NULL,'# Task
Rewrite the workflow in healing.py to end its trouble. You may restructure it freely. It is running: finished nodes whose path and definition stay the same are kept, and the others run.

Analysis: make: healing.py, line 6: ZeroDivisionError: division by zero

The workflow''s goal: to finish, with its checks passing.

The trouble (failure at make):
healing.py, line 6: ZeroDivisionError: division by zero

Used by this version so far: 0s, $0.00, 0 tokens, 0 iterations, 0 errors

The tree now:
<plan>
  <call name="make" status="failed"></call>
  <approve name="go" status="pending">Ship it?</approve>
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
healing.py, line 6: ZeroDivisionError: division by zero
```

# Code

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py (protected)
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

outlined.py (protected)
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
```

paused.py (protected)
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
    ]
```

hang.sh (protected)
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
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
INSERT INTO "calls" VALUES('dac406251c',1,'art','plan','cmd:sh ~/agent.sh',1.79870071154513883589e+09,2.36561298370361328125e-02,NULL,NULL,97,NULL,NULL,'Split this task into as few steps as it needs, at most 5, in the order in which to do them.
Each step is one sentence that tells a programmer which file to change, and how.

Task:
Make a picture.

Files in the project: code, effects, hang.sh, healing.py, helper.py, outlined.py, paused.py, tasks.yaml

Reply with JSON alone: {"steps": ["...", "..."]}','{"steps": ["Do <sketch>.", "Do <paint>."]}
');
INSERT INTO "calls" VALUES('dac406251c',2,'art/step1','solve','cmd:sh ~/agent.sh',1.79870071486777830123e+09,5.2623271942138671875e-02,NULL,NULL,557,NULL,NULL,'# Task
Do <sketch>.

This is one step of a larger task. Leave the rest of it to later steps:
Make a picture.

# Code

hang.sh
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
```

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

paused.py
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
    ]
```

outlined.py (protected)
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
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
INSERT INTO "calls" VALUES('dac406251c',3,'art/step2','solve','cmd:sh ~/agent.sh',1.79870071519822788234e+09,4.49264049530029296875e-02,NULL,NULL,601,NULL,NULL,'# Task
Do <paint>.

This is the last step of a larger task. Also do whatever that still needs:
Make a picture.

# Check
The task is done when `sh hang.sh paint` passes.

It reports now:
```
The command failed with exit code 1.

sh hang.sh paint
  It printed nothing.
```

# Code

hang.sh (protected)
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
```

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

paused.py
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
    ]
```

outlined.py (protected)
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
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
INSERT INTO "calls" VALUES('9974db5c1c',1,'first','solve','cmd:sh ~/agent.sh',1.79870071936090493197e+09,2.68051624298095703125e-02,NULL,NULL,573,NULL,NULL,'# Task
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

hang.sh
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
```

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

outlined.py
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
```

paused.py
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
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
INSERT INTO "calls" VALUES('9974db5c1c',2,'second','solve','cmd:sh ~/agent.sh',1.79870071971650695797e+09,3.109264373779296875e-02,NULL,NULL,575,NULL,NULL,'# Task
Do <second>.

# Check
The task is done when `sh hang.sh second` passes.

It reports now:
```
The command failed with exit code 1.

sh hang.sh second
  It printed nothing.
```

# Code

hang.sh (protected)
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
```

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

outlined.py
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
```

paused.py
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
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
INSERT INTO "calls" VALUES('93963f63bf',1,'fix','solve','cmd:sh ~/agent.sh',1.79870072241797041888e+09,2.84154415130615234375e-02,NULL,NULL,573,NULL,NULL,'# Task
Do <bug>.

# Check
The task is done when `sh hang.sh bug` passes.

It reports now:
```
The command failed with exit code 1.

sh hang.sh bug
  It printed nothing.
```

# Code

hang.sh (protected)
```bash
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
```

healing.py
```python
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
```

helper.py
```python
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
```

outlined.py
```python
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
```

paused.py
```python
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output(''ask'')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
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
INSERT INTO "changes" VALUES('{PROJECT}','ea6926a7','rewrite','healing.py','make: healing.py, line 6: ZeroDivisionError: division by zero
By cmd:sh ~/agent.sh: Replaced `make = Call("make", lambda ctx: 1 / 0, repeatable=True)` with `make = Call("make", lambda ctx: note("mended"), repeatable=…` in healing.py','--- a/healing.py
+++ b/healing.py
@@ -3,5 +3,5 @@


 def plan(ctx):
-    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
+    make = Call("make", lambda ctx: note("mended"), repeatable=True)
     return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
','applied','run again: make','8a4d039208','{"by": "cmd:sh ~/agent.sh", "before": {"seconds": 0.024113284000122803, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}','{"folder": "{PROJECT}", "origin": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "before": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "after": "61e7de942b2a35646beb7d505e0ea56ed72029bc", "parent": null, "trouble": {"trigger": "failure", "message": "healing.py, line 6: ZeroDivisionError: division by zero", "metrics": {"seconds": 0.024113284000122803, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: {PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero\nPut that right, then `selfmend resume 8a4d039208`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "{PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero", "suggestion": "Put that right, then `selfmend resume 8a4d039208`."}, "notes": []}, "score": 0.0}, "touched": ["make"], "stale": [], "deferred": false}',1.79870070887931585309e+09,1.79870070887931704515e+09);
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
INSERT INTO "events" VALUES('468211185b',1,1.79870070234489369391e+09,'RunStarted','{"run_id": "468211185b", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('468211185b',2,1.79870070242145085339e+09,'NodeChanged','{"node": "greet", "kind": "Shell", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',3,1.79870070244696903232e+09,'NodeChanged','{"node": "greet", "kind": "Shell", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',4,1.79870070244698095325e+09,'NodeChanged','{"node": "build", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',5,1.79870070244889044761e+09,'NodeChanged','{"node": "build", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',6,1.79870070244889926911e+09,'NodeChanged','{"node": "pack", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',7,1.79870070245122647286e+09,'NodeChanged','{"node": "pack", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',8,1.7987007024512369633e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "waiting", "detail": "Which file?"}');
INSERT INTO "events" VALUES('468211185b',9,1.79870070245413517955e+09,'RunFinished','{"run_id": "468211185b", "status": "human_needed"}');
INSERT INTO "events" VALUES('468211185b',10,1.79870070431671428678e+09,'RunStarted','{"run_id": "468211185b", "limits": "12 attempts per task; $5 and 2h in all", "resumed": true}');
INSERT INTO "events" VALUES('468211185b',11,1.79870070437430262561e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',12,1.79870070437431573869e+09,'NodeChanged','{"node": "ask", "kind": "Human", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',13,1.79870070437433171271e+09,'NodeChanged','{"node": "code", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',14,1.79870070464612340924e+09,'BaselineTaken','{"node": "code", "score": 0.0, "feedback": "grep -qs done code: The command failed with exit code 2.\n\ngrep -qs done code\n  It printed nothing."}');
INSERT INTO "events" VALUES('468211185b',15,1.79870070464947843548e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, /paused.py.", "warning": false}');
INSERT INTO "events" VALUES('468211185b',16,1.79870070465478491782e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('468211185b',17,1.79870070480314898486e+09,'AgentAsked','{"node": "code", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('468211185b',18,1.79870070488128709794e+09,'AttemptFinished','{"node": "code", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "grep -qs done code: The command succeeded."}');
INSERT INTO "events" VALUES('468211185b',19,1.79870070490295243257e+09,'Applied','{"node": "code", "paths": ["code"]}');
INSERT INTO "events" VALUES('468211185b',20,1.79870070490544033047e+09,'NodeChanged','{"node": "code", "kind": "Agent", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',21,1.79870070490544843675e+09,'NodeChanged','{"node": "loop", "kind": "While", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',22,1.7987007049054536819e+09,'NodeChanged','{"node": "loop[1]", "kind": "Iteration", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',23,1.79870070490545868875e+09,'NodeChanged','{"node": "loop[1]/turn", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',24,1.79870070490694713592e+09,'NodeChanged','{"node": "loop[1]/turn", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',25,1.79870070490695428853e+09,'NodeChanged','{"node": "loop[1]", "kind": "Iteration", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',26,1.79870070490696763992e+09,'NodeChanged','{"node": "loop[2]", "kind": "Iteration", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',27,1.79870070490697789192e+09,'NodeChanged','{"node": "loop[2]/turn", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',28,1.79870070490821957589e+09,'NodeChanged','{"node": "loop[2]/turn", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',29,1.79870070490822672845e+09,'NodeChanged','{"node": "loop[2]", "kind": "Iteration", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',30,1.79870070490823221204e+09,'NodeChanged','{"node": "loop", "kind": "While", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',31,1.79870070490938282017e+09,'NodeChanged','{"node": "late", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',32,1.79870070491116738325e+09,'NodeChanged','{"node": "late", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('468211185b',33,1.79870070491117572779e+09,'NodeChanged','{"node": "go", "kind": "Approve", "status": "waiting", "detail": "Ship it?"}');
INSERT INTO "events" VALUES('468211185b',34,1.79870070491710042949e+09,'RunFinished','{"run_id": "468211185b", "status": "human_needed"}');
INSERT INTO "events" VALUES('8a4d039208',1,1.7987007067571907043e+09,'RunStarted','{"run_id": "8a4d039208", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('8a4d039208',2,1.79870070680176091194e+09,'NodeChanged','{"node": "make", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('8a4d039208',3,1.79870070681248641012e+09,'NodeChanged','{"node": "make", "kind": "Call", "status": "failed", "detail": "{PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero"}');
INSERT INTO "events" VALUES('8a4d039208',4,1.79870070689954733847e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('8a4d039208',5,1.79870070690652060505e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "analyze"}');
INSERT INTO "events" VALUES('8a4d039208',6,1.79870070692265963552e+09,'PlanAnalyzed','{"trigger": "failure", "rewrite": true, "reason": "make: healing.py, line 6: ZeroDivisionError: division by zero"}');
INSERT INTO "events" VALUES('8a4d039208',7,1.79870070734757328033e+09,'AgentAsked','{"node": "[rewrite]", "agent": "cmd:sh ~/agent.sh", "role": "rewrite"}');
INSERT INTO "events" VALUES('8a4d039208',8,1.79870070886666250228e+09,'AttemptFinished','{"node": "[rewrite]", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "It renders, and weakens nothing."}');
INSERT INTO "events" VALUES('8a4d039208',9,1.79870070890561127661e+09,'RewriteChanged','{"change_id": "ea6926a7", "status": "applied", "result": "By cmd:sh ~/agent.sh: Replaced `make = Call(\"make\", lambda ctx: 1 / 0, repeatable=True)` with `make = Call(\"make\", lambda ctx: note(\"mended\"), repeatable=\u2026` in healing.py"}');
INSERT INTO "events" VALUES('8a4d039208',10,1.79870070891931080813e+09,'Notice','{"text": "Switching to rewrite ea6926a7.", "warning": false}');
INSERT INTO "events" VALUES('8a4d039208',11,1.7987007089342873096e+09,'PlanEdited','{"kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}');
INSERT INTO "events" VALUES('8a4d039208',12,1.79870070893431520464e+09,'NodeChanged','{"node": "make", "kind": "Call", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('8a4d039208',13,1.79870070893432402615e+09,'NodeChanged','{"node": "make", "kind": "Call", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('8a4d039208',14,1.79870070894197130206e+09,'NodeChanged','{"node": "make", "kind": "Call", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('8a4d039208',15,1.79870070894198298455e+09,'NodeChanged','{"node": "go", "kind": "Approve", "status": "waiting", "detail": "Ship it?"}');
INSERT INTO "events" VALUES('8a4d039208',16,1.79870070895438790323e+09,'RunFinished','{"run_id": "8a4d039208", "status": "human_needed"}');
INSERT INTO "events" VALUES('93963f63bf',1,1.79870072183055281639e+09,'RunStarted','{"run_id": "93963f63bf", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('93963f63bf',2,1798700722.25848,'BaselineTaken','{"node": "fix", "score": 0.0, "feedback": "The command failed with exit code 1.\n\nsh hang.sh bug\n  It printed nothing."}');
INSERT INTO "events" VALUES('93963f63bf',3,1.79870072226718378063e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, hang.sh.", "warning": false}');
INSERT INTO "events" VALUES('93963f63bf',4,1.79870072228076219563e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('93963f63bf',5,1798700722.42363,'AgentAsked','{"node": "fix", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('9974db5c1c',1,1.79870071876023745541e+09,'RunStarted','{"run_id": "9974db5c1c", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('9974db5c1c',2,1.79870071877684926985e+09,'NodeChanged','{"node": "first", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('9974db5c1c',3,1.7987007192070271969e+09,'BaselineTaken','{"node": "first", "score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing."}');
INSERT INTO "events" VALUES('9974db5c1c',4,1.79870071921363449104e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, /tasks.yaml.", "warning": false}');
INSERT INTO "events" VALUES('9974db5c1c',5,1.79870071922154045108e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('9974db5c1c',6,1.7987007193676249981e+09,'AgentAsked','{"node": "first", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('9974db5c1c',7,1.79870071951663827898e+09,'AttemptFinished','{"node": "first", "iteration": 1, "kind": "checked", "score": 1.0, "passed": true, "feedback": "The command succeeded."}');
INSERT INTO "events" VALUES('9974db5c1c',8,1.79870071957570600504e+09,'Applied','{"node": "first", "paths": ["first"]}');
INSERT INTO "events" VALUES('9974db5c1c',9,1.79870071958030152328e+09,'NodeChanged','{"node": "first", "kind": "Agent", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('9974db5c1c',10,1.79870071958031153684e+09,'NodeChanged','{"node": "second", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('9974db5c1c',11,1.79870071966022419926e+09,'BaselineTaken','{"node": "second", "score": 0.0, "feedback": "The command failed with exit code 1.\n\nsh hang.sh second\n  It printed nothing."}');
INSERT INTO "events" VALUES('9974db5c1c',12,1.79870071966536426546e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, hang.sh, /tasks.yaml.", "warning": false}');
INSERT INTO "events" VALUES('9974db5c1c',13,1.79870071971842718119e+09,'AgentAsked','{"node": "second", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('dac406251c',1,1.79870071137655901903e+09,'RunStarted','{"run_id": "dac406251c", "limits": "12 attempts per task; $5 and 2h in all", "resumed": false}');
INSERT INTO "events" VALUES('dac406251c',2,1.79870071139830017088e+09,'NodeChanged','{"node": "art", "kind": "Subplan", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',3,1.79870071153978490835e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('dac406251c',4,1.79870071154764270783e+09,'AgentAsked','{"node": "art", "agent": "cmd:sh ~/agent.sh", "role": "plan"}');
INSERT INTO "events" VALUES('dac406251c',5,1.79870071159077024461e+09,'NodeChanged','{"node": "art/approve", "kind": "Approve", "status": "waiting", "detail": "Carry out these steps?\n1. Do <sketch>.\n2. Do <paint>."}');
INSERT INTO "events" VALUES('dac406251c',6,1.79870071159078240394e+09,'NodeChanged','{"node": "art", "kind": "Subplan", "status": "waiting", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',7,1.7987007116046011448e+09,'RunFinished','{"run_id": "dac406251c", "status": "human_needed"}');
INSERT INTO "events" VALUES('dac406251c',8,1.79870071402520680429e+09,'RunStarted','{"run_id": "dac406251c", "limits": "12 attempts per task; $5 and 2h in all", "resumed": true}');
INSERT INTO "events" VALUES('dac406251c',9,1798700714.17777,'NodeChanged','{"node": "art/approve", "kind": "Approve", "status": "pending", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',10,1.79870071417779684068e+09,'NodeChanged','{"node": "art", "kind": "Subplan", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',11,1.79870071417780733112e+09,'NodeChanged','{"node": "art/approve", "kind": "Approve", "status": "done", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',12,1.79870071417783212661e+09,'NodeChanged','{"node": "art/step1", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',13,1.79870071426483607284e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, /outlined.py.", "warning": false}');
INSERT INTO "events" VALUES('dac406251c',14,1.79870071432818388933e+09,'Notice','{"text": "An agent''s cost is unknown, so only the other limits bind it.", "warning": false}');
INSERT INTO "events" VALUES('dac406251c',15,1.79870071487224960325e+09,'AgentAsked','{"node": "art/step1", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
INSERT INTO "events" VALUES('dac406251c',16,1.79870071496929645536e+09,'AttemptFinished','{"node": "art/step1", "iteration": 1, "kind": "unchecked", "score": 0.0, "passed": false, "feedback": "There is no check."}');
INSERT INTO "events" VALUES('dac406251c',17,1.79870071501486825937e+09,'Applied','{"node": "art/step1", "paths": ["sketch"]}');
INSERT INTO "events" VALUES('dac406251c',18,1.79870071501855063435e+09,'NodeChanged','{"node": "art/step1", "kind": "Agent", "status": "unchecked", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',19,1.79870071501856493949e+09,'NodeChanged','{"node": "art/step2", "kind": "Agent", "status": "running", "detail": ""}');
INSERT INTO "events" VALUES('dac406251c',20,1.79870071512149834634e+09,'BaselineTaken','{"node": "art/step2", "score": 0.0, "feedback": "The command failed with exit code 1.\n\nsh hang.sh paint\n  It printed nothing."}');
INSERT INTO "events" VALUES('dac406251c',21,1.79870071512714076039e+09,'Notice','{"text": "Protected: 0 test files, the runner''s configuration, hang.sh, /outlined.py.", "warning": false}');
INSERT INTO "events" VALUES('dac406251c',22,1.7987007152027301788e+09,'AgentAsked','{"node": "art/step2", "agent": "cmd:sh ~/agent.sh", "role": "solve"}');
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
INSERT INTO "journal" VALUES('468211185b',1,'version','"9cc514d81d3ea2f7"');
INSERT INTO "journal" VALUES('468211185b',2,'shape:greet','{"kind": "Shell", "label": "echo hello >> effects", "position": [0, 0], "fingerprint": "d6d057afdbf2110f", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',3,'shape:build','{"kind": "Call", "label": "build", "position": [0, 1], "fingerprint": "b0b33376a2e00efc", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',4,'shape:pack','{"kind": "Call", "label": "pack", "position": [0, 2], "fingerprint": "85fa2d072c613073", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',5,'shape:ask','{"kind": "Human", "label": "Which file?", "position": [0, 3], "fingerprint": "603cbba7f793a7a3", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',6,'shape:code','{"kind": "Agent", "label": "", "position": [0, 4], "fingerprint": "2d4aae7139b88923", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',7,'shape:loop','{"kind": "While", "label": "", "position": [0, 5], "fingerprint": "99229d3aadfdb49d", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',8,'shape:loop[1]','{"kind": "Iteration", "label": "", "position": [1], "fingerprint": "d288765245f5c933", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',9,'shape:loop[1]/turn','{"kind": "Call", "label": "", "position": [0], "fingerprint": "71323b72601d9ae4", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',10,'shape:go','{"kind": "Approve", "label": "Ship it?", "position": [0, 7], "fingerprint": "c2b00ed8b29a88cd", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',11,'node:greet','{"status": "running", "fingerprint": "d6d057afdbf2110f", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('468211185b',12,'node:greet','{"status": "done", "fingerprint": "d6d057afdbf2110f", "output": ""}');
INSERT INTO "journal" VALUES('468211185b',13,'node:build','{"status": "running", "fingerprint": "b0b33376a2e00efc", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('468211185b',14,'node:build','{"status": "done", "fingerprint": "b0b33376a2e00efc"}');
INSERT INTO "journal" VALUES('468211185b',15,'node:pack','{"status": "running", "fingerprint": "85fa2d072c613073", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('468211185b',16,'node:pack','{"status": "done", "fingerprint": "85fa2d072c613073"}');
INSERT INTO "journal" VALUES('468211185b',17,'node:ask','{"status": "waiting", "fingerprint": "603cbba7f793a7a3", "output": {"version": "9cc514d81d3ea2f7", "words": "acb912d231b1d040"}, "detail": "Which file?"}');
INSERT INTO "journal" VALUES('468211185b',18,'answers taken',1);
INSERT INTO "journal" VALUES('468211185b',19,'node:ask','{"fingerprint": "603cbba7f793a7a3", "output": {"version": "9cc514d81d3ea2f7", "words": "acb912d231b1d040"}, "answers": ["code"]}');
INSERT INTO "journal" VALUES('468211185b',20,'version','"9cc514d81d3ea2f7"');
INSERT INTO "journal" VALUES('468211185b',21,'node:ask','{"status": "done", "fingerprint": "603cbba7f793a7a3", "output": "code"}');
INSERT INTO "journal" VALUES('468211185b',22,'node:code','{"status": "running", "fingerprint": "2d4aae7139b88923"}');
INSERT INTO "journal" VALUES('468211185b',23,'policy:code','{"task_type": "code", "timeout": 1200.0, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('468211185b',24,'round:code','{"node": "code", "number": 1, "revision": "35f3e1689d255c36", "project": "4d7d19b343f15c84dd737904e05043a18cb53d02", "origin": "4d7d19b343f15c84dd737904e05043a18cb53d02", "start": "4d7d19b343f15c84dd737904e05043a18cb53d02", "baseline": {"score": 0.0, "feedback": "grep -qs done code: The command failed with exit code 2.\n\ngrep -qs done code\n  It printed nothing.", "breakdown": {"grep -qs done code": 0.0, "the scoring function": 0.0}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done code", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": [{"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done code\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done code", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, {"score": 0.0, "feedback": "", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}]}, "holdout_baseline": null, "commands": ["grep -qs done code"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('468211185b',25,'draft:code:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "4d7d19b343f15c84dd737904e05043a18cb53d02", "snapshot": "a4e4022a4f11042d4f96d30d04f10598298dcd2b", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('468211185b',26,'move:1','{"number": 1, "before": "4d7d19b343f15c84dd737904e05043a18cb53d02", "after": "a4e4022a4f11042d4f96d30d04f10598298dcd2b", "edit": {"node": "code", "round": 1, "project": "4d7d19b343f15c84dd737904e05043a18cb53d02", "origin": "4d7d19b343f15c84dd737904e05043a18cb53d02", "snapshot": "a4e4022a4f11042d4f96d30d04f10598298dcd2b", "commands": ["grep -qs done code"]}, "done": false}');
INSERT INTO "journal" VALUES('468211185b',27,'move:1','{"number": 1, "before": "4d7d19b343f15c84dd737904e05043a18cb53d02", "after": "a4e4022a4f11042d4f96d30d04f10598298dcd2b", "edit": {"node": "code", "round": 1, "project": "4d7d19b343f15c84dd737904e05043a18cb53d02", "origin": "4d7d19b343f15c84dd737904e05043a18cb53d02", "snapshot": "a4e4022a4f11042d4f96d30d04f10598298dcd2b", "commands": ["grep -qs done code"]}, "done": true}');
INSERT INTO "journal" VALUES('468211185b',28,'round:code','{"node": "code", "number": 1, "revision": "35f3e1689d255c36", "project": "4d7d19b343f15c84dd737904e05043a18cb53d02", "origin": "4d7d19b343f15c84dd737904e05043a18cb53d02", "start": "4d7d19b343f15c84dd737904e05043a18cb53d02", "baseline": {"score": 0.0, "feedback": "grep -qs done code: The command failed with exit code 2.\n\ngrep -qs done code\n  It printed nothing.", "breakdown": {"grep -qs done code": 0.0, "the scoring function": 0.0}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done code", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": [{"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done code\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done code", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, {"score": 0.0, "feedback": "", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}]}, "holdout_baseline": null, "commands": ["grep -qs done code"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('468211185b',29,'node:code','{"status": "done", "fingerprint": "2d4aae7139b88923", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "code", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('468211185b',30,'node:loop','{"status": "running", "fingerprint": "99229d3aadfdb49d"}');
INSERT INTO "journal" VALUES('468211185b',31,'node:loop','{"status": "running", "fingerprint": "99229d3aadfdb49d", "iteration": 1}');
INSERT INTO "journal" VALUES('468211185b',32,'node:loop[1]','{"status": "running", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('468211185b',33,'node:loop[1]/turn','{"status": "running", "fingerprint": "71323b72601d9ae4", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('468211185b',34,'node:loop[1]/turn','{"status": "done", "fingerprint": "71323b72601d9ae4"}');
INSERT INTO "journal" VALUES('468211185b',35,'node:loop[1]','{"status": "done", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('468211185b',36,'node:loop','{"status": "running", "fingerprint": "99229d3aadfdb49d", "iteration": 2}');
INSERT INTO "journal" VALUES('468211185b',37,'shape:loop[2]','{"kind": "Iteration", "label": "", "position": [2], "fingerprint": "d288765245f5c933", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',38,'shape:loop[2]/turn','{"kind": "Call", "label": "", "position": [0], "fingerprint": "71323b72601d9ae4", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',39,'node:loop[2]','{"status": "running", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('468211185b',40,'node:loop[2]/turn','{"status": "running", "fingerprint": "71323b72601d9ae4", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('468211185b',41,'node:loop[2]/turn','{"status": "done", "fingerprint": "71323b72601d9ae4"}');
INSERT INTO "journal" VALUES('468211185b',42,'node:loop[2]','{"status": "done", "fingerprint": "d288765245f5c933"}');
INSERT INTO "journal" VALUES('468211185b',43,'node:loop','{"status": "done", "fingerprint": "99229d3aadfdb49d", "output": "max", "iteration": 2}');
INSERT INTO "journal" VALUES('468211185b',44,'turn://1','{"version": "9cc514d81d3ea2f7", "seen": {}, "paths": ["late"]}');
INSERT INTO "journal" VALUES('468211185b',45,'shape:late','{"kind": "Call", "label": "", "position": [0, 6, 0], "fingerprint": "ef9405ec981fbc26", "version": "9cc514d81d3ea2f7", "orphaned": false}');
INSERT INTO "journal" VALUES('468211185b',46,'node:late','{"status": "running", "fingerprint": "ef9405ec981fbc26", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('468211185b',47,'node:late','{"status": "done", "fingerprint": "ef9405ec981fbc26"}');
INSERT INTO "journal" VALUES('468211185b',48,'node:go','{"status": "waiting", "fingerprint": "c2b00ed8b29a88cd", "output": {"version": "9cc514d81d3ea2f7", "words": "3c815bf4b364a8cc"}, "detail": "Ship it?", "choices": ["yes", "no"]}');
INSERT INTO "journal" VALUES('8a4d039208',1,'inheritance','{"change": null, "arm": "new", "counted": false}');
INSERT INTO "journal" VALUES('8a4d039208',2,'mark','{"version": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "metrics": {"seconds": 0.03769449700030236, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {}}');
INSERT INTO "journal" VALUES('8a4d039208',3,'version','"e448a691f392673d"');
INSERT INTO "journal" VALUES('8a4d039208',4,'shape:make','{"kind": "Call", "label": "", "position": [0], "fingerprint": "54ed880fcc308242", "version": "e448a691f392673d", "orphaned": false}');
INSERT INTO "journal" VALUES('8a4d039208',5,'shape:go','{"kind": "Approve", "label": "Ship it?", "position": [1], "fingerprint": "c2b00ed8b29a88cd", "version": "e448a691f392673d", "orphaned": false}');
INSERT INTO "journal" VALUES('8a4d039208',6,'node:make','{"status": "running", "fingerprint": "54ed880fcc308242", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('8a4d039208',7,'node:make','{"status": "failed", "fingerprint": "54ed880fcc308242", "detail": "{PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero"}');
INSERT INTO "journal" VALUES('8a4d039208',8,'case','{"number": 1, "version": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "trouble": {"trigger": "failure", "message": "healing.py, line 6: ZeroDivisionError: division by zero", "metrics": {"seconds": 0.024113284000122803, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: {PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero\nPut that right, then `selfmend resume 8a4d039208`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "{PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero", "suggestion": "Put that right, then `selfmend resume 8a4d039208`."}, "notes": []}, "score": 0.0}, "change": "ea6926a7", "start": "", "closed": false}');
INSERT INTO "journal" VALUES('8a4d039208',9,'analysis:1','{"trigger": "failure", "node": "make", "rewrite": true, "reason": "make: healing.py, line 6: ZeroDivisionError: division by zero", "by": "rule", "version": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "frame": 3, "metrics": {"seconds": 0.024113284000122803, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}}');
INSERT INTO "journal" VALUES('8a4d039208',10,'case','{"number": 1, "version": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "trouble": {"trigger": "failure", "message": "healing.py, line 6: ZeroDivisionError: division by zero", "metrics": {"seconds": 0.024113284000122803, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: {PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero\nPut that right, then `selfmend resume 8a4d039208`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "{PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero", "suggestion": "Put that right, then `selfmend resume 8a4d039208`."}, "notes": []}, "score": 0.0}, "change": "ea6926a7", "start": "c78df8b176075a1401c023d29f562112c463c4f9", "closed": false}');
INSERT INTO "journal" VALUES('8a4d039208',11,'draft:[rewrite]:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "c78df8b176075a1401c023d29f562112c463c4f9", "snapshot": "2761805e9b5da8d37f3a77a456dea573d4889c39", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('8a4d039208',12,'case','{"number": 1, "version": "3736c663f22fdf611d4ff6d2c65dc2fd232a77c6", "trouble": {"trigger": "failure", "message": "healing.py, line 6: ZeroDivisionError: division by zero", "metrics": {"seconds": 0.024113284000122803, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "node": "make", "ending": {"status": "failed", "recommendation": "make: {PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero\nPut that right, then `selfmend resume 8a4d039208`.", "node": "make", "plateau_details": null, "error": {"type": "node_error", "message": "{PROJECT}/healing.py, line 6: ZeroDivisionError: division by zero", "suggestion": "Put that right, then `selfmend resume 8a4d039208`."}, "notes": []}, "score": 0.0}, "change": "ea6926a7", "start": "c78df8b176075a1401c023d29f562112c463c4f9", "closed": true}');
INSERT INTO "journal" VALUES('8a4d039208',13,'mark','{"version": "61e7de942b2a35646beb7d505e0ea56ed72029bc", "metrics": {"seconds": 2.162282674999915, "tokens": 0, "cost_usd": 0.0, "iterations": 0, "errors": 0}, "attempts": {"[rewrite]": 1}}');
INSERT INTO "journal" VALUES('8a4d039208',14,'edit','{"kept": [], "again": ["make"], "in_doubt": [], "orphaned": []}');
INSERT INTO "journal" VALUES('8a4d039208',15,'version','"5d98dadd91cf6ecf"');
INSERT INTO "journal" VALUES('8a4d039208',16,'shape:make','{"kind": "Call", "label": "", "position": [0], "fingerprint": "1adcab043b49a868", "version": "5d98dadd91cf6ecf", "orphaned": false}');
INSERT INTO "journal" VALUES('8a4d039208',17,'shape:go','{"kind": "Approve", "label": "Ship it?", "position": [1], "fingerprint": "c2b00ed8b29a88cd", "version": "5d98dadd91cf6ecf", "orphaned": false}');
INSERT INTO "journal" VALUES('8a4d039208',18,'node:make','{"fingerprint": "54ed880fcc308242"}');
INSERT INTO "journal" VALUES('8a4d039208',19,'node:make','{"status": "running", "fingerprint": "1adcab043b49a868", "doubt": "cut off"}');
INSERT INTO "journal" VALUES('8a4d039208',20,'node:make','{"status": "done", "fingerprint": "1adcab043b49a868"}');
INSERT INTO "journal" VALUES('8a4d039208',21,'node:go','{"status": "waiting", "fingerprint": "c2b00ed8b29a88cd", "output": {"version": "5d98dadd91cf6ecf", "words": "3c815bf4b364a8cc"}, "detail": "Ship it?", "choices": ["yes", "no"]}');
INSERT INTO "journal" VALUES('93963f63bf',1,'version','"21d36211bb933ec4"');
INSERT INTO "journal" VALUES('93963f63bf',2,'check:21d36211bb933ec4:fix','[{"cmd": "sh hang.sh bug"}]');
INSERT INTO "journal" VALUES('93963f63bf',3,'shape:fix','{"kind": "Agent", "label": "Do <bug>.", "position": [0], "fingerprint": "310cfc7583ea147b", "version": "21d36211bb933ec4", "orphaned": false}');
INSERT INTO "journal" VALUES('93963f63bf',4,'node:fix','{"status": "running", "fingerprint": "310cfc7583ea147b"}');
INSERT INTO "journal" VALUES('93963f63bf',5,'policy:fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('93963f63bf',6,'round:fix','{"node": "fix", "number": 1, "revision": "dfde7b22339444b6", "project": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "origin": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "start": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\nsh hang.sh bug\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "sh hang.sh bug", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["sh hang.sh bug"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('93963f63bf',7,'draft:fix:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "snapshot": "679525616a9d411226925ddca335dc7469f3ed06", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('9974db5c1c',1,'version','"83b1b5feeb7d296e"');
INSERT INTO "journal" VALUES('9974db5c1c',2,'check:83b1b5feeb7d296e:first','[{"cmd": "grep -qs done first"}]');
INSERT INTO "journal" VALUES('9974db5c1c',3,'check:83b1b5feeb7d296e:second','[{"cmd": "sh hang.sh second"}]');
INSERT INTO "journal" VALUES('9974db5c1c',4,'shape:first','{"kind": "Agent", "label": "Do <first>.", "position": [0], "fingerprint": "4a81eb5b6f39af45", "version": "83b1b5feeb7d296e", "orphaned": false}');
INSERT INTO "journal" VALUES('9974db5c1c',5,'shape:second','{"kind": "Agent", "label": "Do <second>.", "position": [1], "fingerprint": "55dee13442b2252a", "version": "83b1b5feeb7d296e", "orphaned": false}');
INSERT INTO "journal" VALUES('9974db5c1c',6,'node:first','{"status": "running", "fingerprint": "4a81eb5b6f39af45"}');
INSERT INTO "journal" VALUES('9974db5c1c',7,'policy:first','{"task_type": "first", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('9974db5c1c',8,'round:first','{"node": "first", "number": 1, "revision": "672dcfcd0fad18ab", "project": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "origin": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "start": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done first", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done first"], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('9974db5c1c',9,'draft:first:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 1, "reply": "", "before": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "snapshot": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('9974db5c1c',10,'move:1','{"number": 1, "before": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "after": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "edit": {"node": "first", "round": 1, "project": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "origin": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "snapshot": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "commands": ["grep -qs done first"]}, "done": false}');
INSERT INTO "journal" VALUES('9974db5c1c',11,'move:1','{"number": 1, "before": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "after": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "edit": {"node": "first", "round": 1, "project": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "origin": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "snapshot": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "commands": ["grep -qs done first"]}, "done": true}');
INSERT INTO "journal" VALUES('9974db5c1c',12,'round:first','{"node": "first", "number": 1, "revision": "672dcfcd0fad18ab", "project": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "origin": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "start": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 2.\n\ngrep -qs done first\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "grep -qs done first", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["grep -qs done first"], "siblings": [], "moves_seen": 0, "ended": "success", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('9974db5c1c',13,'node:first','{"status": "done", "fingerprint": "4a81eb5b6f39af45", "output": "", "ending": {"status": "success", "recommendation": "Attempt 1 passed the visible tests, confirmed in a fresh copy.", "node": "first", "plateau_details": null, "error": null, "notes": ["The check gave no per-test results, so its score is its exit code alone.", "Isolation of the check: none (turned off)"]}}');
INSERT INTO "journal" VALUES('9974db5c1c',14,'node:second','{"status": "running", "fingerprint": "55dee13442b2252a"}');
INSERT INTO "journal" VALUES('9974db5c1c',15,'policy:second','{"task_type": "second", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('9974db5c1c',16,'round:second','{"node": "second", "number": 1, "revision": "681dae823a7da9f1", "project": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "origin": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "start": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\nsh hang.sh second\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "sh hang.sh second", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["sh hang.sh second"], "siblings": [], "moves_seen": 1, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('9974db5c1c',17,'draft:second:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "3dcb0f3efd70b1627f924f12f3e6df1d7a0d6087", "snapshot": "b3bf75ec3d5bb5e3b9f245242648fbaf0404e6ed", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('dac406251c',1,'version','"0112ba37ca156908"');
INSERT INTO "journal" VALUES('dac406251c',2,'shape:art','{"kind": "Subplan", "label": "Make a picture.", "position": [0], "fingerprint": "d8d7a0dc6d1aff45", "version": "0112ba37ca156908", "orphaned": false}');
INSERT INTO "journal" VALUES('dac406251c',3,'node:art','{"status": "running"}');
INSERT INTO "journal" VALUES('dac406251c',4,'outline:d8d7a0dc6d1aff45:art','{"task": "Make a picture.", "steps": ["Do <sketch>.", "Do <paint>."]}');
INSERT INTO "journal" VALUES('dac406251c',5,'node:art','{"status": "running", "fingerprint": "d8d7a0dc6d1aff45"}');
INSERT INTO "journal" VALUES('dac406251c',6,'check:0112ba37ca156908:art/step2','[{"cmd": "sh hang.sh paint"}]');
INSERT INTO "journal" VALUES('dac406251c',7,'shape:art/approve','{"kind": "Approve", "label": "Carry out these steps?\n1. Do <sketch>.\n2. Do <paint>.", "position": [0], "fingerprint": "20e98c563b856a1b", "version": "0112ba37ca156908", "orphaned": false}');
INSERT INTO "journal" VALUES('dac406251c',8,'shape:art/step1','{"kind": "Agent", "label": "Do <sketch>.\n\nThis is one step of a larger task. Leave the rest of it to later steps:\nMake a picture.", "position": [1], "fingerprint": "97863d76d0dfc7d1", "version": "0112ba37ca156908", "orphaned": false}');
INSERT INTO "journal" VALUES('dac406251c',9,'shape:art/step2','{"kind": "Agent", "label": "Do <paint>.\n\nThis is the last step of a larger task. Also do whatever that still needs:\nMake a picture.", "position": [2], "fingerprint": "b5750613140ff905", "version": "0112ba37ca156908", "orphaned": false}');
INSERT INTO "journal" VALUES('dac406251c',10,'node:art/approve','{"status": "waiting", "fingerprint": "20e98c563b856a1b", "output": {"version": "0112ba37ca156908", "words": "47d80cc6a0d0678d"}, "detail": "Carry out these steps?\n1. Do <sketch>.\n2. Do <paint>.", "choices": ["yes", "no"]}');
INSERT INTO "journal" VALUES('dac406251c',11,'node:art','{"status": "waiting", "fingerprint": "d8d7a0dc6d1aff45"}');
INSERT INTO "journal" VALUES('dac406251c',12,'answers taken',1);
INSERT INTO "journal" VALUES('dac406251c',13,'node:art/approve','{"fingerprint": "20e98c563b856a1b", "output": {"version": "0112ba37ca156908", "words": "47d80cc6a0d0678d"}, "choices": ["yes", "no"], "answers": ["yes"]}');
INSERT INTO "journal" VALUES('dac406251c',14,'version','"0112ba37ca156908"');
INSERT INTO "journal" VALUES('dac406251c',15,'node:art','{"status": "running", "fingerprint": "d8d7a0dc6d1aff45"}');
INSERT INTO "journal" VALUES('dac406251c',16,'node:art/approve','{"status": "done", "fingerprint": "20e98c563b856a1b", "output": true}');
INSERT INTO "journal" VALUES('dac406251c',17,'node:art/step1','{"status": "running", "fingerprint": "97863d76d0dfc7d1"}');
INSERT INTO "journal" VALUES('dac406251c',18,'policy:art/step1','{"task_type": "art/step1", "timeout": 1200.0, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('dac406251c',19,'round:art/step1','{"node": "art/step1", "number": 1, "revision": "82f9f713e01fcb5d", "project": "67f96b898aef1af4a9ea31e9404266b0da833002", "origin": "67f96b898aef1af4a9ea31e9404266b0da833002", "start": "67f96b898aef1af4a9ea31e9404266b0da833002", "baseline": {"score": 0.0, "feedback": "", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}, "holdout_baseline": null, "commands": [], "siblings": [], "moves_seen": 0, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('dac406251c',20,'draft:art/step1:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 2, "reply": "", "before": "67f96b898aef1af4a9ea31e9404266b0da833002", "snapshot": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "problem": "", "remark": ""}');
INSERT INTO "journal" VALUES('dac406251c',21,'move:1','{"number": 1, "before": "67f96b898aef1af4a9ea31e9404266b0da833002", "after": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "edit": {"node": "art/step1", "round": 1, "project": "67f96b898aef1af4a9ea31e9404266b0da833002", "origin": "67f96b898aef1af4a9ea31e9404266b0da833002", "snapshot": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "commands": []}, "done": false}');
INSERT INTO "journal" VALUES('dac406251c',22,'move:1','{"number": 1, "before": "67f96b898aef1af4a9ea31e9404266b0da833002", "after": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "edit": {"node": "art/step1", "round": 1, "project": "67f96b898aef1af4a9ea31e9404266b0da833002", "origin": "67f96b898aef1af4a9ea31e9404266b0da833002", "snapshot": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "commands": []}, "done": true}');
INSERT INTO "journal" VALUES('dac406251c',23,'round:art/step1','{"node": "art/step1", "number": 1, "revision": "82f9f713e01fcb5d", "project": "67f96b898aef1af4a9ea31e9404266b0da833002", "origin": "67f96b898aef1af4a9ea31e9404266b0da833002", "start": "67f96b898aef1af4a9ea31e9404266b0da833002", "baseline": {"score": 0.0, "feedback": "", "breakdown": {}, "passed": false, "tests": {}, "findings": [], "notes": [], "parts": []}, "holdout_baseline": null, "commands": [], "siblings": [], "moves_seen": 0, "ended": "unchecked", "forgiven": 1, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('dac406251c',24,'node:art/step1','{"status": "unchecked", "fingerprint": "97863d76d0dfc7d1", "output": "", "ending": {"status": "unchecked", "recommendation": "Nothing checked this work.", "node": "art/step1", "plateau_details": null, "error": null, "notes": []}}');
INSERT INTO "journal" VALUES('dac406251c',25,'node:art/step2','{"status": "running", "fingerprint": "b5750613140ff905"}');
INSERT INTO "journal" VALUES('dac406251c',26,'policy:art/step2','{"task_type": "art/step2", "timeout": 1200.0, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "journal" VALUES('dac406251c',27,'round:art/step2','{"node": "art/step2", "number": 1, "revision": "f4494077b5d4330f", "project": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "origin": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "start": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "baseline": {"score": 0.0, "feedback": "The command failed with exit code 1.\n\nsh hang.sh paint\n  It printed nothing.", "breakdown": {}, "passed": false, "tests": {}, "findings": [{"subject": "sh hang.sh paint", "message": "It printed nothing.", "trace": []}], "notes": ["The check gave no per-test results, so its score is its exit code alone."], "parts": []}, "holdout_baseline": null, "commands": ["sh hang.sh paint"], "siblings": [], "moves_seen": 1, "ended": null, "forgiven": 0, "answers": 0, "renewed": 0, "spent": 0}');
INSERT INTO "journal" VALUES('dac406251c',28,'draft:art/step2:1','{"round": 1, "turn": 0, "expert": 1, "rung": 0, "agent": "cmd:sh ~/agent.sh", "technique": null, "parent": 0, "usage": {"calls": 1, "input_tokens": null, "output_tokens": null, "cost_usd": null}, "call": 3, "reply": "", "before": "f13b5f9e2e7041756ccfbf5f6a58293be74b1ea2", "snapshot": "df264f097a3213f9f3b73f82e847805352608689", "problem": "", "remark": ""}');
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
CREATE TABLE memories (
	project TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value JSON, 
	PRIMARY KEY (project, "key")
);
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
CREATE TABLE objects (
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (project, name)
);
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
INSERT INTO "outcomes" VALUES('{PROJECT}','468211185b:code',1.79870070481644058228e+09,'code',NULL,'','{"task_type":"code","source":"selfmend","success":true,"quality":5,"id":"468211185b:code","at":1798700704.8164406,"issues":[],"model":"cmd:sh ~/agent.sh","duration_ms":16,"metadata":{"run_id":"468211185b","node":"code","status":"success","attempts":1,"agents":{"cmd:sh ~/agent.sh":null}},"policy_version":0}');
CREATE TABLE reservations (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	until DOUBLE NOT NULL, 
	cost_usd DOUBLE NOT NULL, 
	tokens BIGINT NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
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
INSERT INTO "runs" VALUES('468211185b','{PROJECT}','run','paused.py','human_needed','{"file": "{PROJECT}/paused.py", "text": "from helper import GREETING, note\nfrom selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While\n\n\ndef build(ctx):\n    note(\"build\")\n\n\ndef pack(ctx):\n    note(\"pack\")\n\n\ndef plan(ctx):\n    checks = [Command(\"grep -qs done code\"), Function(lambda diff: \"done\" in diff)]\n    return [\n        Shell(\"greet\", f\"echo {GREETING} >> effects\"),\n        Call(\"build\", build),\n        Call(\"pack\", pack),\n        Human(\"ask\", \"Which file?\"),\n        Agent(\"code\", lambda ctx: f\"Do <{ctx.output(''ask'')}>.\", check=checks),\n        While(\"loop\", Call(\"turn\", lambda ctx: note(\"turn\")), max_iterations=2),\n        lambda ctx: Call(\"late\", lambda ctx: note(\"late\")),\n        Approve(\"go\", \"Ship it?\"),\n    ]\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "human_needed", "recommendation": "go: Ship it?\nAnswer with `selfmend answer 468211185b go yes|no`.", "node": "go", "plateau_details": null, "error": null, "notes": []}',1.79870070233225107193e+09,7.33811150999827077612e-01,0);
INSERT INTO "runs" VALUES('8a4d039208','{PROJECT}','run','healing.py','human_needed','{"file": "{PROJECT}/healing.py", "text": "from helper import note\nfrom selfmend import Approve, Call, Supervisor\n\n\ndef plan(ctx):\n    make = Call(\"make\", lambda ctx: 1 / 0, repeatable=True)\n    return Supervisor(make, Approve(\"go\", \"Ship it?\"), require_approval=False, cooldown=0)\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','{"status": "human_needed", "recommendation": "go: Ship it?\nAnswer with `selfmend answer 8a4d039208 go yes|no`.", "node": "go", "plateau_details": null, "error": null, "notes": []}',1.79870070673227787014e+09,2.21491737900032603647e+00,0);
INSERT INTO "runs" VALUES('dac406251c','{PROJECT}','run','outlined.py','running','{"file": "{PROJECT}/outlined.py", "text": "from selfmend import Command, Subplan\n\n\ndef plan(ctx):\n    return Subplan(\"art\", \"Make a picture.\", check=Command(\"sh hang.sh paint\"))\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}','null',1.79870071135036611563e+09,1.31326400799935072427e+00,0);
INSERT INTO "runs" VALUES('9974db5c1c','{PROJECT}','build','tasks.yaml','running','{"file": "{PROJECT}/tasks.yaml", "text": "tasks:\n  - {id: first, description: Do <first>., check: grep -qs done first}\n  - {id: second, description: Do <second>., check: sh hang.sh second, needs: first}\n", "inputs": {}, "supervise": false, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": null, "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}',NULL,1.79870071873894381525e+09,1.04702924200046254554e+00,0);
INSERT INTO "runs" VALUES('93963f63bf','{PROJECT}','fix','Do <bug>.','running','{"task": "Do <bug>.", "checks": [{"cmd": "sh hang.sh bug"}], "files": true, "settings": {"agent": ["cmd:sh ~/agent.sh"], "check": "sh hang.sh bug", "setup": null, "apply": true, "protect": [], "allow": [], "holdout": null, "tests_first": false, "judge": null, "max_attempts": null, "interventions": true, "intervene_after": 3, "plateau": 2, "history": 5, "experts": 1, "triage": false, "seed": null, "max_cost": null, "max_tokens": null, "max_time": 7200.0, "max_wait": 21600.0, "agent_timeout": 1200.0, "check_timeout": 300.0, "sandbox": "off", "sandbox_network": false, "sandbox_env": [], "sandbox_read": [], "sandbox_write": [], "retention_days": null, "safe_categories": ["routing_config", "threshold_tuning", "retry_logic"]}}',NULL,1798700721.82097,5.16582367000410158652e-01,0);
CREATE TABLE solutions (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	project TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (run_id, node)
);
INSERT INTO "solutions" VALUES('468211185b','code','{PROJECT}',1.79870070488403248788e+09,'{"task": "Do <code>.", "signatures": [], "solution": "diff --git a/code b/code\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/code\n@@ -0,0 +1 @@\n+done\n"}');
INSERT INTO "solutions" VALUES('9974db5c1c','first','{PROJECT}',1.79870071952427601816e+09,'{"task": "Do <first>.", "signatures": [], "solution": "diff --git a/first b/first\nnew file mode 100644\nindex 0000000..19f86f4\n--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+done\n"}');
CREATE TABLE starting_policies (
	project TEXT NOT NULL, 
	task_type TEXT NOT NULL, 
	policy JSON NOT NULL, 
	PRIMARY KEY (project, task_type)
);
INSERT INTO "starting_policies" VALUES('{PROJECT}','code','{"task_type": "code", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','art/step1','{"task_type": "art/step1", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','art/step2','{"task_type": "art/step2", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','first','{"task_type": "first", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','second','{"task_type": "second", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
INSERT INTO "starting_policies" VALUES('{PROJECT}','fix','{"task_type": "fix", "timeout": 1200, "retries": 6, "backoff": 2.0, "routing": "fixed", "ladder": ["cmd:sh ~/agent.sh"], "lessons": [], "version": 0, "trial": null, "arm": null}');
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
INSERT INTO "tallies" VALUES('{PROJECT}','all',3600,1798700400,'','code','',1,0,5,1.79870070481644058228e+09,1.79870070481644058228e+09,'');
INSERT INTO "tallies" VALUES('{PROJECT}','all',86400,1798675200,'','code','',1,0,5,1.79870070481644058228e+09,1.79870070481644058228e+09,'');
CREATE TABLE writers (
	id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX changes_by_subject ON changes (project, subject);
CREATE INDEX interventions_by_task ON interventions (task_key);
CREATE INDEX interventions_results ON interventions (technique, kind, trouble, agent, project, verified, calls, cost_usd);
CREATE INDEX solutions_by_project ON solutions (project, at);
CREATE INDEX outcomes_by_time ON outcomes (project, at);
CREATE INDEX outcomes_by_trial ON outcomes (trial) WHERE trial IS NOT NULL;
CREATE INDEX runs_by_project ON runs (project, started_at, status, kind, id, title);
CREATE INDEX runs_by_status ON runs (project, status, started_at);
CREATE INDEX calls_spend ON calls (run_id, input_tokens, output_tokens, cost_usd);
COMMIT;

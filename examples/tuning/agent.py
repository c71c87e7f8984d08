"""An agent that is not selfmend's, tuned by it: python examples/tuning/agent.py [FOLDER]

It does what its policy says and records what came of it. Its calls only read, so it is harmless to
repeat or abandon one, and it approves the changes that wait for that reason.
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.request import ProxyHandler, build_opener

from service import SLOW_SECONDS, serve

from selfmend import RSILoop, classify

TIMEOUTS = {"summarise": 0.2, "translate": 5.0}
ROUNDS, DOCUMENTS = 5, 150
http = build_opener(ProxyHandler({}))


def call(url: str, timeout: float, retries: int, backoff: float) -> None:
    for retry in range(retries + 1):
        try:
            http.open(url, timeout=timeout).close()
            return
        except OSError as error:
            if retry == retries or not classify(error).retryable:
                raise
            time.sleep(backoff * 2**retry)


def work(loop: RSILoop, address: str, task: str, document: int) -> bool:
    policy = loop.policy(task, timeout=TIMEOUTS[task], backoff=0.01)
    with suppress(OSError), loop.observer.track(task, policy=policy, quality=5) as outcome:
        started = time.monotonic()
        call(f"{address}/{task}/{document}", policy.timeout, policy.retries, policy.backoff)
        if task == "translate" and time.monotonic() - started > SLOW_SECONDS:
            outcome.issues, outcome.quality = ["slow_response"], 4
    return outcome.success


def approve_timeouts_and_retries(loop: RSILoop, folder: str) -> None:
    for fix in loop.fixes():
        diff = fix.changes[0]["detail"] if fix.changes else ""
        if fix.status == "draft" and diff.startswith(("-timeout", "-retries")):
            approve = [sys.executable, "-m", "selfmend", "approve", fix.id, "--dir", folder]
            subprocess.run(approve, check=True, capture_output=True)


def main(folder: str) -> None:
    loop = RSILoop(data_dir=folder)
    told: dict[str, str] = {}
    with serve() as address, ThreadPoolExecutor(16) as pool:
        for number in range(1, ROUNDS + 1):
            passed = {
                task: sum(pool.map(partial(work, loop, address, task), range(DOCUMENTS)))
                for task in TIMEOUTS
            }
            shares = ", ".join(f"{task} {count / DOCUMENTS:.0%}" for task, count in passed.items())
            print(f"Round {number}: {shares} passed; health so far {loop.health_score():.2f}")
            loop.run_cycle()  # What `selfmend improve --dir FOLDER` does.
            approve_timeouts_and_retries(loop, folder)
            for fix in loop.fixes():
                if fix.changes and told.get(fix.id) != fix.status:
                    told[fix.id] = fix.status
                    diff = fix.changes[0]["detail"].splitlines()
                    new = ", ".join(line[1:] for line in diff if line.startswith("+"))
                    print(f"  {fix.status:<12}{fix.target}: {new}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch)

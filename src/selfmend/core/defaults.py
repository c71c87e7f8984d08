"""The default limits. Both the settings and the command's help read them from here."""

ATTEMPTS = 12
ATTEMPTS_WITHOUT_INTERVENTIONS = 5
UNPRICED_TOKENS = 10_000_000
"""For a run's calls of unknown price, which the cost limit cannot count."""
RETRIES = 6
PROMPT_CALLS = 600
BENCH_TASKS = 20
BENCH_COST = 25.0
COST = 5.0
"""In US dollars. The rest are in seconds."""
TIME = 2 * 3_600
OVERTIME = 3_600
"""Beyond the time limit, for the final measurement of a metric and its delivery."""
WAIT = 6 * 3_600
FIRST_DELAY = 2.0
AGENT_TIMEOUT = 20 * 60
CHECK_TIMEOUT = 5 * 60

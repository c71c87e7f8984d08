"""A scripted classifier that learns only from the examples in its prompt, and texts for it."""

import random
import re

FIRST = "Name the topic.\n\nText: {input}\nTopic:"
WORDS = {"fruit": ("apple", "pear"), "tool": ("saw", "drill"), "bird": ("crow", "wren")}


def texts(count, start=0):
    """Pairs of a text and its topic, all different."""
    chance = random.Random(start)
    topics = (chance.choice([*WORDS]) for _ in range(count))
    return [(f"{chance.choice(WORDS[one])} no{n}", one) for n, one in enumerate(topics, start)]


def classify(prompt):
    *shots, (word, _) = re.findall(r"(?:Text|Input): (\w+).*\n\w+: ?(.*)", prompt) or [("", "")]
    return dict(shots).get(word, "That could be a fruit.")

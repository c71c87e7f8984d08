def parse(text):
    """Each target's prerequisites, from lines such as "app: lib main". A # starts a comment."""
    rules = {}
    for line in text.splitlines():
        line = line.partition("#")[0].strip()
        if line:
            target, _, needs = line.partition(":")
            rules[target.strip()] = needs.split()
    return rules

def merge(spans):
    """The (start, end) pairs in order, with those that overlap or touch joined."""
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def gaps(spans, opens, closes):
    """The stretches from `opens` to `closes` that none of the spans covers."""
    found, cursor = [], opens
    for start, end in merge(spans):
        if start > cursor:
            found.append((cursor, start))
        cursor = end
    if cursor < closes:
        found.append((cursor, closes))
    return found

def build_order(rules, goal):
    """The goal and all that it needs, once each, and each after its prerequisites."""
    order = []

    def visit(target):
        if target not in order:
            for need in rules.get(target, []):
                visit(need)
            order.append(target)

    visit(goal)
    return order

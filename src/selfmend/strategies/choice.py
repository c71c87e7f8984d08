"""Chooses how to ask an agent, from its traits alone."""

from selfmend.core.backend import Traits
from selfmend.strategies.prompts import InText, WithTools
from selfmend.strategies.small import SmallModel
from selfmend.strategies.strategy import Strategy


def strategy_for(traits: Traits) -> Strategy:
    if traits.small:
        return SmallModel(traits)
    return WithTools(traits) if traits.explores else InText(traits)

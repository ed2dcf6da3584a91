"""How many slots are taken, and who waits for those that failed agents have kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from budgetproof.reports.stories.cast import Cast
from budgetproof.reports.stories.gauges import STRANDED, Frame, Gauge, Reading
from budgetproof.vocabulary import Phase, Schedule
from budgetproof.vocabulary.blocks import Blocks


def with_slots(history: Sequence[Frame], cast: Cast, slots: Gauge) -> Iterator[Frame]:
    """Add how many slots are taken, to the frames of single events. Nobody may yield a slot."""
    holders: set[str] = set()
    for frame in history:
        for name, phase in frame.phases.items():
            holds = Phase.RUNNING <= phase <= Phase.FAILED or frame.aside == STRANDED
            if name != slots.agent and slots.agent in cast.line(name):
                (holders.add if holds else holders.discard)(name)
        taken = Reading(*[len(holders)] * 3)
        yield replace(frame, readings=frame.readings | {slots: taken}) if frame.phases else frame


def left_waiting(schedule: Schedule, cast: Cast, history: Sequence[Frame], agent: str) -> list[str]:
    """A sentence about the ancestor with the fewest slots left, if this agent is stranded."""
    stranded = [frame.step.event.agent for frame in history if frame.aside == STRANDED]
    if agent not in stranded:
        return []
    slots = {name: cast.agents[name].slots for name in [*cast.line(agent)][1:]}
    left = {
        name: limit - sum(name in cast.line(each) for each in stranded)
        for name, limit in slots.items()
        if limit is not None
    }
    owner = min(left, key=left.__getitem__)
    if left[owner] > 0:
        cause = f"Each such failure takes one of {owner}'s {slots[owner]:,} slots"
        return [f"{cause}. Once all are gone, whatever has yet to start waits for ever."]
    # The cast of a schedule in blocks is not the whole tree.
    waiting = [] if isinstance(schedule.events, Blocks) else _unstarted(cast, history, owner)
    who = cast.names(waiting) if waiting else f"any other agent below {owner}"
    return [f"{owner} has no slot left, so {who} will wait for ever."]


def _unstarted(cast: Cast, history: Sequence[Frame], owner: str) -> list[str]:
    started = {name for frame in history for name in frame.phases}
    return [name for name in cast.agents if name not in started and owner in cast.line(name)]

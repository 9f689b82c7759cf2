"""The named vocabularies of objects and motions that episodes are drawn from."""

from collections.abc import Callable
from dataclasses import dataclass

from showsay.errors import BadInputError
from showsay.simulation.household import get_household_props
from showsay.simulation.props import Prop, get_paper_props

SOLO_MOTIONS = ("up", "circle")
MOTIONS = (*SOLO_MOTIONS, "closer", "away", "onto", "over")  # the paper's
PAPER = "paper"
HOUSEHOLD = "household"


@dataclass(frozen=True)
class ObjectSet:
    """The objects and motions that scenarios are sampled from."""

    get_props: Callable[[], dict[str, Prop]]
    motions: tuple[str, ...]
    requires_support: bool = False  # the paper puts any toy onto any other
    max_layout_attempts: int | None = None  # after this many, a layout loses one distractor

    def allows_meaning(self, trajector: str, motion: str, landmark: str) -> bool:
        """Return whether the named trajector can perform `motion` relative to the named landmark."""
        trajector_prop, landmark_prop = self.get_props()[trajector], self.get_props()[landmark]
        if motion == "into":
            return landmark_prop.can_contain(trajector_prop)
        if motion == "onto" and self.requires_support:
            return landmark_prop.can_support(trajector_prop)
        return True


_OBJECT_SETS = {
    PAPER: ObjectSet(get_paper_props, MOTIONS),
    HOUSEHOLD: ObjectSet(
        get_household_props, (*MOTIONS, "into"), requires_support=True, max_layout_attempts=400
    ),
}


def get_object_set(name: str) -> ObjectSet:
    """Return the set called `name`.

    Raises:
        BadInputError: No set has that name.
    """
    if name not in _OBJECT_SETS:
        raise BadInputError(f"Unknown object set '{name}'. Use {' or '.join(_OBJECT_SETS)}.")
    return _OBJECT_SETS[name]

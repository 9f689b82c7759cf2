"""Finds the slots of a command that may describe an object, which the robot cannot verify in a scene."""

from collections.abc import Sequence

from showsay.domain.meaning import OBJECT, SCENE_ROLES, Meaning, get_concept_kind


def list_slot_roles(meaning: Meaning) -> list[str]:
    """Return the roles of `meaning` other than the trajector, the motion and the landmark."""
    return [role for role in meaning if role not in SCENE_ROLES]


def explain_unverified_slots(meaning: Meaning, spoken_roles: Sequence[str]) -> str:
    """Return a sentence that names the slots which may describe an object, or "" if there are none.

    A modifier is spoken beside its noun, with at most other slots between them. A slot that the motion's
    word separates from every noun, as a word of politeness or manner often is, describes no object.

    Args:
        meaning: The command's.
        spoken_roles: Its roles in the order in which the teacher says them; empty if that is unknown.
    """
    unverified = [
        f'{role} "{meaning[role]}"'
        for role in list_slot_roles(meaning)
        if role not in spoken_roles or _is_beside_noun(role, spoken_roles)
    ]
    return f"The {' and the '.join(unverified)} cannot be verified in the scene." if unverified else ""


def _is_beside_noun(slot_role: str, spoken_roles: Sequence[str]) -> bool:
    roles = [role for role in spoken_roles if role in SCENE_ROLES or role == slot_role]
    index = roles.index(slot_role)
    return any(get_concept_kind(role) == OBJECT for role in roles[max(index - 1, 0) : index + 2])

"""Meanings as conceptual structures, the paper's notation: `PENGIN TRJ HAKO LND NOSERU`.

A concept is followed by its role's marker, and the motion has none. Another role's marker is `slot.NAME`.
"""

from collections.abc import Sequence

from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR, Meaning

_MARKERS_BY_ROLE = {TRAJECTOR: "TRJ", LANDMARK: "LND"}
_ROLES_BY_MARKER = {marker: role for role, marker in _MARKERS_BY_ROLE.items()}
_SLOT_PREFIX = "slot."
_ESCAPED_SPACE = "\N{OPEN BOX}"  # stands for a space within a name, since spaces separate tokens


def format_structure(meaning: Meaning, *, landmark_first: bool = False) -> list[str]:
    """Return the tokens of `meaning`. The trajector comes first, unless `landmark_first`."""
    objects = [LANDMARK, TRAJECTOR] if landmark_first else [TRAJECTOR, LANDMARK]
    tokens = []
    for role in [*objects, *sorted(meaning.keys() - {*objects, MOTION}), MOTION]:
        if role in meaning:
            tokens += (
                [meaning[role]]
                if role == MOTION
                else [meaning[role], _MARKERS_BY_ROLE.get(role, _SLOT_PREFIX + role)]
            )
    return [_ESCAPED_SPACE.join(token.split()) for token in tokens]


def parse_token_roles(tokens: Sequence[str]) -> list[str | None] | None:
    """Return the role of each of `tokens`, with None for a marker, or None if they are not a structure."""
    marker_roles = [
        _ROLES_BY_MARKER.get(token)
        or (token.removeprefix(_SLOT_PREFIX) if token.startswith(_SLOT_PREFIX) else None)
        for token in tokens
    ]
    next_marker_roles = [*marker_roles[1:], None][: len(tokens)]
    roles = [
        None if marker else next_role or MOTION
        for marker, next_role in zip(marker_roles, next_marker_roles, strict=True)
    ]
    filled_roles = list(filter(None, roles))
    has_stray_marker = sum(map(bool, marker_roles)) != sum(role != MOTION for role in filled_roles)
    return (
        None if has_stray_marker or not filled_roles or len(set(filled_roles)) < len(filled_roles) else roles
    )


def parse_structure(tokens: Sequence[str]) -> Meaning | None:
    """Return the meaning of `tokens`, or None if they are not a structure."""
    roles = parse_token_roles(tokens)
    if roles is None:
        return None
    pairs = zip(roles, tokens, strict=True)
    return {
        role.replace(_ESCAPED_SPACE, " "): token.replace(_ESCAPED_SPACE, " ") for role, token in pairs if role
    }

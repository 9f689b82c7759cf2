"""Simulated objects, and the paper's ten. Lengths are in meters, and objects stand on z = 0."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from showsay.scene import Opening
from showsay.simulation.bodies import (
    Body,
    Part,
    Triple,
    build_box,
    build_cylinder,
    build_ellipsoid,
    revolve_profile,
)

_WHITE, _BLACK, _ORANGE = (235, 235, 228), (28, 28, 34), (240, 125, 25)
_MIN_RIM_CLEARANCE_M = 0.01


@dataclass(frozen=True)
class Support:
    """A level surface on which another object can rest."""

    max_radius_m: float  # of an object that it carries
    recess_m: float = 0.0  # below the object's highest point


@dataclass(frozen=True)
class Prop:
    """A simulated object, which may support or contain others."""

    body: Body
    support: Support | None = None
    opening: Opening | None = None

    @cached_property
    def radius_m(self) -> float:
        """The radius of its footprint's bounding circle."""
        return float(np.hypot(*self.body.hull_m.astype(np.float32).T[:2]).max())

    @cached_property
    def height_m(self) -> float:
        return float(self.body.hull_m.astype(np.float32)[:, 2].max())

    @cached_property
    def footprint_size_m(self) -> tuple[float, float]:
        """The length and the width of its bounding rectangle, the longer first."""
        width_m, length_m = sorted(np.ptp(self.body.hull_m[:, :2], axis=0).tolist())
        return length_m, width_m

    def get_rest_height(self, *, inside: bool) -> float:
        """Return the height in meters at which another object's base rests inside this one, or on it."""
        if inside and self.opening:
            return self.height_m - self.opening.depth_m
        return self.height_m - (self.support.recess_m if self.support else 0)

    def can_support(self, other: Prop) -> bool:
        """Return whether `other` can rest on this object."""
        return self.support is not None and other.radius_m <= self.support.max_radius_m

    def can_contain(self, other: Prop) -> bool:
        """Return whether `other` fits through this object's opening."""
        return (
            self.opening is not None and other.radius_m + _MIN_RIM_CLEARANCE_M <= self.opening.diameter_m / 2
        )


def _build_eyes(y: float, z: float, rgb: Triple) -> list[Part]:
    return [Part(build_ellipsoid((x, y, z), (0.007, 0.007, 0.007)), rgb) for x in (-0.013, 0.013)]


def _build_ears(z: float, radii: Triple, rgb: Triple) -> list[Part]:
    return [Part(build_ellipsoid((x, 0, z), radii), rgb) for x in (-0.02, 0.02)]


@cache
def get_paper_props() -> dict[str, Prop]:
    """Return the paper's ten objects by name."""
    red, yellow, gray, pink = (205, 35, 35), (245, 210, 40), (125, 128, 130), (240, 160, 175)
    cup_wall = [(0, 0), (0.03, 0), (0.04, 0.09), (0.036, 0.09), (0.027, 0.006), (0, 0.006)]
    parts_by_name = {
        "lunchbox": [
            Part(build_box((0, 0, 0.02), (0.13, 0.085, 0.04)), (40, 60, 130)),
            Part(build_box((0, 0, 0.046), (0.136, 0.09, 0.012)), (190, 45, 40), 0.3),
        ],
        "piggy-bank": [
            Part(build_ellipsoid((0, 0, 0.042), (0.042, 0.052, 0.042)), pink, shiny=True),
            Part(build_cylinder((0, -0.04, 0.042), (0, -0.06, 0.042), 0.014), (220, 115, 135)),
            *_build_ears(0.078, (0.008, 0.012, 0.01), pink),
            *_build_eyes(-0.041, 0.062, _BLACK),
        ],
        "elmo": [
            Part(build_ellipsoid((0, 0, 0.04), (0.042, 0.036, 0.04)), red, 0.2),
            Part(build_ellipsoid((0, 0, 0.095), (0.033, 0.03, 0.03)), red, 0.2),
            Part(build_ellipsoid((0, -0.03, 0.1), (0.008, 0.008, 0.01)), _ORANGE),
            *_build_eyes(-0.018, 0.118, _WHITE),
        ],
        "box": [
            Part(build_box((0, 0, 0.05), (0.1, 0.1, 0.1)), (175, 135, 90)),
            Part(build_box((0, 0, 0.0505), (0.025, 0.102, 0.101)), (215, 190, 140)),
        ],
        "goldfish": [
            Part(build_ellipsoid((0, -0.008, 0.029), (0.027, 0.042, 0.029)), _ORANGE, 0.25),
            Part(build_ellipsoid((0, 0.04, 0.03), (0.008, 0.018, 0.026)), (245, 200, 170)),
            *_build_eyes(-0.038, 0.04, _BLACK),
        ],
        "accessory-box": [
            Part(build_cylinder((0, 0, 0), (0, 0, 0.05), 0.046), (70, 140, 100), 0.35),
            Part(build_cylinder((0, 0, 0.05), (0, 0, 0.065), 0.049), (200, 205, 170), 0.3, shiny=True),
        ],
        "cup": [
            Part(revolve_profile(cup_wall), (90, 160, 215)),
            Part(build_ellipsoid((0.043, 0, 0.05), (0.013, 0.006, 0.024)), (90, 160, 215)),
        ],
        "penguin": [
            Part(build_ellipsoid((0, 0, 0.046), (0.04, 0.036, 0.046)), _BLACK),
            Part(build_ellipsoid((0, -0.012, 0.042), (0.03, 0.029, 0.036)), _WHITE),
            Part(build_ellipsoid((0, 0, 0.094), (0.027, 0.026, 0.024)), _BLACK),
            Part(build_ellipsoid((0, -0.028, 0.092), (0.008, 0.012, 0.005)), yellow),
        ],
        "pikachu": [
            Part(build_ellipsoid((0, 0, 0.036), (0.038, 0.033, 0.036)), yellow),
            Part(build_ellipsoid((0, 0, 0.08), (0.033, 0.029, 0.026)), yellow),
            Part(build_ellipsoid((0, 0.038, 0.05), (0.006, 0.012, 0.028)), (150, 95, 40)),
            *_build_ears(0.104, (0.007, 0.006, 0.014), (120, 100, 30)),
            *_build_eyes(-0.023, 0.074, red),
        ],
        "totoro": [
            Part(build_ellipsoid((0, 0, 0.062), (0.052, 0.047, 0.062)), gray, 0.15),
            Part(build_ellipsoid((0, -0.017, 0.05), (0.04, 0.036, 0.042)), (225, 220, 195), 0.2),
            *_build_ears(0.122, (0.008, 0.007, 0.014), gray),
            *_build_eyes(-0.032, 0.1, _WHITE),
        ],
    }
    supports = {"box": Support(max_radius_m=0.095)}
    openings = {"cup": Opening(diameter_m=0.072, depth_m=0.084)}
    return {
        name: Prop(Body(*parts), supports.get(name), openings.get(name))
        for name, parts in parts_by_name.items()
    }

"""The table and the room around it. Lengths are in meters, and the table top is z = 0."""

from dataclasses import dataclass

import numpy as np

from showsay.simulation.bodies import (
    Body,
    Part,
    Triple,
    build_box,
    build_cylinder,
    build_ellipsoid,
    draw_color,
)

FLOOR_Z_M = -0.74
_TABLE_COLORS = (200, 170, 125), (225, 222, 215), (150, 110, 75), (160, 165, 170)
_FLOOR_COLORS = (110, 105, 100), (150, 115, 80), (175, 175, 170), (70, 80, 100)
_TOP_THICKNESS_M = 0.03


@dataclass(frozen=True, eq=False)
class Room:
    """The static bodies of a scenario."""

    table_size_m: tuple[float, float]  # along x and y, centered on the origin
    table: Body
    background: tuple[Body, ...]


def build_room(rng: np.random.Generator) -> Room:
    """Draw a table, a tiled floor and wall, a cluttered desk, a cabinet, a chair and a bin from `rng`."""
    table_size_m = rng.uniform(0.95, 1.4), rng.uniform(0.7, 0.85)
    table_rgb, plank_width_m = _TABLE_COLORS[rng.integers(4)], rng.uniform(0.08, 0.3)
    top = Part(
        build_box((0, 0, -_TOP_THICKNESS_M / 2), (*table_size_m, _TOP_THICKNESS_M)),
        table_rgb,
        0.05,
        tile_size_m=(3, plank_width_m, 1),
    )
    wall_y_m, floor_tile_m = rng.uniform(1.5, 2.1), rng.uniform(0.15, 0.5)
    floor = Part(
        build_box((0, 0, FLOOR_Z_M - 0.01), (12, 12, 0.02)),
        _FLOOR_COLORS[rng.integers(4)],
        0.15,
        tile_size_m=(floor_tile_m * rng.choice([1, 4]), floor_tile_m, 1),
    )
    wall = Part(
        build_box((0, wall_y_m + 0.01, 1), (12, 0.02, 4)),
        draw_color(rng, 170, 225),
        0.08,
        tile_size_m=(rng.uniform(0.1, 0.6), 1, rng.choice([0.15, 5])),
    )
    side = rng.choice([-1, 1])
    # The chair and the bin stand beyond the teacher's positions, which are within 0.4 m of the table.
    chair_x_m, bin_x_m = side * (table_size_m[0] / 2 + 0.62), -side * (table_size_m[0] / 2 + 0.55)
    bin_y_m = rng.uniform(0.4, 0.8)
    background = (
        Body(*_build_legs(0, 0, table_size_m, -_TOP_THICKNESS_M, table_rgb)),
        _build_desk(rng, side * rng.uniform(0.5, 0.9), wall_y_m - rng.uniform(0.3, 0.4)),
        _build_cabinet(rng, -side * rng.uniform(0.5, 1.1), wall_y_m - 0.2),
        _build_chair(rng, chair_x_m, rng.uniform(0.3, 0.6)),
        Body(
            Part(
                build_cylinder((bin_x_m, bin_y_m, FLOOR_Z_M), (bin_x_m, bin_y_m, -0.4), 0.13), draw_color(rng)
            )
        ),
        Body(floor, wall),
    )
    return Room(table_size_m, Body(top), background)


def _build_legs(x: float, y: float, size_m: tuple[float, float], top_z: float, rgb: Triple) -> list[Part]:
    return [
        Part(build_box((x + dx, y + dy, (top_z + FLOOR_Z_M) / 2), (0.04, 0.04, top_z - FLOOR_Z_M)), rgb)
        for dx in (0.03 - size_m[0] / 2, size_m[0] / 2 - 0.03)
        for dy in (0.03 - size_m[1] / 2, size_m[1] / 2 - 0.03)
    ]


def _build_desk(rng: np.random.Generator, x: float, y: float) -> Body:
    """Build a second surface, up to as high as the table, with clutter of the objects' size."""
    size_m, top_z, rgb = (0.9, 0.5), rng.uniform(-0.35, 0.02), _TABLE_COLORS[rng.integers(4)]
    parts = [
        Part(build_box((x, y, top_z - _TOP_THICKNESS_M / 2), (*size_m, _TOP_THICKNESS_M)), rgb),
        *_build_legs(x, y, size_m, top_z - _TOP_THICKNESS_M, (60, 60, 65)),
    ]
    for item_x in x + rng.permutation(np.linspace(-0.36, 0.36, 6))[: rng.integers(3, 7)]:
        item_y, radius, height = y + rng.uniform(-0.17, 0.17), rng.uniform(0.03, 0.06), rng.uniform(0.03, 0.2)
        center = item_x, item_y, top_z + height / 2
        match rng.integers(3):
            case 0:
                mesh = build_box(center, (2 * radius, 2.5 * radius, height))
            case 1:
                mesh = build_ellipsoid(center, (radius, radius, height / 2))
            case _:
                mesh = build_cylinder((item_x, item_y, top_z), (item_x, item_y, top_z + height), radius)
        parts.append(Part(mesh, draw_color(rng), 0.2))
    return Body(*parts)


def _build_cabinet(rng: np.random.Generator, x: float, y: float) -> Body:
    height = rng.uniform(0.6, 1.5)
    mesh = build_box((x, y, FLOOR_Z_M + height / 2), (0.7, 0.4, height))
    return Body(Part(mesh, draw_color(rng, 70, 190), 0.25, tile_size_m=(0.35, 5, 0.2)))


def _build_chair(rng: np.random.Generator, x: float, y: float) -> Body:
    rgb, seat_z = draw_color(rng, 25, 120), FLOOR_Z_M + 0.44
    return Body(
        Part(build_box((x, y, seat_z), (0.42, 0.42, 0.04)), rgb),
        Part(build_box((x, y + 0.2, seat_z + 0.27), (0.42, 0.03, 0.3)), rgb),
        *_build_legs(x, y, (0.42, 0.42), seat_z, (150, 150, 155)),
    )

"""Ten household objects, flat, thin and hollow ones among them. Lengths are in meters."""

from functools import cache

from showsay.scene import Opening
from showsay.simulation.bodies import Body, Part, build_box, build_cylinder, build_ellipsoid, revolve_profile
from showsay.simulation.props import Prop, Support, get_paper_props


@cache
def get_household_props() -> dict[str, Prop]:
    """Return the objects by name. The cup and the box are the paper's."""
    plate_profile = [(0, 0), (0.068, 0), (0.09, 0.012), (0.089, 0.015), (0.068, 0.006), (0, 0.006)]
    bowl_outside = [(0, 0), (0.05, 0), (0.072, 0.02), (0.082, 0.06)]
    bowl_inside = [(0.077, 0.06), (0.067, 0.022), (0.048, 0.006), (0, 0.006)]
    tray_rgb, pen_rgb = (85, 135, 80), (35, 60, 160)
    return {
        "plate": Prop(
            Body(Part(revolve_profile(plate_profile), (232, 232, 226), 0.02, shiny=True)),
            support=Support(max_radius_m=0.068, recess_m=0.009),
        ),
        "book": Prop(
            Body(
                Part(build_box((0, 0, 0.006), (0.146, 0.101, 0.012)), (235, 230, 215)),
                Part(build_box((0, 0, 0.013), (0.15, 0.105, 0.002)), (125, 55, 130), 0.15),
                Part(build_box((0.03, 0, 0.0135), (0.035, 0.075, 0.0014)), (235, 215, 120), 0.4),
            ),
            support=Support(max_radius_m=0.095),
        ),
        "phone": Prop(
            Body(
                Part(build_box((0, 0, 0.004), (0.135, 0.068, 0.008)), (70, 72, 78), 0.02),
                Part(build_box((0, 0, 0.0085), (0.129, 0.063, 0.001)), (18, 18, 22), 0.02, shiny=True),
            )
        ),
        "pen": Prop(
            Body(
                Part(build_cylinder((-0.055, 0, 0.007), (0.035, 0, 0.007), 0.006), pen_rgb),
                Part(build_cylinder((0.025, 0, 0.007), (0.068, 0, 0.007), 0.007), pen_rgb, shiny=True),
                Part(
                    build_cylinder((-0.068, 0, 0.007), (-0.055, 0, 0.007), 0.003), (190, 190, 195), shiny=True
                ),
            )
        ),
        "bowl": Prop(
            Body(Part(revolve_profile(bowl_outside + bowl_inside), (215, 105, 45), 0.04)),
            opening=Opening(diameter_m=0.154, depth_m=0.054),
        ),
        "tray": Prop(
            Body(
                Part(build_box((0, 0, 0.002), (0.2, 0.17, 0.004)), tray_rgb),
                *(Part(build_box((x, 0, 0.02), (0.004, 0.17, 0.04)), tray_rgb) for x in (-0.098, 0.098)),
                *(Part(build_box((0, y, 0.02), (0.2, 0.004, 0.04)), tray_rgb) for y in (-0.083, 0.083)),
            ),
            opening=Opening(diameter_m=0.162, depth_m=0.036),
        ),
        "cup": get_paper_props()["cup"],
        "box": get_paper_props()["box"],
        "apple": Prop(
            Body(
                Part(build_ellipsoid((0, 0, 0.034), (0.038, 0.037, 0.034)), (180, 35, 40), 0.18),
                Part(build_cylinder((0, 0, 0.064), (0.003, 0, 0.074), 0.002), (80, 55, 30)),
            )
        ),
        "ball": Prop(Body(Part(build_ellipsoid((0, 0, 0.024), (0.024, 0.024, 0.024)), (215, 225, 60), 0.1))),
    }

"""The demo and simulate commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from showsay.cli.options import Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output

app = Typer()
Language = Annotated[str, Option(help="The teacher's language: ja, en, zh, my or invented.")]
Episodes = Annotated[int, Option(min=1, max=50_000, help="How many demonstrations.")]
Width = Annotated[int, Option(min=160, max=1920, help="Of a frame, in pixels; a multiple of 8.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same scenes, in any language.")]


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="For its lessons, its learner and its report.")] = Path(
        "demo"
    ),
    language: Language = "en",
    episodes: Episodes = 72,
    seed: Seed = 0,
    width: Width = 640,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Simulate a lesson, teach a learner of its own, command it, and write a report."""
    output = Output(json)
    from showsay.experiments.demo.run import run_demo

    with output.show_progress() as progress:
        summary = run_demo(out, language, episodes, seed, width, progress)
    output.print_result(
        summary,
        f"After {episodes} simulated demonstrations, it carried out {summary.carried_out}"
        f" of {summary.commands} commands that it had never heard.\nOpen {summary.report}",
    )


@app.command()
def simulate(
    out: Annotated[Path, Argument(help="The directory to write.")],
    language: Language = "ja",
    episodes: Episodes = 100,
    seed: Seed = 0,
    objects: Annotated[
        str,
        Option(help="paper: ten toys, six motions. household: flat, thin and hollow objects, and 'into'."),
    ] = "paper",
    labels: Annotated[bool, Option(help="Whether lesson.csv says what each episode means.")] = True,
    text: Annotated[bool, Option(help="Add text and meaning columns, for the text translators.")] = False,
    unlike: Annotated[
        Path | None, Option(metavar="DIR", help="Use no combination that this simulated lesson has.")
    ] = None,
    width: Width = 640,
    fps: Annotated[int, Option(min=5, max=120, help="Frames a second.")] = 30,
    depth: Annotated[
        bool, Option(help="Without depth, each episode is one phone video with speech on its sound track.")
    ] = True,
    shake: Annotated[
        float,
        Option(min=0, max=3, help="With --no-depth: degrees by which the phone sways; a hand gives 0.7."),
    ] = 0.0,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Write a lesson of simulated video and speech, with its truth beside it."""
    output = Output(json)
    from showsay.simulation.lessons import LessonConfig, read_ground_truth, sample_scenarios, write_lesson

    scenarios = sample_scenarios(episodes, seed, read_ground_truth(unlike) if unlike else [], objects)
    with output.show_progress() as progress:
        lesson_config = LessonConfig(language, width, fps, labels, text, with_depth=depth, shake_deg=shake)
        write_lesson(out, scenarios, lesson_config, lambda fraction: progress("Filming", fraction))
    record = {"lesson": out, "truth": out / "truth.csv", "episodes": episodes}
    output.print_result(record, f"Wrote {episodes} simulated episodes to {out}.")

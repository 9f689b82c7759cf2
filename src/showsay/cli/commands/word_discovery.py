"""The segment and babble commands."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import showsay
from showsay.cli.options import Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output
from showsay.config.word_discovery import DEFAULT_EPISODE_COUNT, DEFAULT_STEP_LIMIT

if TYPE_CHECKING:
    from showsay.client.discovery_results import Attempt

app = Typer()
_DISCOVERY_PANEL, _LISTENER_PANEL = "Discovery", "Listener"

Recordings = Annotated[list[Path], Argument(help="Recordings, or directories of them.")]
Words = Annotated[
    int | None,
    Option(metavar="K", help="How many word types there are, if you know.", rich_help_panel=_DISCOVERY_PANEL),
]
Method = Annotated[str | None, Option(help="dense, paper or random.", rich_help_panel=_DISCOVERY_PANEL)]
Encoder = Annotated[
    str | None,
    Option(help="The speech encoder: a hub name, a directory, or mfcc.", rich_help_panel=_DISCOVERY_PANEL),
]
Seed = Annotated[int, Option(help="For the random choices.")]


@app.command()
def segment(
    audio: Recordings,
    words: Words = None,
    method: Method = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write CSV, TextGrids and clips to this new directory.")
    ] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Discover words in unlabelled speech."""
    from showsay.client.exports import export, validate_output_directory

    output = Output(json)
    if out:
        validate_output_directory(out)
    with showsay.connect(server, home=home, learner=learner) as client, output.show_progress() as progress:
        discovery = client.segment(
            audio, words=words, method=method, encoder=encoder, seed=seed, progress=progress
        )
    if out:
        export(discovery, out)
    by_word = defaultdict(list)
    for token in discovery.segments:
        by_word[token.word].append(token)
        record = {key: value for key, value in vars(token).items() if key != "heard"}
        output.print_result(record, f"{token.file}  {token.start:8.2f} {token.end:8.2f}  {token.word}")
    rows = []
    for word, tokens in sorted(by_word.items(), key=lambda item: -len(item[1])):
        typical = min(tokens, key=lambda token: token.distance)
        mean_s = sum(token.end - token.start for token in tokens) / len(tokens)
        rows.append((word, len(tokens), f"{mean_s:.2f}", f"{typical.file} at {typical.start:.2f} s"))
    output.print_table(
        f"Encoder: {discovery.encoder}", ["word", "segments", "mean seconds", "most typical"], rows
    )


@app.command()
def babble(
    audio: Recordings,
    commands: Annotated[
        str, Option(metavar="A,B,C,D,E,F", help="The words that mean +z, -z, -x, +x, +y and -y.")
    ],
    episodes: Annotated[int, Option(help="How many more to run.")] = DEFAULT_EPISODE_COUNT,
    agent: Annotated[str | None, Option(help="words, or the paper's dqn.")] = None,
    step_limit: Annotated[
        int, Option(help="An episode is given up after this many steps.")
    ] = DEFAULT_STEP_LIMIT,
    restart: Annotated[bool, Option("--restart", help="Replace the stored agent with a new one.")] = False,
    words: Words = None,
    method: Method = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    model: Annotated[
        str | None,
        Option(help="Vosk's directory, or Whisper's hub name or directory.", rich_help_panel=_LISTENER_PANEL),
    ] = None,
    backend: Annotated[
        str | None, Option(help="whisper or vosk; else as the model is.", rich_help_panel=_LISTENER_PANEL)
    ] = None,
    language: Annotated[
        str | None, Option(help="Of the commands, as a code such as ja.", rich_help_panel=_LISTENER_PANEL)
    ] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Have a robot learn which discovered words move it to the origin. The same command resumes it."""
    output = Output(json)

    def print_attempt(attempt: Attempt) -> None:
        record = {key: getattr(attempt, key) for key in ("episode", "steps", "optimum", "reached")}
        output.print_result(record | {"start": attempt.path[0]}, "")

    with showsay.connect(server, home=home, learner=learner) as client, output.show_progress() as progress:
        attempts = client.babble(
            audio,
            commands.split(","),
            episodes=episodes,
            agent=agent,
            step_limit=step_limit,
            restart=restart,
            words=words,
            method=method,
            encoder=encoder,
            seed=seed,
            listener=showsay.Typewriter(backend, language, model),
            progress=progress,
            each_episode=print_attempt if json else None,
        )
    if not json:
        rows = [
            (attempt.episode, attempt.steps, f"{attempt.optimum:.1f}", "yes" if attempt.reached else "no")
            for attempt in attempts
        ]
        output.print_table("", ["episode", "steps", "optimum", "reached"], rows)
        truncated_count = sum(not attempt.reached for attempt in attempts)
        output.print_result(
            {}, f"{truncated_count} of {len(attempts)} episodes hit the limit of {step_limit:,} steps."
        )

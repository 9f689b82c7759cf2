"""The inspect, rename and forget commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import showsay
from showsay.cli.options import Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output, format_meaning, write_output_file

if TYPE_CHECKING:
    from showsay.client.answers import Concept, StoredEpisode

app = Typer()
Kind = Annotated[str | None, Option(help="object, motion or slot, if two kinds share the name.")]


@app.command()
def inspect(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write pictures, word clips and a page of them here.")
    ] = None,
    episodes: Annotated[bool, Option("--episodes", help="List the episodes too.")] = False,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Show what the learner knows, and which demonstration would help it most."""
    output = Output(json)
    with showsay.connect(server, home=home, learner=learner) as client:
        knowledge = client.inspect(with_media=bool(out))
        stored = client.episodes() if episodes else []
    _print_episodes(output, stored)
    if knowledge.concepts:
        rows = [
            (
                concept.id,
                concept.name,
                concept.kind,
                concept.episodes,
                concept.words,
                f"{concept.known:.2f}",
                concept.coordinates or ", ".join(concept.roles),
            )
            for concept in knowledge.concepts
        ]
        output.print_table(
            "", ["id", "name", "kind", "episodes", "words", "known", "roles or coordinates"], rows
        )
    record = vars(knowledge) | {
        "concepts": [_build_concept_record(concept, out) for concept in knowledge.concepts]
    }
    lines = [f"{len(knowledge.concepts)} concepts from {knowledge.episodes} episodes."]
    if suggestion := knowledge.suggestion:
        lines.append(f"Show it next: {format_meaning(suggestion.meaning)}. {suggestion.reason}")
    if out:
        from showsay.reports import write_page

        out.mkdir(parents=True, exist_ok=True)
        write_page(page := out / "concepts.html", "concepts.html", knowledge=knowledge)
        record["page"] = page
        lines.append(f"Open {page}")
    summary = "\n".join(lines) if knowledge.episodes else "The learner knows nothing yet. Teach it a lesson."
    output.print_result(record | ({"listed": stored} if episodes else {}), summary)


@app.command()
def rename(
    concept: Annotated[str, Argument(help="Its id or its name.")],
    name: Annotated[str, Argument(help="What answers are to call it.")],
    kind: Kind = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Name a concept. Its id stays."""
    output = Output(json)
    with showsay.connect(server, home=home, learner=learner) as client:
        renamed = client.rename(concept, name, kind=kind)
    output.print_result(_build_concept_record(renamed, None), f"{renamed.id} is now called {renamed.name}.")


@app.command()
def forget(
    targets: Annotated[list[str], Argument(help="Concepts by id or name, or episodes by id.")],
    kind: Kind = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would go.")] = False,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Remove episodes, or a concept with every episode in which it has a role, and learn again."""
    output = Output(json)
    with showsay.connect(server, home=home, learner=learner) as client, output.show_progress() as progress:
        result = client.forget(*targets, kind=kind, dry_run=dry_run, progress=progress)
    _print_episodes(output, result.forgotten)
    verb = "Would forget" if dry_run else "Forgot"
    output.print_result(result, f"{verb} {len(result.forgotten)} episodes, which leaves {result.episodes}.")


def _print_episodes(output: Output, episodes: Sequence[StoredEpisode]) -> None:
    if episodes:
        rows = [(episode.id[:12], episode.origin, format_meaning(episode.meaning)) for episode in episodes]
        output.print_table("", ["episode", "from", "meaning"], rows)


def _build_concept_record(concept: Concept, out: Path | None) -> dict[str, object]:
    """Write the media to files in `out`. Names are the user's text, so files are named by kind."""
    media = {"pictures": (concept.pictures, ".jpg"), "clips": (concept.clips, ".wav")}
    return vars(concept) | {
        key: [write_output_file(out, concept.kind, content, suffix) for content in contents if out]
        for key, (contents, suffix) in media.items()
    }

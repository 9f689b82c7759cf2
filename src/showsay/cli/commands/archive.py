"""The export and import commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import showsay
from showsay.cli.options import Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output

app = Typer()
ArchiveFile = Annotated[Path, Argument(help="A tar file.")]
_OVERRIDE_HELP = "Use this instead of the archive's, and learn again."


@app.command()
def export(
    archive: ArchiveFile,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Write a learner, with its episodes and media, to one file. It may go on serving meanwhile."""
    output = Output(json)
    with showsay.connect(server, home=home, learner=learner) as client:
        exported = client.export(archive, force=force)
    output.print_result(
        exported, f"Wrote {exported.episodes} episodes to {archive} ({exported.bytes / 1e6:.1f} MB)."
    )


@app.command("import")
def import_(
    archive: ArchiveFile,
    encoder: Annotated[str | None, Option(help=f"A speech encoder. {_OVERRIDE_HELP}")] = None,
    image_encoder: Annotated[str | None, Option(help=f"An image encoder. {_OVERRIDE_HELP}")] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Check an archive, and make a new learner of it."""
    output = Output(json)
    with showsay.connect(server, home=home, learner=learner) as client:
        imported = client.import_(archive, encoder=encoder, image_encoder=image_encoder)
    output.print_result(imported, f"Imported {imported.episodes} episodes.")

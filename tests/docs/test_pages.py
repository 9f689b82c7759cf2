import re
import shlex

import pytest
from typer.main import get_command

from showsay.cli import app
from tests.docs.examples import PAGES, ROOT, read_code_blocks

_COMMAND = re.compile(r"\bshowsay ([a-z][^|>#&)\n]*)")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", item.lower()).replace(" ", "-") for item in headings}


def test_every_documented_command_accepts_its_documented_options():
    """This covers the examples that need hardware or Docker, and so are not run."""
    commands = [
        shlex.split(arguments)
        for page in PAGES
        for block in read_code_blocks(page.relative_to(ROOT))
        if block.language == "sh"
        for arguments in _COMMAND.findall(re.sub("#.*", "", block.code))
    ]
    assert len(commands) > 50
    for arguments in commands:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        option_names = {name for item in command.params for name in (*item.opts, *item.secondary_opts)}
        assert {argument for argument in arguments if argument.startswith("--")} <= option_names, (
            command.name,
            arguments,
        )

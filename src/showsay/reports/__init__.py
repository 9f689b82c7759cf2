"""Pages and figures from templates. A report is a single HTML file that needs nothing beside it."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined


def encode_data_url(content: bytes, media_type: str) -> str:
    """Return `content` as a base64 data URL of the MIME type `media_type`."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def render_template(template: str, **variables: object) -> str:
    """Return this package's file `template`, rendered with `variables`. HTML in them is escaped."""
    return _get_environment().get_template(template).render(variables)


def write_page(path: Path, template: str, **variables: object) -> None:
    """Render `template` with `variables`, and write it to `path` as UTF-8."""
    path.write_text(render_template(template, **variables), "utf-8")


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("showsay", "reports"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["data_url"] = encode_data_url
    return environment

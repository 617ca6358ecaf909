"""One self-contained page."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2


def render(name: str, figures: Iterable[Path], atu: dict[str, Any], acc: dict[str, Any]) -> str:
    """A study with an empty section did not run."""
    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    encoded = {path.stem: base64.b64encode(path.read_bytes()).decode() for path in figures}
    return environment.get_template("report.html.j2").render(name=name, figures=encoded, acc=acc, **atu)

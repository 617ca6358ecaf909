"""One self-contained page."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2


def render(name: str, figures: Iterable[Path], atu: dict[str, Any], acc: dict[str, Any]) -> str:
    """A study with an empty section did not run."""
    encoded = {path.stem: base64.b64encode(path.read_bytes()).decode() for path in figures}
    return _page(name=name, figures=encoded, acc=acc, **atu)


def render_summary(name: str, shaped: dict[str, Any], parts: list[str]) -> str:
    return _page(name=name, acc={}, shaped=shaped, parts=parts)


def environment(*packages: str) -> jinja2.Environment:
    """Of our templates, and of those in `packages`. All text is escaped."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (__package__, *packages)])
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)


def _page(**content: Any) -> str:
    return environment().get_template("report.html.j2").render(**content)

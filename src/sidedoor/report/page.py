"""Self-contained pages. All text is escaped."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2


def environment(*packages: str) -> jinja2.Environment:
    """The Jinja environment of our templates, and of those in `packages`."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (__package__, *packages)])
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)


def render_section(package: str, template: str, figures: Iterable[Path], **content: Any) -> str:
    """One study's part of a report, with its figures inside it."""
    encoded = {path.stem: base64.b64encode(path.read_bytes()).decode() for path in figures}
    return environment(package).get_template(template).render(figures=encoded, **content)


def render_report(name: str, sections: list[str], parts: list[str]) -> str:
    """The whole page. `sections` come from `render_section`, and `parts` are the folders of parts to link to."""
    return environment().get_template("report.html.j2").render(name=name, sections=sections, parts=parts)

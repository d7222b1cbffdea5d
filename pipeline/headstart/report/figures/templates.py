"""Fills the templates of figures, in which every value stays text."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from headstart.paths import TEMPLATES
from headstart.report.markup import one_line


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(TEMPLATES / "figures"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value) if type(value) is str else value,
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)

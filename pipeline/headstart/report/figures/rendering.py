"""What tables and charts share: their templates, their downloads and each model's look."""

import base64
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from headstart.paths import TEMPLATES
from headstart.report.markup import one_line
from headstart.report.points import PointIndex

# Okabe and Ito's colours for colour-blind readers, with grey in place of yellow and black.
# Seven colours and eight shapes give 56 different pairs.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
SHAPES = (
    "M-.9,0A.9,.9,0,1,0,.9,0A.9,.9,0,1,0,-.9,0Z",
    "M-.8,-.8H.8V.8H-.8Z",
    "M0,-1.1L1.05,.8H-1.05Z",
    "M0,-1.15L1.05,0L0,1.15L-1.05,0Z",
    "M0,1.1L1.05,-.8H-1.05Z",
    "M-.4,-1H.4V-.4H1V.4H.4V1H-.4V.4H-1V-.4H-.4Z",
    "M1.1,0L-.8,1.05V-1.05Z",
    "M0,-.55L.5,-1L1,-.5L.55,0L1,.5L.5,1L0,.55L-.5,1L-1,.5L-.55,0L-1,-.5L-.5,-1Z",
)


class Look(NamedTuple):
    """A model's colour and shape, which follow from its place in the study."""

    place: int
    name: str

    @property
    def hue(self) -> int:
        return self.place % len(COLOURS)

    @property
    def colour(self) -> str:
        return COLOURS[self.hue]

    @property
    def shape(self) -> str:
        return SHAPES[self.place % len(SHAPES)]


def look(index: PointIndex, model: str) -> Look:
    return Look(list(index.models).index(model), index.models[model].name)


def data_address(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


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

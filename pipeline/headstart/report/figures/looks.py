"""Each model's colour, shape and line, the same in every chart and table."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from headstart.report.points import PointIndex

# Okabe and Ito's colours for colour-blind readers, with grey in place of yellow and black.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
# Twenty models can be told apart without any colour, and 140 with it.
SHAPES = (
    "M-.9,0A.9,.9,0,1,0,.9,0A.9,.9,0,1,0,-.9,0Z",
    "M-.8,-.8H.8V.8H-.8Z",
    "M0,-1.1L1.05,.8H-1.05Z",
    "M0,-1.15L1.05,0L0,1.15L-1.05,0Z",
    "M0,1.1L1.05,-.8H-1.05Z",
    "M-.4,-1H.4V-.4H1V.4H.4V1H-.4V.4H-1V-.4H-.4Z",
    "M1.1,0L-.8,1.05V-1.05Z",
    "M0,-.55L.5,-1L1,-.5L.55,0L1,.5L.5,1L0,.55L-.5,1L-1,.5L-.55,0L-1,-.5L-.5,-1Z",
    "M-1.1,0L.8,1.05V-1.05Z",
    "M0,-1.2L.36,-.46L1.18,-.34L.59,.23L.73,1.04L0,.66L-.73,1.04L-.59,.23L-1.18,-.34L-.36,-.46Z",
    "M-.9,-1H.9L.25,0L.9,1H-.9L-.25,0Z",
    "M-1.15,-.45H1.15V.45H-1.15Z",
    "M-1.1,.6A1.1,1.25,0,0,1,1.1,.6Z",
    "M-1,-.9V.9L0,.25L1,.9V-.9L0,-.25Z",
    "M-.45,-1.15H.45V1.15H-.45Z",
    "M-1,-.95H1V-.2H.38V1H-.38V-.2H-1Z",
    "M-1.1,-.6A1.1,1.25,0,0,0,1.1,-.6Z",
    "M0,-1.05L1.1,.1V1.05L0,.05L-1.1,1.05V.1Z",
    "M-.9,-1H-.05V.15H1V1H-.9Z",
    "M.15,-.9H1.2L-.15,.9H-1.2Z",
)


class Look(NamedTuple):
    """It follows from the model's place in the study. Other series may take later places."""

    place: int
    name: str
    colour_place: int | None = None
    """The place whose colour it shares, if not its own."""

    @property
    def hue(self) -> int:
        return (self.place if self.colour_place is None else self.colour_place) % len(COLOURS)

    @property
    def colour(self) -> str:
        return COLOURS[self.hue]

    @property
    def shape(self) -> str:
        return SHAPES[self.place % len(SHAPES)]


def look(index: "PointIndex", model: str) -> Look:
    places, info = list(index.models), index.models[model]
    place = places.index(model)
    # Where a colour must serve twice, another model's would suggest the wrong architecture.
    shares = len(COLOURS) <= place < len(SHAPES) and info.base in places
    return Look(place, info.name, places.index(str(info.base)) if shares else None)

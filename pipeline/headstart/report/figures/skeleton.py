"""A skeletal formula as strokes and labels, ready for SVG."""

import re
from typing import NamedTuple

from headstart.results.description import Drawing

_BOND, _MARGIN = 20, 20
"""In pixels."""
# In bond lengths: the room around a label, and the gap between the strokes of one bond.
_CLEARANCE, _GAP = 0.33, 0.18
_LABEL = re.compile(r"([A-Z][a-z]?)(?:(H)(\d*))?(.*)", re.DOTALL)


class Label(NamedTuple):
    x: float
    y: float
    element: str
    hydrogen: str
    subscript: str
    charge: str
    mirrored: bool
    """Its bonds leave to the right, so it reads HO and not OH."""


class Skeleton(NamedTuple):
    width: int
    height: int
    path: str
    labels: list[Label]


def _strokes(
    start: complex, end: complex, order: int, side: float, labelled: tuple[bool, bool]
) -> list[tuple[complex, complex]]:
    """`side` is the side with more neighbours, as within a ring, or zero if there is none."""
    along = (end - start) / (abs(end - start) or 1)
    if order == 2 and side:
        lines = [(0.0, 0.0), (side * _GAP, 0.14)]
    else:
        lines = [((at - (order - 1) / 2) * _GAP, 0.0) for at in range(order)]
    return [
        (
            start + along * complex(_CLEARANCE if labelled[0] else inset, shift),
            end + along * complex(-_CLEARANCE if labelled[1] else -inset, shift),
        )
        for shift, inset in lines
    ]


def skeleton(drawing: Drawing) -> Skeleton:
    places = [complex(x, -y) for _, x, y in drawing.atoms]
    neighbours: list[list[complex]] = [[] for _ in places]
    for one, other, _ in drawing.bonds:
        neighbours[one].append(places[other])
        neighbours[other].append(places[one])
    xs, ys = [place.real for place in places] or [0], [place.imag for place in places] or [0]

    def pixel(place: complex) -> tuple[float, float]:
        shifted = (place - complex(min(xs), min(ys))) * _BOND + complex(_MARGIN, _MARGIN / 2)
        return round(shifted.real, 1), round(shifted.imag, 1)

    path = ""
    for one, other, order in drawing.bonds:
        start, end = places[one], places[other]
        turns = [
            ((at - start) * (end - start).conjugate()).imag
            for at in neighbours[one] + neighbours[other]
        ]
        lean = sum((turn > 0.1) - (turn < -0.1) for turn in turns)
        inner = min(len(neighbours[one]), len(neighbours[other])) > 1
        side = (1 if lean >= 0 else -1) * (inner or bool(lean))
        labelled = bool(drawing.atoms[one][0]), bool(drawing.atoms[other][0])
        for stroke in _strokes(start, end, order, side, labelled):
            path += "M{},{}L{},{}".format(*pixel(stroke[0]), *pixel(stroke[1]))
    labels = []
    for (text, _, _), place, around in zip(drawing.atoms, places, neighbours, strict=True):
        if text:
            parts = _LABEL.fullmatch(text)
            element, hydrogen, count, charge = parts.groups("") if parts else (text, "", "", "")
            mirrored = sum(at.real - place.real for at in around) > 0.1
            charge = charge.replace("-", "−")
            labels.append(Label(*pixel(place), element, hydrogen, count, charge, mirrored))
    right, bottom = pixel(complex(max(xs), max(ys)))
    return Skeleton(round(right + _MARGIN), round(bottom + _MARGIN / 2), path, labels)

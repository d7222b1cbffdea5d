"""The article that a new study begins with."""

from headstart.paths import TEMPLATES
from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from headstart.results.schema import Results


def starter_article(results: Results) -> str:
    """Of the template's claims, one to a line, it keeps those that these results bear out."""
    source = (TEMPLATES / "starter" / "index.md").read_text("utf-8")
    holding = {
        claim.place.line for claim in bind(source, PointIndex(results)).claims if claim.holds
    }
    return "".join(
        line
        for number, line in enumerate(source.splitlines(keepends=True), 1)
        if number in holding or not line.startswith("{% claim")
    )

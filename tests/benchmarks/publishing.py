"""Builds of the site, beside mkdocs-macros with Altair showing the same charts and tables.

    python -m tests.benchmarks.publishing [--repeats N]

The studies are synthetic. The peer is handed every statistic ready-made, and reads no results
file: it only draws the charts and prints the tables and numbers. Seconds are wall time.
"""

import argparse
import json
import re
import resource
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from tests.report.studies import ENVIRONMENT, RESULTS_PAGE, build, make_site
from tests.synthetic import synthetic_results

SIZES = (100, 250, 500, 1000, 2500, 5000)
STUDIES = {
    "168 runs × 5,000 errors": {"test_structures": 5000, "repeat_up_to": 1000, "conformers": 2},
    "216 runs × 49,235 errors": {"test_structures": 49_235, "conformers": 5},
}
PANEL_PARTS = ("title", "note", "style", "x", "y", "rules")
NUMBERS = [f'{{{{ mae("m{m}", "delta", {size}) }}}}' for m in range(5) for size in SIZES[:4]]
ARTICLE = f"""# An article

Errors of {", ".join(NUMBERS)}.
{{% claim beats(best_point("delta"), best_point("direct")) %}}It helps.{{% endclaim %}}

{{{{ chart("learning-curves") }}}}
"""
PEER = """
import functools, io, json, pathlib
import altair as alt, pandas as pd

def panel(given):
    x, y = (
        kind(f"{name}:Q", title=axis[0], scale=alt.Scale(type="log" if axis[1] else "linear"))
        for kind, name, axis in ((alt.X, "x", given["x"]), (alt.Y, "y", given["y"]))
    )
    base = alt.Chart(pd.DataFrame(given["dots"])).encode(x, y, color="model:N")
    layers = [base.mark_line()] * (given["style"] != "marks")
    if given["style"] != "lines":
        layers.append(base.mark_point(filled=True).encode(shape="model:N"))
    if any("low" in dot for dot in given["dots"]):
        layers.append(base.mark_rule().encode(y="low:Q", y2="high"))
    if given["guide"]:
        corners = pd.DataFrame(given["guide"], columns=["x", "y"])
        layers.append(alt.Chart(corners).mark_line(color="grey").encode(x, y))
    if given["rules"]:
        rules = alt.Chart(pd.DataFrame(given["rules"], columns=["label", "y"])).encode(y)
        layers += [rules.mark_rule(), rules.mark_text(dy=-8).encode(text="label")]
    stream = io.StringIO()
    title = alt.Title(given["title"], subtitle=given["note"])
    alt.layer(*layers, title=title).save(stream, format="svg")
    return stream.getvalue()

def define_env(env):
    data = json.loads(pathlib.Path("data/ready.json").read_text())
    env.macro(lambda at: data["values"][at], "value")

    @functools.cache
    def figure(name):
        given = data["figures"][name]
        if "csv" in given:
            table = pd.read_csv(io.StringIO(given["csv"]))
            return table.to_html(index=False, float_format="{:.3g}".format).replace("\\n", "")
        return "<div>" + "".join(map(panel, given["panels"])) + "</div>"

    env.macro(figure, "figure")
"""


def ready_made(figure):
    if figure.kind == "table":
        columns = figure.content.columns
        rows = zip(
            *([name.text, *(cell.text for cell in cells)] for name, cells in columns), strict=True
        )
        return {"csv": "\n".join(",".join(f'"{text}"' for text in row) for row in rows)}
    return {
        "panels": [
            {
                **{name: getattr(panel, name) for name in PANEL_PARTS},
                "guide": panel.guide and panel.guide.corners,
                "dots": [
                    {"model": dot.look.name, "x": dot.x, "y": dot.y}
                    | dict(zip(("low", "high"), dot.interval or (), strict=False))
                    for dot in panel.dots
                ],
            }
            for panel in figure.content.panels
        ]
    }


def make_peer(folder, results):
    make_site(folder, results, "")
    data, index = {"values": [], "figures": {}}, PointIndex(results)

    def value(match):
        data["values"].append(match[2])
        return f"{{{{ value({len(data['values']) - 1}) }}}}"

    for page, source in {"index.md": ARTICLE, "results.md": RESULTS_PAGE}.items():
        bound = bind(source, index)
        data["figures"] |= {figure.id: ready_made(figure) for figure in bound.figures}
        text = re.sub(r"<(a|span) [^>]*data-hs-value[^>]*>(.*?)</\1>", value, bound.markdown)
        text = re.sub(r'<figure id="(.*?)".*?</figure>', r'{{ figure("\1") }}', text)
        (folder / "site" / page).write_text(text)
    settings = (folder / "mkdocs.yml").read_text().partition("  - headstart.report.extension")[0]
    macros = "\nplugins:\n  - macros: {on_undefined: strict, on_error_fail: true}\n"
    (folder / "mkdocs.yml").write_text(settings.replace("\nplugins:\n", macros))
    (folder / "main.py").write_text(PEER)
    (folder / "data/ready.json").write_text(json.dumps(data))
    return folder


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_build(folder, first):
    """CPU and wall seconds."""
    if first:
        for made in (".cache", "build"):
            shutil.rmtree(folder / made, ignore_errors=True)
    else:
        with (folder / "site/index.md").open("a") as article:
            article.write("\nAnother sentence.\n")
    cpu, wall = children_seconds(), time.perf_counter()
    done = build(folder)
    assert done.returncode == 0, done.stderr
    return children_seconds() - cpu, time.perf_counter() - wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print("| Study | Build | Ours, s | Peer, s | Peer ÷ ours (range) | By CPU time |")
    print("|---|---|--:|--:|--:|--:|")
    for name, shape in STUDIES.items():
        results = synthetic_results(
            models=6, sizes=SIZES, label_seconds=120.0, detailed=True, **shape
        )
        with tempfile.TemporaryDirectory() as folder:
            ours = make_site(Path(folder, "ours"), results, ARTICLE)
            peer = make_peer(Path(folder, "peer"), results)
            # Both sides run from compiled modules, as they do once pip has installed them.
            ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)
            ENVIRONMENT["PYTHONPYCACHEPREFIX"] = str(Path(folder, "compiled"))
            for side in (ours, peer):
                timed_build(side, first=True)
            for work, first in (("First", True), ("After a prose edit", False)):
                pairs = [
                    (timed_build(ours, first), timed_build(peer, first)) for _ in range(repeats)
                ]
                cpu, wall = ([b[clock] / a[clock] for a, b in pairs] for clock in (0, 1))
                mine, theirs = (median(pair[side][1] for pair in pairs) for side in (0, 1))
                print(
                    f"| {name} | {work} | {mine:.2f} | {theirs:.2f} "
                    f"| {median(wall):.2f} ({min(wall):.2f}–{max(wall):.2f}) "
                    f"| {median(cpu):.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

"""A small study that several test modules run, change and predict from."""

from headstart.results.file import read_results
from tests.studies import headstart, write_study

MODELS = ("pair", "sorf")
CONTROL = """
[models.pair.deviation]
reason = "It is linear."
protocol = { learning_rate = 0.03 }

[[controls]]
name = "shared"
model = "pair"
target = "delta"
size = 40
"""


def small_study(folder, **changes):
    return write_study(folder, **{"models": MODELS, "extra": CONTROL} | changes)


def run(study, *options, status=0):
    output = headstart("run", study, "--workers", 1, *options, status=status).output
    return output if status == 2 else read_results(study.with_name("results.parquet"))

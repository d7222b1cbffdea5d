"""What is better known before a study is run than after."""

from collections import Counter
from collections.abc import Iterator

from headstart.errors import listing
from headstart.results.description import MAIN, SplitInfo
from headstart.study.file import Study

_BYTES_PER_ERROR = 3.6
_BYTES_PER_TEST_STRUCTURE = 60
_LARGEST_FILE_ON_GITHUB = 100 * 2**20
_ENOUGH_REPEATS = 3


def forewarnings(study: Study, split: SplitInfo) -> Iterator[str]:
    planned = list(study.planned())
    seeds = Counter(run[:3] for run in planned if run.variant == MAIN)
    repeats = Counter[tuple[str, str]]()
    for (model, target, _), count in seeds.items():
        repeats[model, target] += count - 1
    if few := [*dict.fromkeys(m for (m, _), count in repeats.items() if count < _ENOUGH_REPEATS)]:
        yield (
            f"There are too few seeds to compare {listing(few, 8)} with other models: the noise of "
            f"training is measured from repeated runs, and a curve needs {_ENOUGH_REPEATS} repeats "
            "or more. Add to [grid] seeds; with repeat_up_to, only the cheap sizes are repeated."
        )
    size = split.test * (len(planned) * _BYTES_PER_ERROR + _BYTES_PER_TEST_STRUCTURE)
    if size > _LARGEST_FILE_ON_GITHUB:
        yield (
            f"The results file will have about {size / 1e6:,.0f} MB, above GitHub's limit, so it "
            "will need Git LFS: `git lfs track` it before the first commit."
        )

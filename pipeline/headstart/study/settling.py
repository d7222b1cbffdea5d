"""Computing the baselines that some runs need, and agreeing on one set of structures for all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from headstart.errors import InputError, listing
from headstart.molecules.draws import Draws, settle
from headstart.results.description import DELTA, DIRECT, RunId, Target
from headstart.study.describing import example_run
from headstart.study.planning import sizes_by_seed
from headstart.study.prepared import PreparedStudy, table_of
from headstart.workers.batches import BatchMap


@dataclass(frozen=True)
class Settled:
    """The structures of a study, and what became of its baselines."""

    draws: Draws
    computed: tuple[Target, ...]
    in_conflict: dict[Target, str]
    """Baselines that fail on structures which finished runs used, each with a sentence on it."""

    def unusable(self, prepared: PreparedStudy) -> dict[Target, str]:
        """The baselines that cannot be had, each with the cause."""
        return prepared.not_installed | self.in_conflict

    def refuse_without_baseline(
        self, prepared: PreparedStudy, needs: Sequence[Target | None]
    ) -> None:
        """`needs` has the baseline of each run that was asked for."""
        unusable = self.unusable(prepared)
        if blocked := [target for target in needs if target in unusable]:
            causes = "".join(
                f"\n{table_of(t)}: {why}" for t, why in unusable.items() if t in blocked
            )
            raise InputError(
                f"{prepared.study.file}: {len(blocked):,} of the runs had to be left out, for "
                f"want of their baseline.{causes}"
            )


def settle_baselines(
    prepared: PreparedStudy,
    targets: Collection[Target],
    runs: Sequence[RunId],
    frozen: Draws,
    finished: Sequence[RunId],
    batch_map: BatchMap,
) -> Settled:
    """A structure that any baseline fails on leaves for all, which moves every later draw."""
    dataset = prepared.dataset
    in_use = (
        {*dataset.molecules.ids[frozen.used_by(sizes_by_seed(finished))]} if finished else set()
    )
    draws, in_conflict, waiting = frozen, dict[Target, str](), list(targets)
    while waiting:
        target = waiting.pop(0)
        baseline, sizes = prepared.baselines[target], draw_sizes(prepared, target, runs)
        after = settle(dataset, prepared.split, baseline, sizes, draws.failures, batch_map)
        if lost := sorted(in_use.intersection(after.failures)):
            in_conflict[target] = (
                f"{baseline.name} fails on {len(lost):,} of the structures which finished runs "
                f"used: {listing(lost)}. Mend it or its time limit; or pass --replace-stale to "
                "redo all runs without them; or write to another file with --output."
            )
        elif after.failures != draws.failures:
            draws = after
            waiting = [each for each in targets if each != target and each not in in_conflict]
    return Settled(draws, tuple(each for each in targets if each not in in_conflict), in_conflict)


def draw_sizes(
    prepared: PreparedStudy, target: Target, runs: Sequence[RunId]
) -> dict[int, list[int]]:
    """The draws of these runs, as far as the study ever needs this baseline on them.

    Runs of other targets count too: a failure that is found later could not be taken out of them.
    """
    own = (DIRECT, DELTA) if target == DELTA else (target,)
    planned = sizes_by_seed(run for run in prepared.plans if run.target in own)
    reached = [
        run._replace(train_size=min(run.train_size, planned[run.seed][-1]))
        for run in runs
        if run.seed in planned
    ]
    return sizes_by_seed([example_run(prepared), *reached])

"""Computing the baselines that some runs need, and agreeing on one set of structures for all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from headstart.errors import InputError, listing
from headstart.molecules.draws import Draws, settle
from headstart.results.description import DELTA, DIRECT, RunId, Target
from headstart.study.describing import example_run
from headstart.study.planning import sizes_by_seed
from headstart.study.prepared import PreparedStudy, table_of
from headstart.workers.batches import BatchMap, in_this_process


@dataclass(frozen=True)
class Settled:
    """The structures of a study, and what became of its baselines."""

    draws: Draws
    computed: tuple[Target, ...]
    in_conflict: dict[Target, str]
    """Baselines that fail on structures which finished runs used, each with a sentence on it."""
    left_out: dict[Target, list[str]] = field(default_factory=dict)
    """The structures that each baseline has newly failed on, with the causes."""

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
    runs = with_deciding_runs(prepared, runs)
    draws, in_conflict, waiting = frozen, dict[Target, str](), list(targets)
    left_out: dict[Target, list[str]] = {}
    while waiting:
        target = waiting.pop(0)
        baseline, sizes = prepared.baselines[target], draw_sizes(prepared, target, runs)
        after = settle(dataset, prepared.split, baseline, sizes, draws.failures, batch_map)
        if lost := sorted(in_use.intersection(after.failures)):
            in_conflict[target] = (
                f"{baseline.name} fails on {len(lost):,} of the structures which finished runs "
                f"used: {listing(_with_causes(prepared, target, lost))}. Mend it or its time "
                "limit; or use `run --replace-stale` to redo all runs without them; or write to "
                "another file with --output."
            )
        elif new := sorted({*after.failures} - {*draws.failures}):
            left_out.setdefault(target, []).extend(_with_causes(prepared, target, new))
            draws = after
            waiting = [each for each in targets if each != target and each not in in_conflict]
    computed = tuple(each for each in targets if each not in in_conflict)
    return Settled(draws, computed, in_conflict, left_out)


def _with_causes(prepared: PreparedStudy, target: Target, ids: Sequence[str]) -> list[str]:
    """The baseline has just failed on these, and remembers why."""
    dataset = prepared.dataset
    failed = dataset.molecules.take([dataset.row_of[name] for name in ids])
    causes = prepared.baselines[target].provider(failed, in_this_process)
    return [f"{name} ({cause})" for name, cause in zip(ids, causes, strict=True)]


def with_deciding_runs(prepared: PreparedStudy, runs: Sequence[RunId]) -> list[RunId]:
    """These runs, and the others whose baseline may take a structure out of their draws.

    A baseline that is planned for less than these draws is not computed on all of them, but may
    meet any of their structures under another seed. Without it, a draw would depend on `--only`.
    """
    deciding = list(runs)
    for target in prepared.baselines:
        own = _runs_on(prepared, target)
        planned = sizes_by_seed(own)
        if any(run.train_size > max(planned.get(run.seed, [0])) for run in runs):
            deciding += own
    return deciding


def _runs_on(prepared: PreparedStudy, target: Target) -> list[RunId]:
    """The planned runs for which a baseline is computed."""
    targets = (DIRECT, DELTA) if target == DELTA else (target,)
    return [run for run in prepared.plans if run.target in targets]


def draw_sizes(
    prepared: PreparedStudy, target: Target, runs: Sequence[RunId]
) -> dict[int, list[int]]:
    """The draws of these runs, as far as the study ever needs this baseline on them.

    Runs of other targets count too: a failure that is found later could not be taken out of them.
    """
    planned = sizes_by_seed(_runs_on(prepared, target))
    reached = [
        run._replace(train_size=min(run.train_size, planned[run.seed][-1]))
        for run in runs
        if run.seed in planned
    ]
    return sizes_by_seed([example_run(prepared), *reached])

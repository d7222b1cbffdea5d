"""What a results file says about its study, besides its runs.

Sections are optional where an imported study may not know them. Energies are in kcal/mol.
Unless the data is `public`, every id, origin and reaction is named by a number.
"""

from datetime import date
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from headstart.validation import Record

FORMAT_VERSION = 2
MAIN = "main"
SHARED = "shared"
DIRECT, DELTA = TARGETS = ("direct", "delta")
"""The targets that any study may have. Each further baseline is one more."""

Target = str
Settings = dict[str, JsonValue]

_DATE = r"^\d{4}(-\d\d){0,2}$"


def _iso_text(value: object) -> object:
    """TOML has its own types for a bare date and a bare year."""
    return str(value) if isinstance(value, date | int) else value


class RunId(NamedTuple):
    """Names one run. `variant` is `main`, or the name of a control."""

    model: str
    target: Target
    train_size: int
    seed: int = 0
    variant: str = MAIN

    def __str__(self) -> str:
        return "/".join(map(str, self[:4] if self.variant == MAIN else self))


class DataInfo(Record):
    """The data set."""

    name: str | None = None
    level: str | None = None
    credit: str | None = None
    url: str | None = None
    fingerprint: str | None = None
    structures: PositiveInt | None = None
    min_atoms: PositiveInt | None = None
    max_atoms: PositiveInt | None = None
    elements: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """Sentences from the data checks, such as that energies were stored as float32."""
    public: bool = False
    """The file may name and draw molecules."""
    ions: NonNegativeInt | None = None
    radicals: NonNegativeInt | None = None
    duplicates: NonNegativeInt | None = None
    """Structures that repeat an earlier one exactly."""
    label_cpu_seconds: NonNegativeFloat | None = None
    """What one reference energy cost, on average."""
    reactions: NonNegativeInt | None = None
    """How many were listed. Those that lie wholly in the test set are scored."""


class WorkedExample(Record):
    """The test structure whose reference and baseline energies differ most."""

    id: str
    formula: str
    reference_kcal: float
    baseline_kcal: float
    direct_fit_kcal: float
    """The composition fit of the reference energy."""
    delta_fit_kcal: float
    fit_size: PositiveInt
    """The training draw (first seed) that both fits saw."""


class Probe(Record):
    """What a baseline computes: it is the same baseline for as long as it gives this again."""

    structures: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    """Places in the test set."""
    total_kcal: float
    """The sum of their energies, which gives away none of them."""


class BaselineInfo(Record):
    """A baseline that was really used."""

    name: str
    version: str | None = None
    fingerprint: str | None = None
    charges: str | None = None
    """Where atomic charges came from; None if there were none."""
    difference_mean_kcal: float | None = None
    """Reference minus baseline over the test set, before any fit."""
    difference_std_kcal: float | None = None
    difference_min_kcal: float | None = None
    difference_max_kcal: float | None = None
    example: WorkedExample | None = None
    """Only for public data."""
    cpu_seconds: NonNegativeFloat | None = None
    """For one test structure, on average. None if it is not known."""
    probe: Probe | None = None


class SplitInfo(Record):
    """How the structures were divided, and which were left out."""

    fingerprint: str
    """Of the data, the assignment and the test set together."""
    assignment: str | None = None
    """Fingerprint of which ids went to which set, before any baseline failed."""
    test_fingerprint: str | None = None
    """Of the ids that are scored."""
    rule: Literal["origins", "column", "share"]
    by: Literal["molecule", "structure"] = "molecule"
    """With `structure`, conformers of one molecule may be on both sides."""
    test_origins: tuple[str, ...] = ()
    pool: NonNegativeInt
    """Structures that draws are taken from; the validation set is not among them."""
    validation: NonNegativeInt
    test: PositiveInt
    extrapolation_above: NonNegativeInt
    """The limit on heavy atoms that the authors set, or else the pool's largest molecule."""
    too_large_for_pool: NonNegativeInt = 0
    overlap_dropped: NonNegativeInt = 0
    in_pool_complexes: NonNegativeInt | None = None
    """Test molecules with the connectivity of a part of a complex in the pool."""
    duplicates_dropped: NonNegativeInt = 0
    """Left out of the pool for repeating another of its structures exactly."""
    unseen_element: NonNegativeInt = 0
    """Test structures excluded for an element that the pool lacks."""
    unseen_by_element: dict[str, int] = {}
    unseen_charge_state: NonNegativeInt = 0
    unseen_in_validation: NonNegativeInt = 0
    """Left out of the authors' own validation set, for such an element or charge."""
    isolated_atoms: NonNegativeInt = 0
    unlabelled: NonNegativeInt = 0
    """Left out by `[data] drop_unlabelled`."""
    excluded_ids: tuple[str, ...] = ()
    """Excluded by the study file."""
    smiles_mismatches: tuple[str, ...] = ()
    baseline_failures: tuple[str, ...] = ()
    """Ids whose baseline failed. Frozen: they stay out even if it would succeed later."""


class TestSet(Record):
    """One entry for each test structure, in the order of every run's `errors`."""

    __test__ = False

    ids: tuple[str, ...]
    atoms: tuple[PositiveInt, ...]
    heavy_atoms: tuple[NonNegativeInt, ...]
    origins: tuple[str, ...]
    molecules: tuple[NonNegativeInt, ...]
    """Conformers of one molecule share a number."""
    charges: tuple[int, ...] | None = None
    elements: tuple[str, ...] | None = None
    """The symbols that each holds, set off by spaces, without their counts."""
    baseline_errors: dict[Target, tuple[float, ...]] = {}
    """For each baseline, its energy minus the reference, less an energy for each element.

    Those cancel between conformers and in a balanced reaction.
    """

    def __repr__(self) -> str:
        return f"<TestSet of {len(self.ids):,} structures>"

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        columns = [column for _, column in self if isinstance(column, tuple)]
        if len({*map(len, [*columns, *self.baseline_errors.values()])}) != 1 or not self.ids:
            raise ValueError("its columns must have one length, above zero")
        if len(set(self.ids)) != len(self.ids):
            raise ValueError("its ids must be unique")
        return self


class Reaction(Record):
    """A balanced reaction among test structures."""

    name: str
    set: str | None = None
    structures: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    """Places in the test set."""
    coefficients: tuple[float, ...]

    @model_validator(mode="after")
    def _has_a_coefficient_each(self) -> Self:
        if len(self.structures) != len(self.coefficients):
            raise ValueError("each of its structures needs one coefficient")
        return self


class Drawing(Record):
    """A skeletal formula, laid out in the plane with bonds of length about 1."""

    structure: NonNegativeInt
    """Its place in the test set."""
    formula: str
    atoms: tuple[tuple[str, float, float], ...]
    """Label, x and y. The label is empty for a plain carbon, and else like `OH` or `NH3+`."""
    bonds: tuple[tuple[NonNegativeInt, NonNegativeInt, Literal[1, 2, 3]], ...]
    """Two places in `atoms`, and the order."""

    @model_validator(mode="after")
    def _bonds_join_its_atoms(self) -> Self:
        if any(max(bond[:2]) >= len(self.atoms) for bond in self.bonds):
            raise ValueError("a bond names an atom that it does not have")
        return self


class Citation(Record):
    """How to cite the study. It is the study file's `[citation]` table."""

    authors: tuple[str, ...] = ()
    date: Annotated[str, BeforeValidator(_iso_text), Field(pattern=_DATE)] | None = None
    licence: str | None = None
    repository: str | None = None
    doi: str | None = None


class Deviation(Record):
    """A model's departure from the shared protocol or from its own default settings."""

    reason: str | None = None
    protocol: Settings = {}
    settings: Settings = {}


class ModelInfo(Record):
    """A model. Its place in `Description.models` fixes its colour and shape."""

    id: str
    name: str
    summary: str | None = None
    tuned: bool = False
    """Its architecture was tuned on the validation set by the authors of headstart."""
    needs_baseline: bool = False
    """On the direct target it reads the baseline of `delta`, and so pays for it there too."""
    reads: Literal["charges", "electronic structure"] | None = None
    """What it takes from a calculation besides the geometry, on every target.

    Charges come from `BaselineInfo.charges`, and the electronic structure from GFN2-xTB. Unless
    that is the baseline, its cost is part of the model's training.
    """
    base: str | None = None
    """The architecture that it is another configuration of."""
    settings: Settings = {}
    """What makes it that configuration."""
    deviation: Deviation | None = None
    """A configuration inherits that of its base."""


class Control(Record):
    """A run that isolates one choice, such as a deviation. Its rows have `variant == name`."""

    name: str
    model: str
    protocol: str = SHARED
    """`shared`, or the id of the model whose deviating protocol it borrows."""
    protocol_changes: Settings = {}
    """Applied to that protocol."""
    settings: Settings = {}
    """Applied to the model's defaults, without the model's own deviation."""
    target: Target
    size: PositiveInt


class Description(Record):
    """Everything the page says that is not a property of one run."""

    format_version: Literal[2] = 2
    title: str
    article_url: str | None = None
    citation: Citation = Citation()
    study_fingerprint: str | None = None
    """Of all that the study file said when the results last took it in."""
    inputs_fingerprint: str | None = None
    """Of that and of every file that it names. While it holds, none need be read again."""
    data: DataInfo = DataInfo()
    baseline: BaselineInfo | None = None
    """That of the target `delta`."""
    baselines: dict[Target, BaselineInfo] = {}
    """The further ones, by the name of their target."""
    split: SplitInfo | None = None
    test_set: TestSet | None = None
    reactions: tuple[Reaction, ...] = ()
    drawings: tuple[Drawing, ...] = ()
    """Of the test structures with the largest errors, if the data is public."""
    protocol: Settings = {}
    models: tuple[ModelInfo, ...]
    controls: tuple[Control, ...] = ()
    planned: tuple[RunId, ...] = ()
    """The runs that the study file asks for; those without a row are missing."""
    notes: dict[str, str] = {}
    """The authors' Markdown for `data`, `targets`, `split`, `protocol`, `models`, `deviations`
    and `cost`. It may bind numbers."""

    def __repr__(self) -> str:
        return f"<Description {self.title!r}: {', '.join(model.id for model in self.models)}>"

    @property
    def targets(self) -> tuple[Target, ...]:
        """Every target that a run may have, in the order of the page."""
        return (*TARGETS, *self.baselines)

    def baseline_of(self, target: Target) -> BaselineInfo | None:
        """The baseline of a target. For `direct`, the one that a model may read."""
        return self.baseline if target in TARGETS else self.baselines.get(target)

    @model_validator(mode="after")
    def _models_are_distinct(self) -> Self:
        for field in ("id", "name"):
            values = [getattr(model, field) for model in self.models]
            if repeated := {value for value in values if values.count(value) > 1}:
                raise ValueError(f"two models share the {field} {min(repeated)!r}")
        return self

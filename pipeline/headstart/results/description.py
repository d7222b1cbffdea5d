"""What a results file says about its study. Stored as JSON in the parquet metadata.

Sections are optional where an imported study may not know them. Energies are in kcal/mol.
"""

from typing import Literal, NamedTuple, Self

from pydantic import JsonValue, NonNegativeInt, PositiveInt, model_validator

from headstart.validation import Record

FORMAT_VERSION = 1
MAIN = "main"

Target = Literal["direct", "delta"]
TARGETS: tuple[Target, ...] = ("direct", "delta")
Settings = dict[str, JsonValue]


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


class BaselineInfo(Record):
    """The baseline that was really used."""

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


class SplitInfo(Record):
    """How the structures were divided, and which were left out."""

    fingerprint: str
    rule: Literal["origins", "column", "share"]
    test_origins: tuple[str, ...] = ()
    pool: NonNegativeInt
    """Structures that draws are taken from; the validation set is not among them."""
    validation: NonNegativeInt
    test: PositiveInt
    extrapolation_above: PositiveInt
    too_large_for_pool: NonNegativeInt = 0
    overlap_dropped: NonNegativeInt = 0
    unseen_element: NonNegativeInt = 0
    """Test structures excluded for an element that the pool lacks."""
    unseen_by_element: dict[str, int] = {}
    unseen_charge_state: NonNegativeInt = 0
    isolated_atoms: NonNegativeInt = 0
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

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len({len(column) for _, column in self}) != 1 or not self.ids:
            raise ValueError("its columns must have one length, above zero")
        if len(set(self.ids)) != len(self.ids):
            raise ValueError("its ids must be unique")
        return self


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
    """It uses the baseline's charges, so pays for the baseline on the direct target too."""
    deviation: Deviation | None = None


class Control(Record):
    """A run that isolates a deviation. Its rows have `variant == name`."""

    name: str
    model: str
    protocol: str = "shared"
    """`shared`, or the id of the model whose deviating protocol it borrows."""
    settings: Settings = {}
    """Applied to the model's defaults, without the model's own deviation."""
    target: Target
    size: PositiveInt


class Description(Record):
    """Everything the page says that is not a property of one run."""

    format_version: Literal[1] = 1
    title: str
    article_url: str | None = None
    data: DataInfo = DataInfo()
    baseline: BaselineInfo | None = None
    split: SplitInfo | None = None
    test_set: TestSet | None = None
    protocol: Settings = {}
    models: tuple[ModelInfo, ...]
    controls: tuple[Control, ...] = ()
    planned: tuple[RunId, ...] = ()
    """The runs that the study file asks for; those without a row are missing."""
    notes: dict[str, str] = {}
    """The authors' Markdown for `data`, `targets`, `split`, `protocol`, `models`, `deviations`
    and `cost`. It may bind numbers."""

    @model_validator(mode="after")
    def _models_are_distinct(self) -> Self:
        for field in ("id", "name"):
            values = [getattr(model, field) for model in self.models]
            if repeated := {value for value in values if values.count(value) > 1}:
                raise ValueError(f"two models share the {field} {min(repeated)!r}")
        return self

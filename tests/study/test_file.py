from collections import Counter

import pytest

from headstart.errors import InputError
from headstart.results.description import RunId, SplitInfo
from headstart.results.keys import run_key
from headstart.results.names import parse_run
from headstart.study.file import read_study
from headstart.study.forewarnings import forewarnings
from headstart.study.planning import check_study, plan_of
from headstart.study.selection import select
from headstart.study.stated import describe
from tests.conftest import ROOT

GRID = '[grid]\nmodels = ["mpnn", "sorf"]\nsizes = [10, 20]\n'
CONTROL = '[[controls]]\nname = "c"\nmodel = "mpnn"\ntarget = "delta"\nsize = 10\n'


@pytest.fixture
def study(tmp_path):
    def read(text):
        (tmp_path / "study.toml").write_text(text)
        return read_study(tmp_path / "study.toml")

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel = 'x'", "unknown key 'titel'. Did you mean 'title'"),
        ("[protocol]\nepoch = 3", "protocol: unknown key 'epoch'. Did you mean 'epochs'"),
        ("[protocol]\nlearning_rate = nan", "protocol.learning_rate"),
        ("[protocol]\nepochs = true", "protocol.epochs"),
        ("[models.shared]\nname = 'x'", r"under \[protocol\]"),
        ("[grid]\nsizes = [0]", "grid.sizes.0: Input should be greater than 0, not 0"),
        ("[grid]\nsizes = [1.000]", "grid.sizes.0"),
        ("[grid]\nsizes = [1,000]", "not valid TOML"),
        ("[notes]\nsplits = 'x'", "Did you mean 'split'"),
        ("[models.mpnn.deviation]\nprotocol = {epochs = 1}", "needs a `reason`"),
        ("[models.mpnn.deviation]\nreason = 'x'\nprotocol = {epoch = 1}", "Did you mean 'epochs'"),
        (CONTROL, "no model 'mpnn'"),
        (GRID + CONTROL * 2, "that name is taken"),
        (GRID + CONTROL + "protocol = 'sorf'", "no protocol 'sorf'"),
        ("", "needs `models` and `sizes`"),
        (GRID.replace("mpnn", "mpn"), "no model 'mpn'. Did you mean 'mpnn'"),
        (GRID + "[models.MPNN]\nname = 'x'", "Did you mean 'mpnn'"),
        ("[baselines.direct]", "baselines.direct: that target's name is taken"),
        ("[baselines.Delta]", "that target's name is taken"),
        ("[baselines.'a/b']", "a target's name is a letter"),
        (GRID + "targets = ['gfn']\n[baselines.gfn1]", "no target 'gfn'. Did you mean 'gfn1'"),
        (GRID + "[models.a]\nbase = 'b'\n[models.b]\nbase = 'a'", r"circle \(a -> b -> a"),
        (GRID + "[models.wide]\nbase = 'mpn'", "wide.base: there is no model 'mpn'. Did you"),
        (GRID + "[baselines]\nmethod = 'gfn1-xtb'", r"a table of its own: \[baselines.NAME"),
        (GRID + "[models.'a/b']\nbase = 'mpnn'", "part of its runs' names"),
        (GRID + "[models.sorf]\nbase = 'mpnn'", "'sorf' is a model of its own"),
        (GRID + "[models.sorf]\nsettings = {features = 8}", "a table of their own"),
        (GRID + "[models.sorf]\nsizes = [11]", "11 is not among the grid's sizes"),
        ("[citation]\ndate = 'soon'", "citation.date"),
        (GRID + CONTROL + "settings = {cutof = 4}", "Did you mean 'cutoff'"),
        (GRID + "[models.sorf.deviation]\nreason = 'x'\nprotocol = {epochs = 1}", "fits itself"),
        (GRID + CONTROL + "protocol_changes = {epoch = 1}", "'c': protocol_changes.*'epochs'"),
        (GRID + CONTROL.replace("mpnn", "sorf") + "protocol_changes = {epochs = 1}", "fits itself"),
    ],
)
def test_a_slip_is_named_with_its_file(study, text, message):
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        check_study(study(text))


def test_a_file_saved_on_windows_reads_the_same(study):
    assert study("\ufeff" + GRID.replace("\n", "\r\n")).grid == study(GRID).grid


def test_seeds_repeat_up_to_a_size_that_a_model_can_lower(study):
    text = GRID.replace("20", "20, 30") + "seeds = [4, 5]\nrepeat_up_to = 20\n"
    planned = list(study(text + "[models.sorf]\nrepeat_up_to = 10\n" + CONTROL).planned())
    repeated = {(run.model, run.train_size, run.variant) for run in planned if run.seed == 5}
    assert repeated == {
        ("mpnn", 10, "main"),
        ("mpnn", 20, "main"),
        ("sorf", 10, "main"),
        ("mpnn", 10, "c"),
    }
    assert sum(run.seed == 4 for run in planned) == 13


def test_deviations_and_controls_resolve_and_are_described():
    example = read_study(ROOT / "data" / "study.toml")

    def resolved(name):
        recipe = plan_of(example, parse_run(name)).recipe
        return recipe.protocol.learning_rate, recipe.settings.get("zero_embedding")

    assert resolved("spookynet/delta/1000") == (2e-3, False)
    assert resolved("spookynet/delta/1000/0/published-start") == (1e-3, True)
    assert resolved("spookynet/delta/1000/0/random-start") == (1e-3, False)
    assert resolved("schnet/direct/5000/0/spookynet-settings") == (2e-3, None)
    assert resolved("schnet/direct/5000") == (1e-3, None)
    deviating = {model.id: model.deviation for model in describe(example).models if model.deviation}
    assert deviating.keys() == {"spookynet", "mace", "mace-64", "mace-256"}
    assert deviating["spookynet"].protocol == {"learning_rate": 2e-3, "weight_averaging": 0}


def test_a_key_covers_what_changes_a_run_and_nothing_else(study):
    def key(text, model="mpnn", data="d", split="s", baseline="b"):
        columns = plan_of(study(text), RunId(model, "delta", 10)).columns
        return run_key(columns | {"baseline_fingerprint": baseline}, data, split)

    deviation = "[models.mpnn.deviation]\nreason = 'x'\n"
    same = [
        "title = 'x'\n" + GRID.replace("20", "20, 5") + "seeds = [0, 1]\n" + CONTROL,
        GRID + "[models.mpnn]\nname = 'x'\n[notes]\nsplit = 'x'",
        GRID + deviation,
        GRID + "[baselines.gfn1]\nmethod = 'gfn1-xtb'",
        GRID + "[protocol]\nepochs = 1",  # min_steps decides at this size
    ]
    assert {key(text) for text in same} == {key(GRID)}
    changed = [
        key(GRID),
        key(GRID, data="other"),
        key(GRID, split="other"),
        key(GRID, baseline="other"),
        key(GRID + "[protocol]\nmin_steps = 1"),
        key(GRID + deviation + "settings = {cutoff = 3.3}"),
        key(GRID, "schnet"),
        key(GRID + "[models.schnet]\npath = 'stock'", "schnet"),
    ]
    assert len(set(changed)) == len(changed)
    assert key(GRID + "[protocol]\nepochs = 1", "sorf") == key(GRID, "sorf")


def test_a_gpu_takes_the_stock_path(study):
    run = RunId("schnet", "delta", 10)
    assert plan_of(study(GRID), run).recipe.fast
    assert not plan_of(study(GRID + "[protocol]\ndevice = 'cuda'"), run).recipe.fast


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        (["mpnn"], 4),
        (["MPNN/delta"], 2),
        (["*/delta/10"], 2),
        (["model=mpnn,sorf size=10"], 4),
        (["model = mpnn, target=direct", "size=20"], 1),
    ],
)
def test_only_selects(study, filters, count):
    assert len(select(list(study(GRID).planned()), filters)) == count


def test_parts_share_out_every_run_once(study):
    planned = list(study(GRID).planned())
    parts = [select(planned, [f"part={n}/3"]) for n in (1, 2, 3)]
    assert sorted(run for part in parts for run in part) == sorted(planned)
    assert sorted(map(len, parts)) == [2, 3, 3]


@pytest.mark.parametrize("text", ["modle=mpnn", "model=mpnn,mace", "part=0/2", "mpnn/delta size=7"])
def test_a_filter_that_would_quietly_select_less_is_refused(study, text):
    with pytest.raises(InputError, match="--only"):
        select(list(study(GRID).planned()), [text])


def test_configurations_inherit_and_narrow(study):
    read = study("""
        [grid]
        models = ["mpnn", "wide", "wider"]
        sizes = [10, 20]
        [baselines.gfn1]
        method = "gfn1-xtb"
        [models.mpnn.deviation]
        reason = "x"
        protocol = { epochs = 7 }
        settings = { layers = 1, channels = 8 }
        [models.wide]
        base = "mpnn"
        settings = { channels = 96, hidden = 256 }
        sizes = [20]
        [models.wider]
        base = "wide"
        settings = { channels = 192 }
        targets = ["gfn1"]
    """)
    assert Counter(run.model for run in read.planned()) == {"mpnn": 6, "wide": 3, "wider": 2}
    recipe = plan_of(read, parse_run("wider/gfn1/10")).recipe
    chosen = [recipe.settings[key] for key in ("layers", "channels", "hidden")]
    assert (recipe.model, recipe.protocol.epochs, chosen) == ("mpnn", 7, [1, 192, 256])
    assert len(select(list(read.planned()), ["target=gfn1"])) == 5


def test_a_dry_run_warns_of_few_seeds_and_of_a_large_file(study):
    def said(text, test):
        split = SplitInfo(
            fingerprint="", rule="share", pool=1, validation=1, test=test, extrapolation_above=1
        )
        return " ".join(forewarnings(study(text), split))

    three = GRID + "seeds = [0, 1, 2]\n"
    assert said(three, 49_235) == ""
    assert "too few seeds to compare mpnn, sorf" in said(GRID, 100)
    assert "too few seeds to compare sorf with" in said(
        three + "[models.sorf]\nrepeat_up_to = 10", 100
    )
    assert "Git LFS" in said(three, 1_000_000)


@pytest.mark.parametrize("name", ["study.toml", "quick.toml", "wb97mv/study.toml"])
def test_the_shipped_study_files_can_be_run(name):
    shipped = read_study(ROOT / "data" / name)
    check_study(shipped)
    assert (shipped.file.parent / shipped.data.molecules).is_file()

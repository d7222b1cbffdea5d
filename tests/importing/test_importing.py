import json

import pytest

from headstart.errors import InputError
from headstart.importing.joining import import_table
from headstart.results.file import read_results, write_results
from headstart.results.schema import Results
from headstart.study.file import read_study
from tests.conftest import ROOT
from tests.synthetic import synthetic_results

HEADER = "model,target,train_size,mae,reference_mae\n"
FIRST = HEADER + "a,direct,100,5.5,20.31\na,delta,100,2.5,10.2\n"
STUDY = 'title = "Ours"\n[data]\nlevel = "PBE0"\n[models.a]\nname = "Net A"\n'


def test_a_table_with_references_and_costs(bring, output):
    bring("model,target,train_size,mae,reference_mae,core_hours\nnet-a,direct,1000,8.93,23,9.74\n")
    [run] = read_results(output).runs
    assert str(run.id) == "net-a/direct/1000/0"
    assert (run.mae, run.reference_mae, run.imported) == (8.93, 23, True)
    assert run.train_cpu_seconds == pytest.approx(9.74 * 3600)


def test_a_table_as_saved_gives_the_same_file(bring, output):
    bring("model,target,train_size,mae,mae_interpolation\nA,delta,5000,1.5,1\nA,direct,500,2,\n")
    clean = output.read_bytes()
    output.unlink()
    header = "\ufeffTitle\n\nModel;Target;Training size;MAE (kcal/mol);MAE (interpolation)\n"
    bring(f"{header}A ;Delta;5.000;1,5;1\n\na;DIRECT;500;2;n/a\n")
    assert output.read_bytes() == clean


def test_units_failures_and_unused_columns(bring):
    done = bring("model,target,train_size,mae (eV),status,gpu\na,delta,1,1,,x\na,delta,2,,Failed,x")
    assert done.results.finished[0].mae == pytest.approx(23.0605, abs=1e-4)
    assert [run.train_size for run in done.results.failed] == [2]
    assert done.table.ignored == ("gpu",)


def test_a_column_of_units_is_applied_to_every_error(bring):
    runs = bring(f"{HEADER[:-1]},Units\na,delta,1,45,90,meV\nb,delta,1,1.1,2,kcal/mol").results.runs
    errors = [error for run in runs for error in (run.mae, run.reference_mae)]
    assert errors == pytest.approx([1.0377, 2.0754, 1.1, 2], abs=1e-4)


def test_a_unit_in_the_title_is_not_overlooked(bring):
    with pytest.raises(InputError, match="mentions meV"):
        bring(f"Errors (meV)\n{FIRST}")
    assert bring(f"On a Hartree-Fock baseline, in kcal/mol\n{FIRST}").added == 2


@pytest.mark.parametrize("nested", [False, True])
def test_what_json_states_once_holds_for_every_run(tmp_path, output, nested):
    stated = {"unit": "eV", "dataset": "QM7"}
    runs = [{"model": "a", "target": "delta", "train_size": 100, "mae": 0.05}]
    path = tmp_path / "runs.json"
    path.write_text(json.dumps(({"about": stated} if nested else stated) | {"runs": runs}))
    results = import_table(path, output).results
    assert results.runs[0].mae == pytest.approx(1.153, abs=1e-3)
    assert results.description.data.name == "QM7"


def test_a_row_that_is_commented_out_is_left_out_and_named(bring, output):
    done = bring(FIRST + "# a,delta,200,9.5,10\n")
    assert (done.added, "starting with '#': line 4" in "".join(done.remarks(output))) == (2, True)


def test_a_study_file_supplies_names_and_invents_no_methods(bring):
    description = bring(FIRST.replace("a,direct", "Net A,direct"), STUDY).results.description
    assert [(model.id, model.name) for model in description.models] == [("a", "Net A")]
    assert (description.title, description.data.level) == ("Ours", "PBE0")
    assert (description.baseline, description.protocol, description.split) == (None, {}, None)


@pytest.mark.parametrize(
    ("columns", "rows", "cause"),
    [
        ("", "a,delta,1,2\nA,Delta,1,3", "line 3: repeats the run a/delta/1/0 of line 2"),
        ("", "a,delta,1,NaN", "column 'mae': has no value"),
        ("", "a,delta,1,0", "line 2: mae: Input should be greater than 0"),
        ("", "a,delta,0,1", "train_size"),
        ("", "a,detla,1,1", "Did you mean 'delta'"),
        ("", "a,delta,1,1\nTotal,,1,1", "line 3, column 'target'.*total"),
        ("", "a\0,delta,1,1", "visible characters"),
        (",core_hours", "a,delta,1,1,0", "core_hours': must be above zero"),
        (",core_hours", "a,delta,1,1,1e308", "finite"),
        (",dataset", "a,delta,1,1,X\na,delta,2,1,Y", "not one study"),
        (",unit", "a,delta,1,1,eV/atom", "line 2, column 'unit': the unit 'eV/atom' is not"),
        (",unit", "a,delta,1,1,meV\na,delta,2,1,", "line 3, column 'mae': states no unit"),
        (",reference_mae (eV)", "a,delta,1,1,2", "'mae': states no unit.*mentions eV"),
        (",reference_mae (eV),unit", "a,delta,1,1,2,meV", "says eV, but the row says meV"),
        ("", "# errors in kJ mol-1\na,delta,1,1", "mentions kJ/mol"),
        (",device,core_hours", "a,delta,1,1,cuda,3", "charged by its `device_seconds`"),
        (",device_seconds", "a,delta,1,1,3", "Write `cuda`"),
        (",labels", "a,delta,100,1,99", "'labels': is below train_size"),
        (",label_cpu_seconds", "a,delta,100,1,-1", "label_cpu_seconds: Input should be greater"),
        (",status", "a,delta,1,1,finshed", "Did you mean 'finished'"),
        (",state", "a,delta,1,1,finished\na,delta,2,1,exploded", "line 3, column 'state'"),
        (",state", "a,delta,1,1,running", "no run that has ended"),
        (",seed", "a,delta,1,1,#N/A", "column 'seed': holds the error"),
        (",baseline", "a,delta,1,1,PM6\na,delta,2,1,AM1", r"\[baselines.NAME\]"),
        (",variant", "a,delta,1,1,wide", r"\[\[controls\]\]"),
    ],
)
def test_a_bad_table_leaves_nothing(bring, output, columns, rows, cause):
    with pytest.raises(InputError, match=cause):
        bring(f"model,target,train_size,mae{columns}\n{rows}")
    assert not output.parent.exists()


def test_a_grown_table_adds_its_new_runs(bring):
    bring(FIRST)
    done = bring(FIRST + "a,delta,200,2,10\n")
    assert (done.added, done.replaced, done.unchanged) == (1, 0, 2)


def test_a_run_is_replaced_only_when_asked(bring, refused):
    bring(FIRST)
    corrected = HEADER + "a,direct,100,5.4,20.31\n"
    refused("a/direct/100/0.*--replace", corrected)
    done = bring(corrected, replace=True)
    assert (done.replaced, sorted(run.mae for run in done.results.runs)) == (1, [2.5, 5.4])


def test_a_failed_row_takes_a_result_back_only_when_asked(bring, refused):
    bring(FIRST)
    table = "model,target,train_size,mae,reference_mae,status\na,delta,100,,10.2,failed\n"
    refused("a/delta/100/0 as failed.*--replace", table)
    done = bring(table, replace=True)
    assert (done.replaced, done.unchanged, len(done.results.failed)) == (1, 0, 1)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    "rows", ["a,delta,100,15,\nc,delta,100,25,", "a,delta,100,15,\na,direct,100,9,"]
)
def test_a_shared_run_with_another_error_is_no_evidence(bring, refused, rows, replace):
    bring(FIRST)
    refused("nothing shows(?!.*--replace)", HEADER + rows, replace=replace)
    assert bring(HEADER + rows, replace=True, same_study=True).replaced


def test_a_study_file_rewrites_no_method_of_existing_runs(bring, refused):
    deviation = '[models.a.deviation]\nreason = "r"\nprotocol = { learning_rate = 0.01 }\n'
    control = '[[controls]]\nname = "c"\nmodel = "a"\ntarget = "delta"\nsize = 100\n'
    table = "model,target,train_size,mae,variant\na,delta,100,1,\na,delta,100,2,c\nb,delta,100,3,\n"
    study = f"{STUDY}{deviation}{control}settings = {{ x = 1 }}\n"
    before = bring(table, study).results.description
    more = HEADER + "a,delta,500,0.5,\n"
    refused("the settings of a", more, study.replace(deviation, ""))
    refused("the settings of b", more, study + deviation.replace(".a.", ".b."))
    refused("the control c", more, study.replace("x = 1", "x = 2"), same_study=True)
    after = bring(more, 'title = "Ours"\n').results.description
    assert (after.models, after.controls) == (before.models, before.controls)
    corrected = bring(table + "a,delta,500,0.5,", study.replace(deviation, ""), same_study=True)
    assert corrected.results.description.models[0].deviation is None


def test_the_reference_error_tells_studies_apart(bring, refused):
    bring(FIRST)
    refused("20.31 in the file and 20.4 in the table", HEADER + "b,direct,100,4,20.4\n")
    refused("different studies", HEADER + "a,direct,100,4,20.4\n", replace=True)
    assert bring(HEADER + "b,direct,100,4,20.3\n").added == 1


def test_without_evidence_the_user_must_vouch(bring, refused):
    bring(FIRST)
    refused("nothing shows that they are one study", HEADER + "b,direct,100,4,\n")
    assert bring(HEADER + "b,direct,100,4,\n", same_study=True).added == 1


def test_study_files_tell_studies_apart(bring, refused):
    bring(FIRST, STUDY)
    more = HEADER + "b,direct,500,4,\n"
    refused("the title", more, STUDY.replace("Ours", "Theirs"))
    refused("level of theory", more, STUDY.replace("PBE0", "MP2"), same_study=True)
    refused("level of theory", "model,target,train_size,mae,level\nb,delta,1,1,MP2")
    assert bring(more, STUDY).added == 1


def test_a_description_can_be_added_kept_and_corrected(bring):
    bring(FIRST)
    assert bring(FIRST, STUDY).results.description.models[0].name == "Net A"
    assert bring(FIRST).results.description.title == "Ours"
    corrected = bring(FIRST, STUDY.replace("PBE0", "MP2"), same_study=True)
    assert corrected.results.description.data.level == "MP2"


def test_mean_errors_never_join_a_known_test_set(refused, output):
    write_results(output, synthetic_results(models=1, seeds=(0,)))
    refused("known test set", FIRST, same_study=True, replace=True)


def test_a_results_file_is_not_a_table(output, tmp_path):
    write_results(output, synthetic_results(models=1, seeds=(0,)))
    with pytest.raises(InputError, match="headstart merge"):
        import_table(output, tmp_path / "other.parquet")


@pytest.mark.parametrize("study", [None, STUDY])
@pytest.mark.parametrize(
    ("slip", "run"), [("a,delta,2000", "a/delta/2000/0"), ("aa,delta,200", "aa/delta/200/0")]
)
def test_a_mistyped_row_is_named_and_can_be_pruned(bring, output, study, slip, run):
    mistyped = bring(f"{FIRST}{slip},2,\n", study).results
    corrected = FIRST + "a,delta,200,2,\n"
    kept = bring(corrected, study)
    assert f"not in this table: {run}. --prune" in "".join(kept.remarks(output))
    assert (len(read_results(output).runs), kept.copy) == (4, None)

    before = read_results(output)
    pruned = bring(corrected, study, prune=True)
    assert read_results(pruned.copy) == before != mistyped
    assert f"Removed {run}." in "".join(pruned.remarks(output))
    after = output.read_bytes()
    assert bring(corrected, study, prune=True).copy is None
    output.unlink()
    bring(corrected, study)
    assert output.read_bytes() == after


def test_another_study_prunes_nothing(bring, refused, output):
    bring(FIRST)
    refused("nothing shows", HEADER + "b,direct,100,4,\n", prune=True)
    assert list(output.parent.iterdir()) == [output]


def test_a_further_baseline_is_a_target_once_it_is_declared(bring, refused):
    bring(FIRST, STUDY)
    table = "model,target,train_size,mae,baseline\na,GFN1,100,3,GFN1-xTB\na,delta,200,2,PM6\n"
    refused(r"declare \[baselines.GFN1\] in a study file, and pass", table, STUDY)
    declared = STUDY + "[baselines.gfn1]\n"
    results = bring(table, declared).results
    assert {run.target for run in results.runs} == {"direct", "delta", "gfn1"}
    names = [results.description.baseline_of(target).name for target in ("delta", "gfn1")]
    assert names == ["PM6", "GFN1-xTB"]

    more = bring(FIRST + "a,gfn1,200,2.5,\n", declared).results
    assert more.description.baselines == results.description.baselines
    assert bring(FIRST + "a,gfn1,400,2,\n").added == 1  # the file declares it by now
    refused("Did you mean 'gfn1'", FIRST + "a,gnf1,400,2,\n", declared)
    refused(r"the baseline gfn1 \(GFN1-xTB against AM1", FIRST, declared + 'name = "AM1"\n')


def test_all_that_the_study_file_states_reaches_the_file(bring, tmp_path):
    study = (
        '[citation]\nlicence = "CC0"\n[data]\nlabel_cpu_seconds = 600\ncredit = "Ours"\n'
        '[models.wide]\nbase = "a"\nsettings = { features = 512 }\n'
    )
    table = "model,target,train_size,mae,labels,label_cpu_seconds\n"
    table += "a,delta,100,1,150,9e4\nwide,delta,100,2,,"
    bring(table)
    results = bring(table, study).results
    description, run = results.description, results.runs[0]
    assert (run.labels, run.label_cpu_seconds) == (150, 90_000)
    assert (description.citation.licence, description.data.label_cpu_seconds) == ("CC0", 600)
    assert (description.models[0].base, description.models[0].settings) == ("a", {"features": 512})
    assert description.study_fingerprint == read_study(tmp_path / "study.toml").fingerprint

    assert bring(table).results.description == description
    edited = bring(table, study.replace('credit = "Ours"', "")).results.description
    assert edited.data.credit is None
    assert edited.study_fingerprint not in (None, description.study_fingerprint)


def test_a_base_is_a_model_of_the_table_or_an_installed_one(bring):
    with pytest.raises(InputError, match=r"no model 'shnet'\. Did you mean 'schnet'"):
        bring(FIRST, '[models.a]\nbase = "shnet"\n')
    assert bring(FIRST, '[models.a]\nbase = "schnet"\n').added == 2


def test_a_model_keeps_its_colour_whatever_the_order_of_the_next_table(bring):
    bring(FIRST + "b,delta,100,3,\n", 'title = "Ours"')
    models = bring(
        HEADER + "c,delta,9,3,\nb,delta,9,3,", 'title = "Ours"'
    ).results.description.models
    assert [model.id for model in models] == ["a", "b", "c"]


def test_a_released_file_is_extended_and_loses_its_failure_texts(bring, output):
    output.parent.mkdir()
    output.write_bytes((ROOT / "tests" / "importing" / "format-1.parquet").read_bytes())
    before = read_results(output)
    assert "/home/someone" in before.failed[0].failure
    done = bring(FIRST + "a,delta,400,1.5,\n")
    assert (done.added, done.replaced, done.unchanged) == (1, 0, 2)
    after = read_results(output)
    assert after.finished[:1] + after.finished[2:] == before.finished
    assert [run.failure for run in after.failed] == ["It ran out of memory."]


def test_a_file_that_holds_only_a_plan_takes_any_table(bring, output):
    write_results(output, Results(bring(FIRST, STUDY).results.description, ()))
    assert bring(HEADER + "b,direct,100,4,\n").added == 1


def test_what_verify_would_refuse_is_said_at_once(bring, output):
    assert "will object" not in "".join(bring(FIRST).remarks(output))
    assert "their reference_mae" in "".join(bring(FIRST + "b,delta,100,2,30\n").remarks(output))

import json
from dataclasses import replace

import pytest

from headstart.results.file import write_results
from tests.report.studies import described
from tests.synthetic import synthetic_results
from tests.verify.studies import headstart, make_folder, results, scaled


@pytest.fixture
def diff(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path))

    def diff(new, topic):
        write_results(tmp_path / "new.parquet", new)
        done = headstart("diff", "data/results.parquet", "new.parquet", "--json")
        assert done.exit_code == 0
        found = [change for change in json.loads(done.stdout) if change["topic"] == topic]
        return {change["subject"]: (change["old"], change["new"]) for change in found}

    return diff


def test_a_file_does_not_differ_from_itself(diff):
    done = headstart("diff", "data/results.parquet", "data/results.parquet")
    assert done.stdout == "No run, number or claim changed.\n"


def test_a_retrained_model_changes_its_runs_numbers_and_claims(diff):
    new = scaled(results(), "m0", "delta", 10)
    runs = diff(new, "runs")
    assert sorted(runs) == [f"m0/delta/{n}/{seed}" for n in (100, 500) for seed in (0, 1)]
    assert all("+900.00%" in now for _, now in runs.values())
    numbers = diff(new, "numbers")
    ((was, now),) = [pair for name, pair in numbers.items() if name.startswith("site/index.md:8 ")]
    assert float(now) == pytest.approx(10 * float(was))
    assert not any(name.startswith("site/index.md:9 ") for name in numbers)
    assert "the table learning-curves-delta" in numbers
    ((claim, (held, holds)),) = diff(new, "claims").items()
    assert (claim, held, holds[:5]) == (
        'site/index.md:11 "The head start helps."',
        "holds",
        "FALSE",
    )


def test_a_new_winner_is_named(diff):
    assert ("Model B", "Model A") in diff(scaled(results(), "m1", "delta", 9), "numbers").values()


def test_lost_runs_and_what_they_break(diff):
    study = results()
    new = replace(
        study, runs=tuple(run for run in study.runs if run.id[:3] != ("m1", "delta", 500))
    )
    assert [now for _, now in diff(new, "runs").values()] == ["missing", "missing"]
    assert "has not been run" in diff(new, "faults")["site/index.md:9"][1]


def test_the_description_is_compared_too(diff):
    study = results()
    new = replace(study, description=study.description.model_copy(update={"title": "New"}))
    assert diff(new, "study") == {"title": ("A synthetic study", "New")}


def test_without_a_site_the_results_page_is_compared(diff, tmp_path):
    (tmp_path / "mkdocs.yml").unlink()
    numbers = diff(scaled(results(), "m1", "delta", 0.5), "numbers")
    assert any(name.startswith("templates/") for name in numbers)
    assert "Runs (4 changes)" in headstart("diff", "data/results.parquet", "new.parquet").stdout


def test_a_further_baseline_is_one_change_and_its_runs_are_listed(diff):
    study = results()
    own = [run.model_copy(update={"target": "gfn1", "baseline": None}) for run in study.runs[:2]]
    baselines = {"gfn1": study.description.baseline.model_copy(update={"name": "GFN1-xTB"})}
    new = replace(described(study, baselines=baselines), runs=(*study.runs, *own))
    assert diff(new, "study") == {"baselines.gfn1": (None, "GFN1-xTB")}
    assert sorted(diff(new, "runs")) == ["m0/gfn1/100/0", "m0/gfn1/100/1"]


def test_many_changes_are_told_briefly(diff, tmp_path):
    (tmp_path / "mkdocs.yml").unlink()
    diff(synthetic_results(models=3, conformers=2, test_structures=90), "runs")
    told = headstart("diff", "data/results.parquet", "new.parquet").stdout
    assert "which --json lists" in told
    assert len(told.splitlines()) < 110
    assert max(map(len, told.splitlines())) < 310


def test_other_times_do_not_bury_the_one_error_that_changed(diff):
    new = scaled(results(), "m1", "delta", 2)
    slower = tuple(r.model_copy(update={"train_cpu_seconds": 999.0}) for r in new.runs)
    assert len(diff(replace(new, runs=slower), "runs")) == len(slower)
    text = headstart("diff", "data/results.parquet", "new.parquet").stdout
    assert text.count(": mae ") == text.count("+100.00%") == 4
    assert f"  {len(slower) - 4} runs with the same errors and other times" in text

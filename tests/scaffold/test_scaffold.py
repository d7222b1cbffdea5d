import json
import zipfile

import pytest
import yaml

from headstart.errors import InputError
from headstart.importing.joining import import_table
from headstart.report.binding.bind import bind
from headstart.report.markup import plain_text
from headstart.report.points import load_index
from headstart.results.file import write_results
from headstart.scaffold.beginnings import from_example, from_runs
from headstart.scaffold.folder import create_folder
from headstart.scaffold.installation import public_requirement
from headstart.study.file import read_study
from headstart.verify.typed import typed_numbers
from tests.conftest import ROOT, require_program
from tests.synthetic import synthetic_results
from tests.verify.studies import program

HEADER = "model,target,train_size,mae,status\n"
COMMIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}}


@pytest.fixture
def start(tmp_path):
    def start(rows="a,delta,10,1,"):
        (tmp_path / "runs.csv").write_text(HEADER + rows)
        create_folder(tmp_path / "new", from_runs(tmp_path, tmp_path / "runs.csv", None, None))
        return tmp_path / "new"

    return start


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_results_file_is_taken_whole(tmp_path):
    write_results(tmp_path / "mine.parquet", synthetic_results())
    create_folder(tmp_path / "new", from_runs(tmp_path, tmp_path / "mine.parquet", None, None))
    taken = tmp_path / "new" / "data" / "results.parquet"
    assert taken.read_bytes() == (tmp_path / "mine.parquet").read_bytes()
    assert not bind((tmp_path / "new/site/index.md").read_text(), load_index(taken)).faults


def test_the_example_is_the_repositorys_own(tmp_path):
    create_folder(tmp_path, from_example())
    data = ("study.toml", "molecules.parquet", "results.parquet", "label_price.csv", "README.md")
    for name in ("site/results.md", *(f"data/{name}" for name in data)):
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
    article, link = (ROOT / "site/index.md").read_text(), "[second study](wb97mv/index.md)"
    assert link in article
    assert (tmp_path / "site/index.md").read_text() == article.replace(link, "second study")
    assert not [path for path in tmp_path.rglob("*") if path.is_symlink()]
    assert "manual/" not in (tmp_path / "mkdocs.yml").read_text()


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ("a,delta,10,1,", "has 1 finished run, of a. With the head start, the lowest"),
        ("a,direct,10,2,\nb,delta,20,1,", "lowest error of the study comes with the head start"),
        ("a,direct,10,1,\na,delta,10,1,", "No result with the head start is below"),
        (
            "a,direct,10,2,\nb,direct,10,2,\na,delta,10,1,\nb,delta,10,,failed",
            "comes with the head",
        ),
        ("a,direct,10,,failed", "has 0 finished runs. The results page"),
    ],
)
def test_the_starter_article_is_true_of_any_table(start, rows, says):
    folder = start(rows)
    source = (folder / "site" / "index.md").read_text()
    bound = bind(source, load_index(folder / "data" / "results.parquet"))
    assert (bound.faults, list(typed_numbers(source))) == ((), [])
    assert says in plain_text(bound.markdown)


@pytest.mark.parametrize(("before", "after"), [(1, 3), (3, 1)])
def test_the_starters_claim_fails_once_the_results_turn(start, tmp_path, before, after):
    folder = start(f"a,direct,10,2,\na,delta,10,{before},")
    (tmp_path / "runs.csv").write_text(f"{HEADER}a,direct,10,2,\na,delta,10,{after},")
    import_table(tmp_path / "runs.csv", folder / "data" / "results.parquet", replace=True)
    source = (folder / "site" / "index.md").read_text()
    (fault,) = bind(source, load_index(folder / "data" / "results.parquet")).faults
    assert "false claim" in fault.message


def test_the_starter_study_file_changes_nothing_until_it_is_edited(start, tmp_path):
    data = start('"a ""b"" \\ é",delta,10,1,') / "data"
    before = (data / "results.parquet").read_bytes()
    import_table(tmp_path / "runs.csv", data / "results.parquet", read_study(data / "study.toml"))
    assert (data / "results.parquet").read_bytes() == before


def test_no_file_is_overwritten(start, tmp_path):
    (tmp_path / "new" / "site").mkdir(parents=True)
    (tmp_path / "new" / "site" / "index.md").write_text("mine")
    before = contents(tmp_path / "new")
    with pytest.raises(InputError, match=r"already has site/index\.md"):
        start()
    assert contents(tmp_path / "new") == before


def test_a_new_repository_keeps_its_readme(start, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "README.md").write_text("mine")
    assert (start() / "README.md").read_text() == "mine"


PRIVATE = [
    *("set.xyz", "energies.csv", "shards/a/b.parquet", "frames", "notes/ids.md", ".cache/x/y.js"),
    *("data/molecules.parquet", "data/set.HDF5", "data/energies.xlsx", "data/logs/a.log"),
    *("data/.headstart/m.toml", "data/results.before-1.parquet", "data/results_dft.parquet"),
    *("site/set.sdf", "site/deep/t.json", ".github/set.npz", ".venv/a.py", "build/index.html"),
]


@pytest.mark.parametrize("theirs", [None, "/site\n*.log\n!*.csv"])
def test_git_takes_the_study_and_none_of_the_users_data(start, tmp_path, theirs):
    git, folder = require_program("git"), tmp_path / "new"
    folder.mkdir()
    if theirs:
        (folder / ".gitignore").write_text(theirs)
    ours = {path.relative_to(folder).as_posix() for path in contents(start())}
    written = ["data/bindings.toml", "data/calculator.py", "site/more/page.md", "site/more/a.png"]
    for name in (*PRIVATE, *written):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")
    program(git, "init", cwd=folder)
    program(git, "add", ".", cwd=folder)
    assert set(program(git, "ls-files", cwd=folder).split()) == {*ours, *written}
    assert (folder / ".gitignore").read_text().startswith(theirs or "# Git")


def test_the_same_folder_can_be_made_twice(start):
    assert contents(start()) == contents(start())


def test_the_repository_has_no_symbolic_link():
    git = require_program("git")
    names = program(git, "ls-files", "-z", cwd=ROOT).split("\0")
    assert "pyproject.toml" in names
    assert not [name for name in names if name and (ROOT / name).is_symlink()]


def test_the_starter_is_true_of_a_further_baseline(tmp_path):
    (tmp_path / "runs.csv").write_text(f"{HEADER}a,direct,10,2,\na,delta,10,3,\na,pm6,10,1,")
    (tmp_path / "study.toml").write_text("[baselines.pm6]")
    new = tmp_path / "new"
    create_folder(new, from_runs(new, tmp_path / "runs.csv", tmp_path / "study.toml", None))
    bound = bind((new / "site/index.md").read_text(), load_index(new / "data/results.parquet"))
    text = plain_text(bound.markdown)
    assert not bound.faults
    assert "head start of pm6, the lowest mean absolute error is 1.00" in text
    assert "No result with the head start" not in text


def test_a_bad_table_makes_no_folder(start, tmp_path):
    with pytest.raises(InputError, match="line 2"):
        start("a,delta,ten,1,")
    assert not (tmp_path / "new").exists()


def test_a_folder_that_cannot_be_completed_is_left_without_files(start, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / ".github").write_text("in the way")
    with pytest.raises(InputError, match="cannot be written"):
        start()
    assert list(contents(tmp_path / "new").values()) == [b"in the way"]


@pytest.mark.parametrize(
    ("url", "details", "expected"),
    [
        ("https://example.org/h.git", COMMIT, "git+https://example.org/h.git@abc123"),
        (
            "https://example.org/h",
            COMMIT | {"subdirectory": "tool"},
            "git+https://example.org/h@abc123#subdirectory=tool",
        ),
        (
            "https://example.org/${{x}}.whl",
            {"archive_info": {"hashes": {"sha256": "ff"}}},
            "https://example.org/%24%7B%7Bx%7D%7D.whl#sha256=ff",
        ),
        ("https://user:secret@example.org/h.git", COMMIT, None),
        ("https://example.org/h.git?token=secret", COMMIT, None),
        ("https://example.org/main.zip", {"archive_info": {}}, None),
        ("ssh://git@example.org/h.git", COMMIT, None),
        ("https://localhost/h.git", COMMIT, None),
        ("https://10.0.0.1/h.git", COMMIT, None),
        ("file:///somewhere/h", COMMIT, None),
        ("file:///somewhere/h", {"dir_info": {"editable": True}}, None),
    ],
)
def test_only_a_public_pinned_origin_is_named(url, details, expected):
    requirement = public_requirement(json.dumps({"url": url, **details}))
    assert requirement == (expected and f"headstart @ {expected}")


def test_an_install_from_an_index_is_never_named():
    assert public_requirement(None) is None


def test_a_local_install_is_bundled_without_a_trace_of_this_machine(start):
    folder = start()
    workflow = yaml.safe_load((folder / ".github" / "workflows" / "pages.yml").read_text())
    with zipfile.ZipFile(folder / workflow["env"]["HEADSTART"]) as wheel:
        assert {"headstart/cli.py", "headstart/shipped/templates/results.md"} <= set(
            wheel.namelist()
        )
        assert not [name for name in wheel.namelist() if str(ROOT).encode() in wheel.read(name)]


def test_both_workflows_pass_actionlint(start):
    actionlint = require_program("actionlint")
    for folder in (ROOT, start()):
        assert program(actionlint, ".github/workflows/pages.yml", cwd=folder) == ""

"""Fixtures that several folders of tests share."""

import shutil
import tomllib

import pytest

from headstart.models.registry import model_class
from tests.manual import code_blocks
from tests.study.small import run, small_study

TROUBLE = '''
import os, signal
from pair_model import PairModel

class Trouble(PairModel):
    """Synthetic faults, chosen by the environment of the worker."""

    name = "Trouble"

    def forward(self, batch):
        match os.environ.get("TROUBLE"):
            case "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            case "memory":
                batch.positions.new_empty(2**50)
            case "nan":
                return super().forward(batch) * float("nan")
            case "bug":
                raise KeyError(os.environ.get("TROUBLE_TEXT", "a bug"))
        return super().forward(batch)
'''


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """Installs the manual's example model, `pair`, as another package would; and `trouble`."""
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "pair_model.py").write_text(code_blocks("adding-a-model", "python")[0])
    (folder / "trouble.py").write_text(TROUBLE)
    project = tomllib.loads(code_blocks("adding-a-model", "toml")[0])["project"]
    [(group, points)] = project["entry-points"].items()
    lines = [
        f"{name} = {value}" for name, value in (points | {"trouble": "trouble:Trouble"}).items()
    ]
    metadata = folder / "pair_model-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: pair-model\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("\n".join([f"[{group}]", *lines]))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder))
        yield
    model_class.cache_clear()


@pytest.fixture(scope="module")
def finished(plugin, tmp_path_factory):
    study = small_study(tmp_path_factory.mktemp("finished"))
    return study, run(study)


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished[0].parent, tmp_path / "copy")
    return tmp_path / "copy" / "study.toml"

import pytest

from headstart.errors import InputError
from headstart.importing.joining import import_table
from headstart.study.file import read_study


@pytest.fixture
def output(tmp_path):
    return tmp_path / "data" / "results.parquet"


@pytest.fixture
def bring(tmp_path, output):
    def bring(table, study=None, **options):
        (tmp_path / "runs.csv").write_text(table)
        (tmp_path / "study.toml").write_text(study or "")
        spec = read_study(tmp_path / "study.toml") if study else None
        return import_table(tmp_path / "runs.csv", output, spec, **options)

    return bring


@pytest.fixture
def refused(bring, output):
    def refused(cause, *args, **options):
        before = output.read_bytes()
        with pytest.raises(InputError, match=cause):
            bring(*args, **options)
        assert output.read_bytes() == before

    return refused

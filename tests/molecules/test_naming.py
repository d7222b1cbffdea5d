from headstart.molecules.naming import rows_named
from tests.molecules.helpers import load_file, qm9_rows, write_parquet


def test_a_merged_file_may_name_structures_by_their_places_and_by_their_paths(tmp_path):
    rows = [{key: row[key] for key in ("numbers", "positions", "energy")} for row in qm9_rows(20)]
    (tmp_path / "shards").mkdir()
    write_parquet(tmp_path / "shards" / "a.parquet", rows[:10])
    write_parquet(tmp_path / "shards" / "b.parquet", rows[10:])
    dataset = load_file(tmp_path, "shards")
    assert rows_named(dataset, ["13", "b.parquet#4"], public=True).tolist() == [12, 13]

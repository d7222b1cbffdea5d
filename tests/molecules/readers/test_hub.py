"""The real huggingface_hub, against a loopback server that holds one data set."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

from headstart.errors import InputError
from headstart.molecules.checks import limits
from tests.molecules.helpers import load, load_file, qm9_rows, write_parquet, xyz_text

ROWS = qm9_rows(12)
COMMIT = "c0" * 20
TRAIN, TEST = (f"data/{name}-00000-of-00001.parquet" for name in ("train", "valid"))


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        self.server.asked.append(path)
        status, body = 200, b""
        if "/lab/small" not in path:
            status = 404
        elif "/resolve/" in path:
            body = files[path.split("/", 6)[6]]
        elif "/tree/" in path:
            listed = [
                {
                    "type": "file",
                    "path": name,
                    "size": len(data),
                    "oid": hashlib.sha1(data).hexdigest(),
                }
                for name, data in files.items()
            ]
            body = json.dumps(listed).encode()
        else:
            siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            body = json.dumps({"id": "lab/small", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    write_parquet(tmp_path / TRAIN, ROWS[:8])
    write_parquet(tmp_path / TEST, ROWS[8:])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {name: (tmp_path / name).read_bytes() for name in (TRAIN, TEST)}
    server.files["weights.bin"], server.asked = b"large", []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    for name, value in {  # what HF_ENDPOINT and its kin set on import
        "ENDPOINT": endpoint,
        "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a request was about to go to {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    yield server
    server.shutdown()
    server.server_close()


def test_a_data_set_is_fetched_by_name_and_then_works_offline(tmp_path, hub):
    dataset = load_file(tmp_path, "hf://datasets/lab/small")
    assert dataset.fingerprint == load(tmp_path, ROWS).fingerprint
    assert not any("weights" in path for path in hub.asked)
    hub.shutdown()
    hub.server_close()
    assert load_file(tmp_path, "hf://datasets/lab/small").fingerprint == dataset.fingerprint


@pytest.mark.parametrize(("path", "count"), [("data", 12), ("data/train-*", 8), (TEST, 4)])
def test_a_revision_and_a_path_narrow_it(tmp_path, hub, path, count):
    assert len(load_file(tmp_path, f"hf://datasets/lab/small@v1/{path}").molecules) == count
    assert any(asked.endswith("/v1") for asked in hub.asked)


@pytest.mark.parametrize(
    ("typed", "revision"), [("refs/convert/parquet",) * 2, ("dev%2Fnew", "dev/new")]
)
def test_a_revision_may_have_slashes(tmp_path, hub, typed, revision):
    name = f"hf://datasets/lab/small@{typed}/*/train-*"
    assert len(load_file(tmp_path, name).molecules) == 8
    assert any(asked.endswith(f"/revision/{revision}") for asked in hub.asked)
    hub.shutdown()
    hub.server_close()
    assert len(load_file(tmp_path, name).molecules) == 8


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lab/absent", "cannot be fetched"),
        ("small", "write it as"),
        ("lab/small/other", "matches no file of molecules"),
    ],
)
def test_a_wrong_name_is_explained(tmp_path, hub, name, message):
    with pytest.raises(InputError, match=message):
        load_file(tmp_path, f"hf://datasets/{name}")


def test_a_data_set_past_the_limit_is_not_downloaded(tmp_path, hub, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="more than the limit"):
        load_file(tmp_path, "hf://datasets/lab/small")
    assert not any("/resolve/" in path for path in hub.asked)


def test_the_files_that_state_a_charge_are_fetched_too(tmp_path, hub):
    hub.files = {"a/m.xyz": xyz_text(ROWS[:1]).encode(), "a/.CHRG": b"2"}
    assert load_file(tmp_path, "hf://datasets/lab/small").molecules.charge.tolist() == [2]

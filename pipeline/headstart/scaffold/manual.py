"""The manual that an installed headstart carries, as text or as a site on this machine."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from headstart.errors import InputError, suggest
from headstart.paths import RESULTS, SHIPPED, SITE_CONFIG

MANUAL = SHIPPED / "site" / "manual"


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def page_names() -> list[str]:
    if not MANUAL.is_dir():
        raise InputError("This copy of headstart was bundled for a workflow, without its manual.")
    return sorted(path.stem for path in MANUAL.glob("*.md"))


def page_text(page: str) -> str:
    name = page.lower().removesuffix(".md")
    if name not in page_names():
        raise InputError(f"The manual has no page {page!r}. {suggest(name, page_names())}")
    return (MANUAL / f"{name}.md").read_text("utf-8")


@contextmanager
def manual_server() -> Iterator[ThreadingHTTPServer]:
    """headstart's own site on a free port, which leaves the usual one to `mkdocs serve`."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # A build writes beside its sources, and an installation may be read-only.
        copy = Path(scratch)
        shutil.copytree(MANUAL.parent, copy / "site", copy_function=shutil.copyfile)
        studies = (SHIPPED / RESULTS.parent).rglob(RESULTS.name)
        for name in (SITE_CONFIG, *(path.relative_to(SHIPPED) for path in studies)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(SHIPPED / name, copy / name)
        ours = {"HEADSTART_RESULTS": RESULTS.as_posix(), "NO_MKDOCS_2_WARNING": "1"}
        command = [sys.executable, "-m", "mkdocs", "build", "--quiet"]
        if subprocess.run(command, cwd=copy, env=os.environ | ours).returncode:
            raise InputError(f"The manual could not be built. Its pages are in {MANUAL}.")
        handler = partial(_QuietHandler, directory=copy / "build")
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            yield server

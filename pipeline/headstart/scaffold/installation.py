"""How a workflow's runner can install the very headstart that is running now.

Never by its bare name, which on the public index belongs to another project.
"""

import base64
import hashlib
import io
import ipaddress
import json
import zipfile
from importlib.metadata import Distribution
from urllib.parse import quote, urlsplit

from headstart.paths import PACKAGE, SHIPPED, TEMPLATES

WORKFLOW = ".github/workflows/pages.yml"
_SITE_FILES = ("mkdocs.yml", "site/results.md", WORKFLOW)
_LOCAL_DOMAINS = (".localhost", ".local", ".internal", ".lan")


def public_requirement(direct_url: str | None) -> str | None:
    """A pinned requirement from the installer's `direct_url.json`, if a runner can fetch it.

    It cannot reach this machine, and holds no key, password or signed link.
    """
    origin = json.loads(direct_url or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme != "https" or "@" in url.netloc or url.query or _is_local(url.hostname or ""):
        return None
    address = quote(f"https://{url.netloc}{url.path}", safe=":/%+~")
    extras = [f"subdirectory={quote(origin['subdirectory'])}"] if "subdirectory" in origin else []
    if vcs := origin.get("vcs_info"):
        address = f"{quote(vcs['vcs'])}+{address}@{quote(vcs['commit_id'])}"
    elif digest := origin.get("archive_info", {}).get("hashes", {}).get("sha256"):
        extras.insert(0, f"sha256={quote(digest)}")
    else:
        return None  # the file at that address may change
    return f"headstart @ {address}#{'&'.join(extras)}".removesuffix("#")


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_DOMAINS)


def repacked_wheel(installed: Distribution) -> tuple[str, bytes]:
    """The name and bytes of a wheel of the running code, without the example's data."""
    stem = f"headstart-{installed.version}"
    code = [*PACKAGE.rglob("*.py"), PACKAGE / "py.typed"]
    shipped = [*TEMPLATES.rglob("*"), *(SHIPPED / name for name in _SITE_FILES)]
    paths = {f"headstart/{path.relative_to(PACKAGE).as_posix()}": path for path in code}
    paths |= {f"headstart/shipped/{p.relative_to(SHIPPED).as_posix()}": p for p in shipped}
    files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files = dict(sorted(files.items(), key=lambda item: (item[0].startswith(stem), item[0])))
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # undated, so that the same code gives the same bytes
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", stream.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()

"""The 404 page of a site that does not know its own address."""

import re
from pathlib import Path

from headstart.paths import TEMPLATES

_STYLESHEET = re.compile(r'<link rel="stylesheet" href="/(?!/)([^"]+)"\s*/?>')
_FETCHED = re.compile(r'<script [^<>]*src="/(?!/)[^<>]*></script>|<link rel="icon" href="/[^<>]*>')


def make_portable(site: Path) -> None:
    """A host shows it under any address, where no link to the site's own files can be known.

    So it takes its styles in, and a script finds the root of the site for its links.
    """
    page = site / "404.html"
    if not page.is_file():
        return

    def taken_in(link: re.Match[str]) -> str:
        file = site / link[1]
        return f"<style>{file.read_text('utf-8')}</style>" if file.is_file() else link[0]

    text = page.read_text("utf-8")
    if (styled := _STYLESHEET.sub(taken_in, text)) != text:
        script = (TEMPLATES / "assets" / "not-found.js").read_text("utf-8")
        styled = _FETCHED.sub("", styled).replace("</body>", f"<script>{script}</script></body>")
        page.write_bytes(styled.encode())

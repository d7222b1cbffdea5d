"""The manual's examples, for tests to run."""

import re

from tests.conftest import ROOT


def code_blocks(page, language):
    text = (ROOT / "site" / "manual" / f"{page}.md").read_text()
    return re.findall(rf"^```{language}\b.*?\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)

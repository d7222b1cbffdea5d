"""The commented study file that a new folder begins with."""

import json
import re

from jinja2 import Environment, StrictUndefined

from headstart.paths import TEMPLATES

STARTER = TEMPLATES / "starter"


def literal(value: object) -> str:
    """A text, number, truth value or list of them, in TOML and YAML alike."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def study_text(template: str, **values: object) -> bytes:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["toml"] = literal
    source = (STARTER / template).read_text("utf-8")
    return environment.from_string(source).render(values).encode()

"""`verify` and `diff`."""

import sys
from pathlib import Path

import click

from headstart.commands.options import EXISTING_FILE, FILE
from headstart.paths import RESULTS

_config = click.option("--config", type=EXISTING_FILE, help="The site.  [default: mkdocs.yml]")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("article", type=FILE, required=False)
@click.option("--results", type=FILE, help=f"[default: the site's, {RESULTS}]")
@_config
@click.option(
    "--build",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The built site.  [default: build]",
)
@click.option("--source", type=FILE, help="What ARTICLE is a copy of.  [default: site/index.md]")
@click.option("--bindings", type=FILE, help="Ties for articles.  [default: data/bindings.toml]")
@click.option(
    "--complete", is_flag=True, help="Fail on missing or failed runs, or a newer study file."
)
@click.option(
    "--accept", is_flag=True, help="Record a copy's new sentences as accepted, in the bindings."
)
@_json
def verify(as_json: bool, complete: bool, accept: bool, **paths: Path | None) -> None:
    """Check the results file, the site, or an outside article.

    Without ARTICLE: the file, the site's sources, the built site, and the articles that the
    bindings file lists. With it: the file and that HTML, Markdown, .docx or text.
    A results file in its place is checked as with --results.
    """
    from headstart.verify import checking, findings

    if (given := paths["article"]) and given.suffix.lower() == ".parquet" and not paths["results"]:
        paths |= {"article": None, "results": given}
    if paths["source"] and not paths["article"]:
        raise click.UsageError("--source needs the ARTICLE that is a copy of it.")
    if paths["build"] and paths["article"]:
        raise click.UsageError("Check either ARTICLE or --build.")
    checks = checking.verify(checking.Request(complete=complete, accept=accept, **paths))
    _echo(_dumped(findings.as_json(checks)) if as_json else findings.as_text(checks))
    if any(check.faults for check in checks):
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@_config
@_json
def diff(old: Path, new: Path, config: Path | None, as_json: bool) -> None:
    """Show which runs, numbers and claims changed."""
    from dataclasses import asdict

    from headstart.results.file import read_results
    from headstart.verify.diff import as_text, changes, pages_of

    found = changes(read_results(old), read_results(new), pages_of(config, old, new))
    _echo(_dumped([asdict(change) for change in found]) if as_json else as_text(found))


def _echo(text: str) -> None:
    """A pipe on Windows cannot take every letter of a quoted page."""
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _dumped(value: object) -> str:
    import json

    return json.dumps(value, indent=2)


COMMANDS: list[click.Command] = [verify, diff]

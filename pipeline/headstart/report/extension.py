"""The Markdown extension that binds pages, in MkDocs and in Zensical alike."""

import re
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor

from headstart.errors import InputError
from headstart.paths import CACHE, RESULTS, TEMPLATES
from headstart.report.binding.bound import Fault, Place, fill_formulas, fill_placeholders
from headstart.report.binding.front_matter import results_file
from headstart.report.binding.syntax import FRONT_MATTER, binds, tokens
from headstart.report.building import preview, studies
from headstart.report.building.naming import UNNAMED, described, escaped
from headstart.report.building.page import SitePage
from headstart.report.building.rendering import Renderer, Rendering, study_title
from headstart.report.cache import Cache

_LAST = -100
_RESULTS_KEY = re.compile(r"""^["']?results\b""", re.MULTILINE)
_CLASH = (
    "a plugin, such as macros, took this tag before headstart could bind it. Give macros "
    "`render_by_default: false` in mkdocs.yml, and `render_macros: true` to the pages that need it"
)


def _page_of(md: Markdown, *, always_built: bool) -> SitePage | None:
    if "relpath" in md.treeprocessors:
        from headstart.report.building.in_mkdocs import MkDocsPage

        return MkDocsPage.of(md.treeprocessors["relpath"])
    if "rendering_context" in md.preprocessors:
        from headstart.report.building.in_zensical import ZensicalPage

        return ZensicalPage.of(md.preprocessors["rendering_context"], always_built=always_built)
    return None


def _with_front_matter(text: str, written: str) -> str:
    """The generator has cut it off. With it, and blank lines, every line has its own number."""
    front_matter = FRONT_MATTER.match(written)
    head = front_matter[0] if front_matter and not text.startswith(front_matter[0]) else ""
    missing = written.rstrip().count("\n") - (head + text).rstrip().count("\n")
    return head + "\n" * missing + text


def _taken_tags(text: str, written: str, path: str) -> list[Fault]:
    """Another plugin with Jinja's braces gets a page first, and prints its error in its place."""
    if written.rstrip().endswith(text.rstrip()):
        return []
    left = {token.text for token in tokens(text)}
    gone = [t for t in tokens(written) if t.kind in ("value", "statement") and t.text not in left]
    if not gone:
        return []
    from headstart.report.binding.sandbox import FUNCTIONS

    ours = re.compile(rf"^{{%-?\s*claim\b|(?<![\w.])(?:{'|'.join(FUNCTIONS)})\(")
    taken = [tag for tag in gone if ours.search(tag.text) or studies.is_results_page(tag.text)]
    return [Fault(f"{t.text}: {_CLASH}", Place(path, t.line), t.column) for t in taken[:1]]


def _render(page: SitePage, text: str, default: Path, cache: Cache) -> Rendering:
    written = page.source()
    source = _with_front_matter(text, written)
    if faults := _taken_tags(text, written, page.path):
        return Rendering(preview.without_results(written), faults=faults)
    renderer = Renderer(page.path, cache, page.has_own_typesetter)
    if not binds(source):
        return renderer.unbound(text, source)
    key = _RESULTS_KEY.search(head[0]) if (head := FRONT_MATTER.match(source)) else None
    results = results_file(source, page.root, default)
    try:
        if isinstance(page.meta.get("results"), str) and not key:  # such as an inherited one
            raise InputError("put `results:` at the top of this page, between two lines of ---")
        page.follow(results)
        rendering = renderer.bound(source, results, studies.links(page, results, default))
        page.offer(results, studies.download_of(results, page, default))
    except InputError as error:
        fault = Fault(
            str(error), Place(page.path, source.count("\n", 0, key.start()) + 1 if key else 1)
        )
        return Rendering(preview.without_results(source), faults=[fault])
    return rendering


class _Binder(Preprocessor):
    def __init__(self, md: Markdown, results: str, always_built: bool) -> None:
        super().__init__(md)
        self.results, self.always_built = results, always_built

    def run(self, lines: list[str]) -> list[str]:
        text = "\n".join(lines).replace("\r\n", "\n")
        if not (page := _page_of(self.md, always_built=self.always_built)):
            if binds(text):
                raise InputError(
                    "headstart.report.extension binds inside MkDocs and Zensical only."
                )
            return lines  # a plugin converts a snippet of its own
        default, cache = page.root / self.results, Cache(page.root / CACHE)
        rendering = _render(page, text, default, cache)
        if rendering.faults:
            page.report(rendering.faults)
        site_name = page.config["site_name"]
        if site_name == UNNAMED:
            with suppress(InputError):  # a page that needs the file says what is wrong with it
                page.follow(default)
                page.name_site(site_name := escaped(study_title(default, cache)))
        finisher = _Finisher(self.md, page, rendering, site_name)
        self.md.treeprocessors.register(_LastStep(self.md, finisher), "headstart", _LAST)
        return rendering.markdown.split("\n")


class _Finisher(Postprocessor):
    """Puts in the figures, and the site's styles and script, so that a study keeps no copy."""

    def __init__(self, md: Markdown, page: SitePage, rendering: Rendering, site_name: str) -> None:
        super().__init__(md)
        self.page, self.rendering, self.site_name = page, rendering, site_name

    def run(self, text: str) -> str:
        found = described(text, self.site_name)
        unsaid = {key: value for key, value in found.items() if key not in self.page.meta}
        for key, value in (unsaid | self.rendering.meta).items():
            self.page.set_meta(key, value)
        text = fill_formulas(text, self.rendering.formulas.__getitem__)
        text = preview.in_place(text, self.rendering.faults)
        body = fill_placeholders(text, self.rendering.figures)
        style, script = (_assets(f"page.{kind}", f"site.{kind}") for kind in ("css", "js"))
        return f"<style data-hs-asset>{style}</style>{body}<script data-hs-asset>{script}</script>"


def _assets(*names: str) -> str:
    return "".join((TEMPLATES / "assets" / name).read_text("utf-8") for name in names)


class _LastStep(Treeprocessor):
    """Adds the finisher only now, as headings go through the postprocessors earlier."""

    def __init__(self, md: Markdown, finisher: _Finisher) -> None:
        super().__init__(md)
        self.finisher = finisher

    def run(self, root: Element) -> None:
        self.md.postprocessors.register(self.finisher, "headstart", _LAST)


class HeadstartExtension(Extension):
    def __init__(self, **settings: object) -> None:
        self.config = {
            "results": [str(RESULTS), "The results file, from mkdocs.yml"],
            "build": [0, "Differs for each build, which turns Zensical's own cache off"],
        }
        super().__init__(**settings)

    def extendMarkdown(self, md: Markdown) -> None:  # noqa: N802
        binder = _Binder(md, self.getConfig("results"), bool(self.getConfig("build")))
        # Before snippets (32) and fenced code (31), which would move the lines.
        md.preprocessors.register(binder, "headstart", 40)


def makeExtension(**settings: object) -> HeadstartExtension:  # noqa: N802
    return HeadstartExtension(**settings)

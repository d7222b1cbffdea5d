import re
import textwrap

import pytest

from headstart.report.binding.bind import bind, evaluate
from headstart.report.points import PointIndex
from headstart.results.file import write_results
from headstart.verify.documents import Reading, parse_html, read_html, to_html
from headstart.verify.matching import compare
from headstart.verify.passages import passages
from tests.verify.studies import (
    ARTICLE,
    faults,
    headstart,
    make_folder,
    messages,
    results,
    scaled,
)

FACTS = PointIndex(results())
BOUND = bind(ARTICLE, FACTS)
# As a blog holds it: none of our marks survive.
HTML = re.sub(
    r' (data-hs-|href|aria-|class|id)[\w-]*="[^"]*"', "", BOUND.expand(to_html(BOUND.markdown))
)
TEXT = read_html(parse_html(HTML)).text
M0, M1 = (evaluate(f'mae("{model}", "delta", 500)', FACTS) for model in ("m0", "m1"))
PHRASE = 'Model A errs by {{ mae("m0", "delta", 500) }} kcal/mol'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path))
    return tmp_path


def saved(folder, text, name="copy.txt"):
    (folder / name).write_text(text)
    return name


def edited(folder, old, new):
    assert old in TEXT
    return saved(folder, TEXT.replace(old, new))


def test_untouched_copies_pass(folder):
    page = f"<html><title>2030</title><nav>Page 2</nav><![word 9]><body>{HTML}<footer>2030</footer>"
    wrapped = "\n".join(
        textwrap.fill(line, 40, break_on_hyphens=False) for line in TEXT.split("\n")
    )
    for name, text in {
        "a.html": page,
        "a.txt": wrapped,
        "a.md": f"---\nid: 7\n---\n{TEXT}",
    }.items():
        assert faults(saved(folder, text, name)) == []


@pytest.mark.parametrize("copy", [HTML, TEXT], ids=["html", "text"])
def test_every_changed_number_is_caught(copy):
    """Each number in turn: by one in its last digit, and to every other true value on the page."""
    source = passages(BOUND, to_html)

    def mismatches(text):
        reading = read_html(parse_html(text)) if copy is HTML else Reading(text)
        return compare(reading, source, [], ["Model A", "Model B"]).mismatches

    # Found without the product's own parser.
    visible = re.sub(
        r"<svg.*?</svg>|<[^>]*>|&#?\w+;|QM9 at \S+|B3LYP|31G|2df", lambda m: "\0" * len(m[0]), copy
    )
    spots = list(re.finditer(r"\d+(?:[,.]\d+)*", visible))
    true_values = [value.text.strip("−%") for value in BOUND.values if value.kind == "number"]
    assert mismatches(copy) == []
    assert len(spots) > 30
    for index, spot in enumerate(spots):
        nudged = spot[0][:-1] + str((int(spot[0][-1]) + 1) % 10)
        # Whole numbers may be honest roundings of the value they replace.
        others = [
            text for text in true_values if text != spot[0] and ("." in text or "." not in spot[0])
        ]
        for wrong in [nudged, *(others if copy is TEXT else [others[index % len(others)]])]:
            mutant = copy[: spot.start()] + wrong + copy[spot.end() :]
            assert mismatches(mutant), f"{spot[0]} -> {wrong} near {copy[: spot.end()][-40:]!r}"


def test_a_wrong_number_is_reported_with_its_line_and_quantity(folder):
    (fault,) = faults(edited(folder, f"reaches {M0.text}", f"reaches {M1.text}"))
    assert f'{M1.text} should be {M0.text}, from mae("m0", "delta", 500)' in fault["message"]
    assert "On the head start" in TEXT.split("\n")[fault["line"] - 1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"reaches {M0.text}", f"reaches {M0.value:.1f}"),
        (f"reaches {M0.text}", f"reaches {M0.value:.5f}"),
        ("5,000", "5000"),
        ("−", "minus "),
        ("%", " percent"),
        ("×", " times"),
        ("What 2 models", "What two models"),
        ("This closing remark has no figures.", "Thanks for reading!"),
        ("The best model is Model B.", ""),
    ],
)
def test_an_editors_harmless_changes_pass(folder, old, new):
    assert faults(edited(folder, old, new)) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("start helps.", "start never helps.", 'now reads "The head start never helps"'),
        ("start helps.", "start helps nobody.", "the claim"),
        ("The head start helps", "It is false that The head start helps", "the claim"),
        ("The head start helps.", "", "was changed or left out"),
        ("Model A reaches", "Model B reaches", "tied to nothing"),
        ("kcal/mol and", "eV and", "tied to nothing"),
        ("model is Model B", "model is Model A", "differs from the bound wording"),
        ("What 2 models", "What three models", "three should be 2"),
        ("Two slopes", "Three slopes", "Three should be Two"),
        ("slope is −", "slope is ", "should be −"),
        ("%", "", "should be"),
        ("has no figures", f"has {M0.text} figures", f"{M0.text} is tied to nothing"),
    ],
)
def test_changes_of_meaning_fail(folder, old, new, expected):
    assert expected in messages(edited(folder, old, new))


A, B = '{{ mae("m0", "delta", 500) }}', '{{ mae("m1", "delta", 500) }}'
HEADED = (
    f'## {{{{ name("m0") }}}}\n\nIt reaches {A}.\n\n## {{{{ name("m1") }}}}\n\nIts error is {B}.'
)
TYPED = f"## Model A\n\n### Accuracy\n\nIt reaches {A}.\n\n## Model B\n\nIts error is {B}."
CLAIM = '{% claim count("runs") > 0 %}The head start helps.{% endclaim %}'
TITLED = '# {{ info("title") }}\n\n' + f"It reaches {A}.\n\n{CLAIM}"


def against(folder, source, copy, name="copy.md"):
    """In the copy, $A and $B stand for the true errors of the two models."""
    copy = copy.replace("$A", M0.text).replace("$B", M1.text)
    return messages(saved(folder, copy, name), "--source", saved(folder, source, "source.md"))


@pytest.mark.parametrize(
    ("source", "copy", "expected"),
    [
        (HEADED, "## Model B\n\nIt reaches $A.\n\n## Model A\n\nIts error is $B.", "order"),
        (HEADED, "## Model A\n\nIt reaches $A.\n\nIts error is $B.", "follows Model A here"),
        (TYPED, "## MACE\n\n### Accuracy\n\nIt reaches $A.", "follows no model here"),
        (TYPED, "## Model A\n\nThen came Model B. It reaches $A.", "follows Model B here"),
        (f"We tried Model A. It reaches {A}.", "We tried Model B. It reaches $A.", "follows"),
        (
            f"We tried Model A. It beats Model B at {A}.",
            "We tried Model B. It beats Model B at $A.",
            "differs from the source's",
        ),
        (
            f"## Delta\n\nIt reaches {A}.\n\n## Direct\n\nIts error is {B}.",
            "## Direct\n\nIt reaches $A.\n\n## Delta\n\nIts error is $B.",
            "out of the source's order",
        ),
        ('Winner: {{ best("delta") }}. ' + CLAIM, "Winner: MACE. The head start helps.", "MACE"),
        (CLAIM + '\n\n# {{ best("delta") }} wins', "The head start helps.\n\n# MACE leads", "MACE"),
        (CLAIM, "The head start helps\nnobody at all.", "the claim"),
        (CLAIM, "The head start helps<br>MACE alone.", "the claim"),
        (CLAIM, "It is not true that<br>The head start helps.", "the claim"),
        (CLAIM.replace(".", ""), "The head start helps<br>MACE alone", "the claim"),
        (f"Model A reaches {A}.", "We doubt that<br>Model A reaches $A.", "tied to nothing"),
        (f"It reaches {A}.", "Please log in.", "no copy of it"),
        (f"# Title\n\nIt reaches {A}.", "# Title\n\nPlease log in.", "no copy of it"),
        ("Words alone.", "Please log in.", "no copy of it"),
        (CLAIM, "The head start helps.\n\n    Model A reaches 0.01.", "0.01 is tied to nothing"),
        (f"It reaches {A}.", "{% include ad.html %}\n\nIt reaches $B.", "should be"),
        (f"It reaches {A}.", "It reaches $A. {{ 0.5 }}", "0.5 is tied to nothing"),
    ],
)
def test_a_copy_that_says_something_else_fails(folder, source, copy, expected):
    assert expected in against(folder, source, copy)


@pytest.mark.parametrize(
    ("source", "copy", "name"),
    [
        (
            TITLED,
            "Our blog\nA new title\nBy Us\nIt reaches\n$A.\nThe head start\nhelps.\nshare",
            "a.txt",
        ),
        (HEADED, "posted today\nModel A\nIt reaches $A.\nModel B\nIts error is $B.", "a.txt"),
        (
            HEADED,
            "- Model A\n- Model B\n\n## Model A\n\nIt reaches $A.\n\n## Model B\n\n"
            "Its error is $B.\n\n> Its error is $B.\n\nMore on Model A",
            "a.md",
        ),
        (HEADED, "## Model B\n\nIts error is $B.", "a.md"),
        (f"Run\n\n    go 4\n\nIt reaches {A}.", "Run\n\n    go 4\n\n    It reaches $A.", "a.md"),
        (
            f"It reaches {A}.",
            "+++\nid = 7\n+++\n{{< ad id=3 >}}\n\n{% if 2 %}It reaches $A.{% endif %} {{ a.b }}",
            "a.md",
        ),
    ],
)
def test_an_honest_copy_in_a_blogs_frame_passes(folder, source, copy, name):
    assert against(folder, source, copy, name) == ""


def test_only_our_own_tags_make_a_source(folder):
    jekyll = saved(folder, "{% include ad.html %}\n\n" + TEXT, "post.md")
    assert faults(jekyll) == faults(saved(folder, f"It reaches {A}.", "draft.md")) == []
    assert "does not occur" in messages(
        "draft.md", "--bindings", saved(folder, f"phrases = ['{PHRASE}']", "b.toml")
    )


def test_numbers_in_code_blocks_are_said_to_be_unchecked(folder):
    done = headstart("verify", saved(folder, f"{TEXT}\n\n```\nrun 4\n```", "a.md"))
    assert (done.exit_code, "not checked: 1 number in code" in done.stdout) == (0, True)


def test_a_copy_goes_stale_with_the_results(folder):
    write_results(folder / "new.parquet", scaled(results(), "m0", "delta", 9))
    found = messages(saved(folder, TEXT), "--results", "new.parquet")
    assert "false claim" in found
    assert f"{M0.text} should be" in found


def test_literals_excuse_a_byline_and_nothing_else(folder):
    name = saved(folder, f"A 5 min read\n\n{TEXT}")
    assert "5 is tied to nothing" in messages(name)
    assert faults(name, "--bindings", saved(folder, 'literals = ["5 min read"]', "b.toml")) == []
    assert faults(name, "--bindings", saved(folder, 'literals = ["6 min read"]', "b.toml"))


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        (f"In short, Model A errs by {M0.text} kcal/mol here. It wins.", None),
        (f"Model A errs by {M1.text} kcal/mol. It wins.", f"should be {M0.text}"),
        (f"Model B errs by {M0.text} kcal/mol. It wins.", "does not occur"),
        (f"Model A errs by {M0.text} kcal/mol. It wins rarely.", '"It wins" does not occur'),
        (f"Model A errs by {M0.text} kcal/mol. It wins.\n\n### More\n\nIn 2 s.", "2 is tied to"),
    ],
)
def test_plain_verify_holds_a_readme_section_to_its_bindings(folder, section, expected):
    readme = (
        f"# Tool\n\nPython 3.12\n\n## Figures\n\n{section}\n\n```\nrun 4\n```\n\n## Limits\n\n9 GB"
    )
    saved(folder, readme, "README.md")
    claim = '{% claim best("delta") == "m1" %}It wins.{% endclaim %}'
    entry = "[[articles]]\nfile = '../README.md'\nsection = 'Figures'\n"
    saved(folder, f"{entry}phrases = ['{PHRASE}', '{claim}']", "data/bindings.toml")
    assert expected in messages() if expected else faults() == faults("README.md") == []


@pytest.mark.parametrize(
    ("bindings", "cause"),
    [
        ("phrase = []", "Did you mean 'phrases'"),
        ("phrases = [", "not valid TOML"),
        ("""phrases = ['{{ count("runs") }}']""", "needs the words around"),
        ("phrases = ['errs by 3']", "typed number 3"),
        (f"phrases = ['{PHRASE}', '{PHRASE.replace('m0', 'm1')}']", "have the same words"),
        ("section = 'Two slops'", "Did you mean 'Two slopes'"),
        ("selector = 'p'", "elements, not one"),
        ("selector = '['", "not a CSS selector"),
        ("source = 'absent.md'", "cannot be read"),
    ],
)
def test_bad_bindings(folder, bindings, cause):
    done = headstart(
        "verify", saved(folder, HTML, "a.html"), "--bindings", saved(folder, bindings, "b.toml")
    )
    assert (done.exit_code, cause in done.stderr) == (2, True), done.output


def test_without_a_source_nothing_is_tied(folder):
    (folder / "mkdocs.yml").unlink()
    assert "tied to nothing" in messages(saved(folder, TEXT))
    assert faults("copy.txt", "--source", "site/index.md") == []
    assert "nothing to hold it to" in messages(saved(folder, "Please log in."))


@pytest.mark.parametrize("content", [b"", b"%PDF-\xff\xfe"])
def test_what_is_no_article_is_bad_input(folder, content):
    (folder / "a.txt").write_bytes(content)
    assert headstart("verify", "a.txt").exit_code == 2

import re
import textwrap

import pytest
from markdown import markdown

from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from headstart.results.file import write_results
from headstart.verify.documents import VisibleText, parse_html, read_html
from headstart.verify.formats import EXTENSIONS
from headstart.verify.matching import divide, wrong_numbers
from headstart.verify.sentences import sentences
from tests.conftest import require_program
from tests.manual import code_blocks
from tests.report.expressions import evaluate
from tests.verify.studies import (
    ARTICLE,
    faults,
    headstart,
    make_folder,
    messages,
    program,
    results,
    scaled,
)

INDEX = PointIndex(results())
BOUND = bind(ARTICLE, INDEX)
MARKED = BOUND.expand(markdown(BOUND.markdown, extensions=EXTENSIONS))
# As a blog holds it: none of our marks survive.
HTML = re.sub(
    r'<(\w+) class="hs-(?:download|unseen)".*?</\1>| (data-hs-|href|aria-|class|id)[\w-]*="[^"]*"',
    "",
    MARKED,
)
TEXT = read_html(parse_html(HTML)).text
M0, M1 = (evaluate(f'mae("{model}", "delta", 500)', INDEX) for model in ("m0", "m1"))
NEW = "is not in the source"
PHRASE = 'Model A errs by {{ mae("m0", "delta", 500) }} kcal/mol'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path))
    return tmp_path


def saved(folder, text, name="copy.txt"):
    (folder / name).write_text(text, encoding="utf-8")
    return name


def edited(folder, old, new):
    assert old in TEXT
    return saved(folder, TEXT.replace(old, new))


def test_untouched_copies_pass(folder):
    head = "<html><title>Synthetic | headstart</title><nav>Page 2</nav><![word 9]><body>"
    page = f"{head}<button>Menu</button><main>{HTML}</main><footer>2030</footer>"
    wrapped = "\n".join(
        textwrap.fill(line, 40, break_on_hyphens=False) for line in TEXT.split("\n")
    )
    for name, text in {
        "a.html": page,
        "a.txt": wrapped,
        "pasted.html": MARKED.replace("class=", "title="),
        "a.md": f"---\nid: 7\n---\n{TEXT}",
    }.items():
        assert faults(saved(folder, text, name)) == []


@pytest.mark.parametrize("copy", [HTML, TEXT], ids=["html", "text"])
def test_every_changed_number_is_caught(copy):
    """Each number in turn: by one in its last digit, and to every other true value on the page."""
    source = sentences(MARKED, BOUND.values)

    def mismatches(text):
        reading = read_html(parse_html(text)) if copy is HTML else VisibleText(text)
        found = divide(reading, source)
        return [each for each in found if not each.sentence or any(wrong_numbers(reading, *each))]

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
        ("kcal/mol", "kcal mol⁻¹"),
        ("kcal/mol", "kcal·mol−1"),
        ("start helps.", "start helps.¹"),
        ("start helps.", "start helps [3, 4]."),
        ("kcal/mol and", "kcal/mol[2] and"),
        ("Two slopes", "Two Slopes"),
        ("The head start helps.", ""),
        ("The best model is Model B.", ""),
    ],
)
def test_an_editors_harmless_changes_pass(folder, old, new):
    assert faults(edited(folder, old, new)) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("start helps.", "start never helps.", 'which here has "The head start helps."'),
        ("start helps.", "start helps nobody.", NEW),
        ("The head start helps", "It is false that The head start helps", NEW),
        ("The head start helps.", "It cut every error tenfold.", NEW),
        ("no figures.", "no figures. chemprop wins.", '"chemprop wins." ' + NEW),
        ("Model A reaches", "Model B reaches", NEW),
        ("kcal/mol and", "kJ/mol and", NEW),
        ("kcal/mol and", "kcal mol⁻² and", NEW),
        ("model is Model B", "model is Model A", NEW),
        ("What 2 models", "What three models", "three should be 2"),
        ("Two slopes", "Three slopes", "Three should be Two"),
        ("slope is −", "slope is ", "should be −"),
        ("%", "", "should be"),
        ("has no figures", f"has {M0.text} figures", NEW),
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
REACHES = f"It reaches {A}."
TARGETS = f"## Delta\n\n{REACHES}\n\n## Direct\n\nIts error is {B}."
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
        (TYPED, "### Accuracy\n\nIt reaches $A.", "follows no model here"),
        (TYPED, "## Model A\n\nThen came Model B. It reaches $A.", "follows Model B here"),
        (TARGETS, "## Direct\n\nIt reaches $A.\n\n## Delta\n\nIts error is $B.", "order"),
        (TARGETS, "## Direct\n\nIt reaches $A.\n\n## Direct\n\nIts error is $B.", "order"),
        (f"First. It is {A}. Then. It is {B}.", "First. It is $B. Then. It is $B.", "should be"),
        (CLAIM, "The head start helps\nnobody at all.", NEW),
        (CLAIM, "The head start helps<br>MACE alone.", NEW),
        (CLAIM, "It is not true that<br>The head start helps.", NEW),
        (CLAIM, "The head start helps.\n\n    Model A reaches 0.01.", NEW),
        (CLAIM, "The head start helps.\n\n```\nMAE 0.01\n```", NEW),
        (CLAIM, "---\ntitle: Down to 0.01\n---\nThe head start helps.", NEW),
        (CLAIM, '+++\ndescription = "Down to 0.01"\n+++\nThe head start helps.', NEW),
        (CLAIM, "The head start helps. ![An error of 0.01](a.png)", NEW),
        (REACHES, "<title>It reaches $B - headstart</title>\n\nIt reaches $A.", "should be"),
        (
            REACHES,
            '<meta property="og:description" content="It reaches $B.">It reaches $A.',
            "should",
        ),
        (REACHES, 'It reaches $A. <img alt="It reaches $B">', "should be"),
        (REACHES, "Please log in.", "no copy of it"),
        (f"# Title\n\n{REACHES}", "# Title", "no copy of it"),
        ("Words alone.", "Please log in.", "no copy of it"),
        (REACHES, "{% include ad.html %}\n\nIt reaches $B.", "should be"),
        (REACHES, "It reaches $A. {{ 0.5 }}", NEW),
        (f"So $e = {A}$.", "So $e = $B$.", "should be"),
        (f"So $e = {A}$.", "So $e = -$A$.", "should be"),
        (f"{REACHES} As $N^{{-1/2}}$.", "It reaches $A. As $N^{-1/3}$.", "should be"),
    ],
)
def test_a_copy_that_says_something_else_fails(folder, source, copy, expected):
    assert expected in against(folder, source, copy)


@pytest.mark.parametrize(
    ("source", "copy", "name"),
    [
        (
            TITLED,
            "A synthetic study\nIt reaches\n$A.\nThe head start\nhelps.",
            "a.txt",
        ),
        (HEADED, "Model A\nIt reaches $A.\nModel B\nIts error is $B.", "a.txt"),
        (
            HEADED,
            "- Model A\n- Model B\n\n## Model A\n\nIt reaches $A.\n\n## Model B\n\n"
            "Its error is $B.\n\n> Its error is $B.",
            "a.md",
        ),
        (HEADED, "## Model B\n\nIts error is $B.", "a.md"),
        (f"It's $5: {A}.", r"It\'s \$5: $A.", "a.md"),
        (f"{REACHES} sorf wins.", "It reaches $A.", "a.md"),
        (REACHES, "It reaches $A.<sup>2</sup> ![It reaches $A](a.png)", "a.md"),
        (f"It is {A} kcal/mol.", "It is $A kcal&nbsp;mol<sup>&minus;1</sup>.", "a.html"),
        (f"So $e = {A}$.", r"So \(e=$A\).", "a.html"),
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


@pytest.mark.parametrize("charset", ["iso-8859-1", "windows-1252", "utf-16", "gb18030"])
def test_html_is_read_in_the_charset_that_it_declares(folder, charset):
    page = f'<meta charset="{charset}"><p>Bjørn’s model reaches {M0.text} (±).'
    (folder / "a.html").write_bytes(page.encode(charset.replace("iso-8859-1", "cp1252")))
    assert (
        faults("a.html", "--source", saved(folder, f"Bjørn's model reaches {A} (±).", "s.md")) == []
    )


def test_a_word_file_from_pandoc_is_a_copy(folder):
    formula = r"$$\mathrm{MAE} = \frac{1}{N} \sum_{i=1}^{N} |E_i - \hat E_i|$$"
    source = (
        "---\ntitle: A paper\nauthor: [One, Two]\ndate: 2020-01-02\nabstract: In short.\n---\n\n"
        f"# Errors\n\nIt reaches {A} kcal mol<sup>−1</sup>.[^a] "
        f"So $\\epsilon = {A}$.\n\n{formula}\n\n| Model | Error |\n|---|---|\n| One | {B} |\n\n"
        f"1. An item\n2. Another\n\n[^a]: Against {B}.\n"
    )
    honest = source.replace(A, M0.text).replace(B, M1.text).replace("<sup>−1</sup>", "^−1^")
    saved(folder, source, "source.md")

    def found(old, new):
        saved(folder, honest.replace(old, new), "paper.md")
        program(require_program("pandoc"), "paper.md", "-o", "paper.docx")
        return messages("paper.docx", "--source", "source.md")

    assert found("", "") == ""
    assert NEW in found("A paper", "A paper on 0.01")
    for place in ("Against ", "One | ", "epsilon = "):
        assert "should be" in found(place, f"{place}1")


def test_the_manuscript_is_a_copy_in_markdown_and_in_word(folder, monkeypatch):
    saved(folder, ARTICLE + '\n{{ chart("learning-curves") }}\n', "site/index.md")
    assert headstart("manuscript", "paper").exit_code == 0
    monkeypatch.chdir("paper")
    program(require_program("pandoc"), "article.md", "-o", "article.docx")
    assert faults("article.md") == faults("article.docx") == []


def test_a_new_sentence_fails_until_it_is_accepted(folder):
    bindings = folder / "data" / "bindings.toml"
    bindings.write_bytes(b"# Mine\r\n[numbers]  # for the paper\r\nruns = 'count(\"runs\")'\r\n")
    name = saved(folder, f'A 5 min read\n\n{TEXT}\n\nIt\'s "done" \\ now! thanks for reading.')
    assert len(faults(name)) == 3
    done = headstart("verify", name, "--accept")
    assert done.exit_code == 0
    assert "Not checked: " in (last := done.stdout.splitlines()[-1])
    assert "3 accepted sentences of copy.txt" in last
    assert b"# Mine\r\n[numbers]  # for the paper\r\n" in bindings.read_bytes()
    assert faults() == []

    saved(folder, f"A 6 min read\n\n{TEXT}")
    assert len(faults()) == 1
    assert faults("--accept") == faults() == []
    assert bindings.read_text().count("[[articles]]") == 1


def test_a_wrong_number_or_a_login_page_cannot_be_accepted(folder):
    assert "should be" in messages(edited(folder, M0.text, M1.text), "--accept")
    assert "no copy" in messages(saved(folder, "Please log in."), "--accept")
    assert not (folder / "data" / "bindings.toml").exists()


def test_accepting_keeps_the_form_of_a_single_article(folder):
    file = saved(folder, "literals = []  # none yet\n\n[numbers]\n", "b.toml")
    name = saved(folder, f"Hello.\n\n{TEXT}")
    assert faults(name, "--bindings", file, "--accept") == faults(name, "--bindings", file) == []
    assert "# none yet" in (folder / file).read_text()


def test_the_bindings_of_the_manual_hold(folder):
    (news,), (bindings, *_) = (code_blocks("verifying", kind) for kind in ("markdown", "toml"))
    saved(folder, bindings.replace('"small"', '"m0"').replace("1000", "500"), "data/bindings.toml")
    saved(folder, news.replace("1.5", M0.text).replace("1,000", "500"), "NEWS.md")
    assert faults() == []


def test_a_copy_goes_stale_with_the_results(folder):
    write_results(folder / "new.parquet", scaled(results(), "m0", "delta", 9))
    found = messages(saved(folder, TEXT), "--results", "new.parquet")
    assert "false claim" in found
    assert f"{M0.text} should be" in found


def test_literals_excuse_a_byline_and_nothing_else(folder):
    name = saved(folder, f"A 5 min read\n\n{TEXT}")
    assert NEW in messages(name)
    assert faults(name, "--bindings", saved(folder, 'literals = ["5 min read"]', "b.toml")) == []
    assert faults(name, "--bindings", saved(folder, 'literals = ["6 min read"]', "b.toml"))
    saved(folder, f"It cut every error tenfold in a 5 min read\n\n{TEXT}")
    assert faults(name, "--bindings", saved(folder, 'literals = ["5 min read"]', "b.toml"))


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        (f"Model A errs by {M0.text} kcal/mol; it wins.", None),
        (f"Model A errs by {M1.text} kcal/mol. It wins.", f"should be {M0.text}"),
        (f"Model B errs by {M0.text} kcal/mol. It wins.", "does not occur"),
        (f"Model A errs by {M0.text} kcal/mol per atom. It wins.", "is in no phrase"),
        (f"Model A errs by {M0.text} kcal/mol. It wins, rarely.", "is in no phrase"),
        (f"Model A errs by {M0.text} kcal/mol. It wins.\n\n### More\n\nTenfold.", "in no phrase"),
    ],
)
def test_plain_verify_holds_a_readme_section_to_its_bindings(folder, section, expected):
    readme = f"# Tool\n\nPython 3.12\n\n## Figures\n\n{section}\n\n## Limits\n\n9 GB"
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
    assert "nothing to hold it to" in messages(saved(folder, TEXT))
    assert faults("copy.txt", "--source", "site/index.md") == []


@pytest.mark.parametrize("name", ["a.txt", "a.html", "a.docx"])
@pytest.mark.parametrize("content", [b"", b"%PDF-\xff\xfe", b"<meta charset=none>\xff"])
def test_what_is_no_article_is_bad_input(folder, name, content):
    (folder / name).write_bytes(content)
    assert headstart("verify", name).exit_code == 2


SECTIONS = """# Errors

## From scratch

The best error is {{ best_point("direct").mae }} kcal/mol.

## With a head start

### In short

It is {{ best_point("delta").mae }} kcal/mol, and not higher.
"""


@pytest.mark.parametrize(
    ("pattern", "replacement", "expected"),
    [
        ("<h3>In short</h3>", "", ""),
        ("<h[23]>.*?</h[23]>", "", ""),
        ("<h2>With.*</h3>", "", 'stands under "From scratch" here, but under "In short"'),
        (" not ", " <s>not</s> ", NEW),
        (" not ", ' <span style="display: none">not</span> ', NEW),
        (" not ", " <del>never</del> not ", ""),
    ],
)
def test_true_words_make_no_false_statement(folder, pattern, replacement, expected):
    (folder / "site/index.md").write_text(SECTIONS)
    copy = re.sub(pattern, replacement, markdown(bind(SECTIONS, INDEX).markdown), flags=re.DOTALL)
    told = messages(saved(folder, copy, "copy.html"))
    assert expected in told if expected else not told


def test_a_word_that_is_struck_out_in_a_word_file_is_gone(folder):
    saved(folder, HTML.replace("start helps", "start <del>helps</del>"), "copy.html")
    program(require_program("pandoc"), "copy.html", "-o", "copy.docx")
    assert '"The head start' in messages("copy.docx")

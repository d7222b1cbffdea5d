from headstart.report.binding.sandbox import FUNCTIONS
from tests.report.reference import PAGE, reference


def test_the_page_is_what_the_docstrings_give():
    assert PAGE.read_text("utf-8") == reference(), "run `python -m tests.report.reference`"


def test_it_has_every_function():
    assert [name for name in FUNCTIONS if f"| `{name}(" not in reference()] == []

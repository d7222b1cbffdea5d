"""One expression of a page, without the page."""

from headstart.errors import InputError
from headstart.report.binding.bind import _environment
from headstart.report.binding.printer import PAGE_FAULTS, TagPrinter, reason
from headstart.report.markup import Links
from headstart.report.quantity import as_quantity


def evaluate(expression, index):
    environment = _environment(index, Links(), TagPrinter(index, Links()))
    try:
        answer = environment.compile_expression(expression, undefined_to_none=False)()
        if isinstance(answer, tuple | list):
            raise InputError("this is several values; pick one, as with .low or [0]")
        return as_quantity(answer)
    except PAGE_FAULTS as error:
        raise InputError(f"{expression}: {reason(error)}") from None

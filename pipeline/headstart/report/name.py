"""A name from the results file, such as a model's."""

from dataclasses import dataclass

from headstart.errors import InputError, suggest


@dataclass(frozen=True, eq=False, repr=False)
class Name:
    """Prints as its display text, and compares as its id."""

    value: str
    text: str
    choices: tuple[str, ...] = ()
    """The valid ids, so that a misspelt one cannot make `!=` true."""

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Name({self.value!r}, {self.text!r})"

    def __hash__(self) -> int:
        return hash(self.value)

    def __eq__(self, other: object) -> bool:
        if other is None:
            return False
        theirs = other.value if isinstance(other, Name) else str(other)
        if self.choices and theirs not in self.choices:
            raise InputError(f"unknown name {theirs!r}. {suggest(theirs, self.choices)}")
        return self.value == theirs

"""What `check_setup` returns, and how that prints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from optim_db.defects import KnownDefect

from ...core.wording import counted, printable, some

#: Worst first. A crash at least makes itself known.
CATEGORIES = ("wrong", "limit", "crash")


@dataclass(frozen=True, kw_only=True)
class Problem:
    what: str
    #: "wrong" results, a "limit" of the number format, or a "crash".
    category: str
    workaround: str
    #: By name; or, if the optimizer has no names, by group and position.
    parameters: tuple[str, ...] = ()
    how_much: str = ""
    #: The id of the known defect, if it is one.
    defect: str | None = None
    #: What must also happen for it to show. It completes "If ...".
    condition: str | None = None

    @classmethod
    def of(cls, defect: KnownDefect, parameters: Iterable[str] = ()) -> "Problem":
        return cls(
            what=defect.title,
            category=defect.category,
            workaround=defect.workaround,
            parameters=tuple(parameters),
            defect=defect.id,
            condition=defect.condition,
        )

    @property
    def headline(self) -> str:
        return f"{self.what} [{self.defect}]" if self.defect else self.what


@dataclass(repr=False)
class Answer:
    #: The set-up in a line.
    setup: str = ""
    #: What the set-up meets as it is, worst first.
    problems: list[Problem] = field(default_factory=list)
    #: What it meets only under a condition.
    risks: list[Problem] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    #: A stand-in of the optimizer was judged.
    checked: bool = False

    @property
    def ok(self) -> bool:
        return self.checked and not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def take(self, found: Iterable[Problem]) -> None:
        """Keep each once, with all its parameters. A problem overrules the risk of itself."""
        merged: dict[str, Problem] = {}
        for problem in sorted(
            found, key=lambda p: (bool(p.condition), CATEGORIES.index(p.category))
        ):
            first = merged.setdefault(problem.what, problem)
            if first.condition == problem.condition:
                names = tuple(dict.fromkeys([*first.parameters, *problem.parameters]))
                merged[problem.what] = replace(first, parameters=names)
        self.problems = [problem for problem in merged.values() if not problem.condition]
        self.risks = [problem for problem in merged.values() if problem.condition]

    def __repr__(self) -> str:
        return printable("\n".join(self._lines()))

    def _lines(self) -> Iterator[str]:
        verdict = "ok" if self.ok else "NOT OK" if self.problems else "NOT CHECKED"
        yield f"{verdict}: {self.setup}"
        for number, problem in enumerate(self.problems, 1):
            yield f"{number}. {problem.headline}"
            if names := problem.parameters:
                yield f"   in {counted(len(names), 'parameter')}: {some(names, 3)}"
            if problem.how_much:
                yield f"   {problem.how_much}"
            yield f"   Workaround: {problem.workaround}"
        for risk in self.risks:
            yield f"If {risk.condition}: {risk.headline}"
        yield from (f"Not checked: {words}" for words in dict.fromkeys(self.not_checked))
        if any(problem.defect for problem in (*self.problems, *self.risks)):
            yield "`optimcheck explain ID` says more about each [ID]."

"""Finds the statements of GTIR in the user's Python.

GT4Py gives a statement a line and a column within its function, but after inlining it no longer
says which function that was. So this looks for one whose syntax tree has nodes at the same places.
"""

from __future__ import annotations

import ast
import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from gt4py.cartesian.gtc import gtir

from ._plan import walk


@dataclasses.dataclass(frozen=True)
class Place:
    """Lines and columns count from 1, and the end is excluded."""

    file: str
    start: tuple[int, int]
    end: tuple[int, int]


class _Function:
    def __init__(self, function: Callable[..., Any], is_stencil: bool) -> None:
        self.file = inspect.getfile(function)
        lines, self.first_line = inspect.getsourcelines(function)
        text = textwrap.dedent("".join(lines))
        self.lines = [line.rstrip("\n") for line in lines]
        self._indent = len(self.lines[0]) - len(text.partition("\n")[0])
        self.tree = ast.parse(text).body[0]
        # GT4Py counts the lines of a stencil from `def`, and a function's from its decorator.
        skipped = self.tree.lineno - 1 if is_stencil else 0
        self.nodes: dict[tuple[int, int], Any] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, (ast.stmt, ast.expr, ast.arg)):
                self.nodes.setdefault((node.lineno - skipped, node.col_offset + 1), node)

    def place(self, node: Any) -> Place:
        """Of a statement with a body, only the head."""
        last: Any = node.test if isinstance(node, (ast.If, ast.While)) else node
        start = self._position(node.lineno, node.col_offset)
        if isinstance(node, (ast.With, ast.FunctionDef)):
            return Place(self.file, start, (start[0], len(self.lines[node.lineno - 1]) + 1))
        return Place(self.file, start, self._position(last.end_lineno, last.end_col_offset))

    def _position(self, line: int, byte: int) -> tuple[int, int]:
        before = self.lines[line - 1].encode()[: self._indent + byte]
        return self.first_line + line - 1, len(before.decode(errors="ignore")) + 1


class Places:
    def __init__(self, stencils: list[Callable[..., Any]]) -> None:
        self._functions = []
        callees = {it: None for stencil in stencils for it in called(stencil)}
        for function in (*stencils, *callees):
            try:
                self._functions.append(_Function(function, function in stencils))
            except (OSError, SyntaxError):
                continue  # It was made by `exec`, or its file is gone.

    def texts(self) -> dict[str, str]:
        """Each file, with empty lines in place of all that is not GTScript."""
        files: dict[str, dict[int, str]] = {}
        for it in self._functions:
            files.setdefault(it.file, {}).update(enumerate(it.lines, it.first_line))
        return {
            file: "".join(lines.get(line + 1, "") + "\n" for line in range(max(lines)))
            for file, lines in files.items()
        }

    def of_stencil(self) -> Place | None:
        return next((it.place(it.tree) for it in self._functions), None)

    def of(self, node: gtir.Stmt | gtir.VerticalLoop) -> Place | None:
        if not node.loc:
            return None
        start = (node.loc.line, node.loc.column)
        candidates = [it for it in self._functions if start in it.nodes]
        if len(candidates) > 1:
            parts = node.body[:1] if isinstance(node, gtir.VerticalLoop) else [node]
            inner = [it for it in walk(parts) if getattr(it, "loc", None)]
            candidates.sort(key=lambda function: -sum(_likeness(function, it) for it in inner))
        return next((it.place(it.nodes[start]) for it in candidates), None)


def _likeness(function: _Function, node: Any) -> int:
    """Inlining adds `__` and a suffix to the name of a function's own variable."""
    found = function.nodes.get((node.loc.line, node.loc.column))
    if found is None or not isinstance(node, gtir.FieldAccess):
        return found is not None
    names = (it.id for it in ast.walk(found) if isinstance(it, ast.Name))
    return 1 + (node.name.partition("__")[0] in names)


def called(stencil: Any) -> Iterator[Callable[..., Any]]:
    """GT4Py counts among the externals every function that a stencil reaches."""
    return (it for it in stencil._gtscript_["externals"].values() if hasattr(it, "_gtscript_"))

"""Writes lines of foehn's textual IR."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ._places import Place

# In the order in which one is converted to another.
TYPES = ["i1", "i8", "i16", "i32", "i64", "f32", "f64"]


class Value(NamedTuple):
    label: str
    type: str

    def __str__(self) -> str:
        return self.label

    @property
    def is_float(self) -> bool:
        return self.type.startswith("f")


def quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def symbol(sigil: str, name: str) -> str:
    return sigil + (name if name.isascii() and name.isidentifier() else quoted(name))


class Writer:
    def __init__(self, files: list[str]) -> None:
        self.lines: list[str] = []
        self._files, self._depth, self._numbers = files, 0, itertools.count()
        self._place: Place | None = None

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    @contextlib.contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(head + " {")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def at(self, place: Place | None) -> None:
        """Says where the lines that follow come from."""
        if place and place != self._place:
            self._place, file = place, self._files.index(place.file)
            self.line("at @{} {}:{} to {}:{}".format(file, *place.start, *place.end))

    def define(self, ty: str, operation: str, *operands: object) -> Value:
        value = Value(f"%{next(self._numbers)}", ty)
        self.line(f"{value}: {ty} = {operation} {', '.join(map(str, operands))}")
        return value

    def cast(self, value: Value, ty: str) -> Value:
        return value if value.type == ty else self.define(ty, "cast", value)

    def alike(self, *values: Value, least: str = "i1") -> list[Value]:
        """The values in the highest of their types."""
        ty = max(least, *(it.type for it in values), key=TYPES.index)
        return [self.cast(value, ty) for value in values]

    def compare(self, operation: str, left: Value, right: Value) -> Value:
        return self.define("i1", operation, *self.alike(left, right, least="i8"))

    def compute(self, operation: str, *operands: Value, least: str = "i8") -> Value:
        converted = self.alike(*operands, least=least)
        return self.define(converted[0].type, operation, *converted)

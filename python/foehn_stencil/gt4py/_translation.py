"""Translates GTIR, which GT4Py has already inlined and typed, into foehn's textual IR."""

from __future__ import annotations

import collections
import contextlib
import re
from collections.abc import Mapping
from typing import NamedTuple

from gt4py.cartesian.gtc import common, gtir

from .._command import CompileError
from . import _operations
from ._operations import type_of
from ._places import Places
from ._plan import NO_EXTENT, START, Plan, Statement, Sweep, horizontal, otherwise, sides, walk
from ._writer import Value, Writer, quoted, symbol


class Translation(NamedTuple):
    """A stencil's IR, with the arguments that it uses, in order."""

    name: str
    text: str
    # Each field's name and axes.
    fields: tuple[tuple[str, str], ...]
    # Each scalar's name and type.
    scalars: tuple[tuple[str, str], ...]


def translate(
    stencil: gtir.Stencil,
    places: Places,
    name: str,
    same: Mapping[str, str],
    expands_powers: bool,
) -> Translation:
    """`same` maps an argument to an earlier one that is given the same array."""
    plan = Plan(stencil)
    nodes = list(walk(it for statement in plan.statements() for it in _parts(statement)))
    used = {same.get(it.name, it.name) for it in nodes if isinstance(it, _ACCESSES)}
    params = [it for it in stencil.params if it.name in used]
    fields = [it for it in params if isinstance(it, gtir.FieldDecl)]
    scalars = [(str(it.name), type_of(it.dtype)) for it in params if it not in fields]
    name = re.sub(r"^(?![A-Za-z])", "s", re.sub(r"[^A-Za-z0-9_]", "_", name))[:100]

    texts = places.texts()
    out = Writer(list(texts))
    out.line("foehn_ir 1")
    if expands_powers:
        out.line("expand_powers")
    for number, (file, text) in enumerate(texts.items()):
        out.line(f"declare_source @{number} {quoted(file)} {quoted(text)}")
    out.at(places.of_stencil())
    for scalar, ty in scalars:
        out.line(f"declare_global {symbol('@', scalar)}: {ty}")
    declared = ", ".join(f"{symbol('%', it.name)}: {_field_type(it)}" for it in fields)
    with out.block(f"entry @{name}({declared})"):
        for scalar, ty in scalars:
            out.line(f"{symbol('%', scalar)}: {ty} = get_global {symbol('@', scalar)}")
        _Body(out, places, plan, stencil, same).write()
    axes = tuple((str(it.name), _axes(it)) for it in fields)
    return Translation(name, "\n".join(out.lines) + "\n", axes, tuple(scalars))


_ACCESSES = (gtir.FieldAccess, gtir.ScalarAccess)


def _parts(statement: Statement) -> list[gtir.Expr | gtir.Stmt]:
    return [*statement.guards, statement.node]


def _axes(field: gtir.FieldDecl) -> str:
    return "".join(axis for axis, has in zip("ijk", field.dimensions) if has)


def _field_type(field: gtir.FieldDecl) -> str:
    lengths = [int(it) for it in field.data_dims]  # From GT4Py 1.2 on, they may be NumPy's.
    parts = [type_of(field.dtype), _axes(field), str(lengths)]
    return f"field<{', '.join(it for it in parts if it not in ('', '[]'))}>"


def _interval(axis: str, start: common.AxisBound, end: common.AxisBound) -> str:
    """GT4Py's end is one past the last index, both as a bound and as a marker."""

    def bound(it: common.AxisBound, shift: int) -> str:
        anchor, offset = ("start", it.offset) if it.level == START else ("end", it.offset + 1)
        return f"{axis}_{anchor}" + (f" {offset + shift:+}" if offset + shift else "")

    return f"{axis}[{bound(start, 0)}, {bound(end, -1)}]"


def _is_here(access: gtir.FieldAccess) -> bool:
    offset = access.offset
    return isinstance(offset, common.CartesianOffset) and not (offset.i or offset.j or offset.k)


class _Body:
    def __init__(
        self,
        out: Writer,
        places: Places,
        plan: Plan,
        stencil: gtir.Stencil,
        same: Mapping[str, str],
    ) -> None:
        self._out, self._places, self._plan, self._same = out, places, plan, same
        self._declarations = {it.name: it for it in stencil.params} | plan.temporaries
        self._has_open_levels = False

    def write(self) -> None:
        users = collections.defaultdict(set)
        fields = {name for name, it in self._plan.temporaries.items() if not all(it.dimensions)}
        for statement in self._plan.statements():
            for access in statement.reads + statement.writes:
                users[access.name].add(id(statement))
                if not _is_here(access):
                    fields.add(access.name)
        # What never leaves its point and its statement needs no memory.
        own = collections.defaultdict(list)
        for name, temporary in self._plan.temporaries.items():
            if len(users[name]) == 1 and name not in fields:
                own[users[name].pop()].append(temporary)
            elif users[name]:
                self._out.line(f"{symbol('%', name)}: {_field_type(temporary)} = temp")
        for sweep in self._plan.sweeps:
            if not sweep.statements:
                continue
            self._refuse_parallel_shifts(sweep)
            self._has_open_levels = sweep.loop.interval.has_runtime_access()
            way = "backward" if sweep.loop.loop_order == common.LoopOrder.BACKWARD else "forward"
            self._out.at(self._places.of(sweep.loop))
            with self._out.block(f"vertical_region {way} {_interval('k', sweep.start, sweep.end)}"):
                for statement in sweep.statements:
                    self._statement(statement, own[id(statement)])

    def _refuse(self, node: gtir.Stmt, fault: str) -> CompileError:
        place = self._places.of(node)
        where = "\n --> {}:{}:{}".format(place.file, *place.start) if place else ""
        return CompileError(f"error[race]: {fault}{where}")

    def _refuse_parallel_shifts(self, sweep: Sweep) -> None:
        """PARALLEL runs as FORWARD, which GT4Py has made sure of only for distinct arrays."""
        is_one_level = sweep.start.level == sweep.end.level and sweep.end.offset <= sweep.start.offset + 1  # fmt: skip
        if not self._same or sweep.loop.loop_order != common.LoopOrder.PARALLEL or is_one_level:
            return
        written = {self._field(it): it.name for each in sweep.statements for it in each.writes}
        for statement in sweep.statements:
            for read in statement.reads:
                is_shifted = not isinstance(read.offset, common.CartesianOffset) or read.offset.k
                if is_shifted and (writer := written.get(self._field(read))):
                    raise self._refuse(
                        statement.node,
                        f"`{writer}` and `{read.name}` are one array, which a PARALLEL computation "
                        "writes and also reads at another level",
                    )

    def _statement(self, statement: Statement, variables: list[gtir.FieldDecl]) -> None:
        out, ((i_low, i_high), (j_low, j_high)) = self._out, statement.extent
        arguments = [it.name for it in statement.writes if it.name not in self._plan.temporaries]
        if arguments and statement.extent != NO_EXTENT:
            fault = f"`{arguments[0]}` would be written outside the domain"
            raise self._refuse(statement.node, fault)
        head = f"statement extent [{i_low}, {j_low}, 0] to [{i_high}, {j_high}, 0]"
        if statement.region:
            head += " within " + " ".join(
                _interval(a, *it) for a, it in zip("ij", sides(statement))
            )
        out.at(self._places.of(statement.node))
        with out.block(head), contextlib.ExitStack() as guards:
            for variable in variables:
                out.line(f"{symbol('%', variable.name)}: {_field_type(variable)} = local")
            for guard in statement.guards:
                guards.enter_context(out.block(f"if {self._condition(guard)}"))
            self._block([statement.node])

    def _block(self, block: list[gtir.Stmt]) -> None:
        out = self._out
        for node in block:
            out.at(self._places.of(node))
            match node:
                case gtir.ParAssignStmt():
                    value = out.cast(self._value(node.right), self._element(node.left))
                    suffix, operands = self._access(node.left)
                    out.line(f"write{suffix} {operands}, {value}")
                case gtir.FieldIfStmt() | gtir.ScalarIfStmt():
                    with out.block(f"if {self._condition(node.cond)}"):
                        self._block(node.true_branch.body)
                    if otherwise(node):
                        with out.block("else"):
                            self._block(otherwise(node))
                case gtir.While():
                    with out.block(f"if {self._condition(node.cond)}"), out.block("loop"):
                        self._block(node.body)
                        out.at(self._places.of(node))
                        out.line(f"yield {self._condition(node.cond)}")
                case gtir.HorizontalRestriction():
                    with out.block(f"if {self._is_inside(node.mask)}"):
                        self._block(node.body)
                case _:
                    raise CompileError(f"foehn does not know GT4Py's `{type(node).__name__}`")

    def _is_inside(self, region: common.HorizontalMask) -> Value:
        """For a region in a `while`, which cannot be a statement of its own."""
        out = self._out
        inside = out.define("i1", "constant", "true")
        for axis, interval in zip("ij", region.intervals):
            for bound, comparison in (interval.start, "ge"), (interval.end, "lt"):
                if bound is not None:
                    edge = out.define("i32", "constant", bound.offset + (bound.level != START))
                    if bound.level != START:
                        edge = out.compute("add", out.define("i32", "context", f"{axis}_end"), edge)
                    holds = out.compare(comparison, out.define("i32", "position", axis), edge)
                    inside = out.define("i1", "and", inside, holds)
        return inside

    def _condition(self, node: gtir.Expr) -> Value:
        return self._out.cast(self._value(node), "i1")

    def _value(self, node: gtir.Expr) -> Value:
        out, value = self._out, self._value
        match node:
            case gtir.FieldAccess():
                suffix, operands = self._access(node)
                return out.define(self._element(node), f"read{suffix}", operands)
            case gtir.ScalarAccess():
                return Value(symbol("%", node.name), self._element(node))
            case gtir.Literal():
                return _operations.literal(out, node)
            case gtir.BinaryOp():
                return _operations.binary(out, node.op.value, value(node.left), value(node.right))
            case gtir.UnaryOp():
                return _operations.unary(out, node.op.value, value(node.expr))
            case gtir.NativeFuncCall():
                return _operations.call(out, node.func.value, *map(value, node.args))
            case gtir.Cast():
                return out.cast(value(node.expr), type_of(node.dtype))
            case gtir.TernaryOp():
                arms = out.alike(value(node.true_expr), value(node.false_expr))
                return out.define(arms[0].type, "select", self._condition(node.cond), *arms)
            case gtir.IteratorAccess():
                level = out.define("i32", "position", node.name.value.lower())
                return out.cast(level, type_of(node.dtype))
        raise CompileError(f"foehn does not know GT4Py's `{type(node).__name__}`")

    def _element(self, access: gtir.FieldAccess | gtir.ScalarAccess) -> str:
        return type_of(self._declarations[access.name].dtype)

    def _field(self, access: gtir.FieldAccess) -> str:
        return symbol("%", self._same.get(access.name, access.name))

    def _access(self, access: gtir.FieldAccess) -> tuple[str, str]:
        """What follows `read` or `write` in the name of the operation, and its first operands."""
        level = self._level(access)
        offset = [*horizontal(access), 0 if level else access.offset.k]
        indices = ", ".join(str(self._index(it)) for it in access.data_index)
        text = self._field(access) + (str(offset) if any(offset) else "")
        text += f"({indices})" if indices else ""
        return ("_column", f"{text}, {level}") if level else ("", text)

    def _level(self, access: gtir.FieldAccess) -> Value | None:
        """The level, if it is not a fixed distance from levels that are known before the run."""
        offset = access.offset
        if isinstance(offset, gtir.AbsoluteKIndex):
            return self._index(offset.k)
        if isinstance(offset, gtir.VariableKOffset) or (offset.k and self._has_open_levels):
            here = self._out.define("i32", "position", "k")
            return self._out.compute("add", here, self._index(offset.k))
        return None

    def _index(self, node: gtir.Expr | int) -> Value:
        if isinstance(node, int):
            return self._out.define("i32", "constant", node)
        return self._out.cast(self._value(node), "i32")

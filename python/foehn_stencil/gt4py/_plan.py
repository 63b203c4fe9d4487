"""Cuts a vertical loop of GTIR into statements, and finds on which points each of them runs.

foehn gives a horizontal region to a whole statement, so an `if` around one is taken apart:

    if a > 0:                               mask = a > 0
        with horizontal(region[...]):  =>   if mask: b = a[3, 0, 0]     within the region
            b = a[3, 0, 0]                  if mask: c = b
        c = b
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from gt4py.cartesian.gtc import common, gtir

START, END = common.LevelMarker.START, common.LevelMarker.END
IF = (gtir.FieldIfStmt, gtir.ScalarIfStmt)
LEVEL = gtir.IteratorAccess(name=gtir.IteratorAccess.AxisName.K, dtype=common.DataType.INT32)

# How far a statement runs below and above the domain, along I and along J.
Extent = tuple[tuple[int, int], ...]
NO_EXTENT: Extent = ((0, 0), (0, 0))


@dataclasses.dataclass
class Statement:
    node: gtir.Stmt
    guards: tuple[gtir.Expr, ...]
    region: common.HorizontalMask | None = None
    extent: Extent = NO_EXTENT

    def __post_init__(self) -> None:
        self.reads, self.writes = accesses([*self.guards, self.node])


@dataclasses.dataclass
class Sweep:
    loop: gtir.VerticalLoop
    start: common.AxisBound
    end: common.AxisBound
    statements: list[Statement]


def walk(nodes: Iterable[Any]) -> Iterator[Any]:
    """Statements and expressions with all that they hold. GT4Py's own walk is far slower."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        match node:
            case gtir.FieldAccess():
                pending += node.data_index
                if isinstance(node.offset.k, gtir.Expr):
                    pending.append(node.offset.k)
            case gtir.BinaryOp() | gtir.ParAssignStmt():
                pending += node.left, node.right
            case gtir.UnaryOp() | gtir.Cast():
                pending.append(node.expr)
            case gtir.TernaryOp():
                pending += node.cond, node.true_expr, node.false_expr
            case gtir.NativeFuncCall():
                pending += node.args
            case gtir.FieldIfStmt() | gtir.ScalarIfStmt():
                pending += node.cond, *node.true_branch.body, *otherwise(node)
            case gtir.While():
                pending += node.cond, *node.body
            case gtir.HorizontalRestriction():
                pending += node.body


def otherwise(node: gtir.FieldIfStmt | gtir.ScalarIfStmt) -> list[gtir.Stmt]:
    return node.false_branch.body if node.false_branch else []


def accesses(nodes: Iterable[Any]) -> tuple[list[gtir.FieldAccess], list[gtir.FieldAccess]]:
    """The reads and the writes."""
    found = list(walk(nodes))
    writes = [it.left for it in found if isinstance(it, gtir.ParAssignStmt)]
    written = set(map(id, writes))
    reads = [it for it in found if isinstance(it, gtir.FieldAccess) and id(it) not in written]
    return reads, writes


def horizontal(access: gtir.FieldAccess) -> tuple[int, int]:
    offset = access.offset
    return (offset.i, offset.j) if isinstance(offset, common.CartesianOffset) else (0, 0)


class Plan:
    """The sweeps of a stencil, and the temporaries that they need."""

    def __init__(self, stencil: gtir.Stencil) -> None:
        loops = stencil.vertical_loops
        self.temporaries = {it.name: it for loop in loops for it in loop.temporaries}
        self._taken = {it.name for it in stencil.api_signature}
        self.sweeps = [sweep for loop in loops for sweep in self._sweeps(loop)]
        self._grow()

    def statements(self) -> list[Statement]:
        return [statement for sweep in self.sweeps for statement in sweep.statements]

    def _sweeps(self, loop: gtir.VerticalLoop) -> Iterator[Sweep]:
        """A bound that is known only at run time becomes a condition on the level."""
        bounds, guards = [loop.interval.start, loop.interval.end], []
        for side, comparison in enumerate([">=", "<"]):
            if isinstance(bounds[side], common.AxisBound):
                continue
            level = gtir.Cast(dtype=common.DataType.INT64, expr=bounds[side].offset)
            if isinstance(level.expr, gtir.FieldAccess):
                # The loop may assign the field, but keeps the bound that it started with.
                level, copy = self._stored("bound", level, loop.loc, has_levels=False)
                first = common.AxisBound.start(), common.AxisBound.start(1)
                yield Sweep(loop, *first, [Statement(copy, ())])
            operator = common.ComparisonOperator(comparison)
            guards.append(gtir.BinaryOp(op=operator, left=LEVEL, right=level))
            bounds[side] = common.AxisBound(level=[START, END][side])
        yield Sweep(loop, bounds[0], bounds[1], list(self._cut(loop.body, tuple(guards), None)))

    def _cut(
        self,
        block: list[gtir.Stmt],
        guards: tuple[gtir.Expr, ...],
        region: common.HorizontalMask | None,
    ) -> Iterator[Statement]:
        for node in block:
            if region is None and isinstance(node, gtir.HorizontalRestriction):
                yield from self._cut(node.body, guards, node.mask)
            elif region is None and isinstance(node, IF) and _holds_region(node):
                holds = node.cond
                if accesses([holds])[0]:
                    holds, mask = self._stored("mask", holds, node.loc, has_levels=True)
                    yield Statement(mask, guards)
                fails = gtir.UnaryOp(op=common.UnaryOperator.NOT, expr=holds)
                yield from self._cut(node.true_branch.body, (*guards, holds), None)
                yield from self._cut(otherwise(node), (*guards, fails), None)
            else:
                yield Statement(node, guards, region)

    def _stored(
        self, stem: str, value: gtir.Expr, loc: Any, has_levels: bool
    ) -> tuple[gtir.FieldAccess, gtir.Stmt]:
        """A read of a new temporary, and the assignment that puts the value there."""
        names = (f"{stem}_{number}" for number in itertools.count(1))
        name = next(it for it in names if it not in self.temporaries and it not in self._taken)
        dtype, here = value.dtype, common.CartesianOffset.zero()
        axes = (True, True, has_levels)
        self.temporaries[name] = gtir.FieldDecl(name=name, dtype=dtype, dimensions=axes)
        read, write = (gtir.FieldAccess(name=name, offset=here, dtype=dtype) for _ in range(2))
        return read, gtir.ParAssignStmt(left=write, right=value, loc=loc)

    def _grow(self) -> None:
        """A statement runs wherever a later one reads the temporaries that it writes.

        foehn would grow the writers of arguments too, which GT4Py never does.
        """
        needs = dict.fromkeys(self.temporaries, NO_EXTENT)
        for sweep in reversed(self.sweeps):
            for statement in reversed(sweep.statements):
                for write in statement.writes:
                    statement.extent = _hull(statement.extent, needs.get(write.name, NO_EXTENT))
                for read in statement.reads if _runs(statement) else ():
                    if read.name in needs:
                        needs[read.name] = _hull(needs[read.name], _reach(statement, read))
            sweep.statements = list(filter(_runs, sweep.statements))


def _holds_region(node: gtir.Stmt) -> bool:
    return any(isinstance(it, gtir.HorizontalRestriction) for it in walk([node]))


def _hull(a: Extent, b: Extent) -> Extent:
    return tuple((min(x[0], y[0]), max(x[1], y[1])) for x, y in zip(a, b))


def sides(statement: Statement) -> list[tuple[common.AxisBound, common.AxisBound]]:
    """Where a statement starts and ends along I and J. The end is excluded."""
    region = (
        statement.region.intervals if statement.region else [common.HorizontalInterval.full()] * 2
    )
    found = []
    for interval, (low, high) in zip(region, statement.extent):
        start, end = interval.start, interval.end
        if start is None or (start.level == START and start.offset < low):
            start = common.AxisBound.start(low)
        if end is None or (end.level == END and end.offset > high):
            end = common.AxisBound.end(high)
        found.append((start, end))
    return found


def _runs(statement: Statement) -> bool:
    """NDSL switches a region off by moving it far outside the domain."""
    return not statement.region or not any(
        (end.level == START and end.offset <= low) or (start.level == END and start.offset >= high)
        for (start, end), (low, high) in zip(sides(statement), statement.extent)
    )


def _reach(statement: Statement, read: gtir.FieldAccess) -> Extent:
    """A region at one edge of the domain needs nothing beyond the other."""
    return tuple(
        (
            start.offset + offset if start.level == START else 0,
            end.offset + offset if end.level == END else 0,
        )
        for (start, end), offset in zip(sides(statement), horizontal(read))
    )

"""Joins calls of stencils into one stencil.

The user's function runs once, on placeholders. The loops of the stencils that it calls are then put
one after another, and GT4Py takes the result as if it had been written so.
"""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import numbers
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from gt4py import eve
from gt4py.cartesian.definitions import AccessKind, BuildOptions
from gt4py.cartesian.gtc import common, gtir
from gt4py.cartesian.stencil_builder import StencilBuilder
from gt4py.cartesian.stencil_object import StencilObject

from ._backend import Stencil, program_of, recorder


class _Placeholder:
    """An argument or a temporary of a joined stencil. It can only be passed on."""

    def __init__(self, name: str | None) -> None:
        self.name = name

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"`{self.name or 'temporary()'}` has no value while stencils are being joined; "
            'it can only be passed to a stencil with backend="foehn" that is not frozen'
        )

    __array__ = __bool__ = __eq__ = __ne__ = __getitem__ = __setitem__ = __float__ = _refuse
    __hash__ = object.__hash__


def temporary() -> Any:
    """In a function given to `join`, a field that passes a result from one stencil to the next."""
    return _Placeholder(None)


def join(function: Callable[..., None], **options: Any) -> StencilObject:
    """Makes one stencil of those that a function calls, which foehn can then fuse.

    The calls give no origin or domain. The joined stencil takes the function's arguments, and an
    origin and a domain as any stencil does. `options` are the back end's, such as `flags`.
    """
    joint = _Joint(function)

    def definition() -> None: ...

    definition.__doc__ = function.__doc__
    setattr(definition, "_gtscript_", joint.annotations())  # noqa: B010
    settings = BuildOptions(name=joint.name, module=function.__module__, backend_opts=options)
    builder = StencilBuilder(definition, backend=joint.backend, options=settings, frontend=joint)
    return builder.build()()


@dataclasses.dataclass
class _Call:
    stencil: Stencil
    # For each parameter in use, the name of what it is given, or a number.
    arguments: dict[str, Any]


class _Joint:
    """It stands in for GT4Py's front end."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.name = function.__name__.strip("<>")
        self._parameters = inspect.signature(function).parameters.values()
        for it in self._parameters:
            if (
                it.kind not in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)
                or it.default is not it.empty
            ):
                raise TypeError(f"`{self.name}` may have only plain parameters, not `{it}`")
        self._calls: list[_Call] = []
        self._declared: dict[str, gtir.Decl] = {}
        self._arguments = {it.name: _Placeholder(it.name) for it in self._parameters}
        self._names = {it: name for name, it in self._arguments.items()}
        token = recorder.set(self._record)
        try:
            function(**self._arguments)
        finally:
            recorder.reset(token)
        if not self._calls:
            raise ValueError(f"`{self.name}` calls no stencil")
        self.backend, *others = sorted({it.stencil.backend for it in self._calls})
        if others:
            raise TypeError(f"`{self.name}` mixes the back ends `{self.backend}` and `{others[0]}`")

    def _record(self, stencil: Stencil, given: dict[str, Any], options: dict[str, Any]) -> None:
        callee = program_of(stencil).name
        if options["origin"] is not None or options["domain"] is not None:
            raise TypeError(f"give the origin and the domain to `{self.name}`, not to `{callee}`")
        arguments = {}
        for name, info in (stencil.field_info | stencil.parameter_info).items():
            value, where = given[name], f"`{name}` of `{callee}`"
            is_field = name in stencil.field_info
            if isinstance(value, _Placeholder) and (is_field or value.name):
                arguments[name] = self._bind(value, name, info, is_field, where)
            elif not is_field and isinstance(value, (numbers.Real, np.bool_)):
                if not np.can_cast(type(value), info.dtype, "same_kind"):
                    raise TypeError(f"{where} holds one {info.dtype}, not {value!r}")
                arguments[name] = info.dtype.type(value)
            elif info.access != AccessKind.NONE:
                other = "a `temporary()`" if is_field else "a number"
                raise TypeError(f"{where} must be an argument of `{self.name}` or {other}")
        self._calls.append(_Call(stencil, arguments))

    def _bind(self, value: _Placeholder, hint: str, info: Any, is_field: bool, where: str) -> str:
        """A placeholder takes its type from the first parameter that it meets."""
        if value not in self._names:
            if info.access & AccessKind.READ:
                raise ValueError(f"{where} is read, but is a temporary that nothing has written")
            self._names[value] = _fresh(hint, {*self._names.values()})
        name, dtype = self._names[value], common.DataType[info.dtype.name.upper()]
        if is_field:
            axes = tuple(axis in info.axes for axis in "IJK")
            wanted = gtir.FieldDecl(
                name=name, dtype=dtype, dimensions=axes, data_dims=info.data_dims
            )
        else:
            wanted = gtir.ScalarDecl(name=name, dtype=dtype)
        if self._declared.setdefault(name, wanted) != wanted:
            raise TypeError(f"{where} differs in type or axes from an earlier use of `{name}`")
        return name

    def annotations(self) -> dict[str, Any]:
        """What GT4Py makes the key of its cache from, and the functions that `Places` reads."""
        calls = [(it.stencil._gt_id_, it.arguments) for it in self._calls]
        return {
            "canonical_ast": repr((calls, [(it.name, it.kind) for it in self._parameters])),
            "api_annotations": [],
            "externals": {},
            "parts": [part for it in self._calls for part in program_of(it.stencil).parts],
        }

    def prepare_stencil_definition(self, definition: Any, *_: object) -> Any:
        return definition

    def generate(self, definition: Any, *_: object) -> gtir.Stencil:
        loops, taken = [], set(self._names.values())
        undeclared = {name for name in self._declared if name not in self._arguments}
        for call in self._calls:
            stencil, renamed = program_of(call.stencil).untyped(), dict(call.arguments)
            for loop in stencil.vertical_loops:
                for own in loop.temporaries:
                    renamed[own.name] = _fresh(own.name, taken)
                    taken.add(renamed[own.name])
                loop = _Substitution().visit(loop, renamed=renamed)
                used = loop.walk_values().if_isinstance(gtir.FieldAccess).getattr("name").to_set()
                new = [self._declared[name] for name in sorted(used & undeclared)]
                undeclared -= used
                loops.append(loop.copy(update={"temporaries": loop.temporaries + new}))
        unused = {"dtype": common.DataType.FLOAT64}
        return gtir.Stencil(
            name=self.name,
            api_signature=[
                gtir.Argument(name=it.name, is_keyword=it.kind == it.KEYWORD_ONLY, default="")
                for it in self._parameters
            ],
            params=[
                self._declared.get(name) or gtir.ScalarDecl(name=name, **unused)
                for name in self._arguments
            ],
            vertical_loops=loops,
            externals={},
            sources={},
            docstring=inspect.getdoc(definition) or "",
        )


def _fresh(name: str, taken: set[str]) -> str:
    numbered = (f"{name}__{number}" for number in itertools.count(2))
    return next(it for it in itertools.chain([name], numbered) if it not in taken)


class _Substitution(eve.NodeTranslator):
    def visit_SymbolRef(self, name: str, *, renamed: dict[str, Any]) -> str:
        return eve.SymbolRef(renamed[name])

    def visit_SymbolName(self, name: str, *, renamed: dict[str, Any]) -> str:
        return eve.SymbolName(renamed[name])

    def visit_ScalarAccess(self, node: gtir.ScalarAccess, *, renamed: dict[str, Any]) -> gtir.Expr:
        if isinstance(value := renamed[node.name], str):
            return self.generic_visit(node, renamed=renamed)
        dtype = common.DataType[value.dtype.name.upper()]
        return gtir.Literal(value=repr(value.item()), dtype=dtype)

    def visit_RuntimeAxisBound(self, node: Any, *, renamed: dict[str, Any]) -> Any:
        if isinstance(value := renamed[node.offset.name], str):
            return self.generic_visit(node, renamed=renamed)
        return common.AxisBound.start(max(int(value), 0))

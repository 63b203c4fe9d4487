//! Checks what the passes and the interpreter take for granted:
//!
//! - Names of functions, of globals and of an entry's parameters are unique.
//! - A value is defined once, before its uses, in their block or one around it.
//! - Each operation stands in a layer that allows it and has operands and a result of fitting types.
//! - `yield` ends every function, lazy field, `loop` and `assert`, and stands nowhere else.
//! - A function calls only earlier ones, so there is no recursion.
//! - Control code touches no field but its own locals, and no other code writes those.
//! - An access has an index for each data dimension. Only a parameter leaves a length open.
//! - Offsets, bounds and nesting are within the [limits](crate::limits).

use index_vec::IndexSlice;
use rustc_hash::FxHashSet;

use super::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Anchor, Bound};
use crate::limits;

type Check<T = ()> = Result<T, String>;

/// Reports the first fault of each function.
pub fn verify(module: &Module) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    let mut scalars = FxHashSet::default();
    for global in &module.globals {
        if !scalars.insert(&global.name) {
            faults.push(invalid(global.span, format!("`{}` is declared twice", global.name)));
        }
    }
    let mut names = FxHashSet::default();
    for (index, function) in module.functions.iter_enumerated() {
        let mut verifier = Verifier {
            module,
            callable: &module.functions[..index],
            function,
            states: vec![State::Undefined; function.values.len()],
            at: function.span,
            depth: 0,
        };
        let unique = require(names.insert(&function.name), "this name is defined twice");
        if let Err(fault) = unique.and_then(|()| verifier.function()) {
            faults.push(invalid(verifier.at, fault));
        }
    }
    faults
}

fn invalid(span: Span, fault: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidIr, span, fault)
}

fn require(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    ControlLocal,
    OutOfScope,
}

struct Verifier<'a> {
    module: &'a Module,
    callable: &'a IndexSlice<FunctionId, [Function]>,
    function: &'a Function,
    states: Vec<State>,
    at: Span,
    depth: usize,
}

impl Verifier<'_> {
    fn function(&mut self) -> Check {
        let function = self.function;
        let mut names = FxHashSet::default();
        for &param in &function.params {
            self.define(param, State::Visible)?;
            let info = function.info(param);
            if function.kind == FunctionKind::Entry {
                let is_named = info.name.as_ref().is_some_and(|name| names.insert(name));
                require(is_named, "each parameter of an entry needs a name of its own")?;
                require(matches!(info.ty, Type::Field(..)), "an entry takes only fields")?;
            }
        }
        let yields = match function.kind {
            FunctionKind::Function(ty) => Some(ty),
            _ => None,
        };
        self.block(&function.body, function.kind.layer(), yields)
    }

    fn block(&mut self, block: &[Op], layer: Layer, yields: Option<Scalar>) -> Check {
        self.depth += 1;
        require(self.depth <= limits::NESTING, "blocks are nested too deeply")?;
        let owner = self.at;
        let (ops, yielded) = match block {
            [ops @ .., Op { kind: OpKind::Yield(value), result: None, span }] => {
                (ops, Some((*value, *span)))
            }
            _ => (block, None),
        };
        ops.iter().try_for_each(|op| self.op(op, layer))?;
        self.at = yielded.map_or(owner, |(_, span)| span);
        match (yielded, yields) {
            (Some((value, _)), Some(ty)) => self.expect(value, ty)?,
            (None, Some(_)) => return Err("this block must end in `yield`".into()),
            (Some(_), None) => return Err("this block yields nothing".into()),
            (None, None) => {}
        }
        for result in ops.iter().filter_map(|op| op.result) {
            self.states[result.index()] = State::OutOfScope;
        }
        self.at = owner;
        self.depth -= 1;
        Ok(())
    }

    fn op(&mut self, op: &Op, layer: Layer) -> Check {
        self.at = op.span;
        require(allows(layer, &op.kind), "this operation is not allowed in this block")?;
        let declared = match op.result {
            Some(value) => Some(self.function.values.get(value).ok_or("unknown value")?.ty),
            None => None,
        };
        let produced = self.result_type(&op.kind, layer, declared)?;
        if produced != declared {
            return Err(match produced {
                Some(ty) => format!("this operation has a result of type `{ty}`"),
                None => "this operation has no result".into(),
            });
        }
        let is_control_local = layer == Layer::Control && matches!(op.kind, OpKind::Local);
        let state = if is_control_local { State::ControlLocal } else { State::Visible };
        op.result.map_or(Ok(()), |value| self.define(value, state))
    }

    /// Checks the operands. Operations whose result type is a free choice take it from `declared`.
    fn result_type(
        &mut self,
        kind: &OpKind,
        layer: Layer,
        declared: Option<Type>,
    ) -> Check<Option<Type>> {
        let scalar = |ty| Ok(Some(Type::Scalar(ty)));
        match (kind, declared) {
            (OpKind::Constant(constant), _) => return scalar(constant.ty()),
            (OpKind::Prim(prim, operands), Some(Type::Scalar(result))) => {
                let types = operands.iter().map(|&x| self.scalar(x)).collect::<Check<Vec<_>>>()?;
                if prim.accepts(&types, result) {
                    return scalar(result);
                }
                let types = types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
                return Err(format!("`{}` does not take ({types}) to {result}", prim.name()));
            }
            (OpKind::Extern { name, arguments }, Some(Type::Scalar(result))) => {
                let is_word = |c: char| c.is_alphanumeric() || "_:$".contains(c);
                require(!name.is_empty() && name.chars().all(is_word), "this is no C++ name")?;
                arguments.iter().try_for_each(|&argument| self.scalar(argument).map(drop))?;
                return scalar(result);
            }
            (OpKind::Prim(..) | OpKind::Extern { .. }, _) => {
                return Err("this operation has a scalar result".into());
            }
            (OpKind::Context(Context::Constant(id)), _) => return scalar(self.context(*id)?),
            (OpKind::Context(_) | OpKind::Position(_), _) => return scalar(Scalar::I32),
            (OpKind::GetGlobal(id), _) => return scalar(self.global(*id)?),
            (OpKind::SetGlobal(id, value), _) => self.expect(*value, self.global(*id)?)?,
            (OpKind::Temp, Some(Type::Field(.., dims)))
            | (OpKind::Local, Some(Type::Field(_, Axes::IJK, dims))) => {
                let elements = dims.elements().ok_or("only a parameter leaves a length open")?;
                require(elements <= limits::ELEMENTS, "these data dimensions are too large")?;
                let is_uniform = layer == Layer::Control && matches!(kind, OpKind::Local);
                require(dims.is_empty() || !is_uniform, "a local of control code is a scalar")?;
                return Ok(declared);
            }
            (OpKind::Lazy(body), Some(Type::Field(element, Axes::IJK, Dims::NONE))) => {
                self.block(body, Layer::Point, Some(element))?;
                return Ok(declared);
            }
            (OpKind::Temp, _) => return Err("a temporary is a field".into()),
            (OpKind::Local | OpKind::Lazy(_), _) => {
                return Err("the result must be a field over `ijk`".into());
            }
            (OpKind::Length(field, dimension), _) => {
                let Type::Field(.., dims) = self.ty(*field)? else {
                    return Err("not a field".into());
                };
                require(*dimension < dims.rank(), "the field has no such data dimension")?;
                return scalar(Scalar::I32);
            }
            (OpKind::ColumnEnd(field, _), _) => {
                let Function { kind, params, .. } = self.function;
                let is_argument = *kind == FunctionKind::Entry && params.contains(field);
                let has_column = is_argument && self.function.axes(*field).has(Axis::K);
                require(has_column, "this is no field of the entry that has levels")?;
                return scalar(Scalar::I32);
            }
            (OpKind::InRange(index, _), _) => {
                return self.expect(*index, Scalar::I32).and(scalar(Scalar::I32));
            }
            (OpKind::Read(place), _) => return scalar(self.place(place, layer)?),
            (OpKind::Write(place, value), _) => {
                self.expect(*value, self.place(place, layer)?)?;
                let is_for_reads =
                    matches!(place.level, Some((_, Levels::Before | Levels::Domain)));
                require(!is_for_reads, "a write at a computed level reaches the whole column")?;
                let is_uniform = self.states[place.field.index()] == State::ControlLocal;
                require(layer == Layer::Control || !is_uniform, "only control code writes this")?;
            }
            (OpKind::If { condition, then, otherwise }, _) => {
                self.expect(*condition, Scalar::I1)?;
                self.block(then, layer, None)?;
                self.block(otherwise, layer, None)?;
            }
            (OpKind::Repeat { count, body }, _) => {
                self.expect(*count, Scalar::I32)?;
                self.block(body, layer, None)?;
            }
            (OpKind::Loop(body) | OpKind::Assert(body), _) => {
                self.block(body, layer, Some(Scalar::I1))?
            }
            (OpKind::Call { callee, arguments }, _) => return self.call(*callee, arguments, layer),
            (OpKind::Yield(_), _) => return Err("`yield` must end its block".into()),
            (OpKind::Region(region), _) => self.region(region)?,
            (OpKind::Statement(statement), _) => {
                if let Some(extent) = statement.extent {
                    let is_flat = extent.low.k() == 0 && extent.high.k() == 0;
                    require(is_flat && extent.is_within_limit(), "this extent is out of range")?;
                    let is_box = Axis::ALL.iter().all(|&axis| extent.growth(axis) >= 0);
                    require(is_box, "an extent's low corner comes first")?;
                }
                let is_whole = statement.within == Window::WHOLE;
                require(is_whole || statement.extent.is_some(), "`within` needs an extent")?;
                statement.within.0.into_iter().flatten().try_for_each(|it| self.fixed(it))?;
                self.block(&statement.body, Layer::Point, None)?;
            }
            (OpKind::Fence, _) => {}
        }
        Ok(None)
    }

    fn region(&mut self, region: &Region) -> Check {
        region.window.0.into_iter().flatten().try_for_each(|side| self.fixed(side))?;
        self.interval(region.levels)?;
        self.block(&region.body, Layer::Sweep, None)
    }

    fn fixed(&self, interval: Interval) -> Check {
        require(interval.is_static(), "only levels come from the context")?;
        self.interval(interval)
    }

    fn interval(&self, Interval { first, last }: Interval) -> Check {
        for Bound { anchor, offset } in [first, last] {
            require(Offset::along(Axis::K, offset).is_within_limit(), "a bound is too large")?;
            if let Anchor::Context(id) = anchor {
                require(self.context(id)? == Scalar::I32, "a level is an `i32`")?;
            }
        }
        Ok(())
    }

    fn call(&self, id: FunctionId, arguments: &[Argument], layer: Layer) -> Check<Option<Type>> {
        let callee = self.callable.get(id).ok_or("a callee is defined before its use")?;
        let fits = callee.kind.layer() == layer
            || (callee.kind == FunctionKind::Procedure && layer == Layer::Point);
        require(fits, "this callee cannot be called from this block")?;
        require(arguments.len() == callee.params.len(), "wrong number of arguments")?;
        for (argument, param) in arguments.iter().zip(&callee.params) {
            match (argument, callee.values.get(*param).ok_or("unknown value")?.ty) {
                (Argument::Scalar(value), Type::Scalar(ty)) => self.expect(*value, ty)?,
                (Argument::Offset(offset), Type::Offset) => self.offset(offset)?,
                (Argument::Field(field, offset), Type::Field(element, _, dims)) => {
                    let given = self.access(*field, offset, Layer::Point)?;
                    require(given == element, "a field argument has the wrong element type")?;
                    let fits = dims.admit(self.function.dims(*field));
                    require(fits, "a field argument has the wrong data dimensions")?;
                    let is_uniform = self.states[field.index()] == State::ControlLocal;
                    require(!is_uniform, "a local of control code is passed by value")?;
                }
                (_, ty) => return Err(format!("an argument is not of type `{ty}`")),
            }
        }
        Ok(match callee.kind {
            FunctionKind::Function(ty) => Some(Type::Scalar(ty)),
            _ => None,
        })
    }

    fn place(&self, place: &Place, layer: Layer) -> Check<Scalar> {
        let element = self.access(place.field, &place.offset, layer)?;
        let rank = self.function.dims(place.field).rank();
        require(place.indices.len() == rank, "an access has one index for each data dimension")?;
        place.indices.iter().try_for_each(|&index| self.expect(index, Scalar::I32))?;
        if let Some((level, levels)) = place.level {
            require(layer == Layer::Point, "only point code computes a level")?;
            self.expect(level, Scalar::I32)?;
            if let Levels::Column(Some(bounds)) = levels {
                self.fixed(bounds)?;
                let anchors = [bounds.first.anchor, bounds.last.anchor];
                let is_column = anchors == [Anchor::Start, Anchor::End]
                    && bounds.always_contains(Interval::WHOLE);
                require(is_column, "a column holds the compute domain")?;
            }
        }
        Ok(element)
    }

    fn access(&self, field: Value, offset: &OffsetExpr, layer: Layer) -> Check<Scalar> {
        let Type::Field(element, ..) = self.ty(field)? else { return Err("not a field".into()) };
        let is_uniform = self.states[field.index()] == State::ControlLocal;
        require(layer != Layer::Control || is_uniform, "fields are accessed only in statements")?;
        self.offset(offset)?;
        Ok(element)
    }

    fn offset(&self, offset: &OffsetExpr) -> Check {
        require(offset.constant.is_within_limit(), "this offset is too large")?;
        offset.terms.iter().try_for_each(|&(factor, term)| {
            require(Offset::along(Axis::I, factor).is_within_limit(), "this offset is too large")?;
            require(self.ty(term)? == Type::Offset, "not an offset")
        })
    }

    fn define(&mut self, value: Value, state: State) -> Check {
        let slot = self.states.get_mut(value.index()).ok_or("unknown value")?;
        require(std::mem::replace(slot, state) == State::Undefined, "a value is defined twice")
    }

    fn ty(&self, value: Value) -> Check<Type> {
        match self.states.get(value.index()) {
            Some(State::Visible | State::ControlLocal) => Ok(self.function.info(value).ty),
            _ => Err("a value is used outside the block that defines it".into()),
        }
    }

    fn scalar(&self, value: Value) -> Check<Scalar> {
        match self.ty(value)? {
            Type::Scalar(ty) => Ok(ty),
            other => Err(format!("expected a scalar, found `{other}`")),
        }
    }

    fn expect(&self, value: Value, expected: Scalar) -> Check {
        match self.scalar(value)? {
            found if found == expected => Ok(()),
            found => Err(format!("expected `{expected}`, found `{found}`")),
        }
    }

    fn global(&self, id: GlobalId) -> Check<Scalar> {
        Ok(self.module.globals.get(id).ok_or("unknown global")?.initial.ty())
    }

    fn context(&self, id: ContextId) -> Check<Scalar> {
        Ok(self.module.contexts.get(id).ok_or("unknown context constant")?.ty)
    }
}

fn allows(layer: Layer, kind: &OpKind) -> bool {
    use OpKind::*;
    match kind {
        Temp | Local | Lazy(_) | Call { .. } | Yield(_) => true,
        SetGlobal(..) | Region(_) | Fence => layer == Layer::Control,
        Statement(_) => layer == Layer::Sweep,
        Position(_) | ColumnEnd(..) | Repeat { .. } | Loop(_) => layer == Layer::Point,
        Constant(_) | Prim(..) | Extern { .. } | Context(_) | GetGlobal(_) => layer != Layer::Sweep,
        Length(..) | InRange(..) | Read(_) | Write(..) | If { .. } | Assert(_) => {
            layer != Layer::Sweep
        }
    }
}

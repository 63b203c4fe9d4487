//! Checks what back ends take for granted:
//!
//! - The last plan suits every run.
//! - Values and variables are defined before their uses, in their block or one around it.
//! - Operations have operands of fitting types, and either all are vectors or none is.
//! - Vectors are defined only in vector loops, or by `splat`. Such loops hold only sequential ones.
//! - In a vector loop every vector load and store moves with the loop, along the loop's axis only.
//! - A vector loop stands in strips of its own range, and only it prefetches or streams.
//! - A streaming store is aligned wherever its row is.
//! - `while` stands directly in a `repeat`.
//! - `start` opens a loop's body, and a loop over rows ends in the loop along them.
//! - Parallel loops do not nest, and private buffers are used only inside one, or within one point.
//! - Loops over threads nest directly and span a box. On a GPU only threads touch memory.
//!
//! Whether indices stay in bounds is checked by running: see [`eval`](super::eval).

use rustc_hash::FxHashSet;

use super::*;

type Check<T = ()> = Result<T, String>;

pub fn verify(kernel: &Kernel) -> Check {
    let last = kernel.plans.last().filter(|it| it.min_levels <= 1 && it.level_order.is_empty());
    require(last.is_some(), "the last plan must suit every run")?;
    for plan in &kernel.plans {
        for nest in &plan.nests {
            let (values, vars, variables) = Default::default();
            let mut verifier = Verifier {
                kernel,
                plan,
                nest,
                values,
                vars,
                variables,
                strips: None,
                lanes: None,
                is_parallel: false,
            };
            verifier.block(&nest.body)?;
        }
    }
    Ok(())
}

fn require(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    nest: &'a Nest,
    values: FxHashSet<Value>,
    vars: FxHashSet<Var>,
    variables: FxHashSet<Value>,
    strips: Option<&'a Strips>,
    /// The variable and axis of the vector loop around.
    lanes: Option<(Var, Axis)>,
    is_parallel: bool,
}

impl<'a> Verifier<'a> {
    fn block(&mut self, block: &'a [Stmt]) -> Check {
        let (start, rest) = split_start(block);
        for stmt in start.iter().chain(rest) {
            require(
                stmt.operands().iter().all(|it| self.values.contains(it)),
                "a value is used out of scope",
            )?;
            self.stmt(stmt)?;
        }
        for stmt in start.iter().chain(rest) {
            match stmt {
                Stmt::Let(var, _) => self.vars.remove(var),
                Stmt::Define(value, _) => self.values.remove(value),
                _ => continue,
            };
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Check {
        let has_exit = stmt.body().into_iter().flatten().any(|it| matches!(it, Stmt::While(_)));
        require(!has_exit || matches!(stmt, Stmt::Repeat { .. }), "`while` is misplaced")?;
        let is_vector = self.lanes.is_some();
        match stmt {
            Stmt::Source(_) | Stmt::Drain => Ok(()),
            Stmt::Clear => require(!self.is_parallel, "`clear` is in a parallel loop"),
            Stmt::Start(_) => Err("`start` is misplaced".into()),
            Stmt::Let(var, index) => {
                self.index(index)?;
                require(self.vars.insert(*var), "a variable is defined twice")
            }
            Stmt::With { var, value, body } => {
                self.index(value)?;
                require(self.vars.insert(*var), "a variable is defined twice")?;
                self.block(body).map(|()| _ = self.vars.remove(var))
            }
            Stmt::Strips(strips, body) => {
                stmt.indices().into_iter().try_for_each(|index| self.index(index))?;
                require(self.strips.replace(strips).is_none(), "strips nest")?;
                self.block(body).map(|()| self.strips = None)
            }
            Stmt::For { var, from, to, kind, body } => {
                self.index(from).and(self.index(to))?;
                let is_sweep = matches!(kind, LoopKind::Rising { .. } | LoopKind::Falling);
                require(
                    (!is_vector || is_sweep) && self.vars.insert(*var),
                    "this loop is misplaced",
                )?;
                let outer = (self.lanes, self.is_parallel);
                match kind {
                    LoopKind::Rising { step } => require(*step > 0, "a step is positive")?,
                    LoopKind::Rows { step } => {
                        let is_row = body.last().is_some_and(|row| {
                            matches!(row, Stmt::For { .. } | Stmt::Strips(..))
                                && !row.indices().iter().any(|it| it.mentions(*var))
                        });
                        require(*step > 0 && is_row, "these are no rows")?
                    }
                    LoopKind::Parallel => require(
                        !std::mem::replace(&mut self.is_parallel, true),
                        "parallel loops nest",
                    )?,
                    LoopKind::Vector(axis) => {
                        self.lanes = Some((*var, *axis));
                        let range = self.strips.map(|it| (it.axis, &it.from, &it.to));
                        require(range == Some((*axis, from, to)), "a vector loop lacks its strips")?
                    }
                    LoopKind::Threads { step, block, .. } => {
                        self.is_parallel = true;
                        let moves = |it: &Stmt| {
                            it.is_threads() && it.indices().iter().any(|it| it.mentions(*var))
                        };
                        let is_box = match &body[..] {
                            [inner] if inner.is_threads() => !inner.holds(&moves),
                            _ => !body.iter().any(|it| it.holds(&Stmt::is_threads)),
                        };
                        require(*step > 0 && *block > 0 && is_box, "these threads are no grid")?
                    }
                    LoopKind::Falling | LoopKind::Independent { .. } => {}
                }
                self.block(body)?;
                self.vars.remove(var);
                (self.lanes, self.is_parallel) = outer;
                Ok(())
            }
            Stmt::If { condition, body } => {
                match condition {
                    Condition::Value(value) => self.expect(*value, Scalar::I1, false)?,
                    Condition::Less(x, y) => self.index(x).and(self.index(y))?,
                }
                self.block(body)
            }
            Stmt::Repeat { count, body } => {
                self.expect(*count, Scalar::I32, false).and(self.block(body))
            }
            Stmt::While(goes_on) => self.expect(*goes_on, Scalar::I1, false),
            Stmt::Define(value, op) => {
                self.op(self.nest.info(*value), op)?;
                self.variables.extend(matches!(op, Op::Variable(_)).then_some(*value));
                require(self.values.insert(*value), "a value is defined twice")
            }
            Stmt::Assign(pairs) => pairs.iter().try_for_each(|(to, from)| {
                require(
                    self.variables.contains(to) && self.values.contains(to),
                    "only variables change",
                )?;
                self.expect(*from, self.nest.info(*to).ty, self.nest.info(*to).is_vector)
            }),
            Stmt::Store { access, value, is_streaming } => {
                let is_aligned = self.lanes.zip(self.strips).is_some_and(|((var, _), strips)| {
                    super::traffic::is_aligned(access, var, strips)
                });
                require(!is_streaming || is_aligned, "a streaming store is not aligned")?;
                self.expect(*value, self.access(access, true)?, is_vector)
            }
            Stmt::Prefetch(access) => require(is_vector, "`prefetch` is misplaced")
                .and(self.access(access, true).map(drop)),
            Stmt::SetScalar(index, value) => self.expect(*value, self.scalar(*index)?, false),
        }
    }

    fn op(&self, result: &ValueInfo, op: &Op) -> Check {
        let (ty, is_vector) = (result.ty, result.is_vector);
        let type_of = |value: &Value| self.nest.info(*value).ty;
        let found = match op {
            Op::Splat(scalar) => {
                return require(is_vector, "`splat` gives a vector")
                    .and(self.expect(*scalar, ty, false));
            }
            Op::Any(mask) | Op::AnyStored(mask) => {
                let is_in_place = ty == Scalar::I1 && !is_vector && self.lanes.is_some();
                return require(is_in_place, "`any` is misplaced")
                    .and(self.expect(*mask, ty, true));
            }
            Op::Constant(constant) => {
                require(!is_vector, "a constant is a scalar").map(|()| constant.ty())?
            }
            Op::Scalar(index) => {
                require(!is_vector, "a scalar is no vector").and(self.scalar(*index))?
            }
            Op::Index(index) => self.index(index).map(|()| Scalar::I32)?,
            Op::Load(access) => {
                let is_gather = access.is_scattered(&self.nest.values);
                require(is_vector || !is_gather, "a gather gives a vector")?;
                self.access(access, is_vector && !is_gather)?
            }
            Op::FirstLane(vector) => self.expect(*vector, ty, true).map(|()| ty)?,
            Op::Slide(before, next) => {
                self.expect(*before, ty, true).and(self.expect(*next, ty, true)).map(|()| ty)?
            }
            Op::Variable(first) => self.expect(*first, ty, is_vector).map(|()| ty)?,
            Op::Extern { index, guard, arguments } => {
                require(*index < self.kernel.signature.externs.len(), "unknown extern")?;
                arguments.iter().try_for_each(|it| self.expect(*it, type_of(it), is_vector))?;
                self.expect(*guard, Scalar::I1, is_vector).map(|()| ty)?
            }
            Op::Prim(prim, operands) => {
                operands.iter().try_for_each(|it| self.expect(*it, type_of(it), is_vector))?;
                let types: Vec<_> = operands.iter().map(type_of).collect();
                require(prim.accepts(&types, ty), "an operation has operands of the wrong types")?;
                let is_half = types[0] == Scalar::F16 || ty == Scalar::F16;
                let is_widening = *prim == Prim::Cast && [types[0], ty].contains(&Scalar::F32);
                require(
                    !is_half || is_widening || *prim == Prim::Select,
                    "`f16` is computed as `f32`",
                )
                .map(|()| ty)?
            }
        };
        require(found == ty, "a value has the wrong type")?;
        require(!is_vector || self.lanes.is_some(), "a vector is outside a vector loop")
    }

    fn access(&self, access: &Access, must_move: bool) -> Check<Scalar> {
        access.index.iter().try_for_each(|index| self.index(index))?;
        let is_index = |it| self.nest.info(it).ty == Scalar::I32;
        require(access.operands().all(is_index), "a pick is no `i32`")?;
        require(self.is_parallel || self.kernel.target.gpu.is_none(), "the host touches a field")?;
        if let Some((var, along)) = self.lanes {
            let moves = |axis: Axis| access.index[axis].mentions(var);
            require(
                Axis::ALL.into_iter().all(|axis| axis == along || !moves(axis)),
                "an access moves across its loop",
            )?;
            require(
                access.moves_with(var, along) || !must_move,
                "an access does not move with its loop",
            )?;
        }
        let element = match access.array {
            Array::Field(index) => self.kernel.signature.field(index).map(|it| it.element),
            Array::Shared(index) => self.plan.shared.get(index).map(|it| it.element),
            Array::Private(index) => {
                let is_own = self.is_parallel || access.is_in_lanes();
                self.nest.private.get(index).filter(|_| is_own).map(|it| it.element)
            }
        };
        element.ok_or_else(|| "an array is out of scope".to_owned())
    }

    fn index(&self, index: &Index) -> Check {
        let mut is_defined = true;
        index.leaves(&mut |leaf| match leaf {
            Index::Var(var) => is_defined &= self.vars.contains(var),
            Index::Param(Param::Level(scalar)) => {
                is_defined &= self.kernel.signature.levels.contains(scalar)
            }
            _ => {}
        });
        require(is_defined, "an index uses a name out of scope")
    }

    fn scalar(&self, index: ScalarIndex) -> Check<Scalar> {
        Ok(self.kernel.signature.scalars.get(index).ok_or("unknown scalar")?.initial.ty())
    }

    fn expect(&self, value: Value, ty: Scalar, is_vector: bool) -> Check {
        let info = self.nest.info(value);
        require((info.ty, info.is_vector) == (ty, is_vector), "an operand has the wrong type")
    }
}

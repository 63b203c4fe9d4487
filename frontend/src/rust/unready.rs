//! Refuses the reads of a `let` at points where its sweep has not computed it.
//!
//! ```text
//! for k in k_start..=k_end {
//!     let flux = w * q;
//!     out = flux[k + 1] - flux;    // the sweep has not reached level k + 1
//! }
//! ```
//!
//! Functions and lazy fields hide offsets, so each is summed up by how far it reads what.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Extent, Offset, Window};
use foehn_middle::limits;
use foehn_middle::source::Span;
use foehn_middle::stencil::{
    Argument, FunctionId, Module, OffsetExpr, Op, OpKind, Place, Region, Value,
};

type Field = (FunctionId, Value);
type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// `lets` holds the temporaries that stand for a `let`.
pub(super) fn check(module: &Module, entry: FunctionId, lets: &HashSet<Field>) -> Outcome {
    Tracer { module, lets, summaries: HashMap::new() }.summary(entry, Vec::new()).map(drop)
}

#[derive(Clone, Copy)]
struct Read {
    field: Field,
    extent: Extent,
    any_level: bool,
    span: Span,
}

struct Tracer<'a> {
    module: &'a Module,
    lets: &'a HashSet<Field>,
    /// The reads of a function, for given values of its parameters: zero for all but offsets.
    summaries: HashMap<(FunctionId, Vec<Offset>), Rc<[Read]>>,
}

struct Frame {
    function: FunctionId,
    offsets: HashMap<Value, Offset>,
    lazies: HashMap<Value, Vec<Read>>,
}

impl Frame {
    fn offset(&self, offset: &OffsetExpr) -> Offset {
        offset.evaluate(|term| self.offsets[&term])
    }

    fn record(&self, read: Read, reads: &mut Vec<Read>) {
        let Some(inner) = self.lazies.get(&read.field.1) else { return reads.push(read) };
        reads.extend(inner.iter().map(|inner| Read {
            field: inner.field,
            extent: inner.extent.plus(read.extent),
            any_level: inner.any_level || read.any_level,
            span: read.span,
        }));
    }
}

impl Tracer<'_> {
    fn summary(&mut self, id: FunctionId, offsets: Vec<Offset>) -> Outcome<Rc<[Read]>> {
        let (function, key) = (self.module.function(id), (id, offsets));
        if let Some(known) = self.summaries.get(&key) {
            return Ok(known.clone());
        }
        if self.summaries.len() > limits::INLINED_OPS / 16 {
            let message = "this function is called with too many different offsets";
            return Err(Box::new(Diagnostic::error(Code::Limit, function.span, message)));
        }
        let offsets = function.params.iter().copied().zip(key.1.iter().copied()).collect();
        let mut frame = Frame { function: id, offsets, lazies: HashMap::new() };
        let reads: Rc<[Read]> = merged(self.block(&mut frame, &function.body)?).into();
        self.summaries.insert(key, reads.clone());
        Ok(reads)
    }

    fn block(&mut self, frame: &mut Frame, block: &[Op]) -> Outcome<Vec<Read>> {
        let mut reads = Vec::new();
        for op in block {
            match &op.kind {
                OpKind::Read(Place { field, offset, level, .. }) => {
                    let read = Read {
                        field: (frame.function, *field),
                        extent: Extent::ZERO.shift(frame.offset(offset)),
                        any_level: level.is_some(),
                        span: op.span,
                    };
                    frame.record(read, &mut reads);
                }
                OpKind::Lazy(body) => {
                    let inner = merged(self.block(frame, body)?);
                    frame.lazies.extend(op.result.map(|lazy| (lazy, inner)));
                }
                OpKind::Call { callee, arguments } => {
                    self.call(frame, *callee, arguments, op.span, &mut reads)?
                }
                OpKind::Region(region) => {
                    self.block(frame, &region.body)?
                        .iter()
                        .try_for_each(|read| self.judge(read, region))?;
                }
                _ => {
                    for nested in op.blocks() {
                        reads.extend(self.block(frame, nested)?);
                    }
                }
            }
        }
        Ok(reads)
    }

    fn call(
        &mut self,
        frame: &Frame,
        callee: FunctionId,
        arguments: &[Argument],
        span: Span,
        reads: &mut Vec<Read>,
    ) -> Outcome {
        let offsets = arguments.iter().map(|argument| match argument {
            Argument::Offset(offset) => frame.offset(offset),
            _ => Offset::ZERO,
        });
        let params = &self.module.function(callee).params;
        for read in self.summary(callee, offsets.collect())?.iter() {
            let position = params.iter().position(|&param| (callee, param) == read.field);
            if let Some(Argument::Field(field, offset)) = position.map(|at| &arguments[at]) {
                let (field, extent) =
                    ((frame.function, *field), read.extent.shift(frame.offset(offset)));
                frame.record(Read { field, extent, span, ..*read }, reads);
            } else if self.lets.contains(&read.field) {
                reads.push(Read { span, ..*read });
            }
        }
        Ok(())
    }

    fn judge(&self, read: &Read, region: &Region) -> Outcome {
        if !self.lets.contains(&read.field) {
            return Ok(());
        }
        let corners = [read.extent.low, read.extent.high];
        let place = if read.any_level {
            "at a computed level, which the sweep may not have reached"
        } else if corners.iter().any(|corner| region.direction.is_ahead(corner.k())) {
            "at a level that the sweep has not reached"
        } else if region.window != Window::WHOLE
            && corners.iter().any(|c| c.horizontal() != Offset::ZERO)
        {
            "at a neighbour, but this sweep computes it on a part of the plane only"
        } else {
            return Ok(());
        };
        let (function, value) = (self.module.function(read.field.0), read.field.1);
        let (name, element) = (function.name_of(value), function.element(value));
        let help = format!(
            "compute it in a function that returns the value, or declare `let mut {name}: \
             Field<{element}>;` and fill it in a sweep before this one"
        );
        let diagnostic =
            Diagnostic::error(Code::NotYetComputed, read.span, format!("`{name}` is read {place}"));
        Err(Box::new(diagnostic.related(function.info(value).span, "computed here").help(help)))
    }
}

/// One read of each field, which covers all of them.
fn merged(reads: Vec<Read>) -> Vec<Read> {
    let mut hulls = BTreeMap::new();
    for read in reads {
        let hull = hulls.entry(read.field).or_insert(read);
        hull.extent = hull.extent.hull(read.extent);
        hull.any_level |= read.any_level;
    }
    hulls.into_values().collect()
}

//! Vector loops, and the copies of them that go point by point.
//!
//! Every vector is loaded whole, so one body serves the ends of a row too. That takes rows of at
//! least one vector, and contiguous ones. Other rows run in a scalar copy of the loops.

use std::collections::BTreeSet;

use foehn_middle::geometry::Axis;
use foehn_middle::loops::{self, Access, Condition, Layout, LoopKind, Stmt, Var};

use super::arrays::Rows;
use super::{Printer, Version};
use crate::code::emit;

/// The vector loop being printed.
pub struct Vector {
    pub var: Var,
    pub axis: Axis,
    /// Its lanes are loaded and stored one by one.
    pub is_strided: bool,
    pub rows: Rows,
}

impl Printer<'_> {
    /// Prints a loop in both versions, if it is the place to choose between them: as far out as
    /// possible, since the C compiler would keep the addresses of both alive around the choice.
    pub fn both_versions(&mut self, stmt: &Stmt) -> bool {
        let (mut vector_loops, mut is_divided) = (Vec::new(), false);
        loops::walk(std::slice::from_ref(stmt), &mut |stmt| match stmt {
            Stmt::For { var, from, to, kind: LoopKind::Vector { axis, .. }, body } => {
                vector_loops.push((to.clone() - from.clone(), *var, *axis, body));
            }
            // Tiles differ in width, and a narrow window must not hold the loops beside it back.
            Stmt::For { kind: LoopKind::Parallel, .. }
            | Stmt::If { condition: Condition::Less(..), .. } => is_divided = true,
            _ => {}
        });
        if is_divided || vector_loops.is_empty() {
            return false;
        }
        let (mut lengths, mut strides) = (BTreeSet::new(), BTreeSet::new());
        for (length, var, axis, body) in vector_loops {
            lengths.insert(format!("{} >= {}", self.index(&length), self.lanes.count()));
            strides.extend(
                self.strides_to_check(var, axis, body)
                    .into_iter()
                    .filter(|_| !self.is_across(axis)),
            );
        }
        let conditions: Vec<_> =
            lengths.into_iter().chain(strides.iter().map(|it| format!("{it} == 1"))).collect();
        for (head, version) in [
            (format!("if ({}) {{", conditions.join(" && ")), Version::Vector),
            ("} else {".into(), Version::Scalar),
        ] {
            self.code.line(&head);
            self.version = Some(version);
            self.scoped(|this| this.stmt(stmt));
        }
        self.version = None;
        self.code.line("}");
        true
    }

    /// Whether the plan was chosen because its fields are contiguous along another axis.
    fn is_across(&self, axis: Axis) -> bool {
        self.plan.layout == Layout::KContiguous && axis != Axis::K
    }

    pub fn vector_loop(
        &mut self,
        var: Var,
        (first, end): (&str, &str),
        axis: Axis,
        align: &Access,
        body: &[Stmt],
    ) {
        let (i, width, is_strided) =
            (self.vars[&var].clone(), self.lanes.count(), self.is_across(axis));
        let rows = self.declare_rows(var, axis, body);
        self.declare_prefetches(axis, body);
        self.vector = Some(Vector { var, axis, is_strided, rows });
        let row = if is_strided { "NULL".to_owned() } else { self.address_at(align, first) };
        let size = self.element(align.array).bytes();
        emit!(
            self.code,
            "foehn_stretch lanes = foehn_first_stretch({first}, {end}, {row}, {size}, {width});"
        );
        emit!(self.code, "do {{");
        emit!(self.code, "for (int64_t {i} = lanes.from; {i} < lanes.to; {i} += {width}) {{");
        self.prefetch(var, body);
        self.block(body);
        emit!(self.code, "}}");
        emit!(self.code, "}} while (foehn_next_stretch(&lanes, {end}, {width}));");
        self.vector = None;
    }
}

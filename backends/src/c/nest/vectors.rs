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

/// The most statements of a vector loop that the C compiler is asked to copy for each pace.
const LONGEST_PACED: usize = 200;

/// The vector loop being printed.
pub struct Vector {
    pub var: Var,
    pub axis: Axis,
    /// Its lanes are loaded and stored one by one.
    pub is_strided: bool,
    pub rows: Rows,
    /// It holds loops over k.
    pub has_sweeps: bool,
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

    /// The condition for a run beyond the cache.
    pub fn large(&mut self) -> &'static str {
        self.needs_large = true;
        if self.is_paced { "pace == FOEHN_LARGE" } else { "large" }
    }

    /// Prints a loop over rows inside the one over stretches, with a copy for each pace, so that a
    /// short row costs little more than its vectors. It declines rows that would not notice.
    pub fn paced_rows(
        &mut self,
        var: Var,
        (first, end): (&str, &str),
        step: i64,
        body: &[Stmt],
    ) -> bool {
        let Some(Stmt::For {
            var: along,
            from,
            to,
            kind: LoopKind::Vector { align, .. },
            body: row,
        }) = body.last()
        else {
            return false;
        };
        if row.len() > LONGEST_PACED {
            return false;
        }
        let (j, width, (from, to)) =
            (self.vars[&var].clone(), self.lanes.count(), (self.index(from), self.index(to)));
        let [j_from, j_to] = ["from", "to"].map(|it| self.scope.fresh(&format!("{j}_{it}")));
        emit!(
            self.code,
            "for (int64_t {j_from} = {first}, {j_to}; {j_from} < {end}; {j_from} = {j_to}) {{"
        );
        let stretch = self.where_var_is(var, &j_from, |this| {
            this.first_stretch(*along, (&from, &to), Some(align))
        });
        emit!(self.code, "foehn_stretch stretch = {stretch};");
        let stride = self.stride(align.array, Axis::J);
        emit!(
            self.code,
            "{j_to} = FOEHN_RUN_TOGETHER(stretch, {stride}, large, {width}) ? {end} : {j_from} + {step};"
        );
        emit!(self.code, "do {{");
        emit!(self.code, "FOEHN_AT_ITS_PACE(stretch, {}, {width}) {{", self.large());
        emit!(self.code, "const foehn_stretch lanes = foehn_paced(stretch, pace, {width});");
        self.is_paced = true;
        self.braced(format!("for (int64_t {j} = {j_from}; {j} < {j_to}; {j} += {step})"), body);
        self.is_paced = false;
        emit!(self.code, "}}");
        emit!(self.code, "}} while (foehn_next_stretch(&stretch, {to}, {width}));");
        emit!(self.code, "}}");
        true
    }

    fn first_stretch(
        &mut self,
        var: Var,
        (first, end): (&str, &str),
        align: Option<&Access>,
    ) -> String {
        let (address, size) = align.map_or(("0".into(), 1), |it| {
            (
                self.where_var_is(var, first, |this| this.integer_address(it)),
                self.element(it.array).bytes(),
            )
        });
        format!("foehn_first_stretch({first}, {end}, {address}, {size}, {})", self.lanes.count())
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
        let has_sweeps = body.iter().any(|stmt| matches!(stmt, Stmt::For { .. }));
        let rows = self.declare_rows(var, axis, if has_sweeps { &[] } else { body });
        self.declare_prefetches(axis, body);
        self.vector = Some(Vector { var, axis, is_strided, rows, has_sweeps });
        if !self.is_paced {
            let stretch = self.first_stretch(var, (first, end), (!is_strided).then_some(align));
            emit!(self.code, "foehn_stretch lanes = {stretch};");
            emit!(self.code, "do {{");
        }
        self.where_var_is(var, "lanes.from", |this| this.block(loops::split_start(body).0));
        self.braced(
            format!("for (int64_t {i} = lanes.from; {i} < lanes.to; {i} += {width})"),
            body,
        );
        if !self.is_paced {
            emit!(self.code, "}} while (foehn_next_stretch(&lanes, {end}, {width}));");
        }
        self.vector = None;
    }
}

//! Strips, the vector loops in them, and their prefetches.

use foehn_middle::geometry::Axis;
use foehn_middle::loops::{self, Access, Array, Index, Stmt, Strips, Var};

use super::{Printer, Vector};
use crate::code::emit;

impl<'a> Printer<'a> {
    pub fn strips(&mut self, strips: &'a Strips, body: &'a [Stmt]) {
        let [from, to, phase] = [&strips.from, &strips.to, &strips.phase].map(|it| self.index(it));
        let fields = strips.dense.iter().filter(|it| matches!(it, Array::Field(_)));
        let dense: Vec<_> = fields.map(|&it| self.stride(it, strips.axis) + " == 1").collect();
        let dense = if dense.is_empty() { "true".into() } else { dense.join(" && ") };
        let last_kind = match (strips.is_unswitched, loops::minds_traffic(body)) {
            (false, _) => "FOEHN_POINTS",
            (true, false) => "FOEHN_WHOLE",
            (true, true) => "FOEHN_LARGE",
        };
        let width = self.lanes.count();
        emit!(
            self.code,
            "FOEHN_FOR_STRIPS({from}, {to}, {phase}, {dense}, {width}, {last_kind}) {{"
        );
        emit!(self.code, "const foehn_strip lanes = foehn_lanes(strip, kind, {width});");
        self.decide_streaming(strips, body);
        self.frame.weight += loops::size(body) * if strips.is_unswitched { 3 } else { 1 };
        self.in_strips(strips, body);
    }

    pub fn padded(&mut self, strips: &'a Strips, body: &'a [Stmt]) {
        let (from, to, width) =
            (self.index(&strips.from), self.index(&strips.to), self.lanes.count());
        emit!(self.code, "{}({from}, {to}, {width}) {{", self.helpers.padded());
        self.in_strips(strips, body);
    }

    fn in_strips(&mut self, strips: &'a Strips, body: &'a [Stmt]) {
        self.strips = Some(strips);
        self.block(body);
        self.strips = None;
        emit!(self.code, "}}");
    }

    fn decide_streaming(&mut self, strips: &Strips, body: &[Stmt]) {
        let others = if strips.axis == Axis::I { "j, k" } else { "i, j" };
        let starts_lines = |array| format!("FOEHN_STARTS_LINES({}, {others})", self.arrays[&array]);
        let mut conditions: Vec<_> = loops::streamed(body).into_iter().map(starts_lines).collect();
        if strips.streams_from > 0 {
            conditions.push(format!("FOEHN_VECTOR_BYTES >= {}", strips.streams_from));
        }
        if !conditions.is_empty() {
            emit!(self.code, "const bool streams = {};", conditions.join(" && "));
        }
    }

    pub fn vector_loop(&mut self, var: Var, body: &'a [Stmt]) {
        let has_sweeps = loops::has_sweeps(body);
        self.vector = Some(Vector { var, has_sweeps });
        let i = self.vars.insert(var, "lanes.from".into()).expect("the variable is declared");
        let fetches = if has_sweeps { Vec::new() } else { self.rows_ahead(var, body, &i) };
        self.block(loops::split_start(body).0);
        emit!(self.code, "for (int64_t {i} = lanes.from; {i} < lanes.to; {i} += lanes.step) {{");
        self.vars.insert(var, i);
        fetches.iter().for_each(|line| self.code.line(line));
        self.block(body);
        emit!(self.code, "}}");
        self.vector = None;
    }

    /// Keeps the rows to prefetch in memory, which leaves the registers to the loop. Returns the
    /// lines that fetch from them at the point `i`.
    fn rows_ahead(&mut self, var: Var, body: &[Stmt], i: &str) -> Vec<String> {
        let mut rows = Vec::new();
        for stmt in body {
            if let Stmt::Prefetch(access) = stmt {
                let start = access.map(|_, it| it.with(var, &Index::ZERO));
                rows.push((
                    self.element(access.array).bytes(),
                    self.element_by("FOEHN_ADDRESS", &start),
                ));
            }
        }
        rows.sort_by_key(|&(size, _)| size);
        if !rows.is_empty() {
            emit!(self.code, "volatile uintptr_t ahead[{}];", rows.len());
        }
        for (number, (_, address)) in rows.iter().enumerate() {
            emit!(self.code, "if (lanes.is_large) ahead[{number}] = {address};");
        }
        let mut end = 0;
        let fetch = |alike: &[(usize, String)]| {
            end += alike.len();
            format!(
                "FOEHN_FETCH_ROWS({}, {end}, (uintptr_t){i} * {});",
                end - alike.len(),
                alike[0].0
            )
        };
        rows.chunk_by(|a, b| a.0 == b.0).map(fetch).collect()
    }

    /// A loop without sweeps has printed those that stand at its top.
    pub fn prefetch(&mut self, access: &Access) {
        let (Vector { var, has_sweeps }, strips) =
            self.vector.zip(self.strips).expect("only vectors prefetch");
        if !has_sweeps && access.picks.is_empty() {
            return;
        }
        // Spelled from the point's own cell, the address shares a register with the load.
        let mut own = access.clone();
        let mut distance =
            std::mem::replace(&mut own.index[strips.axis], var.into()).split().1.to_string();
        if self.unit.options.columns {
            let is_past = format!("{} + {distance} >= job->core->points[0]", self.vars[&var]);
            distance = format!("(uintptr_t)({distance} + ({is_past} ? job->gap : 0))");
        }
        let (cell, size) = (self.lanes_of(&own).remove(0).text, self.element(access.array).bytes());
        let cell = if access.picks.is_empty() { cell } else { format!("({cell})") };
        emit!(self.code, "FOEHN_FETCH_AHEAD((uintptr_t){cell} + {distance} * {size});");
    }
}

//! Lists what the model of a region takes for granted, so that it can be checked at run time.

use foehn_middle::affine::guard::{Aliasing, Footprint, Layout, Object, Pointer, Points, Sum};
use foehn_middle::affine::{Cond, Role, Writes};
use foehn_middle::source::Span;

use super::declarations::{Declaration, Level, Shape};
use super::polynomial::Polynomial;
use super::reader::{Fact, Note, Reader};
use super::types::Interval;

impl Reader<'_> {
    /// The last pointer that a path such as `model->grid->n` follows.
    pub fn pointer(&mut self, path: &str, span: Span) -> Option<usize> {
        let (name, all) = (path.rsplit_once("->")?.0, &mut self.premises.pointers);
        Some(all.iter().position(|it| it.name == name).unwrap_or_else(|| {
            all.push(Pointer { name: name.into(), span, followed: Vec::new() });
            all.len() - 1
        }))
    }

    pub fn follow(&mut self, path: &str, span: Span) {
        if let Some(pointer) = self.pointer(path, span) {
            self.note(Fact::Follows(pointer));
            self.follow(&self.premises.pointers[pointer].name.clone(), span);
        }
    }

    pub fn read_scalar(&mut self, path: String, span: Span) {
        self.follow(&path, span);
        self.note(Fact::Reads(path, span));
    }

    /// Files the notes on an expression. It is computed at no other instances than `reached`, and
    /// at least at `surely`.
    pub fn file_notes(&mut self, reached: &Cond, surely: &Cond) {
        for Note { fact, when, is_certain } in std::mem::take(&mut self.notes) {
            let [reached, surely] = [reached, surely].map(|it| Points {
                depth: self.loops.len(),
                condition: it.clone().and(when.clone()),
            });
            let (all, points) = match fact {
                Fact::Within(value, range) => {
                    self.require_within(value, range, reached);
                    continue;
                }
                Fact::Follows(_) if !is_certain => continue,
                Fact::Follows(index) => (&mut self.premises.pointers[index].followed, surely),
                Fact::Param(index) => (&mut self.premises.params[index].uses, reached),
                Fact::Reads(name, span) => {
                    (&mut self.scalars.entry(name).or_insert((span, Vec::new())).1, reached)
                }
                Fact::Calls(name, span) => {
                    (&mut self.globals.entry(name).or_insert((span, Vec::new())).1, reached)
                }
            };
            add(all, points);
        }
    }

    fn require_within(&mut self, value: Polynomial, range: Interval, points: Points) {
        let possible = self.range(&value);
        let (may_fall, may_rise) = (possible[0] < range[0], possible[1] > range[1]);
        match value.as_affine() {
            _ if !may_fall && !may_rise => {}
            Some(value) => {
                let below = may_fall.then(|| value.clone().below(range[0]));
                let above = may_rise.then(|| !value.at_most(range[1]));
                let condition =
                    points.condition.and(Cond::Any(below.into_iter().chain(above).collect()));
                add(&mut self.premises.overflows, Points { condition, ..points });
            }
            None => {
                let terms = value.0.into_iter().collect();
                add(&mut self.premises.sums, Sum { points, terms, range });
            }
        }
    }

    /// Describes an array or a scalar that statements access. `footprints` has all its accesses.
    pub fn add_array(&mut self, array: usize, footprints: Vec<Footprint>, escapes: bool) {
        let accesses = self.statements.iter().flat_map(|it| &it.accesses);
        let own: Vec<_> = accesses.filter(|it| it.cell.array == array).collect();
        let (name, span) = (self.arrays[array].name.clone(), own[0].span);
        let is_written = own.iter().any(|it| it.writes != Writes::Never);
        let strides = self.listing.strides.get(&array).cloned().unwrap_or_default();
        let rank = self.arrays[array].rank - strides.len().saturating_sub(1);
        let mut object = if rank == 0 {
            self.scalar(name, span, is_written)
        } else {
            let is_known = |it: &Footprint| it.subscripts[0].is_some();
            self.array(name, span, rank, footprints.iter().all(is_known))
        };
        // Such a write could change where another array lies.
        let declaration = self.surroundings.path(&object.name);
        let moves_rows = is_written && declaration.is_some_and(|it| it.levels.len() > rank);
        if escapes || moves_rows {
            object.layout = Layout::Unknown;
        }
        if escapes {
            object.aliasing = Aliasing::Any;
        }
        self.premises.objects.push(Object { is_written, strides, footprints, ..object });
    }

    /// Describes a counter from outside the region, which the new loops set only when they are done.
    pub fn add_counter(&mut self, name: &str, span: Span) {
        let footprints = footprints(vec![Points { depth: 0, condition: Cond::TRUE }]);
        let object = self.scalar(name.into(), span, true);
        self.premises.objects.push(Object { is_written: true, footprints, ..object });
    }

    /// Describes what the region reads apart from its arrays, since a pointer could lead there too.
    pub fn add_reads(&mut self) {
        for (name, (span, points)) in std::mem::take(&mut self.scalars) {
            // A name without a declaration may be a constant, which has no address.
            let is_variable =
                self.surroundings.get(&name).is_some_and(|it| it.shape == Shape::Variable);
            if is_variable || name.contains(['.', '-']) {
                let object = self.scalar(name, span, false);
                self.premises.objects.push(Object { footprints: footprints(points), ..object });
            }
        }
        for (name, (span, points)) in std::mem::take(&mut self.globals) {
            let is_whole =
                self.surroundings.get(&name).is_some_and(|it| it.is_global && it.is_whole(0));
            let layout = if is_whole { whole(&name) } else { Layout::Unknown };
            // The region itself may write it through a row pointer.
            let is_array =
                self.arrays.iter().any(|it| it.name == name && it.role != Role::Temporary);
            let aliasing = if is_whole && !is_array { Aliasing::Distinct } else { Aliasing::Any };
            let object = Object::new(name, span, aliasing, layout);
            self.premises.objects.push(Object { footprints: footprints(points), ..object });
        }
    }

    fn scalar(&mut self, name: String, span: Span, is_written: bool) -> Object {
        let Some(cut) = name.rfind(['.', '-']) else {
            let is_private = !self.surroundings.has_other_names(&name, self.unit.tokens);
            let aliasing = if is_private { Aliasing::Isolated } else { Aliasing::Distinct };
            let layout = whole(&name);
            return Object::new(name, span, aliasing, layout);
        };
        // A bit field has no address, so the struct around it stands in.
        let has_address = self.surroundings.path(&name).map_or(is_written, |it| !it.is_bit_field);
        let layout = match (&name[..cut], name[cut..].starts_with('.')) {
            _ if has_address => whole(&name),
            (parent, true) => whole(parent),
            (parent, false) => {
                Layout::Whole { address: parent.into(), pointee: format!("*{parent}") }
            }
        };
        // Its address is computed from the last pointer, which only those before it lead to.
        let pointer = name.rsplit_once("->").and_then(|(last, _)| self.pointer(last, span));
        Object { pointer, ..Object::new(name, span, Aliasing::Any, layout) }
    }

    fn array(&mut self, name: String, span: Span, rank: usize, has_bounds: bool) -> Object {
        let pointer = self.pointer(&name, span);
        let Some(declaration) = self.surroundings.get(&name).filter(|it| it.levels.len() >= rank)
        else {
            // What is true of rows anywhere is true of rows that follow each other.
            let layout = if rank == 1 { Layout::Contiguous } else { Layout::Rows };
            return Object { pointer, ..Object::new(name, span, Aliasing::Any, layout) };
        };
        let is_array = |it: &Level| matches!(it, Level::Array { .. });
        let layout = match declaration.levels[1..rank].iter().all(is_array) {
            true if !has_bounds && declaration.is_whole(rank) => whole(&name),
            true => Layout::Contiguous,
            false => Layout::Rows,
        };
        let aliasing = self.aliasing(&name, declaration, rank);
        Object::new(name, span, aliasing, layout)
    }

    fn aliasing(&self, name: &str, declaration: &Declaration, rank: usize) -> Aliasing {
        if declaration.levels[..rank].contains(&Level::Pointer { is_restrict: false }) {
            Aliasing::Any
        } else if self.surroundings.is_seen_outside(name, self.unit.tokens, &self.tokens) {
            // Another pointer may have been made from it.
            Aliasing::Distinct
        } else {
            Aliasing::Isolated
        }
    }
}

/// Those of an object without subscripts.
fn footprints(all: Vec<Points>) -> Vec<Footprint> {
    let one = |points| Footprint { points, is_certain: false, is_exact: true, subscripts: vec![] };
    all.into_iter().map(one).collect()
}

fn whole(name: &str) -> Layout {
    Layout::Whole { address: format!("&{name}"), pointee: name.into() }
}

fn add<T: PartialEq>(all: &mut Vec<T>, one: T) {
    if !all.contains(&one) {
        all.push(one);
    }
}

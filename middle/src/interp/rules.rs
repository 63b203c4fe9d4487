//! The two rules that look at more than one statement, each written as `docs/execution.md` words it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::resolve::{FieldId, Place, Program, Stmt};
use crate::geometry::{Direction, Offset, Window};

/// From the last statement to the first, each read grows every earlier writer of its field.
pub fn grow_extents(program: &mut Program) {
    let mut writers: IndexVec<FieldId, _> = index_vec![Vec::new(); program.fields.len()];
    for (index, stmt) in program.statements.iter().enumerate() {
        stmt.writes.iter().for_each(|write| writers[write.field].push(index));
    }
    for visited in (0..program.statements.len()).rev() {
        let (earlier, [reader, ..]) = program.statements.split_at_mut(visited) else { continue };
        let window = reader.region.window;
        for read in &reader.reads {
            let needed = reader.extent.shift(read.offset.horizontal());
            for &index in writers[read.field].iter().take_while(|&&index| index < visited) {
                let writer = &mut earlier[index];
                let is_fixed = writer.is_extent_given || writer.region.window != Window::WHOLE;
                let is_cut_off = writer.section != reader.section || window != Window::WHOLE;
                if !(is_fixed || is_cut_off && program.fields[read.field].is_api) {
                    writer.extent = writer.extent.hull(needed);
                }
            }
        }
    }
}

/// Whether the first statement reads `field`, it or a later one that depends on it assigns
/// `field`, and some read along that chain is at a horizontal offset or ahead of the sweep.
pub fn feeds_back(statements: &[Stmt], field: FieldId, direction: Direction) -> bool {
    let strays = |read: &Place| {
        read.levels.is_some()
            || read.offset.horizontal() != Offset::ZERO
            || direction.is_ahead(read.offset.k())
    };
    // The fields that the chain has reached, and whether it has strayed on the way.
    let mut reached = FxHashMap::default();
    for (index, stmt) in statements.iter().enumerate() {
        let inflow = |read: &Place| match index {
            0 => (read.field == field).then(|| strays(read)),
            _ => reached.get(&read.field).map(|&has_strayed| has_strayed || strays(read)),
        };
        let Some(has_strayed) = stmt.reads.iter().filter_map(inflow).max() else { continue };
        for write in &stmt.writes {
            if write.field == field && has_strayed {
                return true;
            }
            *reached.entry(write.field).or_default() |= has_strayed;
        }
    }
    false
}

//! The memory roofline: the time to move only the bytes that a stencil cannot avoid moving.

use std::ffi::c_int;

use foehn_middle::geometry::{Anchor, Axes, Axis, Bound, Window};
use foehn_middle::signature::{FieldIndex, Signature};
use foehn_middle::stencil::{self, Function};

use super::{Compiler, Pages, Trial, native};
use crate::Result;
use crate::outputs::File;

/// Each compute point of each three-dimensional field that is read, and of each that is written,
/// once, with all its elements. Halos, temporaries, lower-dimensional fields and parts of the plane count as free.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub bytes: usize,
    pub reads: usize,
    pub writes: usize,
    /// The fields among both.
    pub in_place: usize,
}

impl Traffic {
    /// Takes an inlined entry.
    pub fn of(
        entry: &Function,
        signature: &Signature,
        Trial { domain, fields, .. }: &Trial,
    ) -> Traffic {
        let accesses = stencil::accesses(&entry.body);
        let is_input = |index: FieldIndex| {
            accesses
                .iter()
                .find(|it| it.field == entry.params[index.index()])
                .is_some_and(|it| !it.is_write)
        };
        let [ni, nj, nk] = Axis::ALL.map(|axis| domain.points(axis));
        let level = |Bound { anchor, offset }, or_else: i64| match anchor {
            Anchor::Start => i64::from(offset),
            Anchor::End => nk - 1 + i64::from(offset),
            Anchor::Context(_) => or_else,
        };
        let mut traffic = Traffic::default();
        for (index, field) in
            signature.fields.iter_enumerated().filter(|(_, it)| it.axes == Axes::IJK)
        {
            let levels = |is_write: bool| {
                let all = signature.footprints.iter();
                let own = all.filter(|it| {
                    (it.field, it.is_write, it.window) == (index, is_write, Window::WHOLE)
                        && it.part.is_none()
                });
                let ranges = own.map(|it| {
                    (level(it.levels.first, 0)..=level(it.levels.last, nk - 1), it.reach)
                });
                let covers = |k: &i64| {
                    ranges.clone().any(|(range, reach)| {
                        !range.is_empty()
                            && range.start() + i64::from(reach.low.k()) <= *k
                            && *k <= range.end() + i64::from(reach.high.k())
                    })
                };
                (0..nk).filter(covers).count()
            };
            // What the stencil overwrites before it reads it need not come from memory.
            let (read, written) = (if is_input(index) { levels(false) } else { 0 }, levels(true));
            let cell = field.element.bytes() * fields[index.index()].elements();
            traffic.bytes += (read + written) * (ni * nj) as usize * cell;
            traffic.reads += usize::from(read > 0);
            traffic.writes += usize::from(written > 0);
            traffic.in_place += usize::from(read > 0 && written > 0);
        }
        traffic
    }
}

/// A kernel that moves the same bytes in the same number of streams, and computes nothing.
pub struct Stream {
    run: extern "C" fn(*const *mut u8, usize, c_int),
    arrays: Vec<*mut u8>,
    bytes_each: usize,
    _memory: Vec<Pages>,
}

impl Stream {
    /// With or without non-temporal stores, prefetching, and two positions for each thread.
    pub const VARIANTS: c_int = 8;

    /// Returns `None` for a stencil that writes no three-dimensional field.
    pub fn new(traffic: Traffic, compiler: &Compiler) -> Result<Option<Stream>> {
        let Traffic { bytes, reads, writes, in_place } = traffic;
        if writes == 0 {
            return Ok(None);
        }
        let source = format!(
            "enum {{ READS = {reads}, WRITES = {writes}, IN_PLACE = {in_place} }};\n{}",
            include_str!("stream.c")
        );
        let library = native::load(&compiler.shared_library(&[File::new("stream.c", source)])?.0)?;
        // SAFETY: `stream.c` defines this signature, and the library is never unloaded.
        let run = *unsafe { library.get(b"stream") }.expect("the library has this function");
        let bytes_each = bytes / (reads + writes);
        // Zeros stay zeros, and they are written, so that each page is one of its own.
        let mut memory = (0..reads + writes - in_place)
            .map(|_| Pages::filled(bytes_each, 0))
            .collect::<Result<Vec<_>>>()?;
        let arrays = memory.iter_mut().map(|pages| pages.as_mut_ptr()).collect();
        Ok(Some(Stream { run, arrays, bytes_each, _memory: memory }))
    }

    pub fn run(&self, variant: c_int) {
        (self.run)(self.arrays.as_ptr(), self.bytes_each, variant);
    }
}

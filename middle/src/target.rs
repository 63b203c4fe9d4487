//! The machine and the use that code is tuned for. Nothing here can change a result.
//!
//! Passes read every such number from a [`Target`]. What they keep for themselves are only the
//! candidates and the bounds of their own searches.

mod gpu;

pub use gpu::Gpu;

use crate::geometry::Interval;
use crate::scalar::{Prim, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    /// The points of the compute domain that most runs will have.
    pub domain: [i64; 3],
    /// The only layout that runs will have, if that is known. Others still give right results.
    pub layout: Option<Layout>,
    /// Set for a GPU.
    pub gpu: Option<Gpu>,
    pub memory: Memory,
    /// Absent for a machine that needs no help with its main memory.
    pub traffic: Option<Traffic>,
    pub core: Core,
    pub costs: Costs,
    pub code: CodeSize,
}

/// The layout of the API fields that a plan is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    IContiguous,
    KContiguous,
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// A cache line. No vector is wider.
    pub line: i64,
    /// The hardware's prefetching stops at its end, so threads keep their buffers this far apart.
    pub page: i64,
    /// The part of a core's own cache that buffers may fill before they cost like main memory.
    pub for_buffers: i64,
    /// The most of a shared cache that a few threads get, however large it claims to be.
    pub shared_cache: i64,
    /// Many threads span several shared caches, and have at least this much each.
    pub cache_per_thread: i64,
    /// What the first access of a contiguous run costs, as the bytes that could move meanwhile.
    pub run_start: i64,
    /// The columns of a block: enough for runs of memory that the hardware streams.
    pub block: i64,
    /// Strands keep nothing for a whole tile, so their tiles only share out long runs of memory.
    pub tile_of_strands: [i64; 2],
    /// How many arrays a core can write at once.
    pub write_streams: usize,
}

/// Prefetches and stores that bypass the cache, for runs whose data exceed it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// How many bytes ahead a prefetch must look for its data to arrive in time.
    pub distance: i64,
    /// The bytes that a row is taken to hold, which turns that distance into rows.
    pub row: i64,
    /// A strand fetches on all its levels at once, so it looks this many times less far.
    pub strand_divisor: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Core {
    /// The vector registers that a loop's own values can count on.
    pub registers: usize,
    /// Of these, how many may hold values from the level before.
    pub carried: usize,
    /// And how many values from the vector before, each of which also needs its shifted copy.
    pub slid: usize,
    /// A loop with more loads keeps too many addresses to compute two rows at once.
    pub loads: usize,
    /// Two rows at once must cost less than this many single ones. Their accesses take turns, and
    /// the hardware prefetches those worse than one run of memory, so sharing a few loads is no gain.
    pub two_rows: f64,
    /// How many operations start in each cycle.
    pub issue_width: i64,
    /// It reorders a run of fewer operations well enough by itself.
    pub window: usize,
    /// An expression of no more operations need not take turns with others, and stays whole.
    pub expression: usize,
    /// With less work than this on each level, one recurrence leaves it idle.
    pub busy_level: f64,
}

/// The cost of an operation on one vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    /// How long it occupies the core, in units of one addition.
    pub time: f64,
    /// The cycles until its result is ready.
    pub latency: i64,
}

/// Plain numbers are times in the unit of [`Price::time`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub add: Price,
    pub multiply: Price,
    pub divide: Price,
    pub root: Price,
    /// One of foehn's own maths functions, on a whole vector.
    pub maths: Price,
    /// Anything that goes lane by lane: a library function, the user's C++ or an integer division.
    pub call: Price,
    /// From the first cache. It is placed just before its use, so its latency is left to the core.
    pub load: Price,
    pub gather: Price,
    /// Shifting a vector by a lane, and computing the first point of each row for it.
    pub slide: Price,
    /// A branch on data, which is often mispredicted. Cheaper work is done and not skipped.
    pub branch: f64,
    /// Loading or storing a vector lane by lane.
    pub strided: f64,
    /// Moving a vector between a core and main memory.
    pub memory: f64,
    /// A temporary's store and loads, which recomputing it saves.
    pub buffer: f64,
    /// A meeting of the threads, spread over the vectors of a level.
    pub barrier: f64,
    /// How many vectors share what is computed once for a row.
    pub vectors_per_row: f64,
}

/// Limits beyond which the C compiler's time, or its use of registers, outweighs any gain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CodeSize {
    /// The time of a loop's body, beyond which statements are not joined.
    pub body: f64,
    /// With this much work on a level, independent columns run in blocks.
    pub long: f64,
    /// The statements of a rare plan beyond which the C compiler need not optimise it.
    pub rare: usize,
    /// The time of an expression that may be recomputed.
    pub recomputed: f64,
    /// The operations of a loop that may be copied for each kind of strip.
    pub unswitched: usize,
    /// The operations of a run that may be reordered.
    pub interleaved: usize,
    /// A loop on no more levels, or points of a row, is taken for a boundary and is kept short.
    pub boundary_levels: i32,
}

impl Default for Target {
    /// A core of a server with AVX2 or AVX-512, on its share of a regional model's grid.
    fn default() -> Target {
        let price = |time, latency| Price { time, latency };
        Target {
            domain: [300, 300, 80],
            layout: None,
            gpu: None,
            memory: Memory {
                line: 64,
                page: 4096,
                for_buffers: 384 << 10,
                shared_cache: 32 << 20,
                cache_per_thread: 2 << 20,
                run_start: 256,
                block: 256,
                tile_of_strands: [1024, 32],
                write_streams: 16,
            },
            traffic: Some(Traffic { distance: 2048, row: 1024, strand_divisor: 16 }),
            core: Core {
                registers: 16,
                carried: 12,
                slid: 8,
                loads: 24,
                two_rows: 1.8,
                issue_width: 4,
                window: 24,
                expression: 4,
                busy_level: 64.0,
            },
            costs: Costs {
                add: price(1.0, 2),
                multiply: price(1.0, 3),
                divide: price(12.0, 13),
                root: price(20.0, 20),
                maths: price(70.0, 50),
                call: price(200.0, 50),
                load: price(0.5, 0),
                gather: price(24.0, 20),
                slide: price(2.5, 4),
                branch: 40.0,
                strided: 8.0,
                memory: 16.0,
                buffer: 36.0,
                barrier: 1.0,
                vectors_per_row: 16.0,
            },
            code: CodeSize {
                body: 1200.0,
                long: 800.0,
                rare: 600,
                recomputed: 600.0,
                unswitched: 200,
                interleaved: 400,
                boundary_levels: 4,
            },
        }
    }
}

impl Costs {
    /// `ty` is the type of the result.
    pub fn of(&self, prim: Prim, ty: Scalar) -> Price {
        match prim {
            Prim::Mul => self.multiply,
            Prim::Div if ty.is_float() => self.divide,
            Prim::Sqrt => self.root,
            Prim::Elementary(_) => self.maths,
            Prim::Div | Prim::Rem | Prim::Round | Prim::Library(_) => self.call,
            _ => self.add,
        }
    }
}

impl CodeSize {
    pub fn is_boundary(&self, Interval { first, last }: Interval) -> bool {
        first.anchor == last.anchor && last.offset - first.offset < self.boundary_levels
    }
}

impl Memory {
    /// How many elements fill a cache line. Vectors give no element a lane of less than 4 bytes.
    pub fn lanes_per_line(&self, element: Scalar) -> i64 {
        self.line / element.bytes().max(4) as i64
    }
}

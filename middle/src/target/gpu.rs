//! A GPU as a [`Target`]. Its numbers come from the data sheets of the A100 and the H100, and none
//! from a measurement.

use super::{CodeSize, Core, Costs, Layout, Price, Target};

/// What only a GPU has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gpu {
    /// The threads of a block along i and j, where levels are independent. Neighbouring rows then
    /// find each other's loads in the first cache.
    pub block: [i64; 2],
    /// The same for solvers. They have few threads, which small blocks share out more evenly.
    pub block_of_columns: [i64; 2],
    /// The most threads that a schedule may put in a block. With more, each has too few registers.
    pub largest_block: i64,
    /// How many independent levels a thread takes. They share its addresses and its loads.
    pub levels: i64,
    /// With fewer threads than this, the memory waits for requests.
    pub busy_threads: i64,
    /// The registers of 4 bytes that a thread's long-lived values may fill. It has 255, and needs
    /// the rest for the expression at hand.
    pub registers: usize,
    /// What the start of a kernel costs, as the bytes that could move meanwhile.
    pub launch: i64,
}

impl Target {
    /// A GPU of a computing centre, on the same domain. Where a processor has a vector of points,
    /// it has a warp.
    pub fn on_gpu(self) -> Target {
        let price = |time| Price { time, latency: 0 };
        Target {
            layout: Some(Layout::IContiguous),
            gpu: Some(Gpu {
                block: [64, 4],
                block_of_columns: [64, 2],
                largest_block: 512,
                levels: 4,
                busy_threads: 1 << 17,
                registers: 160,
                launch: 8 << 20,
            }),
            traffic: None,
            core: Core { carried: 16, loads: 40, two_rows: 1.9, ..self.core },
            costs: Costs {
                divide: price(16.0),
                root: price(16.0),
                call: price(100.0),
                load: price(2.0),
                gather: price(8.0),
                branch: 12.0,
                memory: 32.0,
                // Threads share no buffer, so a temporary is stored to main memory and loaded by
                // a second kernel, which also loads some inputs again. Arithmetic runs meanwhile.
                buffer: 256.0,
                vectors_per_row: 1.0,
                ..self.costs
            },
            code: CodeSize { rare: usize::MAX, ..self.code },
            ..self
        }
    }
}

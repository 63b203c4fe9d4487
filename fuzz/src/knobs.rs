//! How large and how unusual a random program is.

use fastrand::Rng;
use foehn_middle::scalar::Scalar;

/// Chances are in percent. Each program draws its own, and most are zero in most programs: one
/// that has every rare feature at once would give the optimiser nothing to do.
pub struct Knobs {
    pub real: Scalar,
    pub api_fields: usize,
    pub temporaries: usize,
    pub regions: usize,
    pub statements: usize,
    pub expression_depth: usize,
    pub horizontal_offset: u8,
    pub vertical_offset: u8,
    pub partial_levels: u8,
    pub conditional: u8,
    pub call: u8,
    pub control_flow: u8,
    pub window: u8,
    pub fewer_axes: u8,
    pub other_type: u8,
    pub shifted_write: u8,
    pub computed_level: u8,
    pub repeat: u8,
    pub library: u8,
    pub data_dims: u8,
    /// Of an access to the whole column, or of a write at a vertical offset.
    pub column: u8,
    /// Of a statement on a part of the plane.
    pub part: u8,
    pub context_level: u8,
    /// One statement applies a five-point function to itself several times.
    pub nests_calls: bool,
    /// Regions end below the run-time level, as in `0..n`, so it may be the number of levels.
    pub level_is_count: bool,
}

impl Knobs {
    pub fn random(rng: &mut Rng) -> Knobs {
        let any = Knobs::any(rng);
        if rng.u8(..5) > 0 {
            return any;
        }
        // Column physics, which chance alone would seldom make.
        Knobs {
            horizontal_offset: 0,
            vertical_offset: 50,
            window: 0,
            nests_calls: false,
            shifted_write: 0,
            temporaries: any.temporaries.max(2),
            statements: any.statements.max(3),
            ..any
        }
    }

    /// Regions with gtclang's rule for feedback take only what gtclang can say.
    pub fn is_like_gtclang(&self) -> bool {
        (self.data_dims, self.column, self.part) == (0, 0, 0)
    }

    /// Many small programs find more faults than a few huge ones, but nested calls need room.
    pub fn most_operations(&self) -> usize {
        if self.nests_calls { 4000 } else { 400 }
    }

    fn any(rng: &mut Rng) -> Knobs {
        let mut sometimes =
            |programs: u8, chance: u8| if rng.u8(..100) < programs { chance } else { 0 };
        Knobs {
            horizontal_offset: sometimes(80, 15) + sometimes(50, 25),
            vertical_offset: sometimes(70, 12) + sometimes(30, 25),
            partial_levels: sometimes(70, 55),
            conditional: sometimes(60, 25),
            call: sometimes(50, 15),
            control_flow: sometimes(30, 30),
            window: sometimes(20, 30),
            fewer_axes: sometimes(40, 30),
            other_type: sometimes(30, 25),
            shifted_write: sometimes(10, 25),
            computed_level: sometimes(20, 15),
            repeat: sometimes(25, 20),
            data_dims: sometimes(25, 50),
            column: sometimes(15, 20),
            part: sometimes(10, 30),
            library: sometimes(25, 12),
            context_level: sometimes(33, 25),
            nests_calls: rng.u8(..100) < 8,
            level_is_count: rng.bool(),
            real: if rng.u8(..5) == 0 { Scalar::F32 } else { Scalar::F64 },
            api_fields: rng.usize(2..=6),
            temporaries: rng.usize(0..=4),
            regions: rng.usize(1..=5),
            statements: rng.usize(1..=5),
            expression_depth: rng.usize(1..=3),
        }
    }
}

//! The vector types and small functions that the loops use. Only those in use are emitted.

use std::collections::HashSet;

use foehn_middle::scalar::Scalar;

use super::Options;
use super::scalars::{element_type, scalar_type};

/// How many lanes a kernel's vectors have: as many as a register holds elements of this many bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Lanes(pub usize);

impl Lanes {
    /// The macro that holds their number.
    pub fn count(self) -> &'static str {
        if self.0 == 8 { "FOEHN_V" } else { "FOEHN_W" }
    }

    /// What the names of a vector type and of its functions end in.
    pub fn suffix(self, ty: Scalar) -> String {
        format!("{ty}{}", if self.0 == 8 { 'v' } else { 'w' })
    }

    /// The integer type that fills a lane.
    pub fn integer(self) -> Scalar {
        if self.0 == 8 { Scalar::I64 } else { Scalar::I32 }
    }

    /// Whether a vector of this type fills a register.
    pub fn is_full(self, ty: Scalar) -> bool {
        ty.bytes() == self.0
    }

    /// The ending of its x86 intrinsics, if it has any.
    pub fn packed(self, ty: Scalar) -> Option<&'static str> {
        match (ty, self.0) {
            (Scalar::F64, 8) => Some("pd"),
            (Scalar::F32, 4) => Some("ps"),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Helpers {
    defined: HashSet<String>,
    text: String,
    /// Code outside the file computes something: the maths library, or the user's C++.
    pub calls_library: bool,
    pub options: Options,
}

impl Helpers {
    pub fn new(options: Options) -> Helpers {
        Helpers { options, ..Helpers::default() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Returns `name`, after emitting its definition if that is still missing. A definition may
    /// ask for other helpers, which then come before it.
    pub fn require(
        &mut self,
        name: String,
        define: impl FnOnce(&mut Helpers, &str) -> String,
    ) -> String {
        if self.defined.insert(name.clone()) {
            let definition = define(self, &name);
            // One-line helpers stand together.
            if self.text.is_empty() || definition.lines().count() > 1 {
                self.text.push('\n');
            }
            self.text.push_str(&definition);
        }
        name
    }

    /// Integers that fill a register: the bits of a vector, or truth values as all ones or zeros.
    pub fn bits_type(&mut self, lanes: Lanes) -> String {
        self.vector_type(lanes.integer(), lanes)
    }

    /// Integers as wide as `ty`, whose arithmetic wraps.
    pub fn unsigned_type(&mut self, ty: Scalar, lanes: Lanes) -> String {
        self.require(format!("foehn_{}", lanes.suffix(ty).replacen('i', "u", 1)), |_, name| {
            let (count, bytes) = (lanes.count(), ty.bytes());
            format!("typedef u{} {name} FOEHN_VECTOR({count} * {bytes});\n", scalar_type(ty))
        })
    }

    /// A vector of truth values is a mask register where there are such. `TYPE_bits` spreads it
    /// over lanes, and `TYPE_of` does the opposite.
    pub fn vector_type(&mut self, ty: Scalar, lanes: Lanes) -> String {
        self.require(format!("foehn_{}", lanes.suffix(ty)), |helpers, name| {
            if ty != Scalar::I1 {
                let (lane, count, bytes) = (scalar_type(ty), lanes.count(), ty.bytes());
                return format!("typedef {lane} {name} FOEHN_VECTOR({count} * {bytes});\n");
            }
            let text = include_str!("text/mask.c")
                .replace("$NAME", name)
                .replace("$B", &helpers.bits_type(lanes));
            text.replace("$COUNT", &(64 / lanes.0).to_string())
                .replace("$WIDTH", &(8 * lanes.0).to_string())
        })
    }

    /// Lane `l` of a vector, as a scalar.
    pub fn lane(&mut self, vector: &str, ty: Scalar, lanes: Lanes) -> String {
        match ty {
            Scalar::I1 => {
                format!("(FOEHN_LANE({}_bits({vector}), l) != 0)", self.vector_type(ty, lanes))
            }
            _ => format!("FOEHN_LANE({vector}, l)"),
        }
    }

    /// A function body that sets each lane `l` of the result.
    pub fn fill(&mut self, ty: Scalar, lanes: Lanes, lane: &str) -> String {
        self.fill_first(ty, lanes, "FOEHN_UNROLLED for (int l = 0; l < $N; l++)", lane)
    }

    /// The same with a loop of the caller's own. Lanes that it leaves out are zero.
    pub fn fill_first(&mut self, ty: Scalar, lanes: Lanes, each_lane: &str, lane: &str) -> String {
        let vector = self.vector_type(ty, lanes);
        let (ty, lane, result) = match ty {
            Scalar::I1 => {
                (self.bits_type(lanes), format!("({lane}) ? -1 : 0"), format!("{vector}_of(r)"))
            }
            _ => (vector, lane.to_owned(), "r".to_owned()),
        };
        format!("  {ty} r = {{0}};\n  {each_lane} FOEHN_LANE(r, l) = {lane};\n  return {result};\n")
    }

    /// A function on one vector type. In its text `$NAME`, `$V`, `$T` and `$E` stand for its name
    /// and for the vector, scalar and element types, and `$N` for the number of lanes.
    pub fn on_vectors(
        &mut self,
        verb: &str,
        ty: Scalar,
        lanes: Lanes,
        define: impl FnOnce(&mut Helpers) -> String,
    ) -> String {
        self.require(format!("foehn_{verb}_{}", lanes.suffix(ty)), |helpers, name| {
            let vector = helpers.vector_type(ty, lanes);
            let text = define(helpers)
                .replace("$NAME", name)
                .replace("$V", &vector)
                .replace("$N", lanes.count());
            text.replace("$T", scalar_type(ty)).replace("$E", element_type(ty))
        })
    }

    pub fn splat(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let body = match ty {
            // Subtracting zero keeps every value, the sign of a zero included.
            Scalar::F32 | Scalar::F64 | Scalar::I32 | Scalar::I64 => {
                "  const $V zero = {0};\n  return x - zero;\n".to_owned()
            }
            Scalar::I1 => "  const $V none = {0};\n  return x ? ($V)~none : none;\n".to_owned(),
            _ => self.fill(ty, lanes, "x"),
        };
        self.on_vectors("splat", ty, lanes, |_| {
            format!("FOEHN_INLINE $V $NAME($T x) {{\n{body}}}\n")
        })
    }

    /// For floats that fill a register.
    pub fn slide(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let (packed, bits) = (lanes.packed(ty).expect("only such values slide"), 8 * lanes.0);
        let general = self.fill(
            ty,
            lanes,
            "l ? FOEHN_LANE(next, l ? l - 1 : 0) : FOEHN_LANE(before, $N - 1)",
        );
        let text =
            include_str!("text/slide.c").replace("$P", packed).replace("$BITS", &bits.to_string());
        self.on_vectors("slide", ty, lanes, |_| text.replace("$GENERAL\n", &general))
    }

    pub fn iota(&mut self, lanes: Lanes) -> String {
        let body = self.fill(Scalar::I32, lanes, "(int32_t)(first + l)");
        self.on_vectors("iota", Scalar::I32, lanes, |_| {
            format!("FOEHN_INLINE $V $NAME(int64_t first) {{\n{body}}}\n")
        })
    }

    pub fn any(&mut self, lanes: Lanes) -> String {
        self.on_masks("any", lanes, include_str!("text/any.c"))
    }

    /// A function on truth values. Its text may also name the integers `$B` and the floats `$REAL`
    /// that fill a register, their `$WIDTH` in bits, and the ending `$P` of the floats' intrinsics.
    pub fn on_masks(&mut self, verb: &str, lanes: Lanes, text: &str) -> String {
        let real = if lanes.0 == 8 { Scalar::F64 } else { Scalar::F32 };
        self.on_vectors(verb, Scalar::I1, lanes, |helpers| {
            text.replace("$REAL", &helpers.vector_type(real, lanes))
                .replace("$B", &helpers.bits_type(lanes))
                .replace("$WIDTH", &(8 * lanes.0).to_string())
                .replace("$P", lanes.packed(real).expect("it fills a register"))
        })
    }

    pub fn barrier(&mut self) -> String {
        self.require("foehn_barrier".into(), |_, name| {
            include_str!("text/barrier.c").replace("$NAME", name)
        })
    }

    pub fn padded(&mut self) -> String {
        self.require("FOEHN_FOR_PADDED".into(), |_, _| include_str!("text/padded.c").into())
    }

    pub fn unoptimised(&mut self) -> String {
        self.require("FOEHN_UNOPTIMISED".into(), |_, name| {
            include_str!("text/unoptimised.c").replace("$NAME", name)
        })
    }

    pub fn bind_dims(&mut self) {
        self.require("foehn_bind_dims".into(), |_, name| {
            include_str!("text/bind_dims.c").replace("$NAME", name)
        });
    }

    pub fn report(&mut self) {
        self.require("foehn_report".into(), |_, name| {
            include_str!("text/report.c").replace("$NAME", name)
        });
    }

    /// What an object with temporaries needs.
    pub fn scratch(&mut self) {
        self.require("foehn_buffer".into(), |_, _| {
            concat!(include_str!("text/buffer.c"), "\n", include_str!("text/scratch.c")).into()
        });
    }
}

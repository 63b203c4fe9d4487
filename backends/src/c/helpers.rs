//! The vector types and small functions that the loops use. Only those in use are emitted.

use std::collections::HashSet;

use foehn_middle::scalar::Scalar;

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

/// A function body with a faster way where a preprocessor condition holds.
pub fn either(condition: &str, fast: &str, general: &str) -> String {
    format!("#if {condition}\n  {fast}\n#else\n{general}#endif\n")
}

#[derive(Default)]
pub struct Helpers {
    defined: HashSet<String>,
    text: String,
}

impl Helpers {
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
            self.text.push('\n');
            self.text.push_str(&definition);
        }
        name
    }

    /// Integers that fill a register: the bits of a vector, or truth values as all ones or zeros.
    pub fn bits_type(&mut self, lanes: Lanes) -> String {
        self.vector_type(lanes.integer(), lanes)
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
        let vector = self.vector_type(ty, lanes);
        let (ty, lane, result) = match ty {
            Scalar::I1 => {
                (self.bits_type(lanes), format!("({lane}) ? -1 : 0"), format!("{vector}_of(r)"))
            }
            _ => (vector, lane.to_owned(), "r".to_owned()),
        };
        format!(
            "  {ty} r = {{0}};\n  FOEHN_UNROLLED for (int l = 0; l < $N; l++) FOEHN_LANE(r, l) = {lane};\n  return {result};\n"
        )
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
            Scalar::F32 | Scalar::F64 => "  const $V zero = {0};\n  return x - zero;\n".to_owned(),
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

    pub fn lane_max(&mut self, lanes: Lanes) -> String {
        self.on_vectors("lane_max", Scalar::I32, lanes, |_| {
            "FOEHN_INLINE $T $NAME($V x, foehn_stretch lanes) {\n  $T r = 0;\n  for (int l = lanes.first; l < lanes.end; l++) \
             r = FOEHN_LANE(x, l) > r ? FOEHN_LANE(x, l) : r;\n  return r;\n}\n"
                .into()
        })
    }

    pub fn load(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let body = match ty {
            Scalar::I1 => self.fill(ty, lanes, "p[l]"),
            _ => "  $V r;\n  memcpy(&r, p, sizeof r);\n  return r;\n".into(),
        };
        self.on_vectors("load", ty, lanes, |_| {
            format!("FOEHN_INLINE $V $NAME(const $E *p) {{\n{body}}}\n")
        })
    }

    /// A load whose result has several uses.
    pub fn load_once(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let load = self.load(ty, lanes);
        if lanes.packed(ty).is_none() {
            return load;
        }
        self.on_vectors("keep", ty, lanes, |_| {
            format!(
                "/* Loads once. Left to itself, gcc repeats an unaligned load for every use. */\n\
                 FOEHN_INLINE $V $NAME(const $E *p) {{\n  $V r = {load}(p);\n\
                 #if FOEHN_X86 && !defined(__clang__)\n  __asm__(\"\" : \"+v\"(r));\n#endif\n  return r;\n}}\n"
            )
        })
    }

    /// Loads lanes that lie a stride apart.
    pub fn collect(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let body = self.fill(ty, lanes, "p[l * stride]");
        self.on_vectors("collect", ty, lanes, |_| {
            format!("FOEHN_INLINE $V $NAME(const $E *p, int64_t stride) {{\n{body}}}\n")
        })
    }

    /// Loads each lane from a level of its own.
    pub fn gather(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let levels = self.vector_type(Scalar::I32, lanes);
        let body = self.fill(ty, lanes, "p[l * stride + FOEHN_LANE(level, l) * level_stride]");
        let head =
            format!("$V $NAME(const $E *p, int64_t stride, {levels} level, int64_t level_stride)");
        self.on_vectors("gather", ty, lanes, |_| format!("FOEHN_INLINE {head} {{\n{body}}}\n"))
    }

    /// Stores lanes a stride apart.
    pub fn spread(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let body = format!(
            "for (int l = lanes.first; l < lanes.end; l++) p[l * stride] = {};",
            self.lane("x", ty, lanes)
        );
        let head = "void $NAME($E *p, $V x, foehn_stretch lanes, int64_t stride)";
        self.on_vectors("spread", ty, lanes, |_| format!("FOEHN_INLINE {head} {{\n  {body}\n}}\n"))
    }

    pub fn store(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let some = format!("  {}(p, x, lanes, 1);\n", self.spread(ty, lanes));
        let masked = |packed| {
            format!("_mm512_mask_storeu_{packed}(p, (1u << lanes.end) - (1u << lanes.first), x);")
        };
        let some = lanes
            .packed(ty)
            .map_or(some.clone(), |it| either("FOEHN_X86 == 512", &masked(it), &some));
        // A load that follows a masked store must wait for it, so whole vectors take a plain one.
        let all = if ty == Scalar::I1 {
            ""
        } else {
            "  if (FOEHN_IS_WHOLE(lanes, $N)) memcpy(p, &x, sizeof x);\n  else\n"
        };
        self.on_vectors("store", ty, lanes, |_| {
            format!("FOEHN_INLINE void $NAME($E *p, $V x, foehn_stretch lanes) {{\n{all}{some}}}\n")
        })
    }

    /// A store that bypasses the cache if its last argument is true and it is whole and aligned.
    pub fn stream(&mut self, ty: Scalar, lanes: Lanes) -> Option<String> {
        let (packed, store) = (lanes.packed(ty)?, self.store(ty, lanes));
        Some(self.on_vectors("stream", ty, lanes, |_| {
            format!(
                "FOEHN_INLINE void $NAME($E *p, $V x, foehn_stretch lanes, bool large) {{\n#if FOEHN_X86\n  \
                 if (large && FOEHN_IS_WHOLE(lanes, $N) && (uintptr_t)p % sizeof x == 0) {{\n    \
                 FOEHN_MM(stream_{packed})(p, x);\n    return;\n  }}\n\
                 #endif\n  (void)large;\n  {store}(p, x, lanes);\n}}\n"
            )
        }))
    }
}

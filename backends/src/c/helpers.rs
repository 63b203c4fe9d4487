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

#[derive(Default)]
pub struct Helpers {
    defined: HashSet<String>,
    text: String,
    /// Code outside the file computes something: the maths library, or the user's C++.
    pub calls_library: bool,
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
    fn on_masks(&mut self, verb: &str, lanes: Lanes, text: &str) -> String {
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

    /// What an object with temporaries needs.
    pub fn scratch(&mut self) {
        self.require("foehn_buffer".into(), |_, _| include_str!("text/scratch.c").into());
    }

    pub fn load(&mut self, ty: Scalar, lanes: Lanes) -> String {
        if ty == Scalar::I1 {
            let general = self.fill_first(ty, lanes, &first_lanes("lanes.step"), "p[l]");
            let text = include_str!("text/load_mask.c").replace("$GENERAL\n", &general);
            return self.on_masks("load", lanes, &text);
        }
        let body = "  $V r = {*p};\n  if (lanes.step > 1) memcpy(&r, p, sizeof r);\n  return r;\n";
        self.on_vectors("load", ty, lanes, |_| {
            format!("FOEHN_INLINE $V $NAME(const $E *p, foehn_strip lanes) {{\n{body}}}\n")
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
                 FOEHN_INLINE $V $NAME(const $E *p, foehn_strip lanes) {{\n  $V r = {load}(p, lanes);\n\
                 #if FOEHN_X86 && !defined(__clang__)\n  __asm__(\"\" : \"+v\"(r));\n#endif\n  return r;\n}}\n"
            )
        })
    }

    /// Loads lanes that lie a stride apart.
    pub fn collect(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let body = self.fill_first(ty, lanes, &first_lanes("lanes.step"), "p[l * stride]");
        let head = "$V $NAME(const $E *p, int64_t stride, foehn_strip lanes)";
        self.on_vectors("collect", ty, lanes, |_| format!("FOEHN_INLINE {head} {{\n{body}}}\n"))
    }

    /// Loads from a field of any stride, in a padded nest.
    pub fn take(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let body = self.fill_first(ty, lanes, &first_lanes("count"), "p[l * stride]");
        let load = self.load(ty, lanes);
        self.on_vectors("take", ty, lanes, |_| {
            format!(
                "FOEHN_STATIC $V $NAME_lanes(const $E *p, int64_t stride, int count) {{\n{body}}}\n\
                 FOEHN_INLINE $V $NAME(const $E *p, int64_t stride, foehn_strip lanes) {{\n  \
                 return {IS_WHOLE} ? {load}(p, lanes) : $NAME_lanes(p, stride, lanes.end);\n}}\n"
            )
        })
    }

    /// Stores to a field of any stride, in a padded nest.
    pub fn give(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let (lane, each, put) =
            (self.lane("x", ty, lanes), first_lanes("count"), self.put(ty, lanes));
        self.on_vectors("give", ty, lanes, |_| {
            format!(
                "FOEHN_STATIC void $NAME_lanes($E *p, int64_t stride, $V x, int count) {{\n  \
                 {each} p[l * stride] = {lane};\n}}\n\
                 FOEHN_INLINE void $NAME($E *p, int64_t stride, $V x, foehn_strip lanes) {{\n  \
                 if ({IS_WHOLE}) {put}(p, x);\n  else $NAME_lanes(p, stride, x, lanes.end);\n}}\n"
            )
        })
    }

    /// Loads each lane from a level of its own.
    pub fn gather(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let levels = self.vector_type(Scalar::I32, lanes);
        let cell = "p[l * stride + FOEHN_LANE(level, l) * sk]";
        let body = self.fill_first(ty, lanes, &first_lanes("lanes.end"), cell);
        let head = format!(
            "$V $NAME(const $E *p, int64_t stride, {levels} level, int64_t sk, foehn_strip lanes)"
        );
        self.on_vectors("gather", ty, lanes, |_| format!("FOEHN_INLINE {head} {{\n{body}}}\n"))
    }

    /// Stores lanes a stride apart.
    pub fn spread(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let lane = self.lane("x", ty, lanes);
        let head = "void $NAME($E *p, int64_t stride, $V x, foehn_strip lanes)";
        self.on_vectors("spread", ty, lanes, |_| {
            format!("FOEHN_INLINE {head} {{\n  {STORED_LANES} p[l * stride] = {lane};\n}}\n")
        })
    }

    pub fn store(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let mut some = format!("{STORED_LANES} p[l] = {}", self.lane("x", ty, lanes));
        if let Some(packed) = lanes.packed(ty) {
            let mask = "(1u << lanes.end) - (1u << lanes.first)";
            some = format!(
                "if (lanes.step == 1) *p = FOEHN_LANE(x, 0);\n  \
                 else FOEHN_IF_AVX512(_mm512_mask_storeu_{packed}(p, {mask}, x),\n                       {some})"
            );
        }
        // A load that follows a masked store must wait for it, so whole vectors take a plain one.
        let all = match ty {
            Scalar::I1 => "",
            _ => {
                "if (FOEHN_LIKELY(lanes.end - lanes.first == $N)) memcpy(p, &x, sizeof x);\n  else "
            }
        };
        self.on_vectors("store", ty, lanes, |_| {
            format!(
                "FOEHN_INLINE void $NAME($E *p, $V x, foehn_strip lanes) {{\n  {all}{some};\n}}\n"
            )
        })
    }

    /// Stores all lanes, to a buffer that has a cell for each.
    pub fn put(&mut self, ty: Scalar, lanes: Lanes) -> String {
        if ty == Scalar::I1 {
            return self.on_masks("put", lanes, include_str!("text/put_mask.c"));
        }
        self.on_vectors("put", ty, lanes, |_| {
            "FOEHN_INLINE void $NAME($E *p, $V x) { memcpy(p, &x, sizeof x); }\n".into()
        })
    }

    /// A store that may bypass the cache, of floats that fill a register.
    pub fn stream(&mut self, ty: Scalar, lanes: Lanes) -> String {
        let (packed, store) =
            (lanes.packed(ty).expect("only such values stream"), self.store(ty, lanes));
        self.on_vectors("stream", ty, lanes, |_| {
            format!(
                "FOEHN_INLINE void $NAME($E *p, $V x, foehn_strip lanes, bool streams) {{\n  \
                 if (lanes.is_large && streams) FOEHN_IF_X86(FOEHN_MM(stream_{packed})(p, x), {store}(p, x, lanes));\n  \
                 else {store}(p, x, lanes);\n}}\n"
            )
        })
    }
}

fn first_lanes(count: &str) -> String {
    format!("FOEHN_UNROLLED for (int l = 0; l < $N; l++) if (l < {count})")
}

const IS_WHOLE: &str = "FOEHN_LIKELY(stride == 1 && lanes.end == $N)";
const STORED_LANES: &str = "for (int l = lanes.first; l < lanes.end; l++)";

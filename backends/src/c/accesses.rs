//! The helpers that load and store vectors.

use foehn_middle::scalar::Scalar;

use super::helpers::{Helpers, Lanes};
use crate::code::commas;

impl Helpers {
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

    /// Loads each lane from an element of its own, which this many vectors pick.
    pub fn gather(&mut self, ty: Scalar, lanes: Lanes, picks: usize) -> String {
        let (params, cell) = self.picked(lanes, picks);
        let body = self.fill_first(ty, lanes, &first_lanes("lanes.end"), &cell);
        let head = format!("FOEHN_INLINE $V $NAME(const $E *p, {params}, foehn_strip lanes)");
        let text = match lanes.packed(ty) {
            Some(packed) => {
                let term = |n| format!(" + __builtin_convertvector(at{n}, offsets) * s{n}");
                include_str!("text/gather.c")
                    .replace("$HEAD", &head)
                    .replace("$LANES", &commas((0..64 / lanes.0).map(|lane| lane.to_string())))
                    .replace("$TERMS", &(0..picks).map(term).collect::<String>())
                    .replace("$GATHER", if packed == "pd" { GATHER_DOUBLES } else { GATHER_FLOATS })
                    .replace("$GENERAL\n", &body)
            }
            None => format!("{head} {{\n{body}}}\n"),
        };
        self.on_vectors(&format!("gather{picks}"), ty, lanes, |_| text)
    }

    pub fn scatter(&mut self, ty: Scalar, lanes: Lanes, picks: usize) -> String {
        let ((params, cell), lane) = (self.picked(lanes, picks), self.lane("x", ty, lanes));
        let head = format!("void $NAME($E *p, {params}, $V x, foehn_strip lanes)");
        self.on_vectors(&format!("scatter{picks}"), ty, lanes, |_| {
            format!("FOEHN_INLINE {head} {{\n  {STORED_LANES} {cell} = {lane};\n}}\n")
        })
    }

    /// The parameters that pick an element for lane `l`, and that element.
    fn picked(&mut self, lanes: Lanes, picks: usize) -> (String, String) {
        let indices = self.vector_type(Scalar::I32, lanes);
        let params: String =
            (0..picks).map(|n| format!(", {indices} at{n}, int64_t s{n}")).collect();
        let terms: String = (0..picks).map(|n| format!(" + FOEHN_LANE(at{n}, l) * s{n}")).collect();
        (format!("int64_t stride{params}"), format!("p[l * stride{terms}]"))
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

const GATHER_DOUBLES: &str =
    "  return _mm512_mask_i64gather_pd(_mm512_setzero_pd(), (__mmask8)wanted, (__m512i)at, p, 8);";
/// An offset takes 64 bits, so one instruction fills half a register.
const GATHER_FLOATS: &str = "  __m512i halves[2];
  memcpy(halves, &at, sizeof at);
  const __m256 low = _mm512_mask_i64gather_ps(_mm256_setzero_ps(), (__mmask8)wanted, halves[0], p, 4);
  const __m256 high = _mm512_mask_i64gather_ps(_mm256_setzero_ps(), (__mmask8)(wanted >> 8), halves[1], p, 4);
  return ($V)_mm512_insertf64x4(_mm512_castpd256_pd512((__m256d)low), (__m256d)high, 1);";
const IS_WHOLE: &str = "FOEHN_LIKELY(stride == 1 && lanes.end == $N)";
const STORED_LANES: &str = "for (int l = lanes.first; l < lanes.end; l++)";

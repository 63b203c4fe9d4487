//! Integer sets and relations, from the system's isl. Only this module calls it.
//!
//! Objects are made from text in isl's notation. There, `p0`, `p1` and so on are parameters, and
//! any other letter before a number names the counter at that depth.

mod ast;
mod ffi;
mod scheduler;

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_uint};

use foehn_middle::affine::{Atom, Cond, Expr};

pub use self::ast::{Ast, scan};
pub use self::ffi::limited;
use self::ffi::{Raw, Value, c_string, call, context, count, failure, object, owned, truth};
pub use self::scheduler::{Tree, schedule};
use crate::Result;

const PARAM: c_int = 1;
const IN: c_int = 2;
const OUT: c_int = 3;

object!(
    /// Tuples of integers, of any names and lengths.
    Set, isl_union_set_free, isl_union_set_copy
);
object!(
    /// Pairs of such tuples.
    Map, isl_union_map_free, isl_union_map_copy
);
object!(
    /// Tuples of one name and length.
    Uniform, isl_set_free, isl_set_copy
);
object!(Point, isl_point_free);
object!(Flow, isl_union_flow_free);
object!(UniformMap, isl_map_free);

macro_rules! operations {
    ($owner:ident: $($(#[$doc:meta])* $name:ident($($other:ident: $ty:ty),*) -> $result:ident = $function:ident;)*) => {
        impl $owner {$(
            $(#[$doc])*
            pub fn $name(&self, $($other: &$ty),*) -> $result {
                $result(call!($function(self.copy() $(, $other.copy())*) -> Raw))
            }
        )*}
    };
}

operations! { Set:
    union(other: Set) -> Set = isl_union_set_union;
    intersect(other: Set) -> Set = isl_union_set_intersect;
    subtract(other: Set) -> Set = isl_union_set_subtract;
    apply(map: Map) -> Set = isl_union_set_apply;
    coalesce() -> Set = isl_union_set_coalesce;
    lexmin() -> Set = isl_union_set_lexmin;
    /// Every tuple of the names that it holds.
    universe() -> Set = isl_union_set_universe;
    /// The tuples that it holds for some value of the parameters.
    for_any_params() -> Set = isl_union_set_project_out_all_params;
    /// The parameters for which it holds a tuple.
    params() -> Uniform = isl_union_set_params;
    given(params: Uniform) -> Set = isl_union_set_intersect_params;
    /// It must hold a tuple.
    uniform() -> Uniform = isl_set_from_union_set;
    identity() -> Map = isl_union_set_identity;
    times(other: Set) -> Map = isl_union_map_from_domain_and_range;
}

operations! { Map:
    union(other: Map) -> Map = isl_union_map_union;
    intersect(other: Map) -> Map = isl_union_map_intersect;
    subtract(other: Map) -> Map = isl_union_map_subtract;
    /// This map, and then the other.
    then(other: Map) -> Map = isl_union_map_apply_range;
    reverse() -> Map = isl_union_map_reverse;
    from(domain: Set) -> Map = isl_union_map_intersect_domain;
    to(range: Set) -> Map = isl_union_map_intersect_range;
    domain() -> Set = isl_union_map_domain;
    range() -> Set = isl_union_map_range;
    coalesce() -> Map = isl_union_map_coalesce;
    /// Each second tuple minus its first.
    deltas() -> Set = isl_union_map_deltas;
    /// Its pairs, each as one tuple.
    wrap() -> Set = isl_union_map_wrap;
    /// From each pair to its first tuple.
    firsts() -> Map = isl_union_map_domain_map;
    /// From each pair to its second tuple.
    seconds() -> Map = isl_union_map_range_map;
}

operations! { Uniform:
    complement() -> Uniform = isl_set_complement;
    union(other: Uniform) -> Uniform = isl_set_union;
    intersect(other: Uniform) -> Uniform = isl_set_intersect;
    coalesce() -> Uniform = isl_set_coalesce;
}

/// Declares the parameters that a text mentions.
pub fn declared(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let params: BTreeSet<usize> =
        words.filter_map(|it| it.strip_prefix('p')?.parse().ok()).collect();
    let names = commas(params.iter().map(|it| format!("p{it}")));
    if params.is_empty() { text.into() } else { format!("[{names}] -> {text}") }
}

pub fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `x0, x1, x2`
pub fn counters(letter: char, count: usize) -> String {
    commas((0..count).map(|depth| format!("{letter}{depth}")))
}

/// An expression in isl's notation, with this letter for its counters.
pub fn formula(expr: &Expr, letter: char) -> String {
    let each = |all: &[Expr]| commas(all.iter().map(|it| formula(it, letter)));
    expr.spell(&|atom| match atom {
        Atom::Counter(depth) => format!("{letter}{depth}"),
        Atom::Param(index) => format!("p{index}"),
        Atom::Floor(x, divisor) => format!("(floor(({})/{divisor}))", formula(x, letter)),
        Atom::Mod(x, divisor) => format!("(({}) mod {divisor})", formula(x, letter)),
        Atom::Min(all) => format!("(min({}))", each(all)),
        Atom::Max(all) => format!("(max({}))", each(all)),
        Atom::Select(condition, x, y) => {
            let [x, y] = [x, y].map(|it| formula(it, letter));
            format!("({} ? {x} : {y})", constraint(condition, letter))
        }
    })
}

pub fn constraint(condition: &Cond, letter: char) -> String {
    let joined = |all: &[Cond], word: &str| {
        let parts: Vec<_> = all.iter().map(|it| constraint(it, letter)).collect();
        format!("({})", parts.join(word))
    };
    match condition {
        Cond::NotNegative(x) => format!("0 <= {}", formula(x, letter)),
        Cond::Zero(x) => format!("0 = {}", formula(x, letter)),
        Cond::All(all) if all.is_empty() => "0 = 0".into(),
        Cond::Any(all) if all.is_empty() => "0 = 1".into(),
        Cond::All(all) => joined(all, " and "),
        Cond::Any(all) => joined(all, " or "),
    }
}

/// One element of a set, and parameters for which it is one.
pub struct Sample {
    pub params: Vec<(usize, i64)>,
    pub coordinates: Vec<i64>,
}

impl Set {
    pub fn parse(text: &str) -> Set {
        let text = c_string(&declared(&format!("{{ {text} }}")));
        Set(call!(isl_union_set_read_from_str(context(), text.as_ptr()) -> Raw))
    }

    pub fn union_of(all: impl IntoIterator<Item = Set>) -> Set {
        all.into_iter().fold(Set::parse(""), |sum, one| sum.union(&one))
    }

    pub fn is_empty(&self) -> Result<bool> {
        truth(call!(isl_union_set_is_empty(self.0) -> c_int))
    }

    /// isl's notation for its constraints, with these names for the coordinates.
    pub fn constraints(&self, names: &[String]) -> Result<String> {
        let mut set =
            call!(isl_set_reset_tuple_id(call!(isl_set_from_union_set(self.copy()) -> Raw)) -> Raw);
        for (at, name) in (0 as c_uint..).zip(names) {
            let name = c_string(name);
            set = call!(isl_set_set_dim_name(set, OUT, at, name.as_ptr()) -> Raw);
        }
        let set = Uniform(set);
        owned(call!(isl_set_to_str(set.0) -> *mut c_char))
    }

    /// Prefers parameters that are small and positive, as a person would.
    pub fn sample(&self) -> Result<Option<Sample>> {
        if self.is_empty()? {
            return Ok(None);
        }
        let mut set = self.uniform();
        let name = |at: usize| {
            let name = call!(isl_set_get_dim_name(set.0, PARAM, at as c_uint) -> *const c_char);
            ffi::borrowed(name)?.strip_prefix('p')?.parse::<usize>().ok()
        };
        let params = (0..count(call!(isl_set_dim(set.0, PARAM) -> c_int))?).map(name);
        let params: Vec<_> = params.collect::<Option<_>>().ok_or_else(failure)?;
        let rank = count(call!(isl_set_dim(set.0, OUT) -> c_int))?;
        for at in 0..params.len() as c_uint {
            let low = call!(isl_set_lower_bound_si(set.copy(), PARAM, at, 1 as c_int) -> Raw);
            let low = Uniform(low);
            if !low.is_empty()? {
                set = low;
            }
        }
        let point = Point(call!(isl_set_sample_point(set.copy()) -> Raw));
        let read = |kind: c_int, at: usize| {
            let value = call!(isl_point_get_coordinate_val(point.0, kind, at as c_int) -> Raw);
            Value(value).integer()?.ok_or_else(failure)
        };
        let params = params.iter().enumerate().map(|(at, &index)| Ok((index, read(PARAM, at)?)));
        Ok(Some(Sample {
            params: params.collect::<Result<_>>()?,
            coordinates: (0..rank).map(|at| read(OUT, at)).collect::<Result<_>>()?,
        }))
    }
}

impl Uniform {
    pub fn of_params(condition: &Cond) -> Uniform {
        let text = c_string(&declared(&format!("{{ : {} }}", constraint(condition, 'x'))));
        Uniform(call!(isl_set_read_from_str(context(), text.as_ptr()) -> Raw))
    }

    pub fn is_empty(&self) -> Result<bool> {
        truth(call!(isl_set_is_empty(self.0) -> c_int))
    }

    /// The greatest value of a coordinate for any parameters, if there is one.
    pub fn bound(&self, position: usize) -> Result<Option<i64>> {
        Value(call!(isl_set_dim_max_val(self.copy(), position as c_int) -> Raw)).integer()
    }

    /// Whether a coordinate has a least and a greatest value, once the parameters are fixed.
    pub fn is_bounded(&self, position: usize) -> Result<bool> {
        let (at, rank) = (position as c_uint, count(call!(isl_set_dim(self.0, OUT) -> c_int))?);
        let after = (rank - position - 1) as c_uint;
        let head = call!(isl_set_project_out(self.copy(), OUT, at + 1, after) -> Raw);
        let alone = Uniform(call!(isl_set_project_out(head, OUT, 0 as c_uint, at) -> Raw));
        truth(call!(isl_set_is_bounded(alone.0) -> c_int))
    }
}

/// Where each read gets its value.
pub struct Sources {
    /// From a write to the reads that may see it.
    pub pairs: Map,
    /// From a read to its cell, where it may see what was there before.
    pub unwritten: Map,
}

impl Map {
    pub fn parse(text: &str) -> Map {
        let text = c_string(&declared(&format!("{{ {text} }}")));
        Map(call!(isl_union_map_read_from_str(context(), text.as_ptr()) -> Raw))
    }

    pub fn union_of(all: impl IntoIterator<Item = Map>) -> Map {
        all.into_iter().fold(Map::parse(""), |sum, one| sum.union(&one))
    }

    pub fn is_empty(&self) -> Result<bool> {
        truth(call!(isl_union_map_is_empty(self.0) -> c_int))
    }

    /// One step or more. It may hold more pairs than that.
    pub fn closure(&self) -> Map {
        let exact = std::ptr::null_mut::<c_int>();
        Map(call!(isl_union_map_transitive_closure(self.copy(), exact) -> Raw))
    }

    /// Takes accesses, from instances to cells. Each of `self` is paired with the accesses among
    /// `sources` to the same cell that come before it in `order`, back to the last of `kills`.
    pub fn sources(&self, sources: &Map, kills: &Map, order: &Map) -> Sources {
        let certain = sources.intersect(kills);
        let mut info = call!(isl_union_access_info_from_sink(self.copy()) -> Raw);
        info = call!(isl_union_access_info_set_must_source(info, certain.copy()) -> Raw);
        let (others, kills) = (sources.subtract(&certain), kills.subtract(&certain));
        info = call!(isl_union_access_info_set_may_source(info, others.copy()) -> Raw);
        info = call!(isl_union_access_info_set_kill(info, kills.copy()) -> Raw);
        info = call!(isl_union_access_info_set_schedule_map(info, order.copy()) -> Raw);
        let flow = Flow(call!(isl_union_access_info_compute_flow(info) -> Raw));
        Sources {
            pairs: Map(call!(isl_union_flow_get_may_dependence(flow.0) -> Raw)).coalesce(),
            unwritten: Map(call!(isl_union_flow_get_may_no_source(flow.0) -> Raw)),
        }
    }

    /// isl's notation, with these names for the coordinates of the two tuples.
    pub fn spell(&self, first: &[String], second: &[String]) -> Result<String> {
        let mut map = call!(isl_map_from_union_map(self.copy()) -> Raw);
        for (kind, names) in [(IN, first), (OUT, second)] {
            for (at, name) in (0 as c_uint..).zip(names) {
                let name = c_string(name);
                map = call!(isl_map_set_dim_name(map, kind, at, name.as_ptr()) -> Raw);
            }
        }
        let map = UniformMap(map);
        owned(call!(isl_map_to_str(map.0) -> *mut c_char))
    }
}

impl std::fmt::Display for Set {
    /// Writes nothing for the result of a failure, which then fails to parse.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&owned(call!(isl_union_set_to_str(self.0) -> *mut c_char)).unwrap_or_default())
    }
}

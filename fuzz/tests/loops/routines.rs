//! Random loop nests as real C has them: on pointers that may overlap, with flat subscripts, and
//! with integers of every type. `routines.c` calls them.

use fastrand::Rng;

use crate::nests::{Nest, pick};

const TYPES: [&str; 12] = [
    "int",
    "int",
    "long",
    "unsigned",
    "size_t",
    "short",
    "unsigned short",
    "signed char",
    "uint8_t",
    "int64_t",
    "uint32_t",
    "long long",
];

/// A function named `KERNEL`. It puts `IN` around each element and `TICK` into each loop.
pub fn random(rng: &mut Rng) -> Nest {
    let mut text =
        "void KERNEL(long n0, long m0, long w0, unsigned *p, unsigned *q, unsigned **r, \
        const struct extra *x) {\nconst int on = x != 0;\n"
            .to_owned();
    for name in ["n", "m", "w"] {
        text += &format!("const {} {name} = {name}0;\n", pick(rng, &TYPES));
    }
    let mut nest = Nest::starting_with(text + "#pragma scop\n");
    for _ in 0..rng.u8(1..3) {
        for_loop(&mut nest, rng, &[]);
    }
    nest.text += "#pragma endscop\n}\n";
    nest
}

fn perhaps_cast(rng: &mut Rng, value: String) -> String {
    if rng.u8(..6) == 0 { format!("({})({value})", pick(rng, &TYPES)) } else { value }
}

fn for_loop(nest: &mut Nest, rng: &mut Rng, outer: &[&'static str]) {
    let (name, ty) = (["i", "j"][outer.len()], pick(rng, &TYPES));
    let end = pick(rng, &["n", "m", "n", "m", "n - 1", "m + 1u", "n / 2", "m + sizeof(short)"]);
    let end = perhaps_cast(rng, end.into());
    let head = match rng.u8(..8) {
        0 => format!("{end}; {name} > 0; {name}--"),
        1 => format!("({} + 1) % 2; {name} < {end}; {name} += 2", outer.first().unwrap_or(&"m")),
        2 => format!("n - 3; {name} < {end}; {name}++"),
        _ => format!("{}; {name} < {end}; {name}++", rng.u8(..2)),
    };
    nest.open_loop(name, &format!("for ({ty} {name} = {head}) {{ TICK\n"));
    let counters = [outer, &[name]].concat();
    for _ in 0..if nest.statements.len() < 2 { rng.u8(1..3) } else { 1 } {
        if outer.is_empty() && rng.u8(..4) > 0 {
            for_loop(nest, rng, &counters)
        } else {
            statement(nest, rng, &counters)
        }
    }
    nest.text += "}\n";
}

fn column(rng: &mut Rng, counters: &[&str]) -> String {
    let own = counters[counters.len() - 1];
    let value = format!("{own}{}", pick(rng, &["", "", "", "", " + 1", " - 1", " + 250", " / 2"]));
    perhaps_cast(rng, value)
}

fn flat(rng: &mut Rng, counters: &[&str], pitch: &str) -> String {
    let (row, column) = (pick(rng, &["i", "i", "i", "(i + 1)", "(i - 1)"]), column(rng, counters));
    match rng.u8(..10) {
        0 => column,
        1 => format!("{row} * {pitch} + {column} - {pitch}"),
        2 => format!("{column} + {pitch} * {row}"),
        _ => format!("{row} * {pitch} + {column}"),
    }
}

fn cell(rng: &mut Rng, counters: &[&str]) -> String {
    match rng.u8(..8) {
        0 => format!("IN(IN(r[i])[{}])", column(rng, counters)),
        1..=4 => format!("IN(p[{}])", flat(rng, counters, "w")),
        5 => format!("IN(q[{}])", flat(rng, counters, "40")),
        _ => format!("IN(q[{}])", column(rng, counters)),
    }
}

/// Unsigned arithmetic is exact, and this mixing shows any change of order.
fn statement(nest: &mut Nest, rng: &mut Rng, counters: &[&'static str]) {
    let [target, x] = [(); 2].map(|()| cell(rng, counters));
    let (ty, column, at) = (pick(rng, &TYPES), column(rng, counters), flat(rng, counters, "w"));
    let (text, count) = match rng.u8(..9) {
        0 => (format!("if (on && i < x->n) {target} = 3 * IN(x->v[{column}]) + 1;"), 1),
        1 => (format!("if ({column} < m - 2) {target} = 5 * {x} + 2;"), 1),
        2 => (format!("{{ {ty} at = {at};\nIN(p[at]) = 3 * {x} + at; }}"), 2),
        3 => (format!("{{ unsigned *row = p + i * w;\nIN(row[{column}]) = 3 * {x} + 1; }}"), 1),
        4 => (format!("{target} = 3 * {target} + 1;"), 1),
        _ => (format!("{target} = 3 * {x} + i;"), 1),
    };
    nest.add(&text, counters, count);
}

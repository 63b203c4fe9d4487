//! Random loop nests in C, and random commands for them.

use fastrand::Rng;

pub const COMMANDS: [&str; 17] = [
    "interchange",
    "reverse",
    "skew",
    "unimodular",
    "shift",
    "fuse",
    "fission",
    "move",
    "peel",
    "cut",
    "stripmine",
    "tile",
    "privatize",
    "contract",
    "unroll",
    "parallel",
    "vectorize",
];

pub struct Nest {
    /// A function named `KERNEL`.
    pub text: String,
    /// For each statement, the counters around it.
    pub statements: Vec<Vec<&'static str>>,
    /// Where a loop follows another: the last statement of the first, and their counter.
    seams: Vec<(usize, &'static str)>,
}

pub fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

fn subscript(rng: &mut Rng, counters: &[&str], own: usize) -> String {
    let usual = counters.get(own).or(counters.last()).copied().unwrap_or("0");
    let any = |rng: &mut Rng| if counters.is_empty() { "n" } else { pick(rng, counters) };
    match rng.u8(..16) {
        0..=8 => format!("32 + {usual}"),
        9..=11 => format!("{} + {usual}", rng.u8(30..35)),
        12 => format!("32 + {}", any(rng)),
        13 => format!("32 + {usual} - {}", any(rng)),
        14 => format!("32 + {usual} / 2"),
        _ => format!("{usual} * {usual} % 7"),
    }
}

fn cell(rng: &mut Rng, counters: &[&str]) -> String {
    match pick(rng, &["A", "A", "B", "B", "V", "s"]) {
        "s" => "s".into(),
        "V" => format!("V[{}]", subscript(rng, counters, 1)),
        name => format!("{name}[{}][{}]", subscript(rng, counters, 0), subscript(rng, counters, 1)),
    }
}

impl Nest {
    pub fn starting_with(text: String) -> Nest {
        Nest { text, statements: Vec::new(), seams: Vec::new() }
    }

    pub fn open_loop(&mut self, counter: &'static str, head: &str) {
        if self.text.ends_with("\n}\n") {
            self.seams.push((self.statements.len(), counter));
        }
        self.text += head;
    }

    /// Adds code that has `count` statements.
    pub fn add(&mut self, code: &str, counters: &[&'static str], count: usize) {
        self.text += &format!("{code}\n");
        self.statements.extend(vec![counters.to_vec(); count]);
    }

    /// A function of `n` and `m`, on the globals `A`, `B`, `V` and `s`. `nests.c` calls it.
    pub fn random(rng: &mut Rng) -> Nest {
        let head = "void KERNEL(int n, int m) {\nint i, j, k;\n#pragma scop\n";
        let mut nest = Nest::starting_with(head.into());
        for _ in 0..rng.u8(1..3) {
            nest.for_loop(rng, &[]);
        }
        nest.text += "#pragma endscop\n}\n";
        nest
    }

    fn for_loop(&mut self, rng: &mut Rng, outer: &[&'static str]) {
        let name = ["i", "j", "k"][outer.len()];
        let (first, end) = match (rng.u8(..6), outer.last()) {
            (0, Some(&outer)) => (outer, "n"),
            (1, Some(&outer)) => ("0", outer),
            _ => (pick(rng, &["0", "1"]), pick(rng, &["n", "m"])),
        };
        let head = match rng.u8(..8) {
            0 => format!("for ({name} = {end} - 1; {name} >= {first}; {name}--) {{\n"),
            1 => format!("for ({name} = {first}; {name} < {end}; {name} += 2) {{\n"),
            _ => format!("for ({name} = {first}; {name} < {end}; {name}++) {{\n"),
        };
        self.open_loop(name, &head);
        let counters = [outer, &[name]].concat();
        for _ in 0..if self.statements.len() < 2 { rng.u8(1..3) } else { 1 } {
            if rng.usize(..4) > counters.len() {
                self.for_loop(rng, &counters)
            } else {
                self.statement(rng, &counters)
            }
        }
        self.text += "}\n";
    }

    /// Unsigned arithmetic is exact, and this mixing shows any change of order.
    fn statement(&mut self, rng: &mut Rng, counters: &[&'static str]) {
        let ([target, x, y], counter) =
            ([(); 3].map(|()| cell(rng, counters)), pick(rng, counters));
        let (code, count) = match rng.u8(..10) {
            0 => (format!("if ({counter} + {} < n) {target} = 3 * {x} + 1;", counters[0]), 1),
            1 => (format!("if ({y} & 4) {target} = 5 * {x} + 2;"), 1),
            2 | 3 => (format!("s = {x} + {counter};\n{target} = s * s + 7;"), 2),
            4 => (format!("{{ unsigned t = {x} + 1;\n{target} = t * t; }}"), 2),
            5 => (format!("{target} = 3 * {target} + {x};"), 1),
            _ => (format!("{target} = 3 * {x} + {y} + {counter};"), 1),
        };
        self.add(&code, counters, count);
    }

    /// It need not make sense: earlier lines may have renamed what it names.
    pub fn line(&self, rng: &mut Rng, command: &str) -> String {
        let [own, other] = [(); 2].map(|()| rng.usize(..self.statements.len()));
        let (counters, half) =
            (&self.statements[own], pick(rng, &["", "", "", "", "", "", "a", "b"]));
        let (s, z) = (format!("S{}{half}", own + 1), format!("S{}", other + 1));
        let (at, small) = (rng.usize(..counters.len()), rng.i8(-2..3));
        let (x, y) = (counters[at], counters[(at + 1) % counters.len()]);
        let (size, strips) = (rng.u8(2..5), pick(rng, &["", "", "", "_tile"]));
        let rest = match command {
            "interchange" => format!("{s}.{x}{strips} {s}.{y}"),
            "skew" => format!("{s}.{y} by {small} * {x}"),
            "unimodular" => format!(
                "{s}.{x} {s}.{y} by {}",
                pick(rng, &["[1 1] [0 1]", "[1 1] [1 0]", "[2 1] [1 1]", "[0 -1] [1 0]"])
            ),
            "shift" => format!("{s}.{x} by {} for {s}", pick(rng, &["1", "-1", "2", "n", "m - 1"])),
            "fuse" if !self.seams.is_empty() => {
                let (last, x) = pick(rng, &self.seams);
                format!("S{last}.{x} S{}.{x}", last + 1)
            }
            "fuse" => format!("{s}.{x} {z}.{x}"),
            "fission" if rng.bool() => format!("{s}.{x} before {s}"),
            "move" => format!(
                "{s} {} {z}{}",
                pick(rng, &["before", "after"]),
                pick(rng, &["", "", ".i", ".j"])
            ),
            "peel" => format!("{s}.{x} {} {}", pick(rng, &["first", "last"]), size - 1),
            "cut" => format!(
                "{s}.{x} where {}",
                pick(rng, &["2 * i < n", "i % 2 = 0", "j <= i", "i >= 3"])
            ),
            "stripmine" | "unroll" => format!("{s}.{x} by {size}"),
            "tile" => format!("{s}.{x} {s}.{y} by {size} 3"),
            "privatize" => pick(rng, &["s", "s", "s in i", "s in j", "V", "B"]).into(),
            "contract" => format!(
                "{} dimension {} to {}",
                pick(rng, &["t", "t", "s", "A", "B", "V"]),
                rng.u8(1..3),
                size - 1
            ),
            _ => format!("{s}.{x}{strips}"),
        };
        format!("{command} {rest}\n")
    }
}

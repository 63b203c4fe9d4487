//! Random tensor programs, and their meaning on dense arrays by the rules of the manual.

use std::collections::BTreeMap;

use fastrand::Rng;

const INDICES: [char; 4] = ['i', 'j', 'k', 'l'];

/// Each index ranges over one of two sizes, so that a mode can meet several indices.
fn size_class(index: char) -> usize {
    usize::from(index == 'l')
}

pub enum Expr {
    Read(usize, Vec<char>),
    Number(i32),
    /// Each term with whether it is subtracted.
    Sum(Vec<(bool, Expr)>),
    Product(Vec<Expr>),
    /// By a dense tensor of powers of two, which keeps every result exact.
    Quotient(Box<Expr>, Box<Expr>),
}

pub struct Tensor {
    pub name: String,
    pub classes: Vec<usize>,
    pub format: String,
    pub is_divisor: bool,
    /// With the indices of its left side, unless it is an input.
    pub definition: Option<(Vec<char>, Expr)>,
}

pub struct Case {
    pub tensors: Vec<Tensor>,
}

/// By rows.
pub struct Dense {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

impl Case {
    pub fn new(rng: &mut Rng) -> Case {
        let mut case = Case { tensors: Vec::new() };
        for _ in 0..rng.usize(1..=2) {
            let mut value = case.expr(rng, 2);
            let mut kept = value.indices();
            rng.shuffle(&mut kept);
            kept.truncate(rng.choice([0, 1, 1, 2, 2, 2, 3, 3]).unwrap());
            if rng.u8(..8) == 0 {
                let own = kept[..rng.usize(..=kept.len())].to_vec();
                let divisor = case.add(rng, &own, None);
                (case.tensors[divisor].is_divisor, case.tensors[divisor].format) =
                    (true, "dense".into());
                value = Expr::Quotient(Box::new(value), Box::new(Expr::Read(divisor, own)));
            }
            if (1..=2).contains(&kept.len()) && rng.u8(..4) == 0 {
                kept.insert(rng.usize(..=kept.len()), kept[rng.usize(..kept.len())]);
            }
            case.add(rng, &kept, Some((kept.clone(), value)));
        }
        case
    }

    fn add(
        &mut self,
        rng: &mut Rng,
        indices: &[char],
        definition: Option<(Vec<char>, Expr)>,
    ) -> usize {
        let name = char::from(b'A' + self.tensors.len() as u8).to_string();
        let (classes, format) =
            (indices.iter().map(|&it| size_class(it)).collect(), format(rng, indices.len()));
        self.tensors.push(Tensor { name, classes, format, is_divisor: false, definition });
        self.tensors.len() - 1
    }

    fn expr(&mut self, rng: &mut Rng, depth: usize) -> Expr {
        let count = rng.usize(2..=3);
        match rng.u8(..10) {
            0..=2 if depth > 0 => Expr::Sum(
                (0..count).map(|_| (rng.u8(..4) == 0, self.expr(rng, depth - 1))).collect(),
            ),
            3..=8 if depth == 2 => Expr::Product((0..count).map(|_| self.expr(rng, 1)).collect()),
            3..=4 if depth == 1 => Expr::Product((0..2).map(|_| self.expr(rng, 0)).collect()),
            9 if depth < 2 => Expr::Number(rng.i32(-2..=3)),
            _ => self.read(rng),
        }
    }

    fn read(&mut self, rng: &mut Rng) -> Expr {
        let known = rng.usize(..2 * self.tensors.len() + 1);
        let is_likely = |it: &&Tensor| it.definition.is_some() || known.is_multiple_of(2);
        if let Some(tensor) = self.tensors.get(known).filter(is_likely).filter(|it| !it.is_divisor)
        {
            let index = |&class: &usize| if class == 0 { INDICES[rng.usize(..3)] } else { 'l' };
            return Expr::Read(known, tensor.classes.iter().map(index).collect());
        }
        let mut indices = INDICES.to_vec();
        rng.shuffle(&mut indices[..if known.is_multiple_of(3) { 4 } else { 3 }]);
        indices.truncate(rng.choice([0, 1, 1, 2, 2, 2, 2, 3, 3]).unwrap());
        Expr::Read(self.add(rng, &indices, None), indices)
    }

    pub fn text(&self) -> String {
        let statement = |(number, tensor): (usize, &Tensor)| {
            let (kept, value) = tensor.definition.as_ref()?;
            Some(format!(
                "{} = {}\n",
                self.spell(&Expr::Read(number, kept.clone())),
                self.spell(value)
            ))
        };
        self.tensors.iter().enumerate().filter_map(statement).collect()
    }

    fn spell(&self, expr: &Expr) -> String {
        match expr {
            Expr::Read(tensor, indices) if indices.is_empty() => self.tensors[*tensor].name.clone(),
            Expr::Read(tensor, indices) => {
                let list: Vec<_> = indices.iter().map(char::to_string).collect();
                format!("{}({})", self.tensors[*tensor].name, list.join(","))
            }
            Expr::Number(number) => format!("{number}.0"),
            Expr::Sum(terms) => {
                let term = |(minus, it): &(bool, Expr)| {
                    format!("{} {}", if *minus { '-' } else { '+' }, self.spell(it))
                };
                format!(
                    "({})",
                    terms.iter().map(term).collect::<Vec<_>>().join(" ").trim_start_matches("+ ")
                )
            }
            Expr::Product(factors) => {
                factors.iter().map(|it| self.spell(it)).collect::<Vec<_>>().join(" * ")
            }
            Expr::Quotient(x, y) => format!("{} / {}", self.spell(x), self.spell(y)),
        }
    }

    /// Random inputs of small whole numbers, and the results that follow from them.
    pub fn values(&self, rng: &mut Rng) -> Vec<Dense> {
        let sizes = [(); 2].map(|()| rng.choice([0, 1, 2, 3, 4, 4, 5, 5, 6, 7, 9]).unwrap());
        let mut all = Vec::new();
        for tensor in &self.tensors {
            let shape: Vec<_> = tensor.classes.iter().map(|&class| sizes[class]).collect();
            let density = rng.choice([0.0, 0.1, 0.3, 0.3, 0.5, 0.5, 0.8, 1.0]).unwrap();
            let value = |at: Vec<usize>| match &tensor.definition {
                Some((kept, value)) => {
                    let bound: BTreeMap<_, _> = kept.iter().copied().zip(at.clone()).collect();
                    let is_on_diagonal = kept.iter().map(|index| bound[index]).eq(at);
                    if is_on_diagonal { value.eval(&bound, &all, sizes) } else { 0.0 }
                }
                None if tensor.is_divisor => rng.choice([0.5, -2.0, 4.0]).unwrap(),
                None if rng.f64() < density || at.is_empty() => {
                    rng.choice([-2.0, -1.0, 1.0, 3.0]).unwrap()
                }
                None => 0.0,
            };
            let values = points(&shape).into_iter().map(value).collect();
            all.push(Dense { shape, values });
        }
        all
    }
}

/// Any levels that can hold any tensor, in any order.
fn format(rng: &mut Rng, rank: usize) -> String {
    let (mut levels, mut modes) = (Vec::new(), Vec::from_iter((0..rank).map(|it| it.to_string())));
    if rank == 0 {
        return "dense".into();
    }
    if rng.bool() {
        rng.shuffle(&mut modes);
    }
    let is_dense = rng.u8(..4) == 0;
    for _ in 0..rank {
        let choices = if levels.last().is_none_or(|it| *it == "dense") { 3 } else { 5 };
        let level =
            ["dense", "compressed", "compressed", "singleton", "singleton"][rng.usize(..choices)];
        levels.push(if is_dense { "dense" } else { level });
    }
    format!("{}:{}", levels.join(","), modes.join(","))
}

/// Every index of a shape, by rows.
pub fn points(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![Vec::new()], |all, &length| {
        all.iter().flat_map(|it| (0..length).map(move |next| [it, &[next][..]].concat())).collect()
    })
}

impl Expr {
    fn indices(&self) -> Vec<char> {
        let all: Vec<_> = match self {
            Expr::Read(_, indices) => indices.clone(),
            Expr::Number(_) => Vec::new(),
            Expr::Sum(terms) => terms.iter().flat_map(|it| it.1.indices()).collect(),
            Expr::Product(factors) => factors.iter().flat_map(Expr::indices).collect(),
            Expr::Quotient(dividend, _) => dividend.indices(),
        };
        INDICES.into_iter().filter(|it| all.contains(it)).collect()
    }

    /// An index that is not bound is summed over the smallest product, or read, that has all its uses.
    fn eval(&self, bound: &BTreeMap<char, usize>, tensors: &[Dense], sizes: [usize; 2]) -> f64 {
        let is_summed_here = |index: &char| match self {
            Expr::Read(_, indices) => indices.contains(index),
            Expr::Product(factors) => {
                factors.iter().filter(|it| it.indices().contains(index)).count() > 1
            }
            _ => false,
        };
        if let Some(index) =
            INDICES.into_iter().find(|it| !bound.contains_key(it) && is_summed_here(it))
        {
            let with = |value| bound.clone().into_iter().chain([(index, value)]).collect();
            return (0..sizes[size_class(index)])
                .map(|it| self.eval(&with(it), tensors, sizes))
                .sum();
        }
        let eval = |it: &Expr| it.eval(bound, tensors, sizes);
        match self {
            Expr::Read(tensor, indices) => {
                let Dense { shape, values } = &tensors[*tensor];
                values[indices
                    .iter()
                    .zip(shape)
                    .fold(0, |at, (index, length)| at * length + bound[index])]
            }
            Expr::Number(number) => f64::from(*number),
            Expr::Sum(terms) => {
                terms.iter().map(|(minus, it)| if *minus { -eval(it) } else { eval(it) }).sum()
            }
            Expr::Product(factors) => factors.iter().map(eval).product(),
            Expr::Quotient(x, y) => eval(x) / eval(y),
        }
    }
}

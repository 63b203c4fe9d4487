//! A region as sets and relations: its instances, and the cells that they touch.

use foehn_middle::affine::{Access, Array, Cell, Expr, Region, Role, Writes};
use foehn_middle::source::Span;

use crate::Result;
use crate::isl::{Map, Sample, Set, Uniform, commas, constraint, counters, formula};
use crate::tree::{Header, Leaf, Node};

#[derive(Clone)]
pub struct Model {
    pub params: Vec<String>,
    /// The parameters for which the new loops run.
    pub context: Uniform,
    pub arrays: Vec<Array>,
    /// For each array, the one in the region that it stands for.
    pub origins: Vec<usize>,
    pub statements: Vec<Statement>,
    /// Values that must reach the user's arrays, though temporaries took their place.
    pub exports: Vec<Export>,
}

#[derive(Clone)]
pub struct Statement {
    pub name: String,
    pub span: Span,
    pub counters: Vec<String>,
    pub instances: Set,
    pub accesses: Vec<Access>,
    /// The statement of the region that it runs, and the values of that one's counters.
    pub origin: usize,
    pub arguments: Vec<Expr>,
}

/// After these instances, what an access has written is copied to `cell`.
#[derive(Clone)]
pub struct Export {
    pub statement: usize,
    pub access: usize,
    pub instances: Set,
    pub cell: Cell,
}

impl Model {
    pub fn of(region: &Region) -> Result<Model> {
        let context = Uniform::of_params(&region.context);
        let statements = region.statements.iter().enumerate().map(|(index, it)| {
            let (rank, domain) = (it.loops.len(), constraint(&it.domain, 'x'));
            let instances = Set::parse(&format!("S{index}[{}] : {domain}", counters('x', rank)));
            Statement {
                name: it.name.clone(),
                span: it.span,
                counters: it.loops.iter().map(|counter| counter.name.clone()).collect(),
                instances: instances.given(&context).coalesce(),
                accesses: it.accesses.clone(),
                origin: index,
                arguments: (0..rank).map(Expr::counter).collect(),
            }
        });
        Ok(Model {
            params: region.params.clone(),
            arrays: region.arrays.clone(),
            origins: (0..region.arrays.len()).collect(),
            statements: statements.collect(),
            exports: Vec::new(),
            context,
        })
    }

    /// The schedule that the source spells.
    pub fn source_order(&self, region: &Region) -> Vec<Node> {
        let mut tree = Vec::new();
        let mut open: &[_] = &[];
        for (index, statement) in region.statements.iter().enumerate() {
            let shared = open.iter().zip(&statement.loops).take_while(|(x, y)| x == y).count();
            let (mut body, mut rows) = (&mut tree, Vec::new());
            for (depth, counter) in statement.loops.iter().enumerate() {
                if depth >= shared {
                    body.push(Node::Loop(Header::new(&counter.name), Vec::new()));
                }
                let Some(Node::Loop(_, inner)) = body.last_mut() else {
                    unreachable!("the last node at this depth is an open loop")
                };
                body = inner;
                rows.push(Expr::counter(depth) * if counter.is_falling { -1 } else { 1 });
            }
            body.push(Node::Leaf(self.leaf(index, rows)));
            open = &statement.loops;
        }
        tree
    }

    pub fn leaf(&self, statement: usize, rows: Vec<Expr>) -> Leaf {
        let Statement { name, counters, instances, .. } = self.statements[statement].clone();
        Leaf { name, statement, rank: counters.len(), instances, rows }
    }

    pub fn add_temporary(&mut self, like: usize, rank: usize) -> usize {
        let name = self.arrays[like].name.clone();
        self.arrays.push(Array { name, rank, role: Role::Temporary });
        self.origins.push(self.origins[like]);
        self.arrays.len() - 1
    }

    /// From each instance of a statement to a cell.
    pub fn touches(&self, statement: usize, cell: &Cell) -> Map {
        let subscripts = cell.subscripts.iter().enumerate().map(|(at, subscript)| {
            subscript.as_ref().map_or(format!("any{at}"), |it| formula(it, 'x'))
        });
        let it = &self.statements[statement];
        let tuple = format!("S{statement}[{}]", counters('x', it.counters.len()));
        Map::parse(&format!("{tuple} -> A{}[{}]", cell.array, commas(subscripts)))
            .from(&it.instances)
    }

    /// Every access to an array, with its statement.
    pub fn accesses(&self, array: usize) -> impl Iterator<Item = (usize, &Access)> {
        let all = self.statements.iter().enumerate();
        all.flat_map(|(index, it)| it.accesses.iter().map(move |access| (index, access)))
            .filter(move |(_, access)| access.cell.array == array)
    }

    pub fn relation(&self, array: usize, is_chosen: impl Fn(&Access) -> bool) -> Map {
        let chosen = self.accesses(array).filter(|(_, access)| is_chosen(access));
        Map::union_of(chosen.map(|(index, access)| self.touches(index, &access.cell))).coalesce()
    }

    pub fn reads(&self, array: usize) -> Map {
        self.relation(array, |it| it.reads)
    }

    pub fn writes(&self, array: usize) -> Map {
        self.relation(array, |it| it.writes != Writes::Never)
    }

    /// The writes that surely replace a value.
    pub fn kills(&self, array: usize) -> Map {
        self.relation(array, |it| it.writes == Writes::Always && it.cell.exact().is_some())
    }

    pub fn is_written(&self, array: usize) -> bool {
        self.accesses(array).any(|(_, access)| access.writes != Writes::Never)
    }

    /// The statements that touch an array.
    pub fn users(&self, array: usize) -> Vec<usize> {
        let mut users: Vec<_> = self.accesses(array).map(|(statement, _)| statement).collect();
        users.dedup();
        users
    }

    /// `S1(i = 0, j = 3)`
    pub fn instance(&self, statement: usize, values: &[i64]) -> String {
        let Statement { name, counters, .. } = &self.statements[statement];
        let each = counters.iter().zip(values).map(|(name, value)| format!("{name} = {value}"));
        if counters.is_empty() { name.clone() } else { format!("{name}({})", commas(each)) }
    }

    /// `A[0][3]`
    pub fn cell(&self, array: usize, subscripts: &[i64]) -> String {
        subscripts.iter().fold(self.arrays[array].name.clone(), |all, one| format!("{all}[{one}]"))
    }

    /// `with N = 4, ` or nothing.
    pub fn setting(&self, sample: &Sample) -> String {
        let mut known: Vec<_> =
            sample.params.iter().filter(|it| it.0 < self.params.len()).collect();
        known.sort();
        let each = known.iter().map(|(index, value)| format!("{} = {value}", self.params[*index]));
        if known.is_empty() { String::new() } else { format!("with {}, ", commas(each)) }
    }
}

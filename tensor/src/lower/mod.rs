//! Spells a contraction out as loops that walk the levels of all its operands together.

mod levels;
mod target;

use foehn_middle::loops::{Index, Var};

use super::nest::*;
use super::plan::Contraction;
use super::*;

/// Each sparse level must be reached after the levels above it.
pub(super) fn lower(program: &Program, contraction: &Contraction, order: &[IndexId]) -> Nest {
    let (target, reads) = (program.levels(contraction.target), contraction.value.reads());
    let value = contraction.value.numbered();
    let cursor = |(&number, read): (&ReadId, &&Access)| Cursor {
        tensor: read.tensor,
        levels: program.levels(read),
        level: 0,
        positions: (Index::ZERO, 1.into()),
        presence: Condition::Always,
        is_required: value.clone().into_factors().contains(&Expr::Read(number)),
        value: None,
    };
    let cursors = PerRead::from(Vec::from_iter(value.reads().into_iter().zip(&reads).map(cursor)));
    // The leading loops that visit every element of a dense target, in its own order.
    let is_full = |&(&(_, index), &looped): &(&(Level, IndexId), &IndexId)| {
        let mut levels = cursors.iter().flat_map(|it| &it.levels);
        index == looped && levels.all(|it| it.0 == Level::Dense || it.1 != index)
    };
    let full = target.iter().zip(order).take_while(is_full).count();
    let full = if contraction.target.is_diagonal() { 0 } else { full };
    let assembly = if !program.is_dense(contraction.target) {
        order::assembly(&target, order)
    } else if contraction.adds || full > 0 || target.is_empty() {
        Assembly::InPlace
    } else {
        Assembly::Zeroed
    };
    let nest = Nest {
        target: contraction.target.tensor,
        assembly,
        vars: vec!["first".into(), "end".into()],
        sizes: Vec::new(),
        split: order::can_split(&target, order).then(|| program[order[0]].size),
        operands: distinct(reads.iter().map(|it| it.tensor)),
        body: Block::new(),
    };
    let sets_at = (assembly == Assembly::InPlace && !contraction.adds).then_some(full);
    let (loops, sum, strip) = (Vec::new(), None, None);
    let mut lowerer =
        Lowerer { program, nest, target, value, cursors, order, loops, sets_at, sum, strip };
    for index in order {
        let IndexInfo { name, size } = &program[*index];
        let (var, length) = (lowerer.var(name), lowerer.var(&format!("n{name}")));
        lowerer.nest.sizes.push((length, *size));
        lowerer.loops.push((var, length));
    }
    let body = lowerer.inside(0);
    Nest { body, ..lowerer.nest }
}

/// How far the loops so far have descended into one operand.
struct Cursor {
    tensor: TensorId,
    levels: Vec<(Level, IndexId)>,
    /// The next one.
    level: usize,
    /// Half-open, in the level above. There are several only above a singleton level.
    positions: (Index, Index),
    presence: Condition,
    /// It is a factor of the whole value, so no loop body runs without it.
    is_required: bool,
    value: Option<Var>,
}

impl Cursor {
    fn level_id(&self) -> LevelId {
        LevelId(self.tensor, self.level)
    }

    fn repeats_coordinates(&self) -> bool {
        self.levels.get(self.level + 1).is_some_and(|it| it.0 == Level::Singleton)
    }
}

struct Lowerer<'a> {
    program: &'a Program,
    nest: Nest,
    target: Vec<(Level, IndexId)>,
    value: Expr<ReadId>,
    cursors: PerRead<Cursor>,
    order: &'a [IndexId],
    /// For each depth, the variable of the index and that of its size.
    loops: Vec<(Var, Var)>,
    /// The depth at which a dense target gets its first values.
    sets_at: Option<usize>,
    /// What the innermost loops add to, if that is not the target itself.
    sum: Option<Place>,
    /// Within strips: where one starts, how wide it is, and the lane.
    strip: Option<[Var; 3]>,
}

impl Lowerer<'_> {
    fn var(&mut self, name: &str) -> Var {
        self.nest.vars.push(name.into());
        Var(self.nest.vars.len() as u32 - 1)
    }

    /// A variable for an operand's next level, such as `A_p1`.
    fn define(&mut self, block: &mut Block, read: ReadId, kind: &str, value: Integer) -> Var {
        let var = self.level_var(read, kind);
        block.push(Stmt::Let(var, value));
        var
    }

    fn level_var(&mut self, read: ReadId, kind: &str) -> Var {
        let Cursor { tensor, level, .. } = self.cursors[read];
        self.var(&format!("{}_{kind}{level}", self.program[tensor].name))
    }

    fn depth_of(&self, index: IndexId) -> usize {
        self.order.iter().position(|&it| it == index).expect("each index has a loop")
    }

    /// The value of an index, and its size.
    fn index(&self, index: IndexId) -> (Index, Index) {
        let (var, length) = self.loops[self.depth_of(index)];
        (var.into(), length.into())
    }

    /// How many loops it takes to know the coordinates of these levels.
    fn depth_for(&self, levels: &[(Level, IndexId)]) -> usize {
        levels.iter().map(|it| self.depth_of(it.1) + 1).max().unwrap_or(0)
    }

    /// What runs inside `depth` loops.
    fn inside(&mut self, depth: usize) -> Block {
        let mut block = Block::new();
        let searches = self.cursors.ids().filter(|&it| self.descend(&mut block, it, depth));
        let condition = match searches.count() {
            0 => Condition::Always,
            _ => self.presence(&self.value),
        };
        let mut body = Block::new();
        for read in self.cursors.ids() {
            self.load(&mut body, read);
        }
        body.extend(self.assemble(depth));
        block.extend(only_if(condition, body));
        block
    }

    /// Passes the levels whose indices are known. Says whether one of them took a search, as the
    /// second of `A(i,i)` does.
    fn descend(&mut self, block: &mut Block, read: ReadId, depth: usize) -> bool {
        let mut has_searched = false;
        while let Some(&(level, index)) = self.cursors[read].levels.get(self.cursors[read].level)
            && self.depth_of(index) < depth
        {
            let (index, length) = self.index(index);
            if level == Level::Dense {
                let position = match self.cursors[read].positions.0.clone() {
                    Index::ZERO => index,
                    above => {
                        let position = Integer::Index(above * length + index);
                        self.define(block, read, "p", position).into()
                    }
                };
                self.cursors[read].positions = (position.clone(), position + 1);
                self.cursors[read].level += 1;
            } else {
                let (position, end) = self.open(block, read);
                let coordinate = self.seek(block, read, (position, &end), &index, length);
                let presence = Condition::Equal(coordinate.into(), index.clone());
                self.enter(block, read, (position, end), index, presence);
                has_searched = true;
            }
        }
        has_searched
    }

    fn load(&mut self, block: &mut Block, read: ReadId) {
        let cursor = &mut self.cursors[read];
        if cursor.is_required {
            cursor.presence = Condition::Always;
        }
        if cursor.level == cursor.levels.len() && cursor.value.is_none() {
            let (tensor, presence) = (cursor.tensor, cursor.presence.clone());
            let value = Float::Load(tensor, cursor.positions.0.clone()).when(presence);
            let var = self.var(&format!("{}_value", self.program[tensor].name));
            block.push(Stmt::LetFloat(var, value));
            self.cursors[read].value = Some(var);
        }
    }

    fn presence(&self, expr: &Expr<ReadId>) -> Condition {
        let of_children = expr.children().iter().map(|child| self.presence(child));
        match expr {
            Expr::Read(read) => self.cursors[*read].presence.clone(),
            Expr::Sum(_) => Condition::any(of_children),
            _ => Condition::all(of_children),
        }
    }

    /// A product with an absent factor is zero, even if another factor is not finite.
    fn float(&self, expr: &Expr<ReadId>) -> Float {
        let term = |term: &Expr<ReadId>| match term {
            Expr::Product(_) => self.float(term).when(self.presence(term)),
            _ => self.float(term),
        };
        let times = |product, factor: &Expr<ReadId>| match factor {
            Expr::Divisor(divisor) => Float::binary('/', product, self.float(divisor)),
            _ => Float::binary('*', product, self.float(factor)),
        };
        match expr {
            Expr::Read(read) => Float::Var(self.cursors[*read].value.expect("all loops are open")),
            Expr::Number(number) => Float::Number(*number),
            Expr::Divisor(_) => times(Float::Number(1.0), expr),
            Expr::Sum(terms) => {
                terms[1..].iter().fold(term(&terms[0]), |sum, it| Float::binary('+', sum, term(it)))
            }
            Expr::Product(factors) => factors[1..].iter().fold(self.float(&factors[0]), times),
        }
    }
}

fn only_if(condition: Condition, then: Block) -> Block {
    match condition {
        Condition::Always => then,
        _ => vec![Stmt::If { condition, then, otherwise: Block::new() }],
    }
}

//! The loops themselves: over a range, over one sparse level, or over several.
//!
//! Where several sparse levels meet, each seeks the loop's index and finds its next coordinate. A
//! product jumps to the largest of them and a sum to the smallest. An operand without an entry there
//! is *absent* and has empty ranges below. So there is one loop body however many operands there are.

use super::*;

/// How far ahead to prefetch, in entries.
const STREAM_AHEAD: i64 = 256;
const ROWS_AHEAD: i64 = 8;

impl Lowerer<'_> {
    /// The loop at `depth`.
    pub(super) fn iterate(&mut self, depth: usize) -> Block {
        let (index, (var, length)) = (self.order[depth], self.loops[depth]);
        let (from, to) = match depth == 0 && self.nest.split.is_some() {
            true => (Nest::FIRST.into(), Nest::END.into()),
            false => (Index::ZERO, length.into()),
        };
        let is_walked = |&read: &ReadId| {
            let Cursor { levels, level, .. } = &self.cursors[read];
            levels.get(*level).is_some_and(|it| it.0 != Level::Dense && it.1 == index)
        };
        match self.cursors.ids().filter(is_walked).collect::<Vec<_>>()[..] {
            [] => {
                let is_last = depth + 1 == self.order.len();
                let is_independent = is_last && self.is_dense() && self.sum.is_none();
                let kind = if is_independent { LoopKind::Independent } else { LoopKind::Plain };
                let body = self.inside(depth + 1);
                match self.strip.filter(|_| is_last) {
                    Some(strip) => vec![self.each_lane(strip, body)],
                    None => vec![Stmt::For { var, from, to, kind, body }],
                }
            }
            [only] if self.cursors[only].is_required => self.walk(depth, only, (from, to)),
            ref several => self.merge(depth, several, (from, to)),
        }
    }

    /// A loop over the entries of one level.
    fn walk(&mut self, depth: usize, read: ReadId, (from, to): (Index, Index)) -> Block {
        let (mut block, index) = (Block::new(), self.loops[depth].0);
        let level = self.cursors[read].level_id();
        let (mut first, mut end) = self.open(&mut block, read);
        if from != Index::ZERO {
            let seek = |least| Integer::Seek { level, from: first.into(), to: end.clone(), least };
            let (from, to) = (seek(from), seek(to));
            first = self.define(&mut block, read, "from", from);
            end = self.define(&mut block, read, "to", to).into();
        }
        let repeats = self.cursors[read].repeats_coordinates();
        let position = if repeats { first } else { self.level_var(read, "q") };
        let mut body = vec![Stmt::Let(index, Integer::Crd(level, position.into()))];
        let is_last = depth + 1 == self.order.len();
        let is_short = is_last && matches!(self.sum, Some(Place::Variable(_)));
        block.extend(self.prefetch_stream(depth, read, first));
        body.extend(self.prefetch_rows(depth, read, position));
        self.enter(&mut body, read, (position, end.clone()), index.into(), Condition::Always);
        let next = self.cursors[read].positions.1.clone();
        body.extend(self.inside(depth + 1));
        block.push(if repeats {
            body.push(Stmt::Set(position, Integer::Index(next)));
            Stmt::While { condition: Condition::Less(position.into(), end), body }
        } else {
            let kind = if is_short { LoopKind::Unrolled(4) } else { LoopKind::Plain };
            Stmt::For { var: position, from: first.into(), to: end, kind, body }
        });
        block
    }

    /// Fetches what later fibres hold, if the loops read this last level from end to end.
    fn prefetch_stream(&self, depth: usize, read: ReadId, first: Var) -> Block {
        let cursor = &self.cursors[read];
        let is_stream = 0 < depth && depth == cursor.level && depth + 1 == cursor.levels.len();
        let (crd, values) = (Array::Crd(cursor.level_id()), Array::Values(cursor.tensor));
        let fetch = |(array, more)| Stmt::Prefetch(array, Index::from(first) + STREAM_AHEAD + more);
        [(crd, 0), (values, 0), (values, 8)].into_iter().filter(|_| is_stream).map(fetch).collect()
    }

    /// Fetches the sparse rows that later entries of this level select: first where they start,
    /// and some entries later what they hold.
    fn prefetch_rows(&mut self, depth: usize, read: ReadId, position: Var) -> Block {
        let (walked, index, at) =
            (self.cursors[read].level_id(), self.order[depth], Index::from(position));
        let is_selected = |it: &&Cursor| {
            it.level == 0
                && matches!(it.levels[..], [(Level::Dense, row), (Level::Compressed, _)] if row == index)
        };
        let selected: Vec<_> =
            self.cursors.iter().filter(is_selected).map(|it| it.tensor).collect();
        let mut block = Block::new();
        for tensor in distinct(selected) {
            let [count, far, near, start] =
                ["count", "far", "near", "start"].map(|it| self.var(it));
            let level = LevelId(tensor, 1);
            let mut then = vec![
                Stmt::Let(far, Integer::Crd(walked, at.clone() + 2 * ROWS_AHEAD)),
                Stmt::Prefetch(Array::Pos(level), far.into()),
                Stmt::Let(near, Integer::Crd(walked, at.clone() + ROWS_AHEAD)),
                Stmt::Let(start, Integer::Pos(level, near.into())),
            ];
            let (crd, values) = (Array::Crd(level), Array::Values(tensor));
            let lines = [(crd, 0), (crd, 16), (values, 0), (values, 8), (values, 16)];
            then.extend(
                lines.map(|(array, more)| Stmt::Prefetch(array, Index::from(start) + more)),
            );
            block.push(Stmt::Let(count, Integer::Count(walked)));
            block.extend(only_if(Condition::Less(at.clone() + 2 * ROWS_AHEAD, count.into()), then));
        }
        block
    }

    /// A loop over the coordinates at which the value has an entry, given these levels.
    fn merge(&mut self, depth: usize, reads: &[ReadId], (from, to): (Index, Index)) -> Block {
        let (mut block, mut body, var) = (Block::new(), Block::new(), self.loops[depth].0);
        let (index, mut coordinates, mut ranges) = (Index::from(var), Vec::new(), Vec::new());
        for read in self.cursors.ids() {
            let presence = self.cursors[read].presence.clone();
            coordinates.push(if reads.contains(&read) {
                let (position, end) = self.open(&mut block, read);
                let coordinate = self.seek(&mut body, read, (position, &end), &index, to.clone());
                ranges.push((read, (position, end), coordinate));
                Some(coordinate)
            } else {
                let coordinate = Integer::Index(index.clone()).when(presence.clone(), to.clone());
                (presence != Condition::Always)
                    .then(|| self.define(&mut body, read, "c", coordinate))
            });
        }
        let mut inner = Block::new();
        for (read, range, coordinate) in ranges {
            let presence = Condition::Equal(coordinate.into(), index.clone());
            self.enter(&mut inner, read, range, index.clone(), presence);
        }
        inner.extend(self.inside(depth + 1));
        inner.push(Stmt::Set(var, Integer::Index(index.clone() + 1)));
        let (condition, mut skips) = (Condition::Less(index.clone(), to), false);
        match next_entry(&self.value, &coordinates.into(), &mut skips) {
            None => body.extend(inner),
            // After a jump past an operand's coordinate, that operand must seek again.
            Some(next) if skips => body.push(Stmt::If {
                condition: Condition::Less(index, next.clone()),
                then: vec![Stmt::Set(var, Integer::Index(next))],
                otherwise: inner,
            }),
            Some(next) => {
                body.push(Stmt::Set(var, Integer::Index(next)));
                body.extend(only_if(condition.clone(), inner));
            }
        }
        block.extend([Stmt::Let(var, Integer::Index(from)), Stmt::While { condition, body }]);
        block
    }

    /// The positions of an operand's next level, which is sparse. There are none if it is absent.
    pub(super) fn open(&mut self, block: &mut Block, read: ReadId) -> (Var, Index) {
        let cursor = &self.cursors[read];
        let (level, (first, end)) = (cursor.level_id(), cursor.positions.clone());
        let bounds = match cursor.levels[cursor.level].0 {
            Level::Compressed => {
                [Integer::Pos(level, first.clone()), Integer::Pos(level, first + 1)]
            }
            _ => [first, end].map(Integer::Index),
        };
        let [first, end] = bounds.map(|it| it.when(cursor.presence.clone(), Index::ZERO));
        (self.define(block, read, "p", first), self.define(block, read, "end", end).into())
    }

    /// Moves a position on to `index`, and gives the coordinate there, or `none` at the end.
    pub(super) fn seek(
        &mut self,
        block: &mut Block,
        read: ReadId,
        (position, end): (Var, &Index),
        index: &Index,
        none: Index,
    ) -> Var {
        let (level, at) = (self.cursors[read].level_id(), Index::from(position));
        let seek = Integer::Seek { level, from: at.clone(), to: end.clone(), least: index.clone() };
        block.push(Stmt::Set(position, seek));
        let has_more = Condition::Less(at.clone(), end.clone());
        self.define(block, read, "c", Integer::Crd(level, at).when(has_more, none))
    }

    /// Moves an operand into the entries at `position` whose coordinate is `index`.
    pub(super) fn enter(
        &mut self,
        block: &mut Block,
        read: ReadId,
        (position, to): (Var, Index),
        index: Index,
        presence: Condition,
    ) {
        let (level, position) = (self.cursors[read].level_id(), Index::from(position));
        let end = if self.cursors[read].repeats_coordinates() {
            let seek = Integer::Seek { level, from: position.clone(), to, least: index + 1 };
            self.define(block, read, "next", seek).into()
        } else {
            position.clone() + 1
        };
        let cursor = &mut self.cursors[read];
        (cursor.positions, cursor.presence) = ((position, end), presence);
        cursor.level += 1;
    }
}

/// The least coordinate at which an expression may have an entry, unless it has one everywhere.
/// Sets `skips` if that may lie beyond some operand's coordinate.
fn next_entry(
    expr: &Expr<ReadId>,
    coordinates: &PerRead<Option<Var>>,
    skips: &mut bool,
) -> Option<Index> {
    let next: Vec<_> =
        expr.children().iter().map(|it| next_entry(it, coordinates, skips)).collect();
    let limited = next.iter().flatten().count();
    match expr {
        Expr::Read(read) => coordinates[*read].map(Index::from),
        Expr::Sum(_) => {
            *skips |= 0 < limited && limited < next.len();
            next.into_iter().reduce(|x, y| Some(x?.min(y?))).flatten()
        }
        _ => {
            *skips |= limited > 1;
            next.into_iter().flatten().reduce(Index::max)
        }
    }
}

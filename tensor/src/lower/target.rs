//! How results reach the target: through a sum, strips of sums, a workspace or directly.

use super::*;

/// The widest that fits is taken, again and again.
const STRIP_WIDTHS: [i64; 5] = [32, 8, 4, 2, 1];

impl Lowerer<'_> {
    /// The loops from `depth` on, with what the target needs before and after them.
    pub(super) fn assemble(&mut self, depth: usize) -> Block {
        let mut block = Block::new();
        let is_element = depth == self.depth_for(&self.target);
        if self.strips_depth() == Some(depth) {
            return self.strips(depth);
        }
        if self.sets_at == Some(depth) && !is_element {
            block.push(self.clear(depth));
        }
        if is_element && depth < self.order.len() {
            let sum = self.var("sum");
            self.sum = Some(Place::Variable(sum));
            block.push(Stmt::LetFloat(sum, Float::Number(0.0)));
            block.extend(self.iterate(depth));
            block.push(self.result(depth, Float::Var(sum)));
        } else if depth < self.order.len() {
            block.extend(self.iterate(depth));
        } else {
            let value = self.float(&self.value);
            block.push(match self.sum.clone() {
                Some(sum) => Stmt::Add(sum, value),
                None => self.result(depth, value),
            });
        }
        if !self.is_dense() {
            let above = &self.target[..self.target.len() - 1];
            if depth == self.depth_for(above) {
                block.extend((self.nest.assembly == Assembly::Workspace).then_some(Stmt::Drain));
                block.push(Stmt::Close(above.iter().map(|it| self.index(it.1).0).collect()));
            }
        }
        block
    }

    pub(super) fn is_dense(&self) -> bool {
        matches!(self.nest.assembly, Assembly::InPlace | Assembly::Zeroed)
    }

    /// Where the loops that sum begin, if they lie just outside an innermost one along the target.
    fn strips_depth(&self) -> Option<usize> {
        let (&(_, last), above) = self.target.split_last()?;
        let (depth, mut levels) =
            (self.depth_for(above), self.cursors.iter().flat_map(|it| &it.levels));
        let is_along = self.order.last() == Some(&last)
            && levels.all(|it| it.0 == Level::Dense || it.1 != last);
        (self.is_dense() && is_along && 0 < depth && depth + 1 < self.order.len()).then_some(depth)
    }

    /// Runs the loops that sum once for each strip of the innermost, which stays in registers.
    fn strips(&mut self, depth: usize) -> Block {
        let strip @ [start, width, lane] = ["strip", "width", "lane"].map(|name| self.var(name));
        let (sums, element) = (self.var("sums"), self.element(self.target.len()));
        (self.strip, self.sum) = (Some(strip), Some(Place::Lane(sums, lane.into())));
        let mut body = vec![Stmt::LetLanes(sums, STRIP_WIDTHS[0] as usize)];
        if self.sets_at != Some(depth) {
            let earlier = Float::Load(self.nest.target, element.clone());
            body.push(
                self.each_lane(strip, vec![Stmt::Add(Place::Lane(sums, lane.into()), earlier)]),
            );
        }
        body.extend(self.iterate(depth));
        body.push(
            self.each_lane(strip, vec![Stmt::Store(element, Float::Lane(sums, lane.into()))]),
        );
        body.push(Stmt::Set(start, Integer::Index(Index::from(start) + width)));
        let length = self.loops[self.order.len() - 1].1;
        let of_width = |lanes: i64| Stmt::While {
            condition: Condition::Less(Index::from(start) + lanes - 1, length.into()),
            body: [&[Stmt::Let(width, Integer::Index(lanes.into()))], &body[..]].concat(),
        };
        [Stmt::Let(start, Integer::Index(Index::ZERO))]
            .into_iter()
            .chain(STRIP_WIDTHS.map(of_width))
            .collect()
    }

    pub(super) fn each_lane(&self, [start, width, lane]: [Var; 3], mut body: Block) -> Stmt {
        let index = self.loops[self.order.len() - 1].0;
        body.insert(0, Stmt::Let(index, Integer::Index(Index::from(start) + lane)));
        Stmt::For { var: lane, from: Index::ZERO, to: width.into(), kind: LoopKind::Lanes, body }
    }

    /// The position in a dense target after its first `levels` levels.
    fn element(&self, levels: usize) -> Index {
        let indices = self.target[..levels].iter().map(|it| self.index(it.1));
        let within = |(above, _): (Index, _), (index, length): (Index, Index)| {
            (above * length.clone() + index, length)
        };
        indices.reduce(within).map_or(Index::ZERO, |it| it.0)
    }

    /// Zeroes the part of a dense target that the loops from `depth` on add to.
    fn clear(&mut self, depth: usize) -> Stmt {
        let lengths = self.target[depth..].iter().map(|it| self.index(it.1).1);
        let (count, var) = (lengths.fold(Index::from(1), |x, y| x * y), self.var("at"));
        let body = vec![Stmt::Store(self.element(depth) * count.clone() + var, Float::Number(0.0))];
        Stmt::For { var, from: Index::ZERO, to: count, kind: LoopKind::Independent, body }
    }

    fn result(&self, depth: usize, value: Float) -> Stmt {
        let (element, last) = (self.element(self.target.len()), self.target.last());
        match (self.nest.assembly, last.map(|it| self.index(it.1).0)) {
            (Assembly::Workspace, Some(last)) => Stmt::Add(Place::Workspace(last), value),
            (Assembly::Ordered | Assembly::Unordered, Some(last)) => Stmt::Append(last, value),
            _ if self.sets_at == Some(depth) => Stmt::Store(element, value),
            _ => Stmt::Add(Place::Element(element), value),
        }
    }
}

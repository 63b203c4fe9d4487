//! Changes to the shape of a schedule. None asks whether the result is legal.

use foehn_middle::affine::{Expr, Mode};

use super::Draft;
use super::names::Place;
use crate::Result;
use crate::isl::Set;
use crate::tree::{self, Header, Node, each_leaf};

impl Draft<'_> {
    /// The list that holds a node, and its position there.
    pub fn siblings(&mut self, path: &[usize]) -> (&mut Vec<Node>, usize) {
        let (last, outer) = path.split_last().expect("a path leads somewhere");
        let list = outer.iter().fold(&mut self.tree, |list, &at| match &mut list[at] {
            Node::Loop(_, body) => body,
            Node::Leaf(_) => unreachable!("a path goes through loops"),
        });
        (list, *last)
    }

    pub fn loop_at(&mut self, path: &[usize]) -> (&mut Header, &mut Vec<Node>) {
        let (list, at) = self.siblings(path);
        match &mut list[at] {
            Node::Loop(header, body) => (header, body),
            Node::Leaf(_) => unreachable!("the name was looked up among loops"),
        }
    }

    pub fn change_rows(&mut self, path: &[usize], change: impl Fn(&mut Vec<Expr>)) {
        let (list, at) = self.siblings(path);
        each_leaf(&mut list[at..=at], &mut |leaf| change(&mut leaf.rows));
    }

    /// Cuts the loops at `depth` and inside, so that they hold the node at `path` alone. Returns
    /// its new path.
    pub fn isolate(&mut self, depth: usize, path: &[usize]) -> Vec<usize> {
        let mut path = path.to_vec();
        for level in (depth..path.len() - 1).rev() {
            let (header, body) = self.loop_at(&path[..=level]);
            let (header, mut before) = (header.clone(), std::mem::take(body));
            let after = before.split_off(path[level + 1] + 1);
            let own = before.split_off(path[level + 1]);
            let moves = usize::from(!before.is_empty());
            let parts = [before, own, after].into_iter().filter(|part| !part.is_empty());
            let (list, at) = self.siblings(&path[..=level]);
            list.splice(at..=at, parts.map(|part| Node::Loop(header.clone(), part)));
            (path[level], path[level + 1]) = (at + moves, 0);
        }
        path
    }

    /// Makes loops that lie inside one another a perfect nest. Returns the path of the innermost.
    pub fn perfect_nest(&mut self, loops: &[Place]) -> Result<Vec<usize>> {
        let inner = loops.iter().max_by_key(|it| it.depth()).expect("a loop was named");
        for (index, it) in loops.iter().enumerate() {
            if !inner.path.starts_with(&it.path) {
                return Err(it.error("these loops do not lie inside one another"));
            }
            if loops[..index].iter().any(|other| other.path == it.path) {
                return Err(it.error("this loop is named twice"));
            }
            self.refuse_unrolled(it)?;
        }
        let outer = loops.iter().map(Place::depth).min().unwrap_or(0);
        Ok(self.isolate(outer, &inner.path))
    }

    /// An unrolled loop must keep its few iterations.
    pub fn refuse_unrolled(&mut self, place: &Place) -> Result<()> {
        let (list, at) = self.siblings(&place.path);
        let placed = tree::placed(list[at].as_slice());
        match placed.iter().flat_map(|it| &it.loops).any(|it| it.mode == Mode::Unrolled) {
            true => Err(Box::new(place.error("this holds an unrolled loop").help("unroll last"))),
            false => Ok(()),
        }
    }

    /// Puts a loop over strips at `depth`, for the loop at `path`, in a perfect nest.
    pub fn add_strips(&mut self, path: &[usize], depth: usize, size: i64) {
        let own = path.len() - 1;
        let header = self.loop_at(path).0;
        let mut strips = Header::new(format!("{}_tile", header.name));
        if header.is_parallel() {
            (strips.mode, strips.span) = (std::mem::take(&mut header.mode), header.span);
        }
        header.trips = Some(size);
        self.change_rows(path, |rows| rows.insert(depth, rows[own].clone().floor(size)));
        let (list, at) = self.siblings(&path[..=depth]);
        let inner = list.remove(at);
        list.insert(at, Node::Loop(strips, vec![inner]));
    }

    /// Replaces a loop by two, for the chosen values of some rows and for the others.
    /// Statements that end up in both get `a` and `b` after their names.
    pub fn split(
        &mut self,
        path: &[usize],
        rows: &[usize],
        chosen: &Set,
        is_first: bool,
    ) -> Result<[bool; 2]> {
        let (list, at) = self.siblings(path);
        let mut parts = tree::split(list[at].as_slice(), rows, chosen)?;
        if !is_first {
            parts.reverse();
        }
        let names =
            |part: &[Node]| tree::leaves(part).iter().map(|it| it.name.clone()).collect::<Vec<_>>();
        let others = [names(&parts[1]), names(&parts[0])];
        for ((part, others), suffix) in parts.iter_mut().zip(others).zip(['a', 'b']) {
            each_leaf(part, &mut |leaf| {
                leaf.name.extend(others.contains(&leaf.name).then_some(suffix))
            });
        }
        let exist = parts.each_ref().map(|part| !part.is_empty());
        // A loop that never runs stays, so that the loops around it are not left empty.
        if exist != [false; 2] {
            list.splice(at..=at, parts.into_iter().flatten());
        }
        Ok(exist)
    }

    /// Moves a node beside another. It joins the loops there with its outer rows, and keeps those
    /// of its loops that lie deeper.
    pub fn relocate(&mut self, from: &Place, to: &Place, is_after: bool) -> Result<()> {
        if to.path.starts_with(&from.path) {
            return Err(to.error("this is part of what moves"));
        }
        for place in [from, to] {
            self.refuse_unrolled(&Place { path: place.path[..1].to_vec(), span: place.span })?;
        }
        let (own, depth) = (from.depth(), to.depth());
        let kept: Vec<_> =
            (depth..own).map(|it| self.loop_at(&from.path[..=it]).0.clone()).collect();
        self.change_rows(&from.path, |rows| {
            drop(rows.splice(own..own, (own..depth).map(|_| Expr::default())))
        });
        let (list, at) = self.siblings(&from.path);
        let hole = Node::Loop(Header::new(""), Vec::new());
        let moved = tree::nest(kept, vec![std::mem::replace(&mut list[at], hole)]);
        let (list, at) = self.siblings(&to.path);
        let at = at + usize::from(is_after);
        list.splice(at..at, moved);
        tree::retain(&mut self.tree, &mut |_| true);
        Ok(())
    }
}

//! One function for each command, which reads its line and changes the schedule.

use foehn_middle::affine::{Expr, Mode, Role};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::text::{Cursor, Token};

use super::Draft;
use super::names::Place;
use crate::dependence::Violation;
use crate::isl::{Map, Set, constraint, counters};
use crate::notation::{self, listed};
use crate::private::LiveRange;
use crate::tree::{self, Node};
use crate::{Result, Target};

const SIZES: std::ops::RangeInclusive<i64> = 1..=1 << 20;

impl<'a> Draft<'a> {
    pub fn command(&mut self, cursor: &mut Cursor) -> Result<()> {
        type Command<'a> = fn(&mut Draft<'a>, &mut Cursor) -> Result<()>;
        let commands: [(&str, Command); 17] = [
            ("interchange", Self::interchange),
            ("reverse", Self::reverse),
            ("skew", Self::skew),
            ("unimodular", Self::unimodular),
            ("shift", Self::shift),
            ("fuse", Self::fuse),
            ("fission", Self::fission),
            ("move", Self::motion),
            ("peel", Self::peel),
            ("cut", Self::cut),
            ("stripmine", Self::tile),
            ("tile", Self::tile),
            ("privatize", Self::privatize),
            ("contract", Self::contract),
            ("unroll", Self::unroll),
            ("parallel", Self::parallel),
            ("vectorize", Self::vectorize),
        ];
        let Some((_, run)) = commands.iter().find(|(name, _)| cursor.eat(name)) else {
            let known = listed(commands.map(|(name, _)| name));
            let help = format!("the commands are {known}");
            return cursor.expected("a command").map_err(|error| error.help(help).into());
        };
        run(self, cursor)
    }

    fn interchange(&mut self, cursor: &mut Cursor) -> Result<()> {
        let first = self.a_loop(cursor)?;
        cursor.eat(",");
        let loops = [first, self.a_loop(cursor)?];
        let path = self.perfect_nest(&loops)?;
        let [x, y] = loops.map(|it| it.depth());
        self.change_rows(&path, |rows| rows.swap(x, y));
        let header = self.loop_at(&path[..=x]).0.clone();
        *self.loop_at(&path[..=x]).0 = std::mem::replace(self.loop_at(&path[..=y]).0, header);
        Ok(())
    }

    fn reverse(&mut self, cursor: &mut Cursor) -> Result<()> {
        let place = self.a_loop(cursor)?;
        self.change_rows(&place.path, |rows| rows[place.depth()] = -rows[place.depth()].clone());
        Ok(())
    }

    /// `skew j by 2 * t`, with any loops around it.
    fn skew(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.add_to_row(cursor, true)
    }

    /// `shift i by N - 1 for S2`
    fn shift(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.add_to_row(cursor, false)
    }

    fn add_to_row(&mut self, cursor: &mut Cursor, sees_loops: bool) -> Result<()> {
        let place = self.a_loop(cursor)?;
        self.refuse_unrolled(&place)?;
        cursor.expect("by")?;
        let (depth, start) = (place.depth(), cursor.here());
        let amount = notation::formula(cursor, &|name| {
            self.value(&place, if sees_loops { depth } else { 0 }, name)
        })?;
        if !amount.is_linear() {
            return Err(Diagnostic::error(
                Code::NotAffine,
                cursor.since(start),
                "this must be a plain sum",
            )
            .into());
        }
        let mut chosen = Vec::new();
        let is_listed = cursor.eat("for");
        while is_listed && (chosen.is_empty() || cursor.eat(",") || !cursor.is_at_end()) {
            let part = self.node(cursor)?;
            if !part.path.starts_with(&place.path) {
                return Err(part.error("this is not inside the loop"));
            }
            chosen.push(part.path);
        }
        let placed = tree::placed(&self.tree).into_iter().map(|it| it.path);
        let is_chosen = |path: &Vec<usize>| match is_listed {
            true => chosen.iter().any(|it| path.starts_with(it)),
            false => path.starts_with(&place.path),
        };
        for path in placed.filter(is_chosen).collect::<Vec<_>>() {
            self.change_rows(&path, |rows| rows[depth] = rows[depth].clone() + amount.at(rows));
        }
        Ok(())
    }

    /// `unimodular i j by [1 1] [0 1]`
    fn unimodular(&mut self, cursor: &mut Cursor) -> Result<()> {
        const MOST_LOOPS: usize = 8;
        let loops = self.loops(cursor)?;
        if let Some(extra) = loops.get(MOST_LOOPS) {
            return Err(extra.error(format!("a matrix spans at most {MOST_LOOPS} loops")));
        }
        cursor.expect("by")?;
        let (start, mut matrix) = (cursor.here(), Vec::new());
        for _ in &loops {
            cursor.expect("[")?;
            let entry =
                |_| notation::integer(cursor, -1024..=1024).inspect(|_| _ = cursor.eat(","));
            matrix.push(loops.iter().map(entry).collect::<Result<Vec<_>>>()?);
            cursor.expect("]")?;
        }
        let determinant = determinant(&matrix);
        if determinant.abs() != 1 {
            let message = format!("the determinant is {determinant}, and must be 1 or -1");
            return Err(Diagnostic::error(Code::Misfit, cursor.since(start), message).into());
        }
        let path = self.perfect_nest(&loops)?;
        self.change_rows(&path, |rows| {
            let old = rows.clone();
            for (place, factors) in loops.iter().zip(&matrix) {
                let terms =
                    loops.iter().zip(factors).map(|(it, factor)| old[it.depth()].clone() * *factor);
                rows[place.depth()] = terms.fold(Expr::default(), |sum, term| sum + term);
            }
        });
        Ok(())
    }

    /// The bodies of the later loops join the end of the first.
    fn fuse(&mut self, cursor: &mut Cursor) -> Result<()> {
        let loops = self.loops(cursor)?;
        let (first, depth) = (&loops[0], loops[0].depth());
        if loops.len() < 2 {
            return cursor.expected("another loop");
        }
        for (index, it) in loops.iter().enumerate() {
            if it.depth() != depth || it.path[..depth] != first.path[..depth] {
                return Err(Box::new(
                    it.error("these loops do not lie side by side")
                        .help("fuse the loops around them first"),
                ));
            }
            if loops[..index].iter().any(|other| other.path == it.path) {
                return Err(it.error("this loop is named twice"));
            }
            self.refuse_unrolled(it)?;
        }
        for it in &loops[1..] {
            let body = std::mem::take(self.loop_at(&it.path).1);
            self.loop_at(&first.path).1.extend(body);
        }
        tree::retain(&mut self.tree, &mut |_| true);
        Ok(())
    }

    /// `fission i` gives each part of the body a loop, and `fission i before S2` makes one cut.
    fn fission(&mut self, cursor: &mut Cursor) -> Result<()> {
        let place = self.a_loop(cursor)?;
        let at = cursor.eat("before").then(|| self.node(cursor)).transpose()?;
        if let Some(at) =
            at.as_ref().filter(|it| !it.path.starts_with(&place.path) || it.path == place.path)
        {
            return Err(at.error("this is not inside the loop"));
        }
        let (list, position) = self.siblings(&place.path);
        let parts = match (list[position].clone(), at) {
            (Node::Loop(header, body), None) => {
                body.into_iter().map(|part| Node::Loop(header.clone(), vec![part])).collect()
            }
            (whole, at) => {
                let inner =
                    at.map_or(Vec::new(), |it| [&[0], &it.path[place.path.len()..]].concat());
                let ahead =
                    tree::placed(whole.as_slice()).iter().take_while(|it| it.path < inner).count();
                let half = |is_first: bool| {
                    let (mut half, mut numbers) = (vec![whole.clone()], 0..);
                    tree::retain(&mut half, &mut |_| (numbers.next() < Some(ahead)) == is_first);
                    half
                };
                [half(true), half(false)].concat()
            }
        };
        list.splice(position..=position, parts);
        Ok(())
    }

    /// `move S3 before S1.j`
    fn motion(&mut self, cursor: &mut Cursor) -> Result<()> {
        let from = self.node(cursor)?;
        let is_after = cursor.eat("after");
        if !is_after && !cursor.eat("before") {
            return cursor.expected("`before` or `after`");
        }
        let to = self.node(cursor)?;
        self.relocate(&from, &to, is_after)
    }

    /// `peel i first 2`
    fn peel(&mut self, cursor: &mut Cursor) -> Result<()> {
        let place = self.a_loop(cursor)?;
        let is_first = cursor.eat("first");
        if !is_first && !cursor.eat("last") {
            return cursor.expected("`first` or `last`");
        }
        let count = if cursor.is_at_end() { 1 } else { notation::integer(cursor, 1..=64)? };
        let (depth, (list, at)) = (place.depth(), self.siblings(&place.path));
        let rows: Vec<_> = (0..=depth).collect();
        let all = tree::points(&tree::leaves(list[at].as_slice()), &rows);
        let outer: String = (0..depth).map(|it| format!("x{it}, ")).collect();
        let further = Map::parse(&format!(
            "[{outer}y] -> [{outer}z] : z {} y",
            if is_first { '>' } else { '<' }
        ));
        let rest =
            (0..count).fold(all.clone(), |rest, _| rest.apply(&further).intersect(&all).coalesce());
        self.split(&place.path, &rows, &all.subtract(&rest), is_first).map(drop)
    }

    /// `cut j where j < i`
    fn cut(&mut self, cursor: &mut Cursor) -> Result<()> {
        let place = self.a_loop(cursor)?;
        cursor.expect("where")?;
        let depth = place.path.len();
        let condition = notation::condition(cursor, &|name| self.value(&place, depth, name))?;
        let chosen =
            Set::parse(&format!("[{}] : {}", counters('x', depth), constraint(&condition, 'x')));
        self.split(&place.path, &(0..depth).collect::<Vec<_>>(), &chosen, true).map(drop)
    }

    /// `tile i j by 32 64`
    fn tile(&mut self, cursor: &mut Cursor) -> Result<()> {
        let loops = self.loops(cursor)?;
        cursor.expect("by")?;
        let size = |_| notation::integer(cursor, SIZES).inspect(|_| _ = cursor.eat(","));
        let sizes = loops.iter().map(size).collect::<Result<Vec<_>>>()?;
        let mut path = self.perfect_nest(&loops)?;
        let outer = loops.iter().map(Place::depth).min().unwrap_or(0);
        for (done, (place, size)) in loops.iter().zip(sizes).enumerate() {
            self.add_strips(&path[..=place.depth() + done], outer + done, size);
            path.push(0);
        }
        Ok(())
    }

    /// Whole strips are unrolled, and a loop does the others.
    fn unroll(&mut self, cursor: &mut Cursor) -> Result<()> {
        let place = self.a_loop(cursor)?;
        cursor.expect("by")?;
        let (size, depth) = (notation::integer(cursor, 1..=64)?, place.depth());
        if self.loop_at(&place.path).0.mode == Mode::Unrolled {
            return Err(place.error("this loop is unrolled already"));
        }
        self.add_strips(&place.path, depth, size);
        let rows: Vec<_> = (0..depth).chain([depth + 1]).collect();
        let full = tree::full_strips(&tree::leaves(self.loop_at(&place.path).1), &rows, size);
        let path = [&place.path[..], &[0]].concat();
        let [has_full, _] = self.split(&path, &rows, &full, true)?;
        if has_full {
            self.loop_at(&path).0.mode = Mode::Unrolled;
        }
        Ok(())
    }

    fn parallel(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.set_mode(cursor, Mode::Parallel { fewest: 0, is_coarse: false })
    }

    fn vectorize(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.set_mode(cursor, Mode::Vector)
    }

    fn set_mode(&mut self, cursor: &mut Cursor, mode: Mode) -> Result<()> {
        let place = self.a_loop(cursor)?;
        let (span, header) = (self.line, self.loop_at(&place.path).0);
        (header.mode, header.span) = (mode, span);
        Ok(())
    }

    /// The arrays of a name that the region writes. Privatizing may have made several.
    fn arrays(&self, name: Token) -> Result<Vec<usize>> {
        if self.target != Target::Text {
            let error =
                name.error(Code::Misfit, "a script cannot change where a stencil keeps its fields");
            return Err(error.help("its temporaries shrink to what is live by themselves").into());
        }
        let written = (0..self.model.arrays.len()).filter(|&it| self.model.is_written(it));
        let named: Vec<_> =
            written.clone().filter(|&it| self.model.arrays[it].name == name.text).collect();
        if named.is_empty() {
            let error =
                name.error(Code::UnknownName, format!("the region writes no `{}`", name.text));
            let known = listed(written.map(|it| &self.model.arrays[it].name));
            return Err(error.help(format!("it writes {known}")).into());
        }
        for &array in &named {
            if let Some(error) = self.model.obstacle(array, &self.reference, name.span)? {
                return Err(error.into());
            }
        }
        Ok(named)
    }

    /// `privatize t in j`, where the loop is one of the source's.
    fn privatize(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.name("an array or a scalar")?;
        let wanted = cursor.eat("in").then(|| cursor.name("a loop")).transpose()?;
        let mut is_found = false;
        for array in self.arrays(name)? {
            let mut ranges = self.model.live_ranges(array, self.region, &self.reference)?;
            for LiveRange { statements, depth, carried } in &mut ranges {
                let Some(wanted) = &wanted else { break };
                let around = statements.iter().map(|&it| &self.region.statements[it].loops);
                let found =
                    around.filter_map(|it| it.iter().rposition(|it| it.name == wanted.text));
                let asked = found.max().map_or(0, |it| it + 1);
                if asked > *depth {
                    let Some(broken) = carried.take() else {
                        return Err(wanted.error(
                            Code::IllegalScript,
                            format!("values of `{}` leave this loop", name.text),
                        ));
                    };
                    let mut error = Violation { broken, unordered: None }.explain(
                        self.model,
                        Code::IllegalScript,
                        self.line,
                    )?;
                    error.help = vec!["the value passes from one iteration to another".into()];
                    return Err(error.into());
                }
                (*depth, is_found) = (asked, is_found || asked > 0);
            }
            self.model.privatize(array, &ranges, &self.reference)?;
        }
        match wanted {
            Some(it) if !is_found => Err(
                it.error(Code::UnknownName, format!("no loop `{}` uses `{}`", it.text, name.text))
            ),
            _ => Ok(()),
        }
    }

    /// `contract tmp dimension 1 to 3`
    fn contract(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.name("an array")?;
        self.verify()?;
        for array in self.arrays(name)? {
            if self.model.writes_twice(array)? {
                return Err(name.error(
                    Code::Misfit,
                    format!("one statement writes several cells of `{}`", name.text),
                ));
            }
            if self.model.arrays[array].role != Role::Temporary {
                let whole =
                    LiveRange { statements: self.model.users(array), depth: 0, carried: None };
                self.model.privatize(array, &[whole], &self.reference)?;
            }
        }
        let arrays = self.arrays(name)?;
        let rank = arrays.iter().map(|&it| self.model.arrays[it].rank).max().unwrap_or(0);
        if rank == 0 {
            return Err(name.error(Code::Misfit, format!("`{}` has no dimension", name.text)));
        }
        cursor.expect("dimension")?;
        let dimension = notation::integer(cursor, 1..=rank as i64)? as usize - 1;
        let size = if cursor.eat("to") { notation::integer(cursor, SIZES)? } else { 1 };
        for array in arrays {
            if dimension < self.model.arrays[array].rank {
                self.model.contract(array, (dimension, size), &self.tree, self.line)?;
            }
        }
        Ok(())
    }
}

fn determinant(matrix: &[Vec<i64>]) -> i128 {
    let Some((top, rest)) = matrix.split_first() else { return 1 };
    let term = |(column, &entry): (usize, &i64)| {
        let minor: Vec<_> =
            rest.iter().map(|row| [&row[..column], &row[column + 1..]].concat()).collect();
        i128::from(if column % 2 == 0 { entry } else { -entry }) * determinant(&minor)
    };
    top.iter().enumerate().map(term).sum()
}

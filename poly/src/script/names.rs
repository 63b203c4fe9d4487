//! How a script names loops and statements.

use foehn_middle::affine::Expr;
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use foehn_middle::text::{Cursor, Token};

use super::Draft;
use crate::Result;
use crate::notation::{self, listed};
use crate::tree::{self, Placed};

/// A node of the schedule.
#[derive(Clone)]
pub struct Place {
    pub path: Vec<usize>,
    pub span: Span,
}

impl Place {
    /// How many loops are around it.
    pub fn depth(&self) -> usize {
        self.path.len() - 1
    }

    pub fn error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(Code::Misfit, self.span, message).into()
    }
}

impl Draft<'_> {
    /// `i`, or `S2.i` for the loop of that name around a statement.
    pub fn a_loop(&self, cursor: &mut Cursor) -> Result<Place> {
        let first = cursor.name("a loop")?;
        let (owner, name) = match cursor.eat(".") {
            true => (Some(self.statement(first)?), cursor.name("a loop")?),
            false => (None, first),
        };
        let placed = tree::placed(&self.tree);
        let inside =
            placed.iter().filter(|it| owner.as_ref().is_none_or(|owner| owner.path == it.path));
        let mut found: Vec<(&Placed, &[usize])> = Vec::new();
        for it in inside.clone() {
            // An inner loop hides an outer one of the same name.
            let depth = it.loops.iter().rposition(|header| header.name == name.text);
            let path = depth.map(|depth| &it.path[..=depth]);
            found.extend(
                path.filter(|path| found.iter().all(|known| known.1 != *path))
                    .map(|path| (it, path)),
            );
        }
        let (span, name) = (first.span.to(name.span), name.text);
        match found[..] {
            [(_, path)] => Ok(Place { path: path.to_vec(), span }),
            [] => {
                let mut known: Vec<_> =
                    inside.flat_map(|it| &it.loops).map(|it| &it.name).collect();
                known.sort();
                known.dedup();
                let error = Diagnostic::error(
                    Code::UnknownName,
                    span,
                    format!("there is no loop `{name}` here"),
                );
                Err(error.help(format!("the loops are {}", listed(known))).into())
            }
            _ => {
                let choices = found.iter().map(|(it, _)| format!("{}.{name}", it.leaf.name));
                let error = Diagnostic::error(
                    Code::UnknownName,
                    span,
                    format!("several loops are named `{name}`"),
                );
                Err(error.help(format!("choose among {}", listed(choices))).into())
            }
        }
    }

    /// One or more, up to `by`.
    pub fn loops(&self, cursor: &mut Cursor) -> Result<Vec<Place>> {
        let mut all = vec![self.a_loop(cursor)?];
        while cursor.eat(",") || notation::is_at_name(cursor) && cursor.peek() != "by" {
            all.push(self.a_loop(cursor)?);
        }
        Ok(all)
    }

    pub fn statement(&self, name: Token) -> Result<Place> {
        let placed = tree::placed(&self.tree);
        match placed.iter().find(|it| it.leaf.name == name.text) {
            Some(found) => Ok(Place { path: found.path.clone(), span: name.span }),
            None => {
                let error =
                    name.error(Code::UnknownName, format!("there is no statement `{}`", name.text));
                let known = listed(placed.iter().map(|it| &it.leaf.name));
                Err(error.help(format!("the statements are {known}")).into())
            }
        }
    }

    /// A statement or a loop.
    pub fn node(&self, cursor: &mut Cursor) -> Result<Place> {
        match self.statement(cursor.token()) {
            Ok(place) if !notation::is_second(cursor, ".") => {
                cursor.name("a statement").map(|_| place)
            }
            _ => self.a_loop(cursor),
        }
    }

    /// Reads a name in a formula: a parameter, or one of the first `visible` loops at a place.
    pub fn value(&self, place: &Place, visible: usize, name: Token) -> Result<Expr> {
        let placed = tree::placed(&self.tree);
        let around = placed.iter().find(|it| it.path.starts_with(&place.path));
        let loops = around.map_or(&[][..], |it| &it.loops[..visible]);
        if let Some(depth) = loops.iter().rposition(|it| it.name == name.text) {
            return Ok(Expr::counter(depth));
        }
        let params = &self.model.params;
        params.iter().position(|it| *it == name.text).map(Expr::param).ok_or_else(|| {
            let known = listed(loops.iter().map(|it| &it.name).chain(params));
            let error = name.error(Code::UnknownName, format!("`{}` has no value here", name.text));
            error.help(format!("the names with a value are {known}")).into()
        })
    }
}

//! Finds the cell that a variable or an element stands for.

use foehn_middle::affine::{Access, Array, Cell, Expr, Piece, Role, Writes};
use foehn_middle::diagnostic::{Code, Diagnostic};

use super::Result;
use super::declarations::Level;
use super::listing::Replacement;
use super::parse::Node;
use super::polynomial::Polynomial;
use super::reader::{Meaning, Reader, Reference, is_within};

pub const ROW_POINTERS: &str = "a pointer that only the region uses may be set to `a[i]`, \
    `a + i * n` or `&a[i][1]`; to let two arrays trade places, write `u[t % 2][i]`";

/// What a statement does, as far as it has been read.
#[derive(Default)]
pub struct Effects {
    pub accesses: Vec<Access>,
    pub replacements: Vec<Replacement>,
    /// Scalars that the statement has surely set by now.
    pub initialised: Vec<String>,
    /// The loops and switches open within the statement.
    pub loops: usize,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub reads: bool,
    pub writes: Writes,
    /// Every instance of the statement gets here.
    pub is_certain: bool,
}

/// Where a pointer points: to `base[subscripts][offset]`.
pub struct Address<'a> {
    pub base: Node<'a>,
    subscripts: Vec<Expr>,
    offset: Polynomial,
}

impl<'a> Reader<'a> {
    /// Returns the subscripts that stay as they are written, whose own effects are yet to be found.
    pub fn access(
        &mut self,
        node: Node<'a>,
        how: Use,
        found: &mut Effects,
    ) -> Result<Vec<Node<'a>>> {
        let (base, mut subscripts) = node.subscripted();
        if base.kind() != "field_expression" || base.is_path() || base.operator() != "." {
            return self.element(node, how, found);
        }
        // A member counts as its whole element, the rest of which stays as it is.
        let writes = if how.writes == Writes::Never { how.writes } else { Writes::Maybe };
        let mark = self.references.len();
        let rest = self.access(base.part("argument"), Use { reads: true, writes, ..how }, found)?;
        let member = self.surroundings.member(&self.spelling(base.part("field")));
        let levels = member.and_then(|it| it.levels.get(..subscripts.len())).unwrap_or_default();
        if levels.iter().filter(|it| matches!(it, Level::Array { .. })).count() < subscripts.len() {
            match self.references.get_mut(mark) {
                Some(reference) => reference.escapes = true,
                None => return self.refuse(base, "a region's own variables cannot hold pointers"),
            }
        }
        subscripts.extend(rest);
        Ok(subscripts)
    }

    fn refuse<T>(&self, node: Node, message: impl Into<String>) -> Result<T> {
        Err(self.error(Code::UnsupportedSyntax, node, message))
    }

    fn element(&mut self, node: Node<'a>, how: Use, found: &mut Effects) -> Result<Vec<Node<'a>>> {
        let (base, subscripts) = node.subscripted();
        if !base.is_path() {
            return self.refuse(base, "only a named array or scalar can be accessed in a region");
        }
        let name = self.spelling(base);
        match self.meaning(&self.unit.tokens[base.tokens().start].text) {
            Some(Meaning::Inner(rank))
                if base.kind() == "identifier" && subscripts.len() <= rank =>
            {
                Ok(subscripts)
            }
            Some(Meaning::Inner(_)) if subscripts.is_empty() && !name.contains("->") => {
                Ok(subscripts)
            }
            Some(Meaning::Inner(_)) => {
                self.refuse(base, "a region's own variables cannot hold pointers")
            }
            Some(_) if base.kind() != "identifier" => {
                self.refuse(base, "a region's own variables cannot have members")
            }
            Some(Meaning::Counter(depth)) => {
                let value = Piece::Value(Expr::counter(depth), self.loops[depth].base.clone());
                found.replacements.push((base.tokens(), vec![value]));
                Ok(subscripts)
            }
            Some(Meaning::Local { array, copies, .. }) => {
                self.local(node, (array, copies), how, found)
            }
            Some(Meaning::Row) if subscripts.is_empty() => Err(self.bare_pointer(base, how)),
            Some(Meaning::Row) => {
                let Some(row) = self.perhaps(how.is_certain, |this| this.address(base)) else {
                    let message =
                        format!("it is not certain where the pointer `{name}` points here");
                    return self.refuse(base, message);
                };
                self.outer(node, row, how, found)
            }
            None if subscripts.is_empty() && self.is_pointer(&name) => {
                Err(self.bare_pointer(base, how))
            }
            None if subscripts.is_empty() && !self.is_tracked(&name) => {
                self.listing.taken.push(name.clone());
                self.perhaps(how.is_certain, |this| this.read_scalar(name, this.span(base)));
                Ok(subscripts)
            }
            None => self.outer(node, Address::of(base), how, found),
        }
    }

    fn is_pointer(&self, name: &str) -> bool {
        self.surroundings.get(name).is_some_and(|it| !it.levels.is_empty())
    }

    /// Whether a scalar needs a place in the model.
    fn is_tracked(&self, name: &str) -> bool {
        self.touches_assigned(name) || self.surroundings.path(name).is_some_and(|it| it.is_volatile)
    }

    fn bare_pointer(&self, node: Node, how: Use) -> Box<Diagnostic> {
        let (name, verb) = (self.spelling(node), if how.reads { "copy" } else { "assign" });
        let message = format!("a region cannot {verb} the pointer `{name}`; it needs subscripts");
        let error = self.error(Code::UnsupportedSyntax, node, message);
        error.help(ROW_POINTERS).into()
    }

    fn local(
        &mut self,
        node: Node<'a>,
        (array, copies): (usize, usize),
        how: Use,
        found: &mut Effects,
    ) -> Result<Vec<Node<'a>>> {
        let mut subscripts: Vec<_> = (0..copies).map(|it| Some(Expr::counter(it))).collect();
        for subscript in node.subscripted().1 {
            let Some(own) = self.perhaps(how.is_certain, |this| this.affine_subscript(subscript))
            else {
                let message = "an array that the region declares needs affine subscripts";
                let error = self.error(Code::NotAffine, node, message);
                return Err(error.help("declare it before the region").into());
            };
            subscripts.push(Some(own));
        }
        self.add_access(node, Cell { array, subscripts }, copies, how, found)?;
        Ok(Vec::new())
    }

    fn affine_subscript(&mut self, node: Node) -> Option<Expr> {
        self.attempt(|this| this.subscript(node).and_then(|it| this.affine(it)))
    }

    /// The subscripts of `node` apply to a pointer with this address.
    fn outer(
        &mut self,
        node: Node<'a>,
        start: Address<'a>,
        how: Use,
        found: &mut Effects,
    ) -> Result<Vec<Node<'a>>> {
        let ((base, own), name) = (node.subscripted(), self.spelling(start.base));
        let array = self.outer_array(&name, start.subscripts.len() + own.len(), start.base)?;
        let mut subscripts: Vec<_> = start.subscripts.iter().cloned().map(Some).collect();
        let (mut offset, mut last) = (start.offset.clone(), None);
        self.perhaps(how.is_certain, |this| {
            this.follow(&name, this.span(start.base));
            for (position, &subscript) in (1..).zip(&own) {
                let offset = std::mem::take(&mut offset);
                let sum = |this: &mut Self| Some(offset + this.subscript(subscript)?);
                if position < own.len() {
                    subscripts.push(this.attempt(|this| sum(this).and_then(|it| this.affine(it))));
                } else {
                    // It is filled in once the array's dimensions are known.
                    last = sum(this);
                    subscripts.push(last.as_ref().map(|_| Expr::default()));
                }
            }
        });
        let (statement, access) = (self.statements.len(), found.accesses.len());
        let is_certain = how.is_certain;
        self.references.push(Reference { statement, access, last, is_certain, escapes: false });
        let is_exact = subscripts.iter().all(Option::is_some);
        self.add_access(node, Cell { array, subscripts }, 0, how, found)?;
        if !is_exact && base.tokens() != start.base.tokens() {
            found.replacements.push((base.tokens(), start.pieces(name)));
        }
        Ok(if is_exact { Vec::new() } else { own })
    }

    /// The cell's first subscripts pick one of the copies of a local variable.
    fn add_access(
        &mut self,
        node: Node,
        cell: Cell,
        copies: usize,
        how: Use,
        found: &mut Effects,
    ) -> Result<()> {
        let Array { name, rank, .. } = &self.arrays[cell.array];
        if *rank != cell.subscripts.len() {
            let [here, elsewhere] = [cell.subscripts.len(), *rank].map(|it| it - copies);
            return self.refuse(
                node,
                format!("`{name}` has {here} subscripts here, and {elsewhere} elsewhere"),
            );
        }
        if cell.exact().is_some() {
            let piece = Piece::Access(found.accesses.len());
            found.replacements.push((node.bare().tokens(), vec![piece]));
        }
        // What a loop does to its own counter is part of setting it.
        let (reads, writes) = match found.initialised.contains(name) {
            true => (false, Writes::Always),
            false => (how.reads, how.writes),
        };
        found.accesses.push(Access { cell, reads, writes, span: self.span(node) });
        Ok(())
    }

    fn outer_array(&mut self, name: &str, rank: usize, node: Node) -> Result<usize> {
        let outer = || self.arrays.iter().enumerate().filter(|(_, it)| it.role != Role::Temporary);
        if let Some((index, _)) = outer().find(|(_, it)| it.name == name) {
            return Ok(index);
        }
        let overlaps = |other: &str| is_within(name, other) || is_within(other, name);
        if let Some((_, other)) = outer().find(|(_, it)| overlaps(&it.name)) {
            return self.refuse(node, format!("`{name}` and `{}` overlap", other.name));
        }
        if self.surroundings.path(name).is_some_and(|it| it.is_volatile) {
            return self.refuse(
                node,
                format!("`{name}` is volatile or thread-local, so its accesses cannot move"),
            );
        }
        let is_own = rank == 0 || self.surroundings.get(name).is_some_and(|it| it.is_whole(rank));
        let is_seen =
            !is_own || self.surroundings.is_seen_outside(name, self.unit.tokens, &self.tokens);
        let role = if is_seen { Role::Visible } else { Role::Unread };
        self.arrays.push(Array { name: name.into(), rank, role });
        self.listing.elements.push(format!("__typeof__({name}{})", "[0]".repeat(rank)));
        Ok(self.arrays.len() - 1)
    }

    /// Reads a pointer such as `a[i]`, `a + i * n` or `&a[i][1]`, into an array from outside.
    pub fn address(&mut self, node: Node<'a>) -> Option<Address<'a>> {
        let node = node.bare();
        let moved = |this: &mut Self, pointer: Node<'a>, by: Node, sign: i64| {
            let start = this.address(pointer)?;
            Some(Address { offset: start.offset + this.subscript(by)? * sign, ..start })
        };
        match (node.kind(), node.operator()) {
            _ if node.is_path() => {
                match self.meaning(&self.unit.tokens[node.tokens().start].text) {
                    Some(Meaning::Row) => {
                        self.address(self.definition(&self.spelling(node))?.value)
                    }
                    Some(_) => None,
                    None => Some(Address::of(node)),
                }
            }
            ("binary_expression", "+") => moved(self, node.part("left"), node.part("right"), 1),
            ("binary_expression", "-") => moved(self, node.part("left"), node.part("right"), -1),
            ("pointer_expression", "&") => {
                let element = node.part("argument").bare();
                moved(self, element.field("argument")?, element.field("index")?, 1)
            }
            ("subscript_expression", _) => {
                let mut row = moved(self, node.part("argument"), node.part("index"), 1)?;
                row.subscripts.push(self.affine(std::mem::take(&mut row.offset))?);
                Some(row)
            }
            _ => None,
        }
    }
}

impl<'a> Address<'a> {
    fn of(base: Node<'a>) -> Self {
        Address { base, subscripts: Vec::new(), offset: Polynomial::default() }
    }

    /// `(name[i] + j * n)`
    fn pieces(&self, name: String) -> Vec<Piece> {
        let text = |it: &str| Piece::Text(it.into());
        let value = |it: &Expr| Piece::Value(it.clone(), "long".into());
        let mut all = vec![text("("), Piece::Text(name)];
        all.extend(self.subscripts.iter().flat_map(|it| [text("["), value(it), text("]")]));
        for (stride, multiple) in &self.offset.0 {
            all.extend([text(" + "), value(multiple)]);
            all.extend(stride.iter().flat_map(|it| [text(" * "), value(it)]));
        }
        all.push(text(")"));
        all
    }
}

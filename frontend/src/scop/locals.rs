//! The variables that a region declares, and the definitions that formulas may see through.
//!
//! ```text
//! const int at = i * n + j;  double *row = a[i];  b[at] = row[j];    =>    b[i * n + j] = a[i][j];
//! ```

use std::ops::Range;

use foehn_middle::affine::{Array, Piece, Role, Writes};
use foehn_middle::diagnostic::Code;

use super::Result;
use super::accesses::{Effects, ROW_POINTERS, Use};
use super::parse::Node;
use super::reader::{Definition, Meaning, Reader};
use super::types::{Class, Integer};
use crate::gtclang::tokens::text_at;

/// The two sides of a statement that only assigns to a variable.
fn assignment(statement: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let [only] = statement.children()[..] else { return None };
    let target = only.target().filter(|it| it.kind() == "identifier" && only.operator() == "=")?;
    Some((target, only.part("right")))
}

impl<'a> Reader<'a> {
    /// Each variable becomes a temporary, with a copy for each iteration of the loops around it.
    /// Returns the effects of the statement that gives it its first value, if there is one.
    pub fn declare(
        &mut self,
        declaration: Node<'a>,
        declarator: Node<'a>,
    ) -> Result<Option<Effects>> {
        let Some(ty) = self.surroundings.specifiers(&self.unit.tokens[declaration.tokens()]) else {
            let message = "this is neither a declaration nor has it an effect";
            return Err(self.error(Code::Syntax, declaration, message));
        };
        let (target, value) = (declarator.declared_name(), declarator.field("value"));
        let name = self.spelling(target);
        if self.is_read_later(&name, declaration) {
            let message = format!("`{name}` is declared in the region and used after it");
            let error = self.error(Code::UnsupportedSyntax, target, message);
            return Err(error.help("declare it before the region").into());
        }
        let has_star = self.unit.tokens[declarator.tokens().start].is("*");
        if has_star || !ty.levels.is_empty() && value.is_some() {
            return self.declare_row(declaration, declarator).map(|()| None);
        }
        let (rank, copies) = (self.declared(declaration, declarator)?.1, self.loops.len());
        let class = if rank == 0 && ty.levels.is_empty() { ty.class } else { Class::Other };
        self.names.push((name.clone(), Meaning::Local { array: self.arrays.len(), copies, class }));
        self.arrays.push(Array { name: name.clone(), rank: copies + rank, role: Role::Temporary });
        // A macro for the type keeps its name.
        let base = self.unit.macro_of(&declaration.part("type").tokens());
        self.listing.elements.push(base.map_or(ty.base, str::to_owned));
        let Some(value) = value else { return Ok(None) };
        if rank > 0 || value.kind() == "initializer_list" {
            let message = "a region cannot initialise an array; declare it before";
            return Err(self.error(Code::UnsupportedSyntax, value, message));
        }
        let mut effects = Effects::default();
        self.effects(value, true, &mut effects)?;
        let how = Use { reads: false, writes: Writes::Always, is_certain: true };
        self.touch(target, how, &mut effects)?;
        if let Some(ty) = class.integer() {
            self.define(name, value, Some(ty));
        }
        Ok(Some(effects))
    }

    fn declare_row(&mut self, declaration: Node, declarator: Node<'a>) -> Result<()> {
        let name = self.spelling(declarator.declared_name());
        let has_brackets = self.unit.tokens[declarator.declared_name().tokens().end].is("[");
        if has_brackets || self.is_lasting(declaration) {
            let message = "a region can declare only plain pointers";
            return Err(self.error(Code::UnsupportedSyntax, declarator, message));
        }
        self.names.push((name.clone(), Meaning::Row));
        declarator.field("value").map_or(Ok(()), |value| self.point_row(name, value))
    }

    /// Takes the pointers that only the region uses, and that it assigns, as its own.
    pub fn adopt_rows(&mut self, region: Node) {
        region.walk(&mut |it| {
            let Some(name) = it.target().map(|it| self.spelling(it)) else { return };
            if self.surroundings.get(&name).is_some_and(|it| it.is_pointer())
                && !self.surroundings.is_seen_outside(&name, self.unit.tokens, &self.tokens)
            {
                self.names.push((name, Meaning::Row));
            }
        });
    }

    /// Follows a statement such as `row = a[i];`, if it is one.
    pub fn assign_row(&mut self, statement: Node<'a>) -> Result<bool> {
        let Some((target, value)) = assignment(statement) else { return Ok(false) };
        let name = self.spelling(target);
        let is_row = matches!(self.meaning(&name), Some(Meaning::Row));
        if is_row { self.point_row(name, value).map(|()| true) } else { Ok(false) }
    }

    fn point_row(&mut self, name: String, value: Node<'a>) -> Result<()> {
        // Only the pointer's uses count, so this attempt is taken back.
        let mut base = None;
        self.attempt(|this| {
            base = this.address(value).map(|it| this.spelling(it.base));
            None::<()>
        });
        if base.is_none_or(|it| self.surroundings.path(&it).is_some_and(|it| it.base == "void")) {
            let message = format!("the pointer `{name}` is not set to an affine place in an array");
            let error = self.error(Code::UnsupportedSyntax, value, message);
            return Err(error.help(ROW_POINTERS).into());
        }
        self.define(name, value, None);
        Ok(())
    }

    /// Takes note of a statement such as `at = i * n + j;`.
    pub fn define_by_assignment(&mut self, statement: Node<'a>) {
        let Some((target, value)) = assignment(statement) else { return };
        let class = match self.meaning(&self.spelling(target)) {
            Some(Meaning::Local { class, .. }) => class,
            Some(_) => return,
            None => self.class(target),
        };
        if let Some(ty) = class.integer() {
            self.define(self.spelling(target), value, Some(ty));
        }
    }

    fn define(&mut self, name: String, value: Node<'a>, ty: Option<Integer>) {
        if !self.unit.tokens[value.tokens()].iter().any(|it| it.is(&name)) {
            self.definitions.push(Definition { name, value, ty });
        }
    }

    /// Drops the definitions that some code spoils, by assigning or hiding one of their names.
    pub fn forget_spoiled(&mut self, code: Node) {
        let tokens = self.unit.tokens;
        code.walk(&mut |it| {
            let declarators =
                if it.kind() == "declaration" { it.declarators() } else { Vec::new() };
            let own = (it.kind() == "init_declarator").then_some(it);
            let declared = declarators.into_iter().chain(own).map(Node::declared_name);
            for name in declared.chain(it.target()).filter(|it| it.kind() == "identifier") {
                let name = &*tokens[name.tokens().start].text;
                self.definitions.retain(|it| {
                    it.name != name && !tokens[it.value.tokens()].iter().any(|it| it.is(name))
                });
            }
        });
    }

    /// Drops the definitions that were made within a statement.
    pub fn forget_inner(&mut self, statement: Node) {
        self.definitions.retain(|it| it.value.tokens().start < statement.tokens().start);
    }

    /// Code with the definitions in the place of their variables.
    pub fn substituted(&self, range: Range<usize>) -> String {
        let tokens = self.unit.tokens;
        let replacement = |at: usize| {
            let is_member = matches!(text_at(tokens, at - 1), "." | "->");
            let Definition { value, ty, .. } =
                self.definition(&tokens[at].text).filter(|_| !is_member)?;
            let text = format!("(({})({}))", ty.as_ref()?, self.substituted(value.tokens()));
            Some((at..at + 1, vec![Piece::Text(text)]))
        };
        self.quote_with(range.clone(), range.filter_map(replacement).collect())
    }

    /// Whether a declaration's scope goes on after the region, and something there has its name.
    fn is_read_later(&self, name: &str, declaration: Node) -> bool {
        let mut depth = 0;
        let scope = self.unit.tokens.iter().enumerate().skip(declaration.tokens().end).take_while(
            |(_, it)| {
                depth += i32::from(it.is("{")) - i32::from(it.is("}"));
                depth >= 0
            },
        );
        scope.into_iter().any(|(at, it)| at >= self.tokens.end && it.is(name))
    }
}

//! Finds what a statement reads and writes, or refuses it.

use std::ops::Range;

use foehn_middle::affine::{Access, Array, Cell, Expr, Piece, Role, Writes};
use foehn_middle::diagnostic::Code;

use super::Result;
use super::declarations::Shape;
use super::nest::{Meaning, Reader, is_within};
use super::parse::Node;

#[derive(Default)]
pub struct Effects {
    pub accesses: Vec<Access>,
    /// The tokens that new code spells in its own way.
    pub replacements: Vec<(Range<usize>, Piece)>,
    /// Scalars that the statement has surely set by now.
    initialised: Vec<String>,
    /// The loops and switches open within the statement.
    loops: usize,
}

impl Reader<'_> {
    /// `is_certain` says whether every instance of the statement gets here.
    pub fn effects(&mut self, node: Node, is_certain: bool, found: &mut Effects) -> Result<()> {
        let refuse = |what: &str| {
            Err(self.error(Code::UnsupportedSyntax, node, format!("a region cannot hold {what}")))
        };
        let mark = (self.names.len(), found.initialised.len());
        match node.kind() {
            "identifier" | "subscript_expression" | "field_expression" => {
                self.access(node, true, Writes::Never, found)?
            }
            "assignment_expression" | "update_expression" => {
                let (target, reads) = (node.target().expect("it assigns"), node.operator() != "=");
                node.field("right")
                    .into_iter()
                    .try_for_each(|it| self.effects(it, is_certain, found))?;
                self.access(
                    target,
                    reads,
                    if is_certain { Writes::Always } else { Writes::Maybe },
                    found,
                )?;
            }
            "call_expression"
                if self.unit.macro_of(&node.tokens()).is_some() && self.is_invariant(node) =>
            {
                let names = self.unit.tokens[node.tokens()].iter().map(|it| it.text.to_string());
                self.listing.taken.extend(names);
            }
            "call_expression" => {
                let name = self.spelling(node.part("function").bare());
                if let Some(why) = self.unit.impurity(&name, &|it| self.changes(it)) {
                    let error = self.error(
                        Code::ImpureCall,
                        node.part("function"),
                        format!("calls of `{name}` may not be reordered"),
                    );
                    let help = format!(
                        "if it depends on its arguments alone, pass `--pure {name}`; if it is a macro, name its header's folder with `-I`"
                    );
                    return Err(error.label(why).help(help).into());
                }
                self.effects(node.part("arguments"), is_certain, found)?;
            }
            "declaration" => {
                for declarator in self.declarators(node) {
                    let (name, _) = self.declared(node, declarator)?;
                    self.names.push((self.spelling(name), Meaning::Inner));
                    self.listing.taken.push(self.spelling(name));
                    self.effects(declarator, is_certain, found)?;
                }
                return Ok(());
            }
            "for_statement" | "while_statement" | "do_statement" | "switch_statement" => {
                let start = node.field("initializer");
                start.into_iter().try_for_each(|it| self.effects(it, is_certain, found))?;
                let counter = start.filter(|it| it.operator() == "=").and_then(Node::target);
                found
                    .initialised
                    .extend(counter.filter(|_| is_certain).map(|it| self.spelling(it)));
                found.loops += 1;
                for part in node.children().into_iter().skip(usize::from(start.is_some())) {
                    self.effects(part, false, found)?;
                }
                found.loops -= 1;
            }
            "break_statement" | "continue_statement" if found.loops == 0 => {
                return refuse("a jump out of it");
            }
            "return_statement" | "goto_statement" => return refuse("a jump"),
            "pointer_expression" => return refuse("`*` or `&` on pointers; use subscripts"),
            "labeled_statement" => return refuse("a label inside a statement that is not affine"),
            "gnu_asm_expression" => return refuse("inline assembly"),
            "type_definition" | "function_definition" | "struct_specifier" => {
                return refuse("the definition of a type or function");
            }
            "type_descriptor" => {}
            kind => {
                let branches = matches!(kind, "if_statement" | "conditional_expression")
                    || matches!(node.operator(), "&&" | "||");
                for (position, part) in node.children().into_iter().enumerate() {
                    self.effects(part, is_certain && !(branches && position > 0), found)?;
                }
            }
        }
        self.names.truncate(mark.0);
        found.initialised.truncate(mark.1);
        Ok(())
    }

    fn access(
        &mut self,
        node: Node,
        reads: bool,
        writes: Writes,
        found: &mut Effects,
    ) -> Result<()> {
        let (base, subscripts) = node.subscripted();
        if base.kind() == "field_expression" && !base.is_path() && base.operator() == "." {
            // A member counts as its whole element, the rest of which stays as it is.
            subscripts.into_iter().try_for_each(|it| self.effects(it, false, found))?;
            let writes = if writes == Writes::Never { writes } else { Writes::Maybe };
            return self.access(base.part("argument"), true, writes, found);
        }
        if !base.is_path() {
            return Err(self.error(
                Code::UnsupportedSyntax,
                base,
                "only a named array or scalar can be accessed in a region",
            ));
        }
        let name = self.spelling(base);
        let (array, copies) = match self.meaning(&self.unit.tokens[base.tokens().start].text) {
            Some(Meaning::Inner) => {
                return subscripts.into_iter().try_for_each(|it| self.effects(it, false, found));
            }
            Some(_) if base.kind() != "identifier" => {
                return Err(self.error(
                    Code::UnsupportedSyntax,
                    base,
                    "a region's own variables cannot have members",
                ));
            }
            Some(Meaning::Counter(depth)) => {
                found.replacements.push((
                    base.tokens(),
                    Piece::Value(Expr::counter(depth), self.loops[depth].base.clone()),
                ));
                return subscripts.into_iter().try_for_each(|it| self.effects(it, false, found));
            }
            Some(Meaning::Local(array, copies)) => (array, copies),
            None if subscripts.is_empty() && !self.is_tracked(&name) => {
                self.listing.taken.push(name);
                return Ok(());
            }
            None => (self.outer_array(&name, subscripts.len(), base)?, 0),
        };
        if self.arrays[array].rank != copies + subscripts.len() {
            let message = format!(
                "`{name}` has {} subscripts here, and {} elsewhere",
                subscripts.len(),
                self.arrays[array].rank - copies
            );
            return Err(self.error(Code::UnsupportedSyntax, node, message));
        }
        let own = subscripts.iter().map(|&it| self.formula(it)).collect::<Vec<_>>();
        let cell = Cell {
            array,
            subscripts: (0..copies).map(|it| Some(Expr::counter(it))).chain(own).collect(),
        };
        if cell.exact().is_some() {
            found.replacements.push((node.bare().tokens(), Piece::Access(found.accesses.len())));
        } else if self.arrays[array].role == Role::Temporary {
            let error = self.error(
                Code::NotAffine,
                node,
                "an array that the region declares needs affine subscripts",
            );
            return Err(error.help("declare it before the region").into());
        } else {
            subscripts.into_iter().try_for_each(|it| self.effects(it, false, found))?;
        }
        let reads = reads && !found.initialised.contains(&name);
        // What a loop does to its own counter is part of setting it.
        let writes = if found.initialised.contains(&name) { Writes::Always } else { writes };
        found.accesses.push(Access { cell, reads, writes, span: self.unit.span(&node.tokens()) });
        Ok(())
    }

    /// Whether a name without subscripts matters: it changes, or it leads to an array.
    fn is_tracked(&self, name: &str) -> bool {
        let declaration = self.surroundings.get(name);
        self.touches_assigned(name)
            || declaration.is_some_and(|it| {
                it.is_volatile || matches!(it.shape, Shape::Array | Shape::Pointer { .. })
            })
    }

    fn outer_array(&mut self, name: &str, rank: usize, node: Node) -> Result<usize> {
        let outer = || self.arrays.iter().enumerate().filter(|(_, it)| it.role != Role::Temporary);
        if let Some((index, _)) = outer().find(|(_, it)| it.name == name) {
            return Ok(index);
        }
        let declaration = self.surroundings.get(name);
        let shape = declaration.map(|it| it.shape);
        let obstacle = if let Some((_, other)) =
            outer().find(|(_, it)| is_within(name, &it.name) || is_within(&it.name, name))
        {
            format!("`{name}` and `{}` overlap", other.name)
        } else if declaration.is_some_and(|it| it.is_volatile) {
            format!("`{name}` is volatile, so its accesses cannot move")
        } else if rank == 0 && matches!(shape, Some(Shape::Array | Shape::Pointer { .. })) {
            format!("`{name}` needs subscripts in a region")
        } else {
            let is_own = rank == 0 || shape == Some(Shape::Array);
            let is_seen =
                !is_own || self.surroundings.is_seen_outside(name, self.unit.tokens, &self.tokens);
            let may_overlap = !is_own && shape != Some(Shape::Pointer { is_restrict: true });
            let role = if is_seen { Role::Visible } else { Role::Unread };
            self.arrays.push(Array { name: name.into(), rank, role, may_overlap });
            self.listing.elements.push(format!("__typeof__({name}{})", "[0]".repeat(rank)));
            return Ok(self.arrays.len() - 1);
        };
        Err(self.error(Code::UnsupportedSyntax, node, obstacle))
    }

    pub fn declarators<'t>(&self, declaration: Node<'t>) -> Vec<Node<'t>> {
        let is_declarator =
            |it: &Node| it.kind() == "identifier" || it.kind().ends_with("declarator");
        declaration.children().into_iter().filter(is_declarator).collect()
    }

    /// The name and rank of a variable.
    fn declared<'t>(&self, declaration: Node, declarator: Node<'t>) -> Result<(Node<'t>, usize)> {
        let is_lasting = declaration
            .tokens()
            .any(|at| matches!(&*self.unit.tokens[at].text, "static" | "extern" | "volatile"));
        match declarator.kind() {
            "identifier" if !is_lasting => Ok((declarator, 0)),
            kind @ ("init_declarator" | "array_declarator") => {
                let (name, rank) = self.declared(declaration, declarator.part("declarator"))?;
                Ok((name, rank + usize::from(kind == "array_declarator")))
            }
            _ => Err(self.error(
                Code::UnsupportedSyntax,
                declarator,
                "a region can declare only plain scalars and arrays",
            )),
        }
    }

    /// Each variable becomes a temporary, with a copy for each iteration of the loops around it.
    pub fn declaration(&mut self, node: Node) -> Result<()> {
        let specifiers = self.surroundings.specifiers(&self.unit.tokens[node.tokens()]);
        let Some((_, base, _)) = specifiers else {
            return Err(self.error(
                Code::Syntax,
                node,
                "this is neither a declaration nor has it an effect",
            ));
        };
        // A macro for the type keeps its name.
        let base = self.unit.macro_of(&node.part("type").tokens()).map_or(base, str::to_owned);
        for declarator in self.declarators(node) {
            let ((target, rank), copies) = (self.declared(node, declarator)?, self.loops.len());
            let name = self.spelling(target);
            if self.is_read_later(&name, node) {
                let error = self.error(
                    Code::UnsupportedSyntax,
                    target,
                    format!("`{name}` is declared in the region and used after it"),
                );
                return Err(error.help("declare it before the region").into());
            }
            self.names.push((name.clone(), Meaning::Local(self.arrays.len(), copies)));
            self.arrays.push(Array {
                name,
                rank: copies + rank,
                role: Role::Temporary,
                may_overlap: false,
            });
            self.listing.elements.push(base.clone());
            let Some(value) = declarator.field("value") else { continue };
            if rank > 0 || value.kind() == "initializer_list" {
                return Err(self.error(
                    Code::UnsupportedSyntax,
                    value,
                    "a region cannot initialise an array; declare it before",
                ));
            }
            let mut effects = Effects::default();
            self.effects(value, true, &mut effects)?;
            self.access(target, false, Writes::Always, &mut effects)?;
            self.add(declarator, effects, ";")?;
        }
        Ok(())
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

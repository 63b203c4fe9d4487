//! Finds what a statement reads and writes, or refuses it.

use foehn_middle::affine::{Piece, Writes};
use foehn_middle::diagnostic::Code;

use super::Result;
use super::accesses::{Effects, Use};
use super::parse::Node;
use super::reader::{Fact, Meaning, Reader};
use crate::gtclang::tokens::text_at;

impl<'a> Reader<'a> {
    /// `is_certain` says whether every instance of the statement gets here.
    pub fn effects(&mut self, node: Node<'a>, is_certain: bool, found: &mut Effects) -> Result<()> {
        let refuse = |what: &str| {
            Err(self.error(Code::UnsupportedSyntax, node, format!("a region cannot hold {what}")))
        };
        let mark = (self.names.len(), found.initialised.len());
        match node.kind() {
            "identifier" | "subscript_expression" | "field_expression" => {
                self.touch(node, Use { reads: true, writes: Writes::Never, is_certain }, found)?
            }
            "assignment_expression" | "update_expression" => {
                let (target, reads) = (node.target().expect("it assigns"), node.operator() != "=");
                let writes = if is_certain { Writes::Always } else { Writes::Maybe };
                node.field("right")
                    .into_iter()
                    .try_for_each(|it| self.effects(it, is_certain, found))?;
                self.touch(target, Use { reads, writes, is_certain }, found)?;
            }
            "sizeof_expression" => self.size_of(node, found)?,
            "call_expression"
                if self.unit.macro_of(&node.tokens()).is_some() && self.is_invariant(node) =>
            {
                let names = self.unit.tokens[node.tokens()].iter().map(|it| it.text.to_string());
                self.listing.taken.extend(names);
            }
            "call_expression" => {
                self.call(node.part("function"))?;
                self.effects(node.part("arguments"), is_certain, found)?;
            }
            "declaration" => {
                for declarator in node.declarators() {
                    let (name, rank) = self.declared(node, declarator)?;
                    self.names.push((self.spelling(name), Meaning::Inner(rank)));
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
                let tests = matches!(node.operator(), "&&" | "||" | "!" | "==" | "!=");
                for (position, part) in node.children().into_iter().enumerate() {
                    let is_certain = is_certain && !(branches && position > 0);
                    if (tests || branches && position == 0) && self.is_fixed_pointer(part) {
                        self.listing.taken.push(self.spelling(part.bare()));
                    } else {
                        self.effects(part, is_certain, found)?;
                    }
                }
            }
        }
        self.names.truncate(mark.0);
        found.initialised.truncate(mark.1);
        Ok(())
    }

    pub fn touch(&mut self, node: Node<'a>, how: Use, found: &mut Effects) -> Result<()> {
        let subscripts = self.access(node, how, found)?;
        subscripts.into_iter().try_for_each(|it| self.effects(it, how.is_certain, found))
    }

    /// Whether it is a pointer from outside the region, which may be tested but not passed on.
    fn is_fixed_pointer(&self, node: Node) -> bool {
        let name = self.spelling(node.bare());
        self.meaning(&name).is_none()
            && self.surroundings.get(&name).is_some_and(|it| it.is_pointer())
    }

    fn call(&mut self, function: Node) -> Result<()> {
        let name = self.spelling(function.bare());
        let refusal = |why: String| {
            let message = format!("calls of `{name}` may not be reordered");
            let help = format!(
                "if it depends on its arguments alone, pass `--pure {name}`; if it is a macro, name its header's folder with `-I`"
            );
            self.error(Code::ImpureCall, function, message).label(why).help(help)
        };
        let mut read = Vec::new();
        for word in self.unit.globals_read(&name, &|it| self.changes(it)).map_err(refusal)? {
            let member = self.surroundings.member(word).filter(|it| it.is_pointer());
            match self.surroundings.global(word).or(member) {
                Some(it) if it.is_volatile => {
                    let why = format!("it reads `{word}`, which is volatile or thread-local");
                    return Err(refusal(why).into());
                }
                Some(_) => read.push(Fact::Calls(word.into(), self.span(function))),
                None => {}
            }
        }
        read.into_iter().for_each(|fact| self.note(fact));
        Ok(())
    }

    /// The operand of `sizeof` is not computed, but the region's own names in it need their types.
    fn size_of(&mut self, node: Node, found: &mut Effects) -> Result<()> {
        let tokens = self.unit.tokens;
        let is_array_type =
            self.surroundings.is_type_word(text_at(tokens, node.tokens().start + 2))
                && node.tokens().any(|at| tokens[at].is("["));
        for at in node.tokens().filter(|&at| !matches!(text_at(tokens, at - 1), "." | "->")) {
            let name = &tokens[at].text;
            let ty = match self.meaning(name) {
                _ if is_array_type && self.changes(name) => None,
                None | Some(Meaning::Inner(_)) => {
                    self.listing.taken.push(name.to_string());
                    continue;
                }
                Some(Meaning::Counter(depth)) => Some(&self.loops[depth].base),
                Some(Meaning::Local { array, copies, .. }) if self.arrays[array].rank == copies => {
                    Some(&self.listing.elements[array])
                }
                Some(_) => None,
            };
            let Some(ty) = ty.filter(|_| !is_array_type) else {
                let message = format!("a region cannot take a size that depends on `{name}`");
                return Err(self.error(Code::UnsupportedSyntax, node, message));
            };
            found.replacements.push((at..at + 1, vec![Piece::Text(format!("(*({ty} *)0)"))]));
        }
        Ok(())
    }

    /// Whether what it declares is more than a plain variable of its block.
    pub fn is_lasting(&self, declaration: Node) -> bool {
        let mut tokens = self.unit.tokens[declaration.tokens()].iter();
        tokens.any(|it| matches!(&*it.text, "static" | "extern" | "volatile"))
    }

    /// The name and rank of a variable.
    pub fn declared<'t>(
        &self,
        declaration: Node,
        declarator: Node<'t>,
    ) -> Result<(Node<'t>, usize)> {
        match declarator.kind() {
            "identifier" if !self.is_lasting(declaration) => Ok((declarator, 0)),
            kind @ ("init_declarator" | "array_declarator") => {
                let (name, rank) = self.declared(declaration, declarator.part("declarator"))?;
                Ok((name, rank + usize::from(kind == "array_declarator")))
            }
            _ => Err(self.error(
                Code::UnsupportedSyntax,
                declarator,
                "a region can declare only plain scalars and arrays here",
            )),
        }
    }
}

//! Finds the `stencil!` blocks of a Rust file.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Sources, Span};
use proc_macro2::{TokenStream, TokenTree};

use super::report::Locate;
use super::{Stencils, add_block};

/// Reads every block into one module. The rest of the file only has to consist of Rust tokens.
pub fn parse_file(sources: &Sources, file: FileId) -> Stencils {
    let text = sources.get(file).map_or("", |file| &file.text);
    let (mut stencils, mut bytes) = (Stencils::default(), Bytes(file));
    match text.parse() {
        Ok(tokens) => {
            blocks(tokens).into_iter().for_each(|body| add_block(&mut stencils, body, &mut bytes));
        }
        Err(fault) => {
            let span = bytes.locate(fault.span(), fault.span());
            let message = "unbalanced bracket, unfinished literal or stray character";
            stencils.diagnostics.push(Diagnostic::error(Code::Syntax, span, message));
        }
    }
    if stencils.interfaces.is_empty()
        && stencils.tensors.is_empty()
        && stencils.diagnostics.is_empty()
    {
        let diagnostic = Diagnostic::error(
            Code::NoStencil,
            Span::new(file, 0..0),
            "this file defines no stencil",
        );
        stencils.diagnostics.push(diagnostic.help("stencils stand in `foehn::stencil! { ... }`"));
    }
    stencils
}

/// Locates tokens by their bytes in a file.
pub struct Bytes(pub FileId);

impl Locate for Bytes {
    fn locate(&mut self, first: proc_macro2::Span, last: proc_macro2::Span) -> Span {
        Span::new(self.0, first.byte_range()).to(Span::new(self.0, last.byte_range()))
    }
}

/// The bodies in source order. Those in a `macro_rules!` are templates, and are left out.
fn blocks(tokens: TokenStream) -> Vec<TokenStream> {
    let mut found = Vec::new();
    let mut open = vec![tokens.into_iter().peekable()];
    while let Some(tokens) = open.last_mut() {
        match tokens.next() {
            Some(TokenTree::Ident(name)) if name == "stencil" || name == "macro_rules" => {
                let is_bang =
                    |token: &_| matches!(token, TokenTree::Punct(p) if p.as_char() == '!');
                if tokens.next_if(is_bang).is_none() {
                    continue;
                }
                if name == "macro_rules" {
                    tokens.nth(1);
                } else if let Some(TokenTree::Group(body)) = tokens.next() {
                    found.push(body.stream());
                }
            }
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter().peekable()),
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    found
}

//! Parses a block into its constants, structs and functions, and orders them so that each comes after
//! those it uses.

use std::collections::HashMap;

use foehn_middle::diagnostic::{Code, Diagnostic};
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

use super::report::{Checked, Report};

/// Tokens in one statement, with those of the statements around it. It bounds every recursion.
const STATEMENT_TOKENS: usize = 4096;
/// What a pair of brackets counts for, since the parser's stack grows most there.
const BRACKET_TOKENS: usize = 32;
/// Calls inside one another.
const CALL_DEPTH: usize = 64;

pub(super) struct Items {
    pub definitions: Vec<Definition>,
    pub functions: Vec<FunctionItem>,
    pub tensors: Vec<syn::ItemFn>,
    /// The block starts with `#![math(system)]`.
    pub wants_system_maths: bool,
    /// It starts with `#![checked]`.
    pub is_checked: bool,
}

/// What a function's types and values may name.
pub(super) enum Definition {
    Constant(syn::ItemConst),
    Struct(syn::ItemStruct),
}

impl Definition {
    fn name(&self) -> &Ident {
        match self {
            Definition::Constant(item) => &item.ident,
            Definition::Struct(item) => &item.ident,
        }
    }

    fn scan(&self) -> Scan {
        match self {
            Definition::Constant(syn::ItemConst { ty, expr, .. }) => Scan::of(&quote!(#ty #expr)),
            Definition::Struct(item) => {
                let types = item.fields.iter().map(|member| &member.ty);
                Scan::of(&quote!(#(#types)*))
            }
        }
    }
}

pub(super) struct FunctionItem {
    pub syntax: syn::ItemFn,
    pub is_called: bool,
    /// It sweeps, or calls something that does.
    pub is_stencil: bool,
    /// Its place among the functions of the block.
    pub position: usize,
}

fn is_tensor(item: &syn::ItemFn) -> bool {
    item.attrs.iter().any(|it| it.path().is_ident("tensor"))
}

fn is_system_maths(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("math")
        && attribute.parse_args::<syn::Ident>().is_ok_and(|whose| whose == "system")
}

fn asks_for_checks(attribute: &syn::Attribute) -> bool {
    attribute.meta.require_path_only().is_ok_and(|path| path.is_ident("checked"))
}

pub(super) fn parse(body: TokenStream, report: &mut Report) -> Checked<Items> {
    within_limit(body.clone(), 0, report)?;
    let file: syn::File = syn::parse2(body).or_else(|fault| {
        let span = report.token(fault.span());
        report.add(Diagnostic::error(Code::Syntax, span, fault.to_string()))
    })?;
    let (mut definitions, mut functions, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
    if let Some(attribute) =
        file.attrs.iter().find(|it| !is_system_maths(it) && !asks_for_checks(it))
    {
        let message = "the only attributes of a block are `#![checked]` and `#![math(system)]`";
        outcome = report.refuse(Code::Unsupported, attribute, message);
    }
    let mut tensors = Vec::new();
    for item in file.items {
        match item {
            syn::Item::Const(item) => definitions.push(Definition::Constant(item)),
            syn::Item::Struct(item) => definitions.push(Definition::Struct(item)),
            syn::Item::Fn(item) if is_tensor(&item) => tensors.push(item),
            syn::Item::Fn(item) => functions.push(item),
            item => {
                let message = "expected a `fn`, a `const` or a `struct`";
                outcome = report.refuse(Code::Unsupported, &item, message);
            }
        }
    }
    let names: Vec<_> = definitions.iter().map(Definition::name).collect();
    let scans: Vec<_> = definitions.iter().map(Definition::scan).collect();
    let definition_order = Order::of(&names, scans.iter().map(|scan| &scan.names[..]), report);
    let names: Vec<_> = functions.iter().map(|item| &item.sig.ident).collect();
    let scans: Vec<_> = functions.iter().map(|item| Scan::of(&item.block)).collect();
    let order = Order::of(&names, scans.iter().map(|scan| &scan.calls[..]), report)?;
    let definitions = definition_order?.apply(definitions);
    outcome?;

    let mut functions: Vec<_> = (functions.into_iter().zip(scans).enumerate())
        .map(|(position, (syntax, scan))| FunctionItem {
            syntax,
            is_called: false,
            is_stencil: scan.sweeps,
            position,
        })
        .collect();
    for &caller in &order.sorted {
        for &(callee, _) in &order.uses[caller] {
            functions[callee].is_called = true;
            functions[caller].is_stencil |= functions[callee].is_stencil;
        }
    }
    let wants_system_maths = file.attrs.iter().any(is_system_maths);
    let is_checked = file.attrs.iter().any(asks_for_checks);
    Ok(Items {
        definitions,
        functions: order.apply(functions),
        tensors,
        wants_system_maths,
        is_checked,
    })
}

fn within_limit(tokens: TokenStream, around: usize, report: &mut Report) -> Checked {
    let (mut count, mut after_braces) = (around, false);
    for token in tokens {
        let starts_statement = match &token {
            TokenTree::Punct(punct) => matches!(punct.as_char(), ';' | '#'),
            TokenTree::Ident(word) => after_braces && word != "else" && word != "as",
            _ => false,
        };
        count = if starts_statement { around } else { count + 1 };
        if count > STATEMENT_TOKENS {
            let help = "split it with `let`, or move a part into a function";
            let message = "this statement is too long or nested too deeply";
            return report.refuse_with_help(Code::Limit, &token, message, help);
        }
        after_braces = false;
        if let TokenTree::Group(group) = token {
            count += usize::from(group.delimiter() == Delimiter::Brace) * 4;
            within_limit(group.stream(), count + BRACKET_TOKENS, report)?;
            after_braces = group.delimiter() == Delimiter::Brace;
        }
    }
    Ok(())
}

/// What the tokens of a body show before it is checked.
#[derive(Default)]
struct Scan {
    /// The words that follow no `.` or `::`.
    names: Vec<Ident>,
    /// Those that are followed by arguments.
    calls: Vec<Ident>,
    sweeps: bool,
}

impl Scan {
    fn of(node: &dyn ToTokens) -> Scan {
        let mut scan = Scan::default();
        scan.add(node.to_token_stream());
        scan
    }

    fn add(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (at, token) in tokens.iter().enumerate() {
            let next = tokens.get(at + 1);
            let before = |distance| match at.checked_sub(distance).map(|at| &tokens[at]) {
                Some(TokenTree::Punct(punct)) => punct.as_char(),
                _ => ' ',
            };
            let is_member = matches!([before(2), before(1)], [':', ':'])
                || (before(1) == '.' && before(2) != '.');
            let has_list = matches!(next, Some(TokenTree::Group(group))
                if group.delimiter() == Delimiter::Parenthesis);
            match token {
                TokenTree::Group(group) => self.add(group.stream()),
                TokenTree::Ident(word) if word == "for" => {
                    self.sweeps |=
                        has_list || matches!(next, Some(TokenTree::Ident(k)) if k == "k");
                }
                TokenTree::Ident(word) if !is_member => {
                    self.calls.extend(has_list.then(|| word.clone()));
                    self.names.push(word.clone());
                }
                _ => {}
            }
        }
    }
}

/// A topological order of items.
struct Order {
    uses: Vec<Vec<(usize, Ident)>>,
    sorted: Vec<usize>,
    /// The longest chain of uses from each item, once it is sorted.
    heights: Vec<Option<usize>>,
}

impl Order {
    fn of<'a>(
        names: &[&Ident],
        mentions: impl Iterator<Item = &'a [Ident]>,
        report: &mut Report,
    ) -> Checked<Order> {
        let mut indices = HashMap::new();
        for (index, name) in names.iter().enumerate() {
            if indices.insert(name.unraw(), index).is_some() {
                return report.refuse(
                    Code::DuplicateName,
                    name,
                    format!("`{name}` is defined twice"),
                );
            }
        }
        let resolve = |word: &Ident| Some((*indices.get(&word.unraw())?, word.clone()));
        let uses = mentions.map(|words| words.iter().filter_map(resolve).collect()).collect();
        let mut order = Order { uses, sorted: Vec::new(), heights: vec![None; names.len()] };
        (0..names.len())
            .try_for_each(|item| order.visit(item, &mut Vec::new(), report).map(drop))?;
        Ok(order)
    }

    fn visit(&mut self, item: usize, path: &mut Vec<usize>, report: &mut Report) -> Checked<usize> {
        if let Some(height) = self.heights[item] {
            return Ok(height);
        }
        path.push(item);
        let mut height = 0;
        for (used, word) in self.uses[item].clone() {
            if path.contains(&used) {
                return report.refuse(
                    Code::Recursion,
                    &word,
                    format!("`{word}` depends on itself"),
                );
            }
            if path.len() <= CALL_DEPTH {
                height = height.max(self.visit(used, path, report)? + 1);
            }
            if path.len().max(height) > CALL_DEPTH {
                let message = format!("this chain of uses is longer than {CALL_DEPTH}");
                return report.refuse(Code::Limit, &word, message);
            }
        }
        path.pop();
        self.heights[item] = Some(height);
        self.sorted.push(item);
        Ok(height)
    }

    fn apply<T>(&self, items: Vec<T>) -> Vec<T> {
        let mut items: Vec<_> = items.into_iter().map(Some).collect();
        self.sorted.iter().filter_map(|&index| items[index].take()).collect()
    }
}

//! Goes through the outline of a file, declaring what the DSL can see of the C++ around it.

use std::ops::Range;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::{Constant, Scalar};

use super::Checker;
use crate::gtclang::findings::Findings;
use crate::gtclang::layout::{Part, Piece};
use crate::gtclang::lex::Token;
use crate::gtclang::outline::{Item, RawBlock, Signature};
use crate::gtclang::parse::{Context, Parser};
use crate::gtclang::symbols::{Overload, Passed, Symbol, TypeKind};
use crate::gtclang::syntax::{BaseType, BlockKind, Name, Path, Type};
use crate::gtclang::tokens;

impl Checker<'_> {
    /// Returns the ranges of tokens that are DSL rather than C++.
    pub fn items(&mut self, items: Vec<Item>) -> Vec<Part> {
        let (mut parser, mut parts) = (Parser::new(), Vec::<Part>::new());
        for item in items {
            match item {
                _ if self.findings.is_full() => break,
                Item::Enter { name, is_transparent } => {
                    self.symbols.enter(&name.text, is_transparent)
                }
                Item::Leave => self.symbols.leave(),
                Item::UsingNamespace(path) => {
                    for scope in self.symbols.find_scopes(&path) {
                        self.symbols.use_namespace(scope);
                    }
                }
                Item::Import(name, path, range) => parts.extend(self.import(&name, path, range)),
                Item::TypeAlias(name, ty, range) => {
                    let kind = ty.and_then(|ty| self.type_kind(&ty)).unwrap_or(TypeKind::Other);
                    parts.extend(self.alias(&name, Symbol::Type(kind), range));
                }
                Item::Enumerators(enumerators) => self.enumerators(enumerators, &mut parser),
                Item::Variable { name, ty, value, range } => {
                    let kind = ty.as_ref().and_then(|ty| self.type_kind(ty));
                    if self.is_level(kind, value) {
                        self.custom_level(&name, value, &mut parser);
                        // Several levels may share a declaration.
                        parts.pop_if(|last| last.tokens == range);
                        parts.push(Part::dropped(range));
                    } else {
                        let value = value.filter(|_| ty.is_some_and(|ty| ty.is_const));
                        self.outer_variable(&name, kind, value, &mut parser);
                    }
                }
                Item::Function(name, signature) => self.outer_function(&name, &signature),
                Item::Block(raw) => {
                    let piece = match raw.kind {
                        BlockKind::Globals => Some(Piece::Globals),
                        BlockKind::Stencil if !raw.is_hidden => {
                            Some(Piece::Stencil(self.symbols.qualify(&raw.name.text)))
                        }
                        _ => None,
                    };
                    self.raw_block(&raw, &mut parser);
                    parts.push(Part {
                        tokens: raw.range,
                        piece,
                        namespaces: self.symbols.qualify(""),
                    });
                }
            }
        }
        parts
    }

    fn is_level(&self, kind: Option<TypeKind>, value: Option<&[Token]>) -> bool {
        let first = || self.symbols.find(&tokens::path(value?)?.0);
        kind == Some(TypeKind::Interval)
            || (kind == Some(TypeKind::Auto) && matches!(first(), Some(Symbol::Level(_))))
    }

    fn import(&mut self, name: &Name, path: Path, tokens: Range<usize>) -> Option<Part> {
        if let Some(symbol) = self.symbols.find(&path) {
            return self.alias(name, symbol, tokens);
        }
        // After `using fast::exp;`, a call must not fall to the `exp` of the C library.
        let plain = Path { is_absolute: false, parts: vec![name.text.clone()], span: name.span };
        if self.symbols.find(&plain)?.is_function() {
            self.symbols.declare(&name.text, Symbol::Unread(path));
        }
        None
    }

    /// An alias of something that only the DSL knows is DSL itself.
    fn alias(&mut self, name: &Name, symbol: Symbol, tokens: Range<usize>) -> Option<Part> {
        let is_dsl = match symbol {
            Symbol::Type(kind) => {
                !matches!(kind, TypeKind::Scalar(_) | TypeKind::String | TypeKind::Other)
            }
            Symbol::Level(_) | Symbol::Routine(_) => true,
            _ => false,
        };
        self.symbols.declare_also(&name.text, symbol);
        is_dsl.then(|| Part::dropped(tokens))
    }

    fn parsing<T>(&mut self, parse: impl FnOnce(&mut Context) -> T) -> T {
        let (symbols, globals) = (&self.symbols, &self.globals);
        let is_scalar_type = &|path: &Path| {
            matches!(symbols.find(path), Some(Symbol::Type(TypeKind::Scalar(_))))
                && !path.simple().is_some_and(|name| globals.contains_key(name))
        };
        parse(&mut Context {
            is_scalar_type,
            declared: Default::default(),
            findings: self.findings,
        })
    }

    fn raw_block(&mut self, raw: &RawBlock, parser: &mut Parser) {
        match self.parsing(|context| parser.block(raw, context)) {
            Some(block) => self.block(&block, raw.is_hidden),
            None if raw.kind == BlockKind::Globals => {
                self.globals.extend(raw.members.iter().map(|token| (token.text.to_string(), None)));
            }
            None => self.symbols.declare(&raw.name.text, Symbol::Broken),
        }
    }

    fn custom_level(&mut self, name: &Name, value: Option<&[Token]>, parser: &mut Parser) {
        let level = match value.filter(|tokens| !tokens.is_empty()) {
            Some(tokens) => {
                let expr = self.parsing(|context| parser.expression(tokens, context));
                expr.and_then(|expr| self.level(&expr))
            }
            None => {
                let message = format!("the level `{}` has no value", name.text);
                let help = format!("write `interval {} = k_start + 4;`", name.text);
                self.findings
                    .refuse(Diagnostic::error(Code::InvalidLevel, name.span, message).help(help))
            }
        };
        let level = self.claim(name).and(level);
        self.symbols.declare_also(&name.text, level.map_or(Symbol::Broken, Symbol::Level));
    }

    /// C++ that is beyond this front end is no fault; it just is no constant.
    fn quiet_constant(&mut self, tokens: &[Token], parser: &mut Parser) -> Option<Constant> {
        let findings = std::mem::replace(self.findings, Findings::quiet());
        let expr = self.parsing(|context| parser.expression(tokens, context));
        let constant = expr.and_then(|expr| self.constant(&expr, "this"));
        *self.findings = findings;
        constant
    }

    fn outer_variable(
        &mut self,
        name: &Name,
        kind: Option<TypeKind>,
        value: Option<&[Token]>,
        parser: &mut Parser,
    ) {
        let constant = match (kind, value) {
            (Some(TypeKind::Auto), Some(value)) => self.quiet_constant(value, parser),
            (Some(TypeKind::Scalar(ty)), Some(value)) => {
                self.quiet_constant(value, parser).map(|constant| constant.cast(ty))
            }
            _ => None,
        };
        self.symbols.declare_also(&name.text, Symbol::Variable(constant, name.span));
    }

    fn enumerators(&mut self, enumerators: Vec<(Name, Option<&[Token]>)>, parser: &mut Parser) {
        let mut next = Some(0);
        for (name, value) in enumerators {
            if let Some(tokens) = value {
                next = self.quiet_constant(tokens, parser).map(Constant::as_i64);
            }
            let constant = next.map(|value| Constant::int(Scalar::I32, value));
            self.symbols.declare_also(&name.text, Symbol::Variable(constant, name.span));
            next = next.map(|value| value.wrapping_add(1));
        }
    }

    fn outer_function(&mut self, name: &Name, signature: &Signature) {
        let passed = |ty: &Option<Type>| {
            let Some(ty) = ty else { return Passed::Unsupported };
            let generic = signature.type_parameters.iter().position(|parameter| {
                matches!(&ty.base, BaseType::Named(path) if path.simple() == Some(parameter))
            });
            match (generic, self.type_kind(ty)) {
                (Some(position), _) => Passed::Generic(position),
                (None, Some(TypeKind::Scalar(scalar))) => Passed::Scalar(scalar),
                _ => Passed::Unsupported,
            }
        };
        let overload = Overload {
            span: name.span,
            result: passed(&signature.result),
            parameters: signature.parameters.iter().map(passed).collect(),
            required: signature.required,
        };
        let qualified = self.symbols.qualify(&name.text);
        self.symbols.declare_also(&name.text, Symbol::Functions(qualified, vec![overload]));
    }
}

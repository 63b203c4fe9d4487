//! The shell behind `foehn::stencil!`. Internal to foehn: use it through that crate.

mod excerpts;

use foehn_backends::rust::{Engine, Unit};
use foehn_frontend::rust::{SpanTable, Stencils, parse_tokens};
use foehn_middle::diagnostic::{Diagnostic, Label};
use foehn_middle::maths::Maths;
use foehn_middle::pipeline;
use foehn_middle::schedule::Schedule;
use proc_macro2::{Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

/// Stands for `$crate`, which has no text.
const CRATE: &str = "__foehn";

/// Takes the path of the `foehn` crate as one token, and then the user's block.
#[proc_macro]
pub fn expand(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = TokenStream::from(input).into_iter();
    let krate = input.next().into_iter().collect();
    let (mut stencils, mut spans) = parse_tokens(input.collect());
    Maths::Own.settle(&mut stencils.module.functions);
    let tensors = foehn_tensor::attribute::functions(&stencils.tensors, &mut spans);
    let errors = |errors: Vec<_>| errors.iter().map(|it| error(it, &spans)).collect();
    compile(&stencils, tensors, &krate, &spans).unwrap_or_else(errors).into()
}

fn compile(
    stencils: &Stencils,
    tensors: Result<Vec<foehn_tensor::Function>, Vec<Diagnostic>>,
    krate: &TokenStream,
    spans: &SpanTable,
) -> Result<TokenStream, Vec<Diagnostic>> {
    let tensors = match tensors {
        Ok(tensors) if stencils.diagnostics.is_empty() => tensors,
        other => {
            return Err([other.err().unwrap_or_default(), stencils.diagnostics.clone()].concat());
        }
    };
    let mut checked = pipeline::check(&stencils.module)?;
    let sources = &excerpts::locate_sites(&mut checked.signatures, spans);
    let (interfaces, kernels) = (&stencils.interfaces, &checked.kernels(&Schedule::default()));
    let unit = Unit { stem: "stencil!", interfaces, kernels, sources };
    let mut text = unit.items(Engine::Rust, CRATE);
    text.extend(tensors.iter().map(|it| foehn_tensor::print::rust::items(it, CRATE)));
    let items = with_crate(text.parse().expect("the back end prints Rust"), krate);
    let warnings = checked
        .warnings
        .iter()
        .filter(|it| !stencils.allowed.covers(it))
        .map(|it| warning(it, spans));
    Ok(quote!(#items #(#warnings)*))
}

/// The path occurs only at the top of each module.
fn with_crate(items: TokenStream, krate: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == CRATE => krate.clone(),
        token => token.into(),
    };
    let in_module = |token| match token {
        TokenTree::Group(it) => {
            Group::new(it.delimiter(), it.stream().into_iter().map(replace).collect()).into()
        }
        token => token,
    };
    items.into_iter().map(in_module).collect()
}

/// Rust underlines a macro's invocation from its first token to its last.
fn error(diagnostic: &Diagnostic, spans: &SpanTable) -> TokenStream {
    let [first, last] = spans.tokens(diagnostic.primary.span).unwrap_or([Span::call_site(); 2]);
    let mut message = Literal::string(&text(diagnostic, spans));
    message.set_span(last);
    let (name, arguments) =
        (quote_spanned!(first=> compile_error!), quote_spanned!(last=> { #message }));
    quote!(#name #arguments)
}

/// A deprecation is the only warning that a macro can raise on stable Rust.
fn warning(diagnostic: &Diagnostic, spans: &SpanTable) -> TokenStream {
    let [place, _] = spans.tokens(diagnostic.primary.span).unwrap_or([Span::call_site(); 2]);
    let name = Ident::new(&diagnostic.code.name().replace('-', "_"), place);
    let note = format!(
        "{}\nnote: `#[allow({name})]` on the stencil accepts this",
        text(diagnostic, spans)
    );
    quote! {
        const _: () = {
            #[deprecated(note = #note)]
            const fn #name() {}
            #name();
        };
    }
}

/// A macro's message has one place and no notes, so the rest goes into its text.
fn text(diagnostic: &Diagnostic, spans: &SpanTable) -> String {
    let label = Some(&diagnostic.primary.text).filter(|text| !text.is_empty());
    let related = diagnostic.related.iter().filter_map(|Label { span, text }| {
        Some(format!("note: line {}: {text}", spans.tokens(*span)?[0].unwrap().line()))
    });
    let lines =
        [diagnostic.message.clone()].into_iter().chain(label.map(|text| format!("note: {text}")));
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    lines.chain(related).chain(help).collect::<Vec<_>>().join("\n")
}

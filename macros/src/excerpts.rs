//! A macro gets tokens and no text. A checked stencil quotes its source, so that is read here.

use std::collections::HashMap;

use foehn_frontend::rust::SpanTable;
use foehn_middle::signature::Signature;
use foehn_middle::source::{Sources, Span};

/// Points the sites of all checks into the files that it returns.
pub fn locate_sites(signatures: &mut [Signature], spans: &SpanTable) -> Sources {
    let (mut sources, mut files) = (Sources::default(), HashMap::new());
    let sites =
        signatures.iter_mut().filter_map(|it| it.checks.as_mut()).flat_map(|it| &mut it.sites);
    for span in sites.flat_map(|site| site.calls.iter_mut().chain([&mut site.span])) {
        let mut locate = || {
            let token = spans.tokens(*span)?[0].unwrap();
            if files.is_empty() {
                // All other spans count tokens in the first file.
                sources.add("stencil!", "");
            }
            let file = *files.entry(token.file()).or_insert_with(|| {
                let text = token.local_file().and_then(|path| std::fs::read_to_string(path).ok());
                sources.add(token.file(), text.unwrap_or_default())
            });
            let text = &sources.get(file)?.text;
            let line: usize = text.split_inclusive('\n').take(token.line() - 1).map(str::len).sum();
            let start = line + text[line..].char_indices().nth(token.column() - 1)?.0;
            Some(Span::new(file, start..start))
        };
        *span = locate().unwrap_or(Span::NONE);
    }
    sources
}

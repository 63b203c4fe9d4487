//! Copies the text of statements, with gaps for counters and accesses.

use std::ops::Range;

use foehn_middle::affine::Piece;
use foehn_middle::source::Span;

use super::reader::Reader;

/// Tokens that new code spells in its own way.
pub type Replacement = (Range<usize>, Vec<Piece>);

impl Reader<'_> {
    /// Keeps the user's macros, unless one of them holds what must be replaced.
    pub fn pieces(&self, tokens: Range<usize>, mut replacements: Vec<Replacement>) -> Vec<Piece> {
        replacements.sort_by_key(|(tokens, _)| tokens.start);
        self.as_written(&tokens, &replacements)
            .unwrap_or_else(|| self.as_expanded(tokens, replacements))
    }

    pub fn quote(&self, tokens: Range<usize>) -> String {
        self.quote_with(tokens, Vec::new())
    }

    /// The replacements must be plain text.
    pub fn quote_with(&self, tokens: Range<usize>, replacements: Vec<Replacement>) -> String {
        let texts = self.as_expanded(tokens, replacements).into_iter();
        texts
            .filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None })
            .collect()
    }

    fn as_written(&self, range: &Range<usize>, replacements: &[Replacement]) -> Option<Vec<Piece>> {
        let (unit, tokens) = (self.unit, self.unit.tokens);
        let site = |at: usize| tokens.get(at).map(|it| it.site);
        let is_cut = |at: usize| site(at.wrapping_sub(1)) != site(at);
        let is_written = |at: usize| tokens[at].is(unit.source(tokens[at].span));
        let mut gaps: Vec<(Span, &[Piece])> = Vec::new();
        for (inner, piece) in replacements {
            let (first, last) = (inner.start, inner.end - 1);
            let is_in_order = tokens[inner.clone()].is_sorted_by_key(|it| it.span.start);
            if !is_written(first) || !is_written(last) || !is_in_order && site(first) == site(last)
            {
                return None;
            }
            // The `a[i])[j]` of `ROW(a[i])[j]` cannot be cut out.
            let span = tokens[first].span.to(tokens[last].span);
            if unit.source(span).matches('(').count() != unit.source(span).matches(')').count() {
                return None;
            }
            gaps.push((span, piece));
        }
        // A macro may use an argument several times, and must then mean the same by it each time.
        gaps.sort_by_key(|(span, _)| *span);
        gaps.dedup_by_key(|(span, _)| *span);
        let whole = site(range.start)?.to(site(range.end - 1)?);
        let (mut pieces, mut at) = (Vec::new(), whole.start);
        for (span, piece) in gaps {
            pieces.push(Piece::Text(unit.text.get(at as usize..span.start as usize)?.into()));
            pieces.extend_from_slice(piece);
            at = span.end;
        }
        pieces.push(Piece::Text(unit.text.get(at as usize..whole.end as usize)?.into()));
        (is_cut(range.start) && is_cut(range.end)).then_some(pieces)
    }

    fn as_expanded(&self, range: Range<usize>, replacements: Vec<Replacement>) -> Vec<Piece> {
        let tokens = self.unit.tokens;
        let (mut pieces, mut at, mut waiting) =
            (Vec::new(), range.start, replacements.into_iter().peekable());
        while at < range.end {
            let is_tight = at == range.start
                || tokens[at - 1].span.end == tokens[at].span.start
                    && tokens[at - 1].site == tokens[at - 1].span
                    && tokens[at].is(self.unit.source(tokens[at].site));
            pieces.extend((!is_tight).then(|| Piece::Text(" ".into())));
            if let Some((replaced, piece)) = waiting.next_if(|(tokens, _)| tokens.start == at) {
                pieces.extend(piece);
                at = replaced.end;
                continue;
            }
            let limit = waiting.peek().map_or(range.end, |(tokens, _)| tokens.start);
            let run = at..at
                + tokens[at..limit].iter().take_while(|it| it.span == tokens[at].span).count();
            let (text, end) = self
                .unit
                .macro_of(&run)
                .map_or((&*tokens[at].text, at + 1), |name| (name, run.end));
            pieces.push(Piece::Text(text.into()));
            at = end;
        }
        pieces
    }
}

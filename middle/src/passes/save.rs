//! Turns a temporary or a local into one more field that the stencil writes.
//!
//! ```text
//! t = f(x);  y = t[i+1]     =>     t = f(x);  last = t;  y = t[i+1];  ...  saved_t = last
//! ```
//!
//! The copy at the end covers just the compute domain, whatever the extent of the writes.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Direction, Interval, Offset, Window};
use crate::scalar::{Prim, Scalar};
use crate::source::Span;
use crate::stencil::*;

/// Takes an entry that was inlined from `source`. It gets a parameter for each saved name that it has.
pub fn save(source: &Module, entry: Function) -> Result<Function, Box<Diagnostic>> {
    source.saved.iter().try_fold(entry, |mut entry, name| {
        let variables = variables(source, &entry);
        let chosen: Vec<_> =
            variables.into_iter().filter(|&it| entry.name_of(it) == name).collect();
        let Some(ValueInfo { ty, span, .. }) = chosen.first().map(|&it| entry.info(it).clone())
        else {
            return Ok(entry);
        };
        let is_other = |it: &&Value| entry.info(**it).ty != ty;
        let field = entry.params.iter().find(|&&it| entry.name_of(it) == name);
        if let Some(&other) = chosen.iter().find(is_other).or(field) {
            let message = format!("`{name}` cannot be saved, since the name has two meanings");
            let error = Diagnostic::error(Code::DuplicateName, span, message);
            return Err(Box::new(error.related(entry.info(other).span, "this is the other")));
        }
        let mut body = std::mem::take(&mut entry.body);
        let mut out = Builder::continuing(entry);
        let (saved, last) = (out.param(ty, Some(name.clone()), span), out.temp_of(ty, None, span));
        mirror(&mut body, &chosen, last);
        body.into_iter().for_each(|op| out.push(op));
        copy(&mut out, saved, last, span);
        Ok(out.finish())
    })
}

/// The names that an inlined entry could save.
pub fn savable(source: &Module, entry: &Function) -> BTreeSet<String> {
    variables(source, entry).into_iter().map(|it| entry.name_of(it).to_owned()).collect()
}

/// A function's locals belong to whatever point it is evaluated for, and so are left out.
fn variables(source: &Module, entry: &Function) -> Vec<Value> {
    let functions = source.functions.iter().filter(|it| it.kind.layer() == Layer::Point);
    let hidden: FxHashSet<_> = functions.flat_map(|it| &it.values).map(|it| it.span).collect();
    let mut found = Vec::from_iter(entry.body.iter().filter(|op| matches!(op.kind, OpKind::Temp)));
    for region in regions(&entry.body) {
        walk(&region.body, &mut |op| found.extend(matches!(op.kind, OpKind::Local).then_some(op)));
    }
    let is_visible =
        |&it: &Value| entry.info(it).name.is_some() && !hidden.contains(&entry.info(it).span);
    found.into_iter().filter_map(|op| op.result).filter(is_visible).collect()
}

fn mirror(block: &mut Block, fields: &[Value], last: Value) {
    for mut op in std::mem::take(block) {
        op.blocks_mut().for_each(|nested| mirror(nested, fields, last));
        let again = match &op.kind {
            OpKind::Write(place, value) if fields.contains(&place.field) => Some(Op {
                kind: OpKind::Write(Place { field: last, ..place.clone() }, *value),
                ..op
            }),
            _ => None,
        };
        block.extend([op].into_iter().chain(again));
    }
}

fn copy(out: &mut Builder, to: Value, from: Value, span: Span) {
    let lengths: Vec<_> = out.function().dims(from).iter().flatten().collect();
    out.open();
    copy_elements(out, [to, from], &lengths, Vec::new(), span);
    let body = vec![Statement { body: out.close(), ..Statement::default() }.into_op(span)];
    let head = Region::new(Direction::Forward, Interval::WHOLE, Window::WHOLE, Feedback::Live);
    out.push(Region { body, ..head }.into_op(span));
}

/// One loop for each data dimension that has no index yet.
fn copy_elements(
    out: &mut Builder,
    [to, from]: [Value; 2],
    lengths: &[u32],
    mut indices: Vec<Value>,
    span: Span,
) {
    let Some(&length) = lengths.get(indices.len()) else {
        let place = |field| Place { indices: indices.clone(), ..Place::new(field, Offset::ZERO) };
        let value = out.scalar(OpKind::Read(place(from)), out.function().element(from), span);
        return out.effect(OpKind::Write(place(to), value), span);
    };
    let (counter, count) = (out.local(Scalar::I32, None, span), out.int(length.into(), span));
    out.open();
    let terms = [out.read(counter, Offset::ZERO, span), out.int(1, span)];
    indices.push(terms[0]);
    copy_elements(out, [to, from], lengths, indices, span);
    let next = out.prim(Prim::Add, &terms, span);
    out.write(counter, Offset::ZERO, next, span);
    let body = out.close();
    out.effect(OpKind::Repeat { count, body }, span);
}

//! JSON that remembers where each value stands, so that a fault in a config or SIR file gets a
//! caret. It is read without recursion, since SIR nests once for each term of a sum.

use foehn_middle::source::{FileId, Span};

#[derive(Debug)]
pub enum Kind {
    Null,
    Bool(bool),
    /// As written.
    Number(String),
    String(String),
    Array(Vec<usize>),
    Object(Vec<(String, usize)>),
}

struct Value {
    kind: Kind,
    span: Span,
    /// The same as `span`, unless it is a member of an object.
    key_span: Span,
}

pub struct Document {
    /// The root comes first.
    values: Vec<Value>,
}

#[derive(Clone, Copy)]
pub struct Json<'a> {
    document: &'a Document,
    index: usize,
}

impl Document {
    /// Fails with the place of the fault and what was expected there.
    pub fn parse(file: FileId, text: &str) -> Result<Document, (Span, &'static str)> {
        let mut reader = Reader { file, text, at: 0, values: Vec::new() };
        match reader.document() {
            Ok(()) => Ok(Document { values: reader.values }),
            Err(expected) => Err((Span::new(file, reader.at..reader.at), expected)),
        }
    }

    pub fn root(&self) -> Json<'_> {
        Json { document: self, index: 0 }
    }
}

impl<'a> Json<'a> {
    pub fn kind(self) -> &'a Kind {
        &self.document.values[self.index].kind
    }

    /// Of an array or object, only the opening bracket.
    pub fn span(self) -> Span {
        self.document.values[self.index].span
    }

    /// Of its key, if it is a member of an object.
    pub fn key_span(self) -> Span {
        self.document.values[self.index].key_span
    }

    pub fn entries(self) -> Option<impl Iterator<Item = (&'a str, Json<'a>)>> {
        let Kind::Object(entries) = self.kind() else { return None };
        Some(entries.iter().map(move |&(ref key, index)| (key.as_str(), Json { index, ..self })))
    }

    pub fn elements(self) -> Option<Vec<Json<'a>>> {
        let Kind::Array(elements) = self.kind() else { return None };
        Some(elements.iter().map(|&index| Json { index, ..self }).collect())
    }

    pub fn as_str(self) -> Option<&'a str> {
        if let Kind::String(text) = self.kind() { Some(text) } else { None }
    }
}

struct Reader<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
    values: Vec<Value>,
}

type Read<T = ()> = Result<T, &'static str>;

impl<'a> Reader<'a> {
    fn document(&mut self) -> Read {
        let mut open = Vec::new();
        self.value(None, &mut open)?;
        while let Some(&container) = open.last() {
            let (closer, is_empty, separator) = match &self.values[container].kind {
                Kind::Array(elements) => (']', elements.is_empty(), "`,` or `]`"),
                Kind::Object(entries) => ('}', entries.is_empty(), "`,` or `}`"),
                _ => unreachable!("only containers are open"),
            };
            if self.eat(closer) {
                open.pop();
                continue;
            }
            if !is_empty && !self.eat(',') {
                return Err(separator);
            }
            let (key, key_span) = (closer == '}').then(|| self.key()).transpose()?.unzip();
            let index = self.values.len();
            match &mut self.values[container].kind {
                Kind::Array(elements) => elements.push(index),
                Kind::Object(entries) => entries.extend(key.map(|key| (key, index))),
                _ => {}
            }
            self.value(key_span, &mut open)?;
        }
        if self.rest().is_empty() { Ok(()) } else { Err("the end of the file") }
    }

    /// What follows, after white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, symbol: char) -> bool {
        let is_next = self.rest().starts_with(symbol);
        self.at += usize::from(is_next);
        is_next
    }

    fn key(&mut self) -> Read<(String, Span)> {
        let start = self.text.len() - self.rest().len();
        let key = (self.string()?, Span::new(self.file, start..self.at));
        if self.eat(':') { Ok(key) } else { Err("`:`") }
    }

    fn string(&mut self) -> Read<String> {
        let mut strings = serde_json::Deserializer::from_str(self.rest()).into_iter();
        let string = strings.next().and_then(Result::ok).ok_or("a string in double quotes")?;
        self.at += strings.byte_offset();
        Ok(string)
    }

    /// Reads a scalar, or opens a container.
    fn value(&mut self, key_span: Option<Span>, open: &mut Vec<usize>) -> Read {
        let (rest, start) = (self.rest(), self.at);
        let kind = if rest.starts_with('"') {
            Kind::String(self.string()?)
        } else if self.eat('[') || self.eat('{') {
            open.push(self.values.len());
            if rest.starts_with('[') { Kind::Array(Vec::new()) } else { Kind::Object(Vec::new()) }
        } else {
            let ends = |c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c);
            let word = &rest[..rest.find(ends).unwrap_or(rest.len())];
            let kind = match word {
                "null" => Kind::Null,
                "true" | "false" => Kind::Bool(word == "true"),
                _ if word.parse::<serde_json::Number>().is_ok() => Kind::Number(word.to_owned()),
                _ => return Err("a value"),
            };
            self.at += word.len();
            kind
        };
        let span = Span::new(self.file, start..self.at);
        self.values.push(Value { kind, span, key_span: key_span.unwrap_or(span) });
        Ok(())
    }
}

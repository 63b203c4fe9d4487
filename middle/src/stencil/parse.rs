//! Reads the textual form of the stencil IR.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::origins::Origins;
use super::*;
use crate::diagnostic::Diagnostic;
use crate::geometry::{Anchor, Bound};
use crate::maths::Maths;
use crate::source::{FileId, Sources};
use crate::text::{Cursor, Labels, Parse};

/// Parses and verifies a module. Its spans all lie in `file`.
pub fn parse(file: FileId, text: &str) -> Result<Module, Vec<Diagnostic>> {
    parse_with(Cursor::new(file, text), Origins::default())
}

/// The same, but the sources that the text declares join `sources`, and spans lie where it says.
pub fn parse_among(
    sources: &mut Sources,
    file: FileId,
    text: &str,
) -> Result<Module, Vec<Diagnostic>> {
    parse_with(Cursor::new(file, text), Origins::among(sources))
}

fn parse_with<'a>(cursor: Cursor<'a>, origins: Origins<'a>) -> Result<Module, Vec<Diagnostic>> {
    let mut parser = Parser {
        cursor,
        origins,
        module: Module::default(),
        globals: Names::default(),
        contexts: Names::default(),
        functions: Names::default(),
        values: Names::default(),
        infos: IndexVec::new(),
    };
    parser.cursor.header("foehn_ir", FORMAT_VERSION).map_err(|error| vec![*error])?;
    let expands_powers = parser.cursor.eat("expand_powers");
    parser.declarations().map_err(|error| vec![*error])?;
    let faults = verify(&parser.module);
    if !faults.is_empty() {
        return Err(faults);
    }
    if expands_powers {
        Maths::Own.settle(&mut parser.module.functions);
    }
    Ok(parser.module)
}

/// Numbers the labels of one kind in the order of their definitions.
#[derive(Clone, Default)]
pub(crate) struct Names(FxHashMap<String, u32>);

impl Names {
    pub fn define(&mut self, cursor: &mut Cursor, sigil: char) -> Parse<(u32, String, Span)> {
        let start = cursor.here();
        let (id, label) = (self.0.len() as u32, cursor.symbol(sigil)?);
        if self.0.insert(label.clone(), id).is_some() {
            return cursor.fail(cursor.since(start), format!("`{sigil}{label}` is defined twice"));
        }
        Ok((id, label, cursor.since(start)))
    }

    pub fn find(&self, cursor: &mut Cursor, sigil: char) -> Parse<u32> {
        let start = cursor.here();
        let label = cursor.symbol(sigil)?;
        match self.0.get(&label) {
            Some(&id) => Ok(id),
            None => cursor.fail(cursor.since(start), format!("`{sigil}{label}` is not defined")),
        }
    }
}

pub(crate) fn offset(cursor: &mut Cursor) -> Parse<Offset> {
    let mut offset = Offset::ZERO;
    for (axis, before) in Axis::ALL.into_iter().zip(["[", ",", ","]) {
        cursor.expect(before)?;
        offset.0[axis] = cursor.integer()?;
    }
    cursor.expect("]")?;
    Ok(offset)
}

pub(crate) fn extent(cursor: &mut Cursor) -> Parse<Extent> {
    let low = offset(cursor)?;
    cursor.expect("to")?;
    Ok(Extent { low, high: offset(cursor)? })
}

pub(crate) fn interval(cursor: &mut Cursor, axis: Axis, contexts: &Names) -> Parse<Interval> {
    cursor.expect(axis.name())?;
    let mut bound = |before| {
        cursor.expect(before)?;
        let anchor = if cursor.eat(&format!("{axis}_start")) {
            Anchor::Start
        } else if cursor.eat(&format!("{axis}_end")) {
            Anchor::End
        } else if cursor.peek() == "@" {
            Anchor::Context(ContextId(contexts.find(cursor, '@')?))
        } else {
            return cursor.expected(&format!("`{axis}_start` or `{axis}_end`"));
        };
        let offset = if cursor.eat("+") || cursor.peek() == "-" { cursor.integer()? } else { 0 };
        Ok(Bound { anchor, offset })
    };
    let interval = Interval { first: bound("[")?, last: bound(",")? };
    cursor.expect("]")?;
    Ok(interval)
}

pub(crate) fn window(cursor: &mut Cursor) -> Parse<Window> {
    let mut window = Window::WHOLE;
    for (axis, side) in Axis::HORIZONTAL.into_iter().zip(&mut window.0) {
        if cursor.peek() == axis.name() {
            *side = Some(interval(cursor, axis, &Names::default())?);
        }
    }
    Ok(window)
}

pub(crate) fn ty(cursor: &mut Cursor) -> Parse<Type> {
    if cursor.eat("offset") {
        return Ok(Type::Offset);
    }
    if !cursor.eat("field") {
        return cursor.word("a type", Scalar::from_name).map(Type::Scalar);
    }
    cursor.expect("<")?;
    let element = cursor.scalar()?;
    let (mut axes, mut has_more) = (Axes::NONE, cursor.eat(","));
    if has_more && cursor.peek() != "[" {
        (axes, has_more) = (cursor.word("axes", Axes::from_name)?, cursor.eat(","));
    }
    let dims = if has_more { dims(cursor)? } else { Dims::NONE };
    cursor.expect(">")?;
    Ok(Type::Field(element, axes, dims))
}

fn dims(cursor: &mut Cursor) -> Parse<Dims> {
    let (start, mut lengths) = (cursor.here(), Vec::new());
    cursor.expect("[")?;
    while cursor.next_item(lengths.is_empty(), "]")? {
        let length = |word: &str| word.parse().ok().map(Some);
        lengths.push(if cursor.eat("?") {
            None
        } else {
            cursor.word("a length or `?`", length)?
        });
    }
    Dims::new(&lengths).map_or_else(
        || {
            let fault = format!("a field has up to {} data dimensions, none empty", Dims::MOST);
            cursor.fail(cursor.since(start), fault)
        },
        Ok,
    )
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    origins: Origins<'a>,
    module: Module,
    globals: Names,
    contexts: Names,
    functions: Names,
    values: Names,
    infos: IndexVec<Value, ValueInfo>,
}

impl Parser<'_> {
    fn declarations(&mut self) -> Parse<()> {
        while !self.cursor.is_at_end() {
            if self.cursor.eat("declare_source") {
                self.origins.declare(&mut self.cursor)?;
            } else if self.cursor.eat("at") {
                self.origins.go_to(&mut self.cursor)?;
            } else if self.cursor.eat("declare_global") {
                let (_, name, span) = self.globals.define(&mut self.cursor, '@')?;
                let span = self.origins.of(span);
                self.cursor.expect(":")?;
                let ty = self.cursor.scalar()?;
                let has_default = self.cursor.eat("=");
                let initial =
                    if has_default { self.cursor.constant(ty)? } else { Constant::zero(ty) };
                self.module.globals.push(Global { name, initial, has_default, span });
            } else if self.cursor.eat("declare_context") {
                let (_, label, span) = self.contexts.define(&mut self.cursor, '@')?;
                self.cursor.expect(":")?;
                let name = Labels::name(&label).unwrap_or(&label).to_owned();
                self.module.contexts.push(ContextConstant {
                    name,
                    ty: self.cursor.scalar()?,
                    span: self.origins.of(span),
                });
            } else {
                let function = self.function()?;
                self.module.add_function(function);
            }
        }
        Ok(())
    }

    fn function(&mut self) -> Parse<Function> {
        let kind = self.cursor.word("a declaration", |keyword| match keyword {
            "entry" => Some(Some(FunctionKind::Entry)),
            "stencil" => Some(Some(FunctionKind::Stencil)),
            "procedure" => Some(Some(FunctionKind::Procedure)),
            "function" => Some(None),
            _ => None,
        })?;
        let (_, name, span) = self.functions.define(&mut self.cursor, '@')?;
        let span = self.origins.of(span);
        self.values = Names::default();
        let params = self.list(Self::declaration)?;
        let kind = match kind {
            Some(kind) => kind,
            None => FunctionKind::Function(
                self.cursor.expect("->").and_then(|()| self.cursor.scalar())?,
            ),
        };
        let body = self.block()?;
        Ok(Function {
            name,
            kind,
            params,
            body,
            values: std::mem::take(&mut self.infos),
            calls: Default::default(),
            span,
        })
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        self.cursor.expect("(")?;
        let mut items = Vec::new();
        while self.cursor.next_item(items.is_empty(), ")")? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn declaration(&mut self) -> Parse<Value> {
        let (id, label, span) = self.values.define(&mut self.cursor, '%')?;
        self.cursor.expect(":")?;
        let name = Labels::name(&label).map(str::to_owned);
        self.infos.push(ValueInfo { ty: ty(&mut self.cursor)?, name, span: self.origins.of(span) });
        Ok(Value(id))
    }

    fn block(&mut self) -> Parse<Block> {
        self.cursor.enter()?;
        self.cursor.expect("{")?;
        let mut block = Block::new();
        while !self.cursor.eat("}") {
            if self.cursor.eat("at") {
                self.origins.go_to(&mut self.cursor)?;
                continue;
            }
            let mut op = self.head()?;
            for (index, nested) in op.blocks_mut().enumerate() {
                if index == 0 || self.cursor.eat("else") {
                    *nested = self.block()?;
                }
            }
            block.push(op);
        }
        self.cursor.leave();
        Ok(block)
    }

    /// An operation up to its first block.
    fn head(&mut self) -> Parse<Op> {
        let start = self.cursor.here();
        let mut result = None;
        if self.cursor.peek() == "%" {
            result = Some(self.declaration()?);
            self.cursor.expect("=")?;
        }
        let (keyword, at) = (self.cursor.peek(), self.cursor.here());
        self.cursor
            .word("an operation", |word| word.starts_with(char::is_alphabetic).then_some(()))?;
        let kind = match keyword {
            "constant" => match result.map(|value| self.infos[value].ty) {
                Some(Type::Scalar(ty)) => OpKind::Constant(self.cursor.constant(ty)?),
                _ => return self.cursor.fail(at, "a constant has a scalar result"),
            },
            "extern" => OpKind::Extern {
                name: self.cursor.symbol('@')?,
                arguments: self.list(Self::value)?,
            },
            "context" => OpKind::Context(self.context()?),
            "position" => OpKind::Position(self.cursor.word("an axis", Axis::from_name)?),
            "get_global" => OpKind::GetGlobal(self.global()?),
            "set_global" => OpKind::SetGlobal(self.global()?, self.next_value()?),
            "temp" => OpKind::Temp,
            "local" => OpKind::Local,
            "lazy" => OpKind::Lazy(Block::new()),
            "read" => OpKind::Read(self.place(None)?),
            "read_at" => OpKind::Read(self.place(Some(Levels::Before))?),
            "read_level" => OpKind::Read(self.place(Some(Levels::Domain))?),
            "read_column" => OpKind::Read(self.place(Some(Levels::Column(None)))?),
            "write" => OpKind::Write(self.place(None)?, self.next_value()?),
            "write_column" => {
                OpKind::Write(self.place(Some(Levels::Column(None)))?, self.next_value()?)
            }
            "if" => OpKind::If { condition: self.value()?, then: vec![], otherwise: vec![] },
            "repeat" => OpKind::Repeat { count: self.value()?, body: Block::new() },
            "call" => OpKind::Call {
                callee: FunctionId(self.functions.find(&mut self.cursor, '@')?),
                arguments: self.list(Self::argument)?,
            },
            "yield" => OpKind::Yield(self.value()?),
            "vertical_region" => OpKind::Region(Box::new(self.region()?)),
            "statement" => {
                let extent =
                    self.cursor.eat("extent").then(|| extent(&mut self.cursor)).transpose()?;
                let is_part = self.cursor.eat("within");
                let within = if is_part { window(&mut self.cursor)? } else { Window::WHOLE };
                OpKind::Statement(Box::new(Statement { extent, within, ..Statement::default() }))
            }
            "loop" => OpKind::Loop(Block::new()),
            "assert" => OpKind::Assert(Block::new()),
            "length" => OpKind::Length(self.value()?, self.next_number()?),
            "in_range" => OpKind::InRange(self.value()?, self.next_number()?),
            "column_start" | "column_end" => {
                OpKind::ColumnEnd(self.value()?, keyword == "column_end")
            }
            "fence" => OpKind::Fence,
            _ => {
                let Some(prim) = Prim::from_name(keyword) else {
                    return self.cursor.fail(at, format!("there is no operation `{keyword}`"));
                };
                let mut operands = vec![self.value()?];
                while self.cursor.eat(",") {
                    operands.push(self.value()?);
                }
                OpKind::Prim(prim, operands)
            }
        };
        Ok(Op { result, kind, span: self.origins.of(self.cursor.since(start)) })
    }

    fn place(&mut self, levels: Option<Levels>) -> Parse<Place> {
        let mut place = Place::new(self.value()?, self.offset()?);
        if self.cursor.peek() == "(" {
            place.indices = self.list(Self::value)?;
        }
        if let Some(mut levels) = levels {
            let level = self.next_value()?;
            if let (Levels::Column(given), "k") = (&mut levels, self.cursor.peek()) {
                *given = Some(interval(&mut self.cursor, Axis::K, &Names::default())?);
            }
            place.level = Some((level, levels));
        }
        Ok(place)
    }

    fn region(&mut self) -> Parse<Region> {
        let direction = self.cursor.word("`forward` or `backward`", |word| {
            [Direction::Forward, Direction::Backward].into_iter().find(|way| way.name() == word)
        })?;
        let levels = interval(&mut self.cursor, Axis::K, &self.contexts)?;
        let window = window(&mut self.cursor)?;
        let mut feedback = Feedback::Live;
        if self.cursor.eat("feedback") {
            feedback = self.cursor.word("`private` or `refused`", |word| match word {
                "private" => Some(Feedback::Private),
                "refused" => Some(Feedback::Refused),
                _ => None,
            })?;
        }
        Ok(Region { direction, levels, window, feedback, body: Block::new() })
    }

    fn context(&mut self) -> Parse<Context> {
        if self.cursor.peek() == "@" {
            return Ok(Context::Constant(ContextId(self.contexts.find(&mut self.cursor, '@')?)));
        }
        self.cursor.word("a bound such as `k_end`, or a name", |word| {
            match word.split_once('_')? {
                (axis, "start") => Axis::from_name(axis).map(Context::Start),
                (axis, "end") => Axis::from_name(axis).map(Context::End),
                _ => None,
            }
        })
    }

    fn argument(&mut self) -> Parse<Argument> {
        if self.cursor.peek() == "[" {
            return Ok(Argument::Offset(self.offset()?));
        }
        let value = self.value()?;
        Ok(match self.infos[value].ty {
            Type::Scalar(_) => Argument::Scalar(value),
            Type::Field(..) => Argument::Field(value, self.offset()?),
            Type::Offset => Argument::Offset(OffsetExpr::parameter(value)),
        })
    }

    /// An offset, which is zero if it is left out.
    fn offset(&mut self) -> Parse<OffsetExpr> {
        let mut sum = OffsetExpr::default();
        if self.cursor.peek() == "[" {
            sum.constant = offset(&mut self.cursor)?;
            while self.cursor.eat("+") {
                let factor = self.cursor.integer()?;
                self.cursor.expect("*")?;
                sum.terms.push((factor, self.value()?));
            }
        }
        Ok(sum)
    }

    fn global(&mut self) -> Parse<GlobalId> {
        self.globals.find(&mut self.cursor, '@').map(GlobalId)
    }

    fn value(&mut self) -> Parse<Value> {
        self.values.find(&mut self.cursor, '%').map(Value)
    }

    fn next_number<T: std::str::FromStr>(&mut self) -> Parse<T> {
        self.cursor.expect(",")?;
        self.cursor.word("a number", |word| word.parse().ok())
    }

    fn next_value(&mut self) -> Parse<Value> {
        self.cursor.expect(",")?;
        self.value()
    }
}

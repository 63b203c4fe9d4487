//! Reads the textual form of the loop IR.

use super::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::ContextId;
use crate::signature::{FieldParam, Footprint, ScalarParam};
use crate::source::FileId;
use crate::stencil::Type;
use crate::stencil::parse::{self as shared, Names};
use crate::text::{Cursor, Labels, Parse};

/// Parses and verifies kernels.
pub fn parse(file: FileId, text: &str) -> Result<Vec<Kernel>, Vec<Diagnostic>> {
    let mut cursor = Cursor::new(file, text);
    let mut kernels = Vec::new();
    while !cursor.is_at_end() {
        let start = cursor.here();
        let kernel = Parser::new(&mut cursor).kernel().map_err(|error| vec![*error])?;
        verify(&kernel).map_err(|fault| vec![Diagnostic::error(Code::InvalidIr, start, fault)])?;
        kernels.push(kernel);
    }
    Ok(kernels)
}

struct Parser<'a, 'text> {
    cursor: &'a mut Cursor<'text>,
    /// The fields, then the shared buffers, then the private ones.
    array_names: Names,
    arrays: Vec<Array>,
    scalars: Names,
    externs: Names,
    vars: Names,
    values: Names,
    nest: Nest,
}

fn name_of(label: &str) -> String {
    Labels::name(label).unwrap_or(label).to_owned()
}

impl<'a, 'text> Parser<'a, 'text> {
    fn new(cursor: &'a mut Cursor<'text>) -> Self {
        let (array_names, arrays, scalars, externs, vars, values, nest) = Default::default();
        Parser { cursor, array_names, arrays, scalars, externs, vars, values, nest }
    }

    fn kernel(mut self) -> Parse<Kernel> {
        self.cursor.expect("kernel")?;
        let mut signature = Signature { name: self.cursor.symbol('@')?, ..Signature::default() };
        self.cursor.expect("{")?;
        while self.cursor.peek() != "plan" {
            self.declaration(&mut signature)?;
        }
        let mut plans = Vec::new();
        while !self.cursor.eat("}") {
            plans.push(self.scoped(Self::plan)?);
        }
        Ok(Kernel { signature, target: Target::default(), plans })
    }

    fn declaration(&mut self, signature: &mut Signature) -> Parse<()> {
        let cursor = &mut *self.cursor;
        let keywords = ["field", "global", "context", "level", "extern", "reads", "writes"];
        match cursor.word("a declaration", |word| keywords.into_iter().find(|it| *it == word))? {
            "field" => {
                let (_, label, span) = self.array_names.define(cursor, '$')?;
                cursor.expect(":")?;
                let Type::Field(element, axes, dims) = shared::ty(cursor)? else {
                    return cursor.fail(span, "a field has a field's type");
                };
                self.arrays.push(Array::Field(signature.fields.next_idx()));
                signature.fields.push(FieldParam { name: name_of(&label), element, axes, dims });
            }
            "extern" => {
                let (_, name, span) = self.externs.define(cursor, '@')?;
                signature.externs.push((name, span));
            }
            verb @ ("reads" | "writes") => signature.footprints.push(Footprint {
                field: FieldIndex::new(self.array_names.find(cursor, '$')? as usize),
                is_write: verb == "writes",
                levels: shared::interval(cursor, Axis::K, &self.scalars)?,
                window: shared::window(cursor)?,
                reach: cursor.expect("reach").and_then(|()| shared::extent(cursor))?,
                part: match cursor.eat("extent") {
                    true => Some((
                        shared::extent(cursor)?,
                        cursor.expect("within").and_then(|()| shared::window(cursor))?,
                    )),
                    false => None,
                },
                is_column: cursor.eat("column"),
            }),
            kind => {
                let (id, name, _) = self.scalars.define(cursor, '@')?;
                let ty = cursor.expect(":").and_then(|()| cursor.scalar())?;
                let initial = cursor.expect("=").and_then(|()| cursor.constant(ty))?;
                signature.levels.extend((kind == "level").then_some(signature.scalars.next_idx()));
                signature.scalars.push(ScalarParam {
                    is_expected: false,
                    name,
                    initial,
                    context: (kind != "global").then_some(ContextId(id)),
                });
            }
        }
        Ok(())
    }

    /// Forgets the buffers that `part` declares.
    fn scoped<T>(&mut self, part: fn(&mut Self) -> Parse<T>) -> Parse<T> {
        let outer = (self.array_names.clone(), self.arrays.clone());
        let result = part(self);
        (self.array_names, self.arrays) = outer;
        result
    }

    fn plan(&mut self) -> Parse<Plan> {
        self.cursor.expect("plan")?;
        let aims = [("plain", Aim::Plain), ("short", Aim::Short), ("fast", Aim::Fast)];
        let (_, aim) =
            self.cursor.word("an aim", |word| aims.into_iter().find(|it| it.0 == word))?;
        let min_levels = self.after("min_levels", |it| it.cursor.integer())?;
        let mut level_order = Vec::new();
        while self.cursor.eat("if") {
            level_order.push((self.index()?, self.after("<", Self::index)?));
        }
        let bytes_per_point = self.after("bytes", |it| it.cursor.integer())?;
        let is_along_k = self.cursor.eat("contiguous") && self.cursor.eat("k");
        let layout = if is_along_k { Layout::KContiguous } else { Layout::IContiguous };
        let shared = self.after("{", |it| it.buffers(Array::Shared))?;
        let mut nests = Vec::new();
        while !self.cursor.eat("}") {
            nests.push(self.scoped(Self::nest)?);
        }
        Ok(Plan { aim, min_levels, level_order, layout, bytes_per_point, shared, nests })
    }

    fn nest(&mut self) -> Parse<Nest> {
        self.cursor.expect("nest")?;
        self.nest.is_padded = self.cursor.eat("padded");
        self.nest.private = self.after("{", |it| it.buffers(Array::Private))?;
        if self.cursor.eat("outputs") {
            self.nest.outputs = self.arrays()?;
        }
        self.nest.body = self.block()?;
        (self.vars, self.values) = Default::default();
        Ok(std::mem::take(&mut self.nest))
    }

    fn buffers(&mut self, array: fn(usize) -> Array) -> Parse<Vec<Buffer>> {
        let mut buffers = Vec::new();
        while self.cursor.eat("buffer") {
            let name = name_of(&self.array_names.define(self.cursor, '$')?.1);
            let element = self.after(":", |it| it.cursor.scalar())?;
            let mut dims = Vec::new();
            self.cursor.expect("[")?;
            while self.cursor.next_item(dims.is_empty(), "]")? {
                let (axis, low) = (self.axis()?, self.after("from", |it| it.cursor.integer())?);
                dims.push(Dim { axis, low, length: self.after("length", Self::index)? });
            }
            self.arrays.push(array(buffers.len()));
            let elements = if self.cursor.eat("times") { self.cursor.integer()? } else { 1 };
            buffers.push(Buffer { name, element, dims, elements });
        }
        Ok(buffers)
    }

    /// Reads up to and including the closing brace.
    fn block(&mut self) -> Parse<Block> {
        self.cursor.enter()?;
        let mut block = Block::new();
        while !self.cursor.eat("}") {
            let mut stmt = self.head()?;
            if let Some(body) = stmt.body_mut() {
                *body = self.after("{", Self::block)?;
            }
            block.push(stmt);
        }
        self.cursor.leave();
        Ok(block)
    }

    fn head(&mut self) -> Parse<Stmt> {
        let keywords = [
            "let", "for", "if", "repeat", "start", "assign", "store", "stream", "prefetch",
            "drain", "clear", "set", "with", "strips", "while",
        ];
        let body = Block::new();
        Ok(
            match self
                .cursor
                .word("a statement", |word| keywords.into_iter().find(|it| *it == word))?
            {
                "let" if self.cursor.peek() == "#" => {
                    Stmt::Let(self.new_var()?, self.after("=", Self::index)?)
                }
                "let" => self.definition()?,
                "for" => {
                    let (var, from, to) = (
                        self.new_var()?,
                        self.after("from", Self::index)?,
                        self.after("until", Self::index)?,
                    );
                    Stmt::For { var, from, to, kind: self.loop_kind()?, body }
                }
                "with" => {
                    Stmt::With { var: self.new_var()?, value: self.after("=", Self::index)?, body }
                }
                "strips" => Stmt::Strips(self.strips()?, body),
                "if" if self.cursor.peek() == "%" => {
                    Stmt::If { condition: Condition::Value(self.value()?), body }
                }
                "if" => Stmt::If {
                    condition: Condition::Less(self.index()?, self.after("<", Self::index)?),
                    body,
                },
                "repeat" => Stmt::Repeat { count: self.value()?, body },
                "while" => Stmt::While(self.value()?),
                "assign" => {
                    let mut pairs = Vec::new();
                    self.cursor.expect("(")?;
                    while self.cursor.next_item(pairs.is_empty(), ")")? {
                        pairs.push((self.value()?, self.after("=", Self::value)?));
                    }
                    Stmt::Assign(pairs)
                }
                "prefetch" => Stmt::Prefetch(self.access()?),
                "start" => Stmt::Start(body),
                "drain" => Stmt::Drain,
                "clear" => Stmt::Clear,
                "set" => Stmt::SetScalar(self.scalar()?, self.after(",", Self::value)?),
                verb => Stmt::Store {
                    access: self.access()?,
                    value: self.after(",", Self::value)?,
                    is_streaming: verb == "stream",
                },
            },
        )
    }

    fn strips(&mut self) -> Parse<Strips> {
        Ok(Strips {
            axis: self.axis()?,
            from: self.after("from", Self::index)?,
            to: self.after("until", Self::index)?,
            phase: self.after("phase", Self::index)?,
            dense: self.after("dense", Self::arrays)?,
            streams_from: if self.cursor.eat("streams_from") { self.cursor.integer()? } else { 0 },
            is_hot: self.cursor.eat("hot"),
            is_unswitched: self.cursor.eat("unswitched"),
        })
    }

    fn arrays(&mut self) -> Parse<BTreeSet<Array>> {
        let mut arrays = BTreeSet::new();
        self.cursor.expect("(")?;
        while self.cursor.next_item(arrays.is_empty(), ")")? {
            arrays.insert(self.array()?);
        }
        Ok(arrays)
    }

    fn array(&mut self) -> Parse<Array> {
        Ok(self.arrays[self.array_names.find(self.cursor, '$')? as usize])
    }

    fn loop_kind(&mut self) -> Parse<LoopKind> {
        Ok(if self.cursor.eat("falling") {
            LoopKind::Falling
        } else if self.cursor.eat("rows") {
            LoopKind::Rows { step: self.cursor.integer()? }
        } else if self.cursor.eat("parallel") {
            LoopKind::Parallel
        } else if self.cursor.eat("independent") {
            LoopKind::Independent { axis: self.axis()?, is_hot: self.cursor.eat("hot") }
        } else if self.cursor.eat("vector") {
            LoopKind::Vector(self.axis()?)
        } else if self.cursor.eat("threads") {
            LoopKind::Threads {
                axis: self.axis()?,
                step: self.after("step", |it| it.cursor.integer())?,
                block: self.after("block", |it| it.cursor.integer())?,
                is_hot: self.cursor.eat("hot"),
            }
        } else {
            LoopKind::Rising { step: self.after("step", |it| it.cursor.integer())? }
        })
    }

    fn definition(&mut self) -> Parse<Stmt> {
        let name = Labels::name(&self.values.define(self.cursor, '%')?.1).map(str::to_owned);
        self.cursor.expect(":")?;
        let is_vector = self.cursor.eat("vector") && self.cursor.eat("<");
        let ty = self.cursor.scalar()?;
        self.cursor.expect(if is_vector { "> =" } else { "=" })?;
        let value = self.nest.add_value(ValueInfo { ty, is_vector, name, origin: None });
        let at = self.cursor.here();
        let op = match self.cursor.word("an operation", |word| Some(word.to_owned()))?.as_str() {
            "constant" => Op::Constant(self.cursor.constant(ty)?),
            "scalar" => Op::Scalar(self.scalar()?),
            "index" => Op::Index(self.index()?),
            "load" => Op::Load(self.access()?),
            "extern" => {
                let (index, mut arguments) =
                    (self.externs.find(self.cursor, '@')? as usize, self.values()?);
                Op::Extern { index, guard: arguments.remove(0), arguments }
            }
            "variable" => Op::Variable(self.value()?),
            "splat" => Op::Splat(self.value()?),
            "first_lane" => Op::FirstLane(self.value()?),
            "slide" => Op::Slide(self.value()?, self.after(",", Self::value)?),
            "any_stored" => Op::AnyStored(self.value()?),
            "any" => Op::Any(self.value()?),
            other => match Prim::from_name(other) {
                Some(prim) => Op::Prim(prim, self.values()?),
                None => return self.cursor.fail(at, format!("there is no operation `{other}`")),
            },
        };
        Ok(Stmt::Define(value, op))
    }

    fn access(&mut self) -> Parse<Access> {
        let array = self.array()?;
        let index = [
            self.after("[", Self::index)?,
            self.after(",", Self::index)?,
            self.after(",", Self::index)?,
        ];
        let mut picks = Vec::new();
        while self.cursor.next_item(false, "]")? {
            picks
                .push((self.cursor.word("a dimension", dimension)?, self.after(":", Self::value)?));
        }
        Ok(Access { array, index, picks })
    }

    fn index(&mut self) -> Parse<Index> {
        self.operators(0)
    }

    /// An index whose operators have at least this [precedence](Index::precedence).
    fn operators(&mut self, precedence: usize) -> Parse<Index> {
        use IndexOp::*;
        let Some(ops) = [&[And][..], &[Add, Sub], &[Mul, Div, Rem]].get(precedence).copied() else {
            return self.leaf();
        };
        let (mut index, mut length) = (self.operators(precedence + 1)?, 0);
        while let Some(&op) = ops.iter().find(|op| self.cursor.eat(op.symbol())) {
            // A chain nests as deeply as it is long.
            self.cursor.enter()?;
            (index, length) =
                (Index::Binary(op, Box::new([index, self.operators(precedence + 1)?])), length + 1);
        }
        (0..length).for_each(|_| self.cursor.leave());
        Ok(index)
    }

    fn leaf(&mut self) -> Parse<Index> {
        let call = [IndexOp::Min, IndexOp::Max].into_iter().find(|op| self.cursor.eat(op.symbol()));
        if self.cursor.eat("(") {
            self.cursor.enter()?;
            let mut index = self.index()?;
            if let Some(op) = call {
                index = Index::Binary(op, Box::new([index, self.after(",", Self::index)?]));
            }
            self.cursor.leave();
            return self.cursor.expect(")").map(|()| index);
        }
        match self.cursor.peek() {
            "#" => Ok(Var(self.vars.find(self.cursor, '#')?).into()),
            word if word.starts_with(char::is_alphabetic) => {
                self.cursor.word("an index", param).map(Index::Param)
            }
            _ => self.cursor.integer().map(Index::Constant),
        }
    }

    fn after<T>(&mut self, token: &str, part: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.cursor.expect(token)?;
        part(self)
    }

    fn axis(&mut self) -> Parse<Axis> {
        self.cursor.word("an axis", Axis::from_name)
    }

    fn scalar(&mut self) -> Parse<ScalarIndex> {
        Ok(ScalarIndex::new(self.scalars.find(self.cursor, '@')? as usize))
    }

    fn new_var(&mut self) -> Parse<Var> {
        let name = name_of(&self.vars.define(self.cursor, '#')?.1);
        Ok(self.nest.add_var(name))
    }

    fn value(&mut self) -> Parse<Value> {
        self.values.find(self.cursor, '%').map(Value)
    }

    fn values(&mut self) -> Parse<Vec<Value>> {
        let mut values = vec![self.value()?];
        while self.cursor.eat(",") {
            values.push(self.value()?);
        }
        Ok(values)
    }
}

fn dimension(word: &str) -> Option<Dimension> {
    if word == "k" { Some(Dimension::Level) } else { word.parse().ok().map(Dimension::Data) }
}

fn param(word: &str) -> Option<Param> {
    if let [end @ ("lowest" | "highest"), field, along] = Vec::from_iter(word.split('_'))[..] {
        let end = if end == "lowest" { Param::Lowest } else { Param::Highest };
        return Some(end(FieldIndex::new(field.parse().ok()?), dimension(along)?));
    }
    let by_axis = Axis::ALL
        .into_iter()
        .flat_map(|axis| [Param::Points(axis), Param::Before(axis), Param::After(axis)]);
    let level = word
        .strip_prefix("level_")
        .and_then(|index| index.parse().ok().map(ScalarIndex::new))
        .map(Param::Level);
    by_axis.chain([Param::Threads, Param::Lane]).find(|param| param.to_string() == word).or(level)
}

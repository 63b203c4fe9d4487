//! What became of each temporary.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::geometry::{Axis, Offset};
use crate::loops::storage::Storage;
use crate::loops::{Array, Buffer, Index};
use crate::schedule::flow::{Stage, Store, Values};
use crate::schedule::graph::FieldId;
use crate::schedule::{Aim, Plan, Schedule};
use crate::stencil::{self, Function, OpKind};

/// From the least memory to the most. `levels` is absent where all are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Removed,
    Registers,
    Recomputed,
    Private { levels: Option<i64> },
    Shared { levels: Option<i64> },
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (memory, levels) = match *self {
            Fate::Removed => return f.write_str("removed"),
            Fate::Registers => return f.write_str("in registers"),
            Fate::Recomputed => return f.write_str("recomputed"),
            Fate::Shared { levels: None } => return f.write_str("full field"),
            Fate::Private { levels } => ("tile buffer", levels),
            Fate::Shared { levels } => ("shared buffer", levels),
        };
        match levels {
            None => write!(f, "{memory}, all levels"),
            Some(1) => write!(f, "{memory}, 1 level"),
            Some(levels) => write!(f, "{memory}, {levels} levels"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Temporary {
    pub name: String,
    pub fate: Fate,
    /// Why it is not recomputed, if it needs memory.
    pub reason: Option<&'static str>,
}

pub(super) struct Fates {
    all: BTreeMap<FieldId, Temporary>,
    /// By name, the heaviest fate of the fields that the scheduler made for later lives.
    of_later_lives: BTreeMap<String, Fate>,
}

impl Fates {
    pub fn new(written: (&Values, &Plan), tuned: (&Values, &Plan), choices: &Schedule) -> Fates {
        let ((values, plan), first_new) = (tuned, written.0.fields.len());
        let (live, storage) = (live_fields(written.0, written.1), Storage::of(values, plan));
        let loads = written.1.stages().flat_map(Stage::loads);
        let read_at_offset: BTreeSet<_> =
            loads.filter(|it| it.offset != Offset::ZERO).map(|it| it.field).collect();
        let shifted_names: BTreeSet<_> =
            read_at_offset.iter().map(|&field| &values.field(field).name).collect();
        let mut homes = BTreeMap::new();
        for (index, nest) in plan.nests.iter().enumerate() {
            homes.extend(nest.stages().flat_map(Stage::uses).map(|it| (it.field, index)));
        }
        let recurrences = recurrences(values, plan);

        let temporary = |id: FieldId| {
            let name = &values.field(id).name;
            let is_cheap = plan.worth_recomputing.contains(&id);
            let is_new = id.0 >= first_new;
            let is_shifted = read_at_offset.contains(&id) || is_new && shifted_names.contains(name);
            let fate = match storage.array(id) {
                Array::Shared(at) => Fate::Shared { levels: levels(&storage.shared[at]) },
                Array::Private(_) if values.target.gpu.is_some() => Fate::Registers,
                Array::Private(at) => {
                    Fate::Private { levels: levels(&storage.private[homes[&id]][at]) }
                }
                Array::Field(_) if !is_new && !live.contains(&id) => Fate::Removed,
                Array::Field(_) if is_cheap && is_shifted => Fate::Recomputed,
                Array::Field(_) => Fate::Registers,
            };
            let reason = match () {
                _ if fate <= Fate::Recomputed || plan.aim == Aim::Plain => None,
                _ if is_new && !values.field(id).axes.has(Axis::K) => {
                    Some("it is the same on all levels")
                }
                _ if recurrences.contains(&id) => Some("it is a recurrence along k"),
                _ if choices.store.contains(name) => Some("the schedule stores it"),
                _ if is_cheap => Some("its inputs change, or no one expression gives all of it"),
                _ => Some("recomputing it would cost more"),
            };
            (id, Temporary { name: name.clone(), fate, reason })
        };
        let used = written.1.stages().flat_map(Stage::uses).map(|it| it.field);
        let ids: BTreeSet<_> = used.chain((first_new..values.fields.len()).map(FieldId)).collect();
        let all: BTreeMap<_, _> =
            ids.into_iter().filter(|&id| !values.field(id).is_api).map(temporary).collect();
        let mut of_later_lives = BTreeMap::new();
        for (_, Temporary { name, fate, .. }) in all.range(FieldId(first_new)..) {
            let heaviest = of_later_lives.entry(name.clone()).or_insert(*fate);
            *heaviest = *fate.max(heaviest);
        }
        Fates { all, of_later_lives }
    }

    /// With those of `entry` that were folded away before scheduling.
    pub fn all(&self, entry: &Function) -> Vec<Temporary> {
        let mut names: BTreeSet<_> = self.all.values().map(|it| it.name.clone()).collect();
        let mut all: Vec<_> = self.all.values().cloned().collect();
        stencil::walk(&entry.body, &mut |op| {
            let field = op.result.filter(|_| matches!(op.kind, OpKind::Temp));
            let name = field.and_then(|it| entry.info(it).name.clone());
            let removed = |name| Temporary { name, fate: Fate::Removed, reason: None };
            all.extend(name.filter(|name| names.insert(name.clone())).map(removed));
        });
        all
    }

    /// Of all the lives of a temporary as written.
    pub fn heaviest(&self, field: FieldId) -> Fate {
        let Temporary { name, fate, .. } = &self.all[&field];
        self.of_later_lives.get(name).map_or(*fate, |later| *later.max(fate))
    }
}

fn levels(buffer: &Buffer) -> Option<i64> {
    match buffer.dims.iter().find(|dim| dim.axis == Axis::K).map(|dim| &dim.length) {
        None => Some(1),
        Some(Index::Constant(levels)) => Some(*levels),
        Some(_) => None,
    }
}

/// The fields whose values can reach an API field.
fn live_fields(values: &Values, plan: &Plan) -> BTreeSet<FieldId> {
    let mut writers = BTreeMap::<FieldId, Vec<&Stage>>::new();
    for stage in plan.stages() {
        stage.stores().iter().for_each(|store| writers.entry(store.field).or_default().push(stage));
    }
    let mut pending: Vec<_> =
        writers.keys().copied().filter(|&it| values.field(it).is_api).collect();
    let mut live = BTreeSet::from_iter(pending.clone());
    while let Some(field) = pending.pop() {
        let loads = writers.get(&field).into_iter().flatten().flat_map(|stage| stage.loads());
        pending.extend(loads.map(|load| load.field).filter(|&it| live.insert(it)));
    }
    live
}

/// The fields that a loop computes from their own values on another level.
fn recurrences(values: &Values, plan: &Plan) -> BTreeSet<FieldId> {
    let is_recurrence = |(stage, store): &(&Stage, &Store)| {
        let alone = stage.with_stores(values, vec![**store]);
        alone.loads().iter().any(|load| load.field == store.field && !load.stays_on_level())
    };
    let stores = plan.stages().flat_map(|stage| stage.stores().iter().map(move |it| (stage, it)));
    stores.filter(is_recurrence).map(|(_, store)| store.field).collect()
}

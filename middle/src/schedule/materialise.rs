//! Materialisation: stores an expression that one stage computes at many points of the plane.
//!
//! ```text
//! y = f(x[i-1]) + f(x) + f(x[i+1])     =>     t = f(x);  y = t[i-1] + t + t[i+1]
//! ```
//!
//! Nested calls make such stages, whose size grows with the cube of their depth. Afterwards it is
//! linear, and recomputation takes back whatever is not worth a buffer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Field, Scope, Stage, Store, Sweep, Values};
use super::graph::{Expr, Graph, Node};
use crate::geometry::{Axes, Axis, Extent, Offset, Window};
use crate::scalar::Scalar;

/// A stage is left alone unless so many of its nodes are shifted copies of others. Fewer cost
/// little code, and may stay in registers.
const FEWEST_COPIES: usize = 256;

pub fn materialise(values: &mut Values, sweeps: &mut Vec<Sweep>) {
    for mut sweep in std::mem::take(sweeps) {
        let written: FxHashSet<_> =
            sweep.stages.iter().flat_map(Stage::stores).map(|store| store.field).collect();
        for mut stage in std::mem::take(&mut sweep.stages) {
            let inputs = split_off_inputs(values, &mut stage);
            if inputs.iter().flat_map(Stage::loads).any(|load| written.contains(&load.field)) {
                sweep.stages.extend(inputs);
            } else {
                sweeps.extend(inputs.into_iter().map(|it| Sweep { stages: vec![it], ..sweep }));
            }
            sweep.stages.push(stage);
        }
        sweeps.push(sweep);
    }
}

/// A position along i and j, for each of them that a node depends on.
type Position = [Option<i32>; 2];

/// Nodes have the same pattern if they differ only by a shift in the plane.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Pattern {
    /// The operands are patterns, with their positions counted from that of the node.
    Shifted(Expr, Scalar, Vec<(usize, Position)>),
    /// It cannot be computed at another point.
    Unique(Node),
}

#[derive(Default)]
struct Class {
    members: Vec<(Position, Node)>,
    /// The classes that have it as an operand.
    users: Vec<usize>,
}

/// The classes of a stage's nodes, operands first.
fn classes(graph: &Graph, stage: &Stage, nodes: &[Node]) -> Vec<Class> {
    let (mut classes, mut ids) = (Vec::<Class>::new(), FxHashMap::default());
    let mut places = FxHashMap::<Node, (usize, Position)>::default();
    for &node in nodes {
        let def = graph.def(node);
        let (expr, own) = match def.expr {
            Expr::Load(field, at) => (Expr::Load(field, at - at.horizontal()), Some(at)),
            Expr::LoadAt(field, at) => (Expr::LoadAt(field, Offset::ZERO), Some(at)),
            Expr::Position(axis, distance) if axis != Axis::K => {
                (Expr::Position(axis, 0), Some(Offset::along(axis, distance)))
            }
            other => (other, None),
        };
        let operands: Vec<_> = def.operands.iter().map(|operand| places[operand]).collect();
        let position = Axis::HORIZONTAL.map(|axis| {
            let own = own.filter(|_| graph.variance(node).axes.has(axis)).map(|at| at.0[axis]);
            own.or_else(|| operands.iter().find_map(|(_, at)| at[axis as usize]))
        });
        let relative = |&(class, at): &(usize, Position)| {
            (class, [0, 1].map(|axis| Some(at[axis]? - position[axis]?)))
        };
        let pattern = match def.expr {
            Expr::Extern(_) | Expr::Zeros(..) => Pattern::Unique(node),
            Expr::Load(field, _) | Expr::LoadAt(field, _) if stage.store_to(field).is_some() => {
                Pattern::Unique(node)
            }
            _ => Pattern::Shifted(expr, def.ty, operands.iter().map(relative).collect()),
        };
        let class = *ids.entry(pattern).or_insert_with(|| {
            let class = classes.len();
            operands.iter().for_each(|&(operand, _)| classes[operand].users.push(class));
            classes.push(Class::default());
            class
        });
        classes[class].members.push((position, node));
        places.insert(node, (class, position));
    }
    classes
}

/// Makes a stage for each class that is needed at more points than any of its users.
fn split_off_inputs(values: &mut Values, stage: &mut Stage) -> Vec<Stage> {
    let nodes = values.graph.reachable(stage.stores().iter().map(|store| store.value));
    let classes = classes(&values.graph, stage, &nodes);
    if nodes.len() - classes.len() < FEWEST_COPIES || stage.scope.within != Window::WHOLE {
        return Vec::new();
    }
    let (mut inputs, mut loads) = (Vec::new(), FxHashMap::default());
    for Class { members, users } in &classes {
        let located = |&([i, j], node): &(Position, Node)| Some((Offset([i?, j?, 0]), node));
        let mut members: Vec<_> = members.iter().filter_map(located).collect();
        members.sort_unstable();
        let Some(&(centre, node)) = members.get(members.len() / 2) else { continue };
        let (def, variance) = (values.graph.def(node), values.graph.variance(node));
        let is_value = match def.expr {
            Expr::LoadAt(field, _) => !values.field(field).is_indexed(),
            expr => !def.operands.is_empty() && !matches!(expr, Expr::Loop { .. }),
        };
        let fans_out = users.iter().all(|&user| classes[user].members.len() < members.len());
        if !(is_value && fans_out && members.len() > 1 && variance.loop_depth == 0) {
            continue;
        }
        let element = def.ty;
        let field = values.add_field(Field::temporary("common", element, Axes::IJK));
        let value = with_loads(&mut values.graph, node, &loads);
        let mut reach = Extent::ZERO;
        for (at, member) in members {
            reach = reach.hull(Extent::ZERO.shift(at - centre));
            loads.insert(member, values.graph.add(Expr::Load(field, at - centre), &[], element));
        }
        let scope = Scope { extent: stage.scope.extent.plus(reach), ..stage.scope };
        let stores = vec![Store { field, offset: Offset::ZERO, value }];
        inputs.push(Stage::new(values, scope, stores, stage.spans.clone()));
    }
    *stage = stage.rewritten(values, |_, node, _| loads.get(&node).copied());
    inputs
}

/// Rebuilds a value on the loads that replace its parts, without visiting what they replace.
fn with_loads(graph: &mut Graph, root: Node, loads: &FxHashMap<Node, Node>) -> Node {
    let mut new = FxHashMap::default();
    for node in graph.reachable_while([root], |node| !loads.contains_key(&node)) {
        let replacement = loads.get(&node).copied().unwrap_or_else(|| {
            let def = graph.def(node).clone();
            let operands: Vec<_> = def.operands.iter().map(|operand| new[operand]).collect();
            graph.add(def.expr, &operands, def.ty)
        });
        graph.inherit_origin(replacement, node);
        new.insert(node, replacement);
    }
    new[&root]
}

//! Lays a data flow out in columns, so that every edge runs from one column to the next.
//!
//! A value that is needed further on gets a *lane* through each column on the way, which keeps its
//! edges clear of the cards.

use std::collections::BTreeMap;

use foehn_middle::explain::Life;

const GAP: f64 = 12.0;
/// Rounds of sorting each column by where its neighbours are.
const ROUNDS: usize = 6;

/// A column, and the life whose card or lane stands there.
pub type Place = (usize, usize);

pub struct Layout {
    /// The column of each card.
    pub columns: Vec<usize>,
    /// The middle of each card and lane, from the top.
    pub middles: BTreeMap<Place, f64>,
    pub edges: Vec<(Place, Place)>,
    pub height: f64,
}

pub fn layout(lives: &[Life], height_of: impl Fn(&Life) -> f64) -> Layout {
    let (mut first_use, mut last_use) = (BTreeMap::new(), vec![0; lives.len()]);
    for life in lives {
        for &source in life.sources.keys() {
            let first = first_use.entry(source).or_insert(life.depth);
            (*first, last_use[source]) = (life.depth.min(*first), life.depth.max(last_use[source]));
        }
    }
    // What has no source stands just before its first reader.
    let column = |(index, life): (usize, &Life)| match first_use.get(&index) {
        Some(reader) if life.sources.is_empty() => reader - 1,
        _ => life.depth,
    };
    let columns: Vec<_> = lives.iter().enumerate().map(column).collect();

    let mut stacks = vec![Vec::new(); columns.iter().max().map_or(0, |last| last + 1)];
    let mut edges = Vec::new();
    for (index, (life, &column)) in lives.iter().zip(&columns).enumerate() {
        stacks[column].push(((column, index), height_of(life)));
        edges.extend(life.sources.keys().map(|&source| ((column - 1, source), (column, index))));
        for (lane, stack) in stacks.iter_mut().enumerate().take(last_use[index]).skip(column + 1) {
            stack.push(((lane, index), 0.0));
            edges.push(((lane - 1, index), (lane, index)));
        }
    }
    let mut neighbours = BTreeMap::<Place, Vec<Place>>::new();
    for &(from, to) in &edges {
        neighbours.entry(from).or_default().push(to);
        neighbours.entry(to).or_default().push(from);
    }

    let mut middles = BTreeMap::new();
    stacks.iter_mut().for_each(|stack| settle(stack, |_| 0.0, &mut middles));
    for round in 0..ROUNDS {
        let is_forward = round % 2 == 1;
        let order = (0..stacks.len()).map(|at| if is_forward { at } else { stacks.len() - 1 - at });
        for column in Vec::from_iter(order) {
            let wish = |&(place, _): &(Place, f64)| {
                let near = neighbours.get(&place).into_iter().flatten();
                let placed = near.filter(|other| (other.0 < column) == is_forward);
                let (sum, count) = placed.fold((0.0, 0.0), |(s, n), it| (s + middles[it], n + 1.0));
                (place, if count > 0.0 { sum / count } else { middles[&place] })
            };
            let wishes: BTreeMap<_, _> = stacks[column].iter().map(wish).collect();
            settle(&mut stacks[column], |place| wishes[&place], &mut middles);
        }
    }
    let sides = |(place, height): &(Place, f64)| [-0.5, 0.5].map(|it| middles[place] + it * height);
    let sides = Vec::from_iter(stacks.iter().flatten().flat_map(sides));
    let [top, bottom] = [f64::min, f64::max].map(|it| sides.iter().copied().reduce(it));
    let (top, bottom) = top.zip(bottom).unwrap_or_default();
    middles.values_mut().for_each(|middle| *middle -= top);
    Layout { columns, middles, edges, height: bottom - top }
}

/// Sorts a column by its members' wishes, and puts each as near to its wish as the others allow.
fn settle(
    stack: &mut [(Place, f64)],
    wish: impl Fn(Place) -> f64,
    middles: &mut BTreeMap<Place, f64>,
) {
    stack.sort_by(|a, b| wish(a.0).total_cmp(&wish(b.0)));
    // Members that would collide move together, as a run: its mean shift from the packed position,
    // and its length.
    let (mut packed, mut runs, mut top) = (Vec::new(), Vec::<(f64, usize)>::new(), 0.0);
    for &(place, height) in &*stack {
        packed.push((place, top + height / 2.0));
        let (mut shift, mut length) = (wish(place) - top - height / 2.0, 1);
        while let Some((other, count)) = runs.pop_if(|last| last.0 > shift) {
            shift = (shift * length as f64 + other * count as f64) / (length + count) as f64;
            length += count;
        }
        runs.push((shift, length));
        top += height + GAP;
    }
    let shifts = runs.into_iter().flat_map(|(shift, length)| std::iter::repeat_n(shift, length));
    middles.extend(packed.into_iter().zip(shifts).map(|((place, at), shift)| (place, at + shift)));
}

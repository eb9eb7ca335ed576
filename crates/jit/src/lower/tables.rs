//! The compact form of a graph's snapshots, which outlives the graph.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::ir::{Call, Graph, Id, Op, Place, Rep, Site};

/// Where a value is. Offsets are from the start of the native frame, and indices are into the tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Word(u32),
    Float(u32),
    Constant(u32),
    FloatConstant(u32),
    Pair(u32),
}

pub struct SavedValue {
    pub place: Place,
    pub location: Location,
    pub is_owned: bool,
}

#[derive(Default)]
pub struct SavedState {
    pub calls: SmallVec<[Call; 1]>,
    pub entries: Box<[SavedValue]>,
}

#[derive(Default)]
pub struct Tables {
    pub sites: Box<[Site]>,
    pub snapshots: Vec<SavedState>,
    pub constants: Vec<u64>,
    pub pairs: Vec<Box<[Location]>>,
    /// For the profiler: where in the machine code each site begins, in order.
    pub sites_by_offset: Box<[(u32, u32)]>,
}

impl Tables {
    /// Saves the snapshots of the sites that `is_used` marks. `offset_of` gives a spilled value's place.
    pub fn of(graph: &Graph, is_used: &[bool], offset_of: impl Fn(Id) -> u32) -> Self {
        let mut tables = Self { sites: graph.sites.clone().into(), ..Self::default() };
        let (mut known, mut saved) = (HashMap::default(), HashMap::default());
        for site in (0..graph.sites.len()).filter(|&site| is_used[site]) {
            let original = graph.sites[site].snapshot;
            tables.sites[site].snapshot = *saved.entry(original).or_insert_with(|| {
                let entries = graph.snapshots[original].entries.iter().map(|entry| SavedValue {
                    place: entry.place,
                    location: tables.locate(graph, entry.value, &offset_of, &mut known),
                    is_owned: entry.is_owned,
                });
                let state = SavedState { entries: entries.collect(), calls: graph.snapshots[original].calls.clone() };
                tables.snapshots.push(state);
                tables.snapshots.len() - 1
            });
        }
        tables
    }

    fn locate(
        &mut self,
        graph: &Graph,
        id: Id,
        offset_of: &impl Fn(Id) -> u32,
        known: &mut HashMap<Id, Location>,
    ) -> Location {
        let is_float = graph[id].rep == Rep::Float;
        let location = match graph[id].op {
            _ if let Some(&location) = known.get(&id) => return location,
            Op::Constant => {
                self.constants.push(graph[id].number as u64);
                (if is_float { Location::FloatConstant } else { Location::Constant })(self.constants.len() as u32 - 1)
            }
            Op::Pair => {
                let items =
                    graph[id].arguments.iter().map(|&item| self.locate(graph, item, offset_of, known)).collect();
                self.pairs.push(items);
                Location::Pair(self.pairs.len() as u32 - 1)
            }
            _ => return (if is_float { Location::Float } else { Location::Word })(offset_of(id)),
        };
        known.insert(id, location);
        location
    }
}

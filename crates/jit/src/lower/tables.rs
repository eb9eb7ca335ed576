//! The compact form of a graph's snapshots, which outlives the graph.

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

#[derive(PartialEq, Eq)]
pub struct SavedSite {
    pub site: Site,
    /// The values that are not at their offset in the frame, each with the register that has it instead.
    pub in_registers: SmallVec<[(u32, u8); 2]>,
}

#[derive(Default)]
pub struct SavedState {
    pub calls: SmallVec<[Call; 1]>,
    pub entries: Box<[SavedValue]>,
}

#[derive(Default)]
pub struct Tables {
    pub sites: Box<[SavedSite]>,
    pub snapshots: Vec<SavedState>,
    pub constants: Vec<u64>,
    pub pairs: Vec<Box<[Location]>>,
    /// For the profiler: where in the machine code each site begins. The offsets never decrease.
    pub site_offsets: Box<[u32]>,
}

impl Tables {
    /// Saves the snapshots that the sites name. `homes` has each value's offset in the frame.
    pub fn of(graph: &Graph, mut sites: Vec<SavedSite>, site_offsets: Box<[u32]>, homes: &[u32]) -> Self {
        let mut tables = Self { site_offsets, ..Self::default() };
        let (mut known, mut saved) = (vec![None; graph.nodes.len()], vec![None; graph.snapshots.len()]);
        for SavedSite { site, .. } in &mut sites {
            let original = &graph.snapshots[site.snapshot];
            site.snapshot = *saved[site.snapshot].get_or_insert_with(|| {
                let entries = original.entries.iter().map(|entry| SavedValue {
                    place: entry.place,
                    location: tables.locate(graph, entry.value, homes, &mut known),
                    is_owned: entry.is_owned,
                });
                let state = SavedState { entries: entries.collect(), calls: original.calls.clone() };
                tables.snapshots.push(state);
                tables.snapshots.len() - 1
            });
        }
        tables.sites = sites.into();
        tables.snapshots.shrink_to_fit();
        tables
    }

    fn locate(&mut self, graph: &Graph, id: Id, homes: &[u32], known: &mut [Option<Location>]) -> Location {
        let is_float = graph[id].rep == Rep::Float;
        let location = match graph[id].op {
            _ if let Some(location) = known[id.index()] => return location,
            Op::Constant => {
                self.constants.push(graph[id].number as u64);
                (if is_float { Location::FloatConstant } else { Location::Constant })(self.constants.len() as u32 - 1)
            }
            Op::Pair => {
                let items = graph[id].arguments.iter().map(|&item| self.locate(graph, item, homes, known)).collect();
                self.pairs.push(items);
                Location::Pair(self.pairs.len() as u32 - 1)
            }
            _ => return (if is_float { Location::Float } else { Location::Word })(homes[id.index()]),
        };
        known[id.index()] = Some(location);
        location
    }
}

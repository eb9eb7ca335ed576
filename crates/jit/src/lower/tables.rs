//! The compact form of a graph's snapshots, which outlives the graph.

use smallvec::SmallVec;

use crate::ir::{Call, Graph, Id, Op, Place, Rep, Site, Template};

/// Where a value is: the index of a word of the native frame, or an index into the tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Word(u16),
    Float(u16),
    Constant(u16),
    FloatConstant(u16),
    Unallocated(u16),
}

pub struct SavedValue {
    /// That of a [`Place::Register`], or else [`SavedValue::PENDING`].
    pub position: u16,
    pub location: Location,
    pub is_owned: bool,
}

impl SavedValue {
    pub const PENDING: u16 = u16::MAX;
}

#[derive(PartialEq, Eq)]
pub struct SavedSite {
    pub site: Site,
    /// The words of the frame that lack their value, each with the register that has it instead.
    pub in_registers: SmallVec<[(u16, u8); 4]>,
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
    /// Tuples, and instances with their template.
    pub unallocated: Vec<(Option<Template>, Box<[Location]>)>,
    /// For the profiler: where in the machine code each site begins. The offsets never decrease.
    pub site_offsets: Box<[u32]>,
}

impl Tables {
    /// Saves the snapshots that the sites name. `homes` has each value's offset in the frame. `None` if an index is too large.
    pub fn of(graph: &Graph, mut sites: Vec<SavedSite>, site_offsets: Box<[u32]>, homes: &[u32]) -> Option<Self> {
        let mut tables = Self { site_offsets, ..Self::default() };
        let (mut known, mut saved) = (vec![None; graph.nodes.len()], vec![None; graph.snapshots.len()]);
        for SavedSite { site, .. } in &mut sites {
            let original = &graph.snapshots[site.snapshot];
            if saved[site.snapshot].is_none() {
                let mut entries = Vec::with_capacity(original.entries.len());
                for entry in &original.entries {
                    let position = match entry.place {
                        Place::Register(position) => u16::try_from(position + 1).ok()? - 1,
                        Place::Pending => SavedValue::PENDING,
                    };
                    entries.push(SavedValue {
                        position,
                        location: tables.locate(graph, entry.value, homes, &mut known)?,
                        is_owned: entry.is_owned,
                    });
                }
                saved[site.snapshot] = Some(tables.snapshots.len());
                tables.snapshots.push(SavedState { entries: entries.into(), calls: original.calls.clone() });
            }
            site.snapshot = saved[site.snapshot]?;
        }
        tables.sites = sites.into();
        tables.snapshots.shrink_to_fit();
        Some(tables)
    }

    fn locate(&mut self, graph: &Graph, id: Id, homes: &[u32], known: &mut [Option<Location>]) -> Option<Location> {
        let (is_float, short) = (graph[id].rep == Rep::Float, |index: usize| u16::try_from(index).ok());
        let location = match graph[id].op {
            _ if let Some(location) = known[id.index()] => location,
            Op::Constant => {
                self.constants.push(graph[id].number as u64);
                (if is_float { Location::FloatConstant } else { Location::Constant })(short(self.constants.len() - 1)?)
            }
            op @ (Op::Pair | Op::Instance) => {
                let items = graph[id]
                    .arguments
                    .iter()
                    .map(|&item| self.locate(graph, item, homes, known))
                    .collect::<Option<_>>()?;
                self.unallocated
                    .push(((op == Op::Instance).then(|| graph.templates[graph[id].number as usize]), items));
                Location::Unallocated(short(self.unallocated.len() - 1)?)
            }
            _ => (if is_float { Location::Float } else { Location::Word })(short(homes[id.index()] as usize / 8)?),
        };
        Some(*known[id.index()].insert(location))
    }
}

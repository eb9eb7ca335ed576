//! The intermediate representation: SSA over machine words, floats and conditions.
//!
//! Python's semantics end at the builder. What is left of them here is that memory is divided into regions,
//! that counting is explicit, and that a node which can leave compiled code names a [`Site`].

mod cfg;
mod fold;
mod site;
mod text;
mod verify;

pub use cfg::{Cfg, NaturalLoop};
pub use site::{Call, Entry, Place, Reason, Resume, Site, SiteId, Snapshot};
use smallvec::SmallVec;

/// A node, and the value that it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Id(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Rep {
    Word,
    Float,
    Condition,
    Nothing,
}

macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            #[allow(dead_code)]
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

pub(crate) use named_enum;

named_enum! {
    /// The ops up to `Instance` are pure. A node's `number` is its constant, offset or size.
    Op {
        Constant,
        /// An argument of the compiled function.
        Parameter,
        /// The address of the frame's scratch words.
        Scratch,
        Add, Sub, Mul, And, Or, Xor, ShiftLeft, ShiftRight,
        /// From a machine int that fits to an immediate, and back.
        Tag, Untag,
        /// From a float to the word that it has if it is an immediate, and back.
        Encode, Decode,
        IsInt, IsFloat, IsObject,
        Equal, Less,
        /// Unsigned.
        Below,
        Not, Select,
        FloatAdd, FloatSub, FloatMul, FloatDiv, FloatNegate, FloatAbs, SquareRoot,
        FloatEqual, FloatLess, FloatLessOrEqual,
        IntToFloat,
        /// Truncates. The result means nothing unless it fits.
        FloatToInt,
        /// A tuple of uncounted values that has not been allocated. Only snapshots use it.
        Pair,
        /// Likewise an instance, with its attributes. Its `number` is the index of its [`Template`].
        Instance,

        /// A parameter of its block.
        Phi,
        /// Unsigned. It traps on a zero divisor, so it stays below its guard.
        Divide,
        /// These exit on overflow.
        CheckedAdd, CheckedSub, CheckedMul,
        /// Exits unless its condition holds.
        Guard,
        Load,
        /// Takes the address and the value.
        Store,
        /// Counting. With a `number` of 1 the value is known to be an object.
        Retain,
        /// With a site, other values may be borrowed from the object, and its slow path is rare. Without one,
        /// the frame has been unlinked.
        Release,
        /// A release that often frees, with nothing borrowed. Its region says whether finalizers are expected.
        ReleaseOften,
        /// Calls its first argument. With a site it can run Python code, and a result of zero is an exception.
        /// Without one it changes only its region.
        Call,
        /// A block of `number` bytes.
        Allocate,
        /// Shows a new object to the collector.
        Track,
        Poll,
        /// Takes the frame off the thread's list.
        Unlink,
    }
}

impl Op {
    pub fn is_pure(self) -> bool {
        self <= Self::Instance
    }

    /// Whether repeating it gives the same result and has no further effect, memory aside.
    pub fn is_repeatable(self) -> bool {
        self.is_pure() || (Self::Divide..=Self::Guard).contains(&self)
    }
}

named_enum! {
    /// Memory that a load reads or a node changes. Different regions never overlap.
    Region {
        /// Never changes once its object is made. An object's type counts if it is only compared with watched
        /// classes, since assigning `__class__` then invalidates the code.
        Fixed,
        /// An instance's shape and capacity.
        Shape,
        /// An instance's attribute. Different offsets never overlap.
        Slot,
        /// Any other field that can change, such as the length, buffer and capacity of a list.
        Header,
        /// The items of a list or an array.
        Items,
        /// The value of a cell or a dict entry.
        Variable,
        /// Is read again every time, and overlaps nothing else.
        Volatile,
        /// What running Python code changes: all but `Fixed`.
        Everything,
    }
}

named_enum! {
    Width { Word, U32, U8, Float, }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Node {
    pub op: Op,
    pub rep: Rep,
    pub region: Region,
    pub width: Width,
    pub arguments: SmallVec<[Id; 3]>,
    pub number: i64,
    pub site: Option<SiteId>,
}

impl Node {
    pub fn new(op: Op, rep: Rep, arguments: &[Id]) -> Self {
        Self {
            op,
            rep,
            region: Region::Fixed,
            width: Width::Word,
            arguments: SmallVec::from_slice(arguments),
            number: 0,
            site: None,
        }
    }

    pub fn with_number(self, number: i64) -> Self {
        Self { number, ..self }
    }

    pub fn at(self, site: SiteId) -> Self {
        Self { site: Some(site), ..self }
    }

    pub fn in_region(self, region: Region) -> Self {
        Self { region, ..self }
    }

    /// Whether running this node may change what `load` reads.
    pub fn clobbers(&self, load: &Self) -> bool {
        match (self.op, self.region) {
            (Op::Load, _) | (_, Region::Fixed | Region::Volatile) => false,
            (_, Region::Everything) => load.region != Region::Fixed,
            (Op::Store, Region::Slot | Region::Shape) => load.region == self.region && load.number == self.number,
            _ => load.region == self.region,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    /// The block is still being built.
    #[default]
    Open,
    Jump(BlockId, Vec<Id>),
    /// Neither target has parameters or another predecessor.
    Branch(Id, BlockId, BlockId),
    Exit(SiteId),
    Return(Id),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub parameters: Vec<Id>,
    pub nodes: Vec<Id>,
    pub terminator: Terminator,
    pub is_cold: bool,
    /// On the block that enters a loop: where a guard that is hoisted out of the loop exits to.
    pub loop_entry: Option<SiteId>,
}

/// What it takes to allocate an `Instance`.
#[derive(Clone, Copy)]
pub struct Template {
    /// The address of a class that the code depends on.
    pub class: usize,
    pub shape: scoria_object::types::shape::ShapeId,
}

/// Block 0 is the entry. Constants belong to no block.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    pub snapshots: Vec<Snapshot>,
    pub templates: Vec<Template>,
    pub scratch_words: usize,
    constants: foldhash::HashMap<(Rep, i64), Id>,
}

impl Graph {
    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Adds a node that is in no block yet.
    pub fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    pub fn constant(&mut self, rep: Rep, bits: i64) -> Id {
        self.constants.get(&(rep, bits)).copied().unwrap_or_else(|| {
            let id = self.add(Node::new(Op::Constant, rep, &[]).with_number(bits));
            self.constants.insert((rep, bits), id);
            id
        })
    }

    pub fn add_parameter(&mut self, block: BlockId, rep: Rep) -> Id {
        let id = self.add(Node::new(Op::Phi, rep, &[]));
        self[block].parameters.push(id);
        id
    }

    pub fn constant_of(&self, id: Id) -> Option<i64> {
        (self[id].op == Op::Constant).then_some(self[id].number)
    }

    pub fn snapshot_of(&self, site: SiteId) -> &Snapshot {
        &self.snapshots[self.sites[site.0 as usize].snapshot]
    }

    /// Replaces each use of a value, in nodes, terminators and snapshots.
    pub fn rewrite_uses(&mut self, replacement: impl Fn(Id) -> Id) {
        let in_nodes = self.nodes.iter_mut().flat_map(|node| &mut node.arguments);
        let in_terminators = self.blocks.iter_mut().flat_map(|block| block.terminator.operands_mut());
        let in_snapshots =
            self.snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.entries).map(|entry| &mut entry.value);
        in_nodes.chain(in_terminators).chain(in_snapshots).for_each(|id| *id = replacement(*id));
    }
}

impl Terminator {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            Self::Jump(target, _) => [target].into_iter().collect(),
            Self::Branch(_, then, otherwise) => [then, otherwise].into(),
            _ => SmallVec::new(),
        }
    }

    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Branch(value, ..) | Self::Return(value) => std::slice::from_ref(value),
            Self::Open | Self::Exit(_) => &[],
        }
    }

    fn operands_mut(&mut self) -> &mut [Id] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Branch(value, ..) | Self::Return(value) => std::slice::from_mut(value),
            Self::Open | Self::Exit(_) => &mut [],
        }
    }

    pub fn site(&self) -> Option<SiteId> {
        if let Self::Exit(site) = *self { Some(site) } else { None }
    }
}

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

macro_rules! index_by {
    ($($id:ty => $field:ident: $item:ty),*) => {$(
        impl std::ops::Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl std::ops::IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    )*};
}

index_by!(Id => nodes: Node, BlockId => blocks: Block, SiteId => sites: Site);

//! Shapes: which attribute is in which slot of an instance.
//!
//! Each class has its own tree of shapes, rooted at the empty one, with an edge for each attribute added.
//! A shape's id therefore means something only together with the type.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use crate::{Class, Ref, Str, Type, flags};

/// More attributes than this go to a dict.
pub const MAX_SLOTS: usize = 60;
/// A class whose instances are used as dicts stops making shapes here.
const MAX_SHAPES: usize = 512;
/// Until this many instances exist, each gets room to spare, which shows how much the class needs.
const TRIAL_INSTANCES: u32 = 8;
const TRIAL_CAPACITY: usize = 30;
/// Until this many exist, each gets a few more slots than any has needed, for attributes that are added later.
const SETTLED_INSTANCES: u32 = 200;
const SPARE_SLOTS: usize = 8;

/// `[ position in the tree ][ slot count: 7 bits ][ 1 ]`. It is odd, so it never looks like a dict pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct ShapeId(pub u32);

impl ShapeId {
    pub const EMPTY: Self = Self(1);

    #[inline(always)]
    pub fn slot_count(self) -> usize {
        (self.0 as usize & 0xff) >> 1
    }

    fn position(self) -> usize {
        self.0 as usize >> 8
    }
}

#[derive(Default)]
struct Shape {
    /// The address of the name in each slot. The edges that lead here keep the names alive.
    names: Box<[usize]>,
    edges: SmallVec<[(Ref<Str>, ShapeId); 1]>,
}

#[derive(Default)]
pub struct Shapes {
    tree: RefCell<Vec<Shape>>,
    most_slots: Cell<usize>,
    instances: Cell<u32>,
    /// The least capacity that compiled code gives to new instances, or zero.
    compiled_capacity: Cell<usize>,
}

impl Shapes {
    /// How many slots a new instance of `class`, which owns this tree, gets. Zero means that it has no shape.
    #[inline]
    pub fn capacity_for_new_instance(&self, class: &Type) -> usize {
        if class.flags() & (flags::MANAGED_DICT | flags::HEAPTYPE | flags::FOREIGN)
            != flags::MANAGED_DICT | flags::HEAPTYPE
            || class.item_size() != 0
        {
            return 0;
        }
        if self.instances.get() < SETTLED_INSTANCES { self.trial_capacity() } else { self.settled_capacity() }
    }

    fn trial_capacity(&self) -> usize {
        self.instances.set(self.instances.get() + 1);
        (self.most_slots.get() + SPARE_SLOTS).max(if self.instances.get() <= TRIAL_INSTANCES {
            TRIAL_CAPACITY
        } else {
            0
        })
    }

    /// The capacity of instances made after the trial.
    #[inline]
    fn settled_capacity(&self) -> usize {
        self.most_slots.get().max(1)
    }

    /// The capacity for compiled code to build in. The code must depend on the class.
    pub fn capacity_for_compiled_code(&self) -> usize {
        if self.compiled_capacity.get() == 0 {
            self.compiled_capacity.set(self.settled_capacity());
        }
        self.settled_capacity()
    }

    /// Whether compiled code makes instances too small for what the class has come to need. It says so once.
    pub(super) fn has_outgrown_compiled_code(&self) -> bool {
        let is_outgrown = (1..self.most_slots.get()).contains(&self.compiled_capacity.get());
        if is_outgrown {
            self.compiled_capacity.set(0);
        }
        is_outgrown
    }

    /// The slot of an interned name.
    #[inline]
    pub fn slot_of(&self, shape: ShapeId, name: &Str) -> Option<usize> {
        self.tree.borrow().get(shape.position())?.names.iter().position(|&other| other == name.address())
    }

    pub fn names(&self, shape: ShapeId) -> Vec<Ref<Str>> {
        let tree = self.tree.borrow();
        let names = tree.get(shape.position()).map_or(&[][..], |shape| &shape.names);
        // SAFETY: each address is that of a name that an edge of the tree holds.
        names.iter().map(|&name| unsafe { &*(name as *const Str) }.to_ref()).collect()
    }

    /// The shape after adding an interned name, unless a limit has been reached.
    pub fn with_name(&self, shape: ShapeId, name: &Str) -> Option<ShapeId> {
        let mut tree = self.tree.borrow_mut();
        if tree.is_empty() {
            tree.push(Shape::default());
        }
        let (position, count) = (tree.len(), shape.slot_count() + 1);
        let parent = &mut tree[shape.position()];
        if let Some((_, next)) = parent.edges.iter().find(|(other, _)| other.address() == name.address()) {
            return Some(*next);
        }
        if count > MAX_SLOTS || position == MAX_SHAPES {
            return None;
        }
        let next = ShapeId((position << 8 | count << 1 | 1) as u32);
        parent.edges.push((name.to_ref(), next));
        let names = parent.names.iter().copied().chain([name.address()]).collect();
        tree.push(Shape { names, edges: SmallVec::new() });
        self.most_slots.set(self.most_slots.get().max(count));
        Some(next)
    }
}

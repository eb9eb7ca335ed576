//! Shadow frames.
//!
//! Most calls are never inspected, so a running function has no frame object. Both tiers link a two-word
//! [`ShadowFrame`] into a per-thread list, and an object is built when something asks for one.
//!
//! Invariant: the activation names its current site before anything that can run Python, and releasing
//! a reference counts, because `__del__` may run.

use std::cell::Cell;
use std::mem::MaybeUninit;

use crate::{Function, Vm};

/// What the pointer in a shadow frame's data word points to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(usize)]
pub enum Kind {
    /// The runtime record of the code.
    Record = 0b00,
    /// The materialized frame object. The only kind with bit 0 set.
    Frame = 0b01,
}

/// The tier that is running an activation, and so will unlink it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(usize)]
pub enum Owner {
    Jit = 0b000,
    Interpreter = 0b100,
}

/// `[ pointer: 61 bits ][ owner: 1 bit ][ kind: 2 bits ]`
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct FrameData(pub usize);

impl FrameData {
    #[inline(always)]
    pub fn new(pointer: usize, kind: Kind, owner: Owner) -> Self {
        Self(pointer | kind as usize | owner as usize)
    }

    #[inline(always)]
    pub fn pointer(self) -> usize {
        self.0 & !0b111
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        if self.0 & Kind::Frame as usize == 0 { Kind::Record } else { Kind::Frame }
    }

    #[inline(always)]
    pub fn owner(self) -> Owner {
        if self.0 & Owner::Interpreter as usize == 0 { Owner::Jit } else { Owner::Interpreter }
    }

    #[inline(always)]
    pub fn with_owner(self, owner: Owner) -> Self {
        Self(self.0 & !(Owner::Interpreter as usize) | owner as usize)
    }
}

#[repr(C)]
pub struct ShadowFrame {
    pub previous: Cell<*mut Activation>,
    pub data: Cell<FrameData>,
}

/// Goes between preparing part of a shadow frame and storing the pointer that leads to it. The profiler's signal handler
/// may walk the list at any instruction, so the compiler must keep the two in order.
#[inline(always)]
pub fn before_publishing() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
}

/// One call in progress. It lives on the native stack (compiled code), in the thread's chunks (the
/// interpreter), or inside a generator. Its registers follow it.
#[repr(C)]
pub struct Activation {
    pub shadow: ShadowFrame,
    /// The interpreter's current instruction, or the id of compiled code's current site.
    pub site: Cell<usize>,
    pub function: Cell<*const Function>,
    /// The owning tier's own notes.
    pub link: Cell<usize>,
}

const CHUNK_WORDS: usize = 8 << 10;

struct Chunk {
    words: Box<[MaybeUninit<u64>]>,
    /// Where the free part of the previous chunk began and ended.
    previous: (*mut u64, *mut u64),
}

/// Memory for the interpreter's activations. It grows without moving them.
#[derive(Default)]
pub struct Chunks {
    used: Vec<Chunk>,
    /// Kept so that calls across a boundary do not allocate each time.
    spare: Option<Box<[MaybeUninit<u64>]>>,
}

impl Vm {
    /// Starts a chunk of at least `words`, and returns its first word.
    #[cold]
    pub fn push_chunk(&self, words: usize) -> *mut u64 {
        let mut chunks = self.data_chunks.borrow_mut();
        let spare = chunks.spare.take().filter(|spare| spare.len() >= words);
        let words = spare.unwrap_or_else(|| Box::new_uninit_slice(words.max(CHUNK_WORDS)));
        let chunk = chunks.used.push_mut(Chunk { words, previous: (self.data_top.get(), self.data_limit.get()) });
        let range = chunk.words.as_mut_ptr_range();
        self.data_limit.set(range.end.cast());
        range.start.cast()
    }

    /// Goes back to the previous chunk, once the first activation of this one has ended.
    #[cold]
    pub fn pop_chunk(&self) {
        let mut chunks = self.data_chunks.borrow_mut();
        let Chunk { words, previous } = chunks.used.pop().expect("the activation that ended was in a chunk");
        self.data_top.set(previous.0);
        self.data_limit.set(previous.1);
        chunks.spare = Some(words);
    }
}

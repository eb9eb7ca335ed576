//! The points where compiled code can be inspected or left, and the interpreter's state at each.

use smallvec::SmallVec;

use super::{Id, named_enum};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SiteId(pub u32);

named_enum! {
    /// Why compiled code was left. Each has a counter in `scoria.jit.stats()`.
    Reason {
        /// The code ahead had never run when this was compiled.
        Unreached,
        Type,
        Shape,
        Callee,
        Overflow,
        /// An index, a divisor or the like was outside what the fast path handles.
        Range,
        Unbound,
        /// A float did not fit an immediate.
        WideFloat,
        /// A variable did not have, on entry, the kind that its loop gives it.
        LoopEntry,
        /// A guard that had been moved out of its loop failed.
        Hoisted,
        /// A release freed something that a borrowed value depended on.
        Borrow,
        /// A finalizer, a signal handler or another thread ran.
        Interrupted,
        Exception,
        /// Something asked for the frame, or the code was invalidated, during a call.
        Inspected,
        /// The instruction is one that only the interpreter runs.
        Interpreted,
    }
}

/// What happens when control comes back to a site whose frame was deoptimized.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Resume {
    /// The innermost call goes on at this instruction.
    At(u32),
    /// Its current instruction finishes with the call's result.
    WithResult,
    /// Likewise, but the call was of `__init__` and the result is the instance.
    WithInstance,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Site {
    pub snapshot: usize,
    pub resume: Resume,
    pub reason: Reason,
}

/// One of the calls that a compiled frame stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Call {
    /// The address of the code's record.
    pub record: usize,
    /// The address of the globals.
    pub globals: usize,
    /// The index of the current instruction.
    pub instruction: u32,
    pub is_constructor: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    /// An index into the calls' registers laid end to end, where each call's are followed by its function.
    Register(u32),
    /// The value is only to be kept until the site resumes.
    Pending,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Entry {
    pub place: Place,
    pub value: Id,
    /// Whether compiled code holds a count for this place. If not, deoptimization takes one.
    pub is_owned: bool,
}

/// Registers that are not listed are empty, unless they were live when compiled code took over their
/// activation, in which case they are untouched.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Snapshot {
    /// Outermost first.
    pub calls: SmallVec<[Call; 1]>,
    pub entries: Vec<Entry>,
}

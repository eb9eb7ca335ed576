//! C function pointers that carry data.
//!
//! A slot or a method of a native class has to be a plain C function. Each is one of a fixed row of stubs, which passes
//! its own entry of a table as a sixth argument. No code is generated at run time, and unused stubs are never paged in.

use scoria_object::native::FunctionDef;

use crate::prelude::*;
use crate::slots::table::Row;

const CAPACITY: usize = 16 << 10;
const STUB_SIZE: usize = 10;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Closure {
    /// A C function of six integer arguments, the last of which is the closure.
    pub entry: usize,
    pub row: Option<&'static Row>,
    /// The class whose slot this is, or none for a slot that goes by the receiver's class.
    pub owner: Option<&'static Type>,
    pub method: Option<&'static FunctionDef>,
}

impl Closure {
    pub const EMPTY: Self = Self { entry: 0, row: None, owner: None, method: None };
}

static TABLE: Global<[Cell<Closure>; CAPACITY]> = Global::new([const { Cell::new(Closure::EMPTY) }; CAPACITY]);
static USED: Global<Cell<usize>> = Global::new(Cell::new(0));

#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    std::arch::naked_asm!(
        ".set .Lscoria_stub, 0",
        ".rept {count}",
        "lea r9, [rip + {table} + .Lscoria_stub * {size}]",
        "jmp qword ptr [r9]",
        ".set .Lscoria_stub, .Lscoria_stub + 1",
        ".endr",
        count = const CAPACITY,
        size = const size_of::<Closure>(),
        table = sym TABLE,
    )
}

/// A C function for the closure. Only native classes and methods take one, so there are enough.
pub fn make(closure: Closure) -> usize {
    let index = USED.replace(USED.get() + 1);
    TABLE[index].set(closure);
    stubs as *const () as usize + index * STUB_SIZE
}

/// The closure behind a C function, if it is one of these.
pub fn behind(function: usize) -> Option<Closure> {
    TABLE.get(function.wrapping_sub(stubs as *const () as usize) / STUB_SIZE).map(Cell::get)
}

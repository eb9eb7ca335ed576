//! The allocator behind Rust's `Vec`, `String` and `Box`: `malloc`, with a few spare blocks of each small size kept by
//! each thread.
//!
//! Builtins and compilers make many short-lived buffers. The C library has such a cache too, but it costs a call, holds
//! seven blocks, and is not used by `realloc`, which takes a lock once the JIT's thread has started.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

const STEP: usize = 16;
const CLASSES: usize = 65;
const MAX_SPARES: u8 = 24;

struct Spares {
    /// Each block's first word is the next one.
    lists: [Cell<*mut u8>; CLASSES],
    /// How many more blocks each list takes: none before the thread has a `Sweeper`, or after that has run.
    room: [Cell<u8>; CLASSES],
    has_sweeper: Cell<bool>,
}

/// Frees a thread's spare blocks when it ends.
struct Sweeper;

thread_local! {
    static SPARES: Spares = const {
        Spares {
            lists: [const { Cell::new(null_mut()) }; CLASSES],
            room: [const { Cell::new(0) }; CLASSES],
            has_sweeper: Cell::new(false),
        }
    };
    static SWEEPER: Sweeper = const { Sweeper };
}

/// Sizes are 8 more than a multiple of 16, which is what `malloc` rounds them to anyway.
#[inline(always)]
fn class_of(size: usize, align: usize) -> Option<usize> {
    Some((size + 7) / STEP).filter(|&class| class < CLASSES && align <= STEP)
}

#[inline(always)]
fn layout_of(class: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked(class * STEP + 8, STEP) }
}

#[inline(always)]
fn take_spare(class: usize) -> Option<*mut u8> {
    SPARES.with(|spares| {
        let block = Some(spares.lists[class].get()).filter(|block| !block.is_null())?;
        // SAFETY: a spare block starts with the pointer to the next.
        spares.lists[class].set(unsafe { block.cast::<*mut u8>().read() });
        spares.room[class].update(|room| room + 1);
        Some(block)
    })
}

/// # Safety
/// `block` came from `System` with this class's layout, and is not used again.
#[inline(never)]
unsafe fn free_surplus(block: *mut u8, class: usize) {
    System.dealloc(block, layout_of(class));
    SPARES.with(|spares| {
        if !spares.has_sweeper.replace(true) && SWEEPER.try_with(|_| ()).is_ok() {
            spares.room.iter().for_each(|room| room.set(MAX_SPARES));
        }
    });
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        for class in 0..CLASSES {
            while let Some(block) = take_spare(class) {
                // SAFETY: the block has this layout, and has left its list.
                unsafe { System.dealloc(block, layout_of(class)) };
            }
            SPARES.with(|spares| spares.room[class].set(0));
        }
    }
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: every block comes from `System`, with its class's layout if it has a class, which is at least as large and as
// aligned as what was asked for. A block is on a list only between being freed and being handed out again.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match class_of(layout.size(), layout.align()) {
            Some(class) => take_spare(class).unwrap_or_else(|| System.alloc(layout_of(class))),
            None => System.alloc(layout),
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(class) = class_of(layout.size(), layout.align()) else { return System.dealloc(block, layout) };
        SPARES.with(|spares| match spares.room[class].get().checked_sub(1) {
            Some(room) => {
                spares.room[class].set(room);
                block.cast::<*mut u8>().write(spares.lists[class].replace(block));
            }
            None => free_surplus(block, class),
        });
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if class_of(layout.size(), layout.align()).is_none() {
            return System.alloc_zeroed(layout);
        }
        let block = self.alloc(layout);
        if !block.is_null() {
            block.write_bytes(0, layout.size());
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (class_of(layout.size(), layout.align()), class_of(size, layout.align())) {
            (None, None) => System.realloc(block, layout, size),
            (old, new) if old == new => block,
            _ => {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            }
        }
    }
}

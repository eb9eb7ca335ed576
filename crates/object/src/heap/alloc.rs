//! Memory for objects and their buffers.
//!
//! Blocks of up to 512 bytes come from one free list for each multiple of 8, which compiled code pops
//! inline. They are cut from 16 KiB pages of one reserved range, so an address alone says whether a
//! block is ours, and a byte for each page says how big it is. Larger blocks come from `malloc`.
//!
//! While an [`Observer`] is set, the free lists are kept empty and no address looks small, so every block takes
//! one of the slow paths and the fast ones need no test.

use std::cell::{Cell, RefCell};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Global;
use crate::thread::poll;

pub const MAX_SMALL: usize = 512;
const CLASSES: usize = MAX_SMALL / 8 + 1;
const PAGE: usize = 16 << 10;
/// Pages are made writable this many bytes at a time.
const COMMIT: usize = 256 << 10;
/// Once the heap is this big it grows by huge pages, which spare it most faults and misses of the translation cache.
const HUGE_FROM: usize = 3 * HUGE_PAGE;
const HUGE_PAGE: usize = 2 << 20;
const MAX_RESERVATION: usize = 64 << 30;

struct Arena {
    base: Cell<usize>,
    reserved: Cell<usize>,
    used: Cell<usize>,
    /// The part whose blocks go back to a free list: `used`, or nothing while there is an observer.
    recycled: Cell<usize>,
    committed: Cell<usize>,
    /// Pages that were given back, ready for any size.
    spare_pages: RefCell<Vec<usize>>,
}

static FREE_LISTS: Global<[Cell<*mut u8>; CLASSES]> = Global::new([const { Cell::new(null_mut()) }; CLASSES]);
static PAGE_CLASS: Global<[Cell<u8>; MAX_RESERVATION / PAGE]> =
    Global::new([const { Cell::new(0) }; MAX_RESERVATION / PAGE]);
static ARENA: Global<Arena> = Global::new(Arena {
    base: Cell::new(0),
    reserved: Cell::new(0),
    used: Cell::new(0),
    recycled: Cell::new(0),
    committed: Cell::new(0),
    spare_pages: RefCell::new(Vec::new()),
});

/// Is told of each block: with its size when it has been allocated, and with `None` when it is freed. The number is its
/// domain, which is zero unless an extension reports memory of its own.
pub type Observer = fn(u32, *mut u8, Option<usize>);

/// For threads without the GIL.
static IS_OBSERVED: AtomicBool = AtomicBool::new(false);
static OBSERVER: Global<Cell<Option<Observer>>> = Global::new(Cell::new(None));
/// The free lists, while there is an observer.
static SET_ASIDE: Global<[Cell<*mut u8>; CLASSES]> = Global::new([const { Cell::new(null_mut()) }; CLASSES]);

/// Makes `malloc` reuse blocks of up to 4 MiB, and not map and unmap each one. It raises that limit, and the free
/// memory that it keeps, to suit the largest mapped block that has been freed. `mallopt` would stop it adapting.
pub fn prepare_system_allocator() {
    // SAFETY: the block is freed at once.
    unsafe { libc::free(std::hint::black_box(libc::malloc(4 << 20))) };
}

/// Takes every block from `malloc`, where a memory checker sees it. It must be called before the first allocation.
pub fn use_only_system_allocator() {
    // An arena that has been reserved, and has no room.
    ARENA.base.set(PAGE);
}

/// How many of the arena's blocks are in use.
pub fn small_blocks_in_use() -> usize {
    let capacity = |page: usize| PAGE / (usize::from(PAGE_CLASS[page / PAGE].get()) * 8);
    let length = |list: &Cell<*mut u8>| {
        // SAFETY: a free block starts with the pointer to the next.
        std::iter::successors(NonNull::new(list.get()), |block| NonNull::new(unsafe { block.cast().read() })).count()
    };
    (0..ARENA.used.get()).step_by(PAGE).map(capacity).sum::<usize>()
        - ARENA.spare_pages.borrow().iter().copied().map(capacity).sum::<usize>()
        - FREE_LISTS.iter().chain(SET_ASIDE.iter()).map(length).sum::<usize>()
}

/// Whether the system has `size` more bytes to give just now, and some for a header.
#[cold]
pub fn has_room_for(size: usize) -> bool {
    // SAFETY: `malloc` accepts any size, and the block is freed at once.
    NonNull::new(std::hint::black_box(unsafe { libc::malloc(size.saturating_add(PAGE)) }))
        .map(|block| unsafe { libc::free(block.as_ptr()) })
        .is_some()
}

/// No compiled code may run while there is an observer, since it expects to be able to fill a free list.
pub fn set_observer(observer: Option<Observer>) {
    IS_OBSERVED.store(observer.is_some(), Ordering::Relaxed);
    if OBSERVER.replace(observer).is_some() != observer.is_some() {
        FREE_LISTS.iter().zip(SET_ASIDE.iter()).for_each(|(list, aside)| list.swap(aside));
        ARENA.recycled.set(if observer.is_some() { 0 } else { ARENA.used.get() });
    }
}

/// Tells the observer of an extension's own block, from any thread. Returns whether there is one.
pub fn report_foreign(domain: u32, block: *mut u8, size: Option<usize>) -> bool {
    IS_OBSERVED.load(Ordering::Relaxed)
        && crate::thread::with_gil(|_| OBSERVER.get().map(|tell| tell(domain, block, size)).is_some())
}

fn observed(block: *mut libc::c_void, size: usize) -> Option<NonNull<u8>> {
    NonNull::new(block.cast())
        .inspect(|block| OBSERVER.get().into_iter().for_each(|tell| tell(0, block.as_ptr(), Some(size))))
}

#[inline(never)]
fn allocate_from_system(size: usize) -> Option<NonNull<u8>> {
    // SAFETY: `malloc` accepts any size, and `free` tells its blocks from ours.
    observed(unsafe { libc::malloc(size) }, size)
}

#[inline(never)]
unsafe fn free_slowly(block: *mut u8) {
    let Some(observer) = OBSERVER.get() else { return libc::free(block.cast()) };
    observer(0, block, None);
    match small_size(block, &ARENA.used) {
        Some(size) => block.cast::<*mut u8>().write(SET_ASIDE[size / 8].replace(block)),
        None => libc::free(block.cast()),
    }
}

/// The head of the list of free blocks of `size` bytes. Each block's first word is the next one.
#[inline(always)]
pub fn free_list(size: usize) -> &'static Cell<*mut u8> {
    &FREE_LISTS[size.div_ceil(8)]
}

/// `size` bytes, not zeroed, or `None` if the system has none. `size` must not be zero.
#[inline(always)]
pub fn try_allocate(size: usize) -> Option<NonNull<u8>> {
    if size > MAX_SMALL {
        return allocate_from_system(size);
    }
    let list = free_list(size);
    let Some(block) = NonNull::new(list.get()) else { return refill(size.div_ceil(8)) };
    // SAFETY: a free block starts with the pointer to the next.
    list.set(unsafe { block.cast::<*mut u8>().read() });
    Some(block)
}

/// For sizes that the program does not choose. Running out of memory for one of them is fatal.
#[inline(always)]
pub fn allocate(size: usize) -> NonNull<u8> {
    try_allocate(size).unwrap_or_else(|| out_of_memory())
}

#[cold]
pub fn out_of_memory() -> ! {
    eprintln!("Fatal Python error: out of memory");
    std::process::abort()
}

/// # Safety
/// `block` came from this module and is not used again.
#[inline(always)]
pub unsafe fn free(block: *mut u8) {
    match small_size(block, &ARENA.recycled) {
        Some(size) => {
            let list = FREE_LISTS.get_unchecked(size / 8);
            block.cast::<*mut u8>().write(list.replace(block));
        }
        None => free_slowly(block),
    }
}

#[inline(always)]
fn small_size(block: *mut u8, extent: &Cell<usize>) -> Option<usize> {
    let offset = (block as usize).wrapping_sub(ARENA.base.get());
    // SAFETY: the table covers the largest reservation.
    (offset < extent.get()).then(|| usize::from(unsafe { PAGE_CLASS.get_unchecked(offset / PAGE) }.get()) * 8)
}

/// How many bytes of `block` may be used, which can be more than were asked for.
///
/// # Safety
/// `block` came from this module.
#[inline]
pub unsafe fn usable_size(block: *mut u8) -> usize {
    small_size(block, &ARENA.used).unwrap_or_else(|| libc::malloc_usable_size(block.cast()))
}

/// Resizes a block, or allocates one if `block` is null. On failure the old block is untouched.
///
/// # Safety
/// `block` is null or came from this module, and is not used again if this succeeds.
pub unsafe fn reallocate(block: *mut u8, size: usize) -> Option<NonNull<u8>> {
    if block.is_null() {
        return try_allocate(size);
    }
    // A small remnant left in `malloc`'s heap would be freed to a bin that its next large request has to sweep.
    let shrunk = || (1..=MAX_SMALL).contains(&size).then(|| usable_size(block));
    let Some(old_size) = small_size(block, &ARENA.used).or_else(shrunk) else {
        let moved = libc::realloc(block.cast(), size);
        OBSERVER.get().filter(|_| !moved.is_null()).inspect(|tell| tell(0, block, None));
        return observed(moved, size);
    };
    let moved = try_allocate(size)?;
    moved.as_ptr().copy_from_nonoverlapping(block, old_size.min(size));
    free(block);
    Some(moved)
}

impl Arena {
    /// Reserves address space, asking for less if the process is limited.
    fn reserve(&self) {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the answer.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
        let size = MAX_RESERVATION.min(limit.rlim_cur as usize / 4) / HUGE_PAGE * HUGE_PAGE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let base = unsafe { libc::mmap(null_mut(), size + HUGE_PAGE, libc::PROT_NONE, flags, -1, 0) };
        if base != libc::MAP_FAILED {
            self.base.set((base as usize).next_multiple_of(HUGE_PAGE));
            self.reserved.set(size);
        }
    }

    /// The offset of an unused page.
    fn take_page(&self) -> Option<usize> {
        if let Some(page) = self.spare_pages.borrow_mut().pop() {
            return Some(page);
        }
        if self.base.get() == 0 {
            self.reserve();
        }
        let offset = self.used.get();
        if offset == self.committed.get() {
            let start = (self.base.get() + offset) as *mut libc::c_void;
            let size = if offset < HUGE_FROM { COMMIT } else { HUGE_PAGE };
            // SAFETY: the range is inside the reservation.
            if offset == self.reserved.get()
                || unsafe { libc::mprotect(start, size, libc::PROT_READ | libc::PROT_WRITE) } != 0
            {
                return None;
            }
            // SAFETY: the range has just been made writable. One call costs less than a fault for each page.
            unsafe {
                if size == HUGE_PAGE {
                    libc::madvise(start, size, libc::MADV_HUGEPAGE);
                }
                libc::madvise(start, size, libc::MADV_POPULATE_WRITE);
            }
            self.committed.set(offset + size);
            note_growth(size);
        }
        self.used.set(offset + PAGE);
        self.recycled.set(offset + PAGE);
        Some(offset)
    }
}

/// A small allocation cannot fail gracefully, so a growing heap checks now and then that there is room ahead. If not,
/// the next poll raises `MemoryError`, while there is still memory to handle it with.
fn note_growth(bytes: usize) {
    const INTERVAL: usize = 1 << 20;
    static UNCHECKED: Global<Cell<usize>> = Global::new(Cell::new(0));
    UNCHECKED.update(|unchecked| unchecked + bytes);
    if UNCHECKED.get() < INTERVAL {
        return;
    }
    UNCHECKED.set(0);
    // The collector's table may have to double meanwhile.
    let room = 4 * INTERVAL + 16 * super::tracking::TABLE.top.get();
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping disturbs nothing, and nothing refers to it.
    unsafe {
        match libc::mmap(null_mut(), room, access, flags, -1, 0) {
            libc::MAP_FAILED => poll::request(poll::Request::LowMemory),
            mapping => _ = libc::munmap(mapping, room),
        }
    }
}

/// Cuts a page into blocks of `class` words, and returns the first.
#[cold]
#[inline(never)]
fn refill(class: usize) -> Option<NonNull<u8>> {
    let size = class * 8;
    let Some(offset) = OBSERVER.get().is_none().then(|| ARENA.take_page()).flatten() else {
        note_growth(size + 16);
        return allocate_from_system(size);
    };
    PAGE_CLASS[offset / PAGE].set(class as u8);
    let page = (ARENA.base.get() + offset) as *mut u8;
    let mut next = null_mut();
    for index in (1..PAGE / size).rev() {
        // SAFETY: the block lies inside the page, which is writable and unused.
        unsafe {
            let block = page.add(index * size);
            block.cast::<*mut u8>().write(next);
            next = block;
        }
    }
    FREE_LISTS[class].set(next);
    NonNull::new(page)
}

/// Makes wholly free pages available to every size, and orders the other free blocks by page, so that
/// objects made together lie together again.
pub fn compact_free_lists() {
    #[derive(Clone, Copy)]
    struct Chain {
        first: *mut u8,
        last: *mut u8,
        length: usize,
    }
    let mut pages = vec![Chain { first: null_mut(), last: null_mut(), length: 0 }; ARENA.used.get() / PAGE];
    // SAFETY: every block on a free list is in the arena, and starts with the pointer to the next.
    unsafe {
        for list in FREE_LISTS.iter() {
            let mut block = list.replace(null_mut());
            while !block.is_null() {
                let chain = &mut pages[(block as usize - ARENA.base.get()) / PAGE];
                let next = block.cast::<*mut u8>().replace(chain.first);
                let last = if chain.length == 0 { block } else { chain.last };
                *chain = Chain { first: block, last, length: chain.length + 1 };
                block = next;
            }
        }
        for (page, chain) in pages.iter().enumerate().rev().filter(|(_, chain)| chain.length > 0) {
            let class = usize::from(PAGE_CLASS[page].get());
            if chain.length == PAGE / (class * 8) {
                ARENA.spare_pages.borrow_mut().push(page * PAGE);
            } else {
                chain.last.cast::<*mut u8>().write(FREE_LISTS[class].replace(chain.first));
            }
        }
    }
}

//! Executable memory: one range near the runtime's own code, so that calls and statics take 32-bit distances.
//!
//! Units share pages. A page is never changed in place: a copy with the new unit is made executable and then takes its
//! place, so no mapping is ever both writable and executable, and code on the page can run throughout.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;

use super::assembler::Assembler;

const PAGE: usize = 4096;
pub const ALIGNMENT: usize = 32;
/// Each page may be a mapping of its own, and a process may have about 65,000.
const MAX_SIZE: usize = 128 << 20;
/// For a process whose address space is limited.
const MIN_SIZE: usize = 4 << 20;

struct Allocator {
    space: CodeSpace,
    /// The end of each unused range, by its start.
    unused: BTreeMap<usize, usize>,
}

static ALLOCATOR: Mutex<Option<Allocator>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct CodeSpace {
    start: usize,
    end: usize,
}

fn map(hint: usize, size: usize, access: i32) -> Option<usize> {
    // SAFETY: without `MAP_FIXED`, a new anonymous mapping disturbs nothing.
    let start = unsafe {
        libc::mmap(hint as *mut _, size, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1, 0)
    };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

impl CodeSpace {
    /// The process's space, reserved at the first call. `None` if there is no room for it.
    pub fn get() -> Option<Self> {
        let mut allocator = ALLOCATOR.lock().ok()?;
        if allocator.is_none() {
            let space = Self::reserve()?;
            *allocator = Some(Allocator { space, unused: [(space.start, space.end)].into() });
        }
        allocator.as_ref().map(|allocator| allocator.space)
    }

    fn reserve() -> Option<Self> {
        let runtime = Self::reserve as *const () as usize / PAGE * PAGE;
        let jitter = std::hash::RandomState::new().hash_one(0) as usize % (MAX_SIZE / PAGE) * PAGE;
        // As far as will do, since `malloc` grows its heap from the end of the executable.
        let hints = (2..14)
            .rev()
            .map(|step| runtime + step * MAX_SIZE + jitter)
            .chain((2..14).filter_map(|step| runtime.checked_sub(step * MAX_SIZE + jitter)));
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the answer.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
        let size = (limit.rlim_cur as usize / 64 / PAGE * PAGE).clamp(MIN_SIZE, MAX_SIZE);
        // Executable from the start, or `perf` would not know the range for code.
        for hint in hints {
            let start = map(hint, size, libc::PROT_READ | libc::PROT_EXEC)?;
            if start == hint {
                return Some(Self { start, end: start + size });
            }
            // SAFETY: the mapping was made just now.
            unsafe { libc::munmap(start as *mut _, size) };
        }
        None
    }

    /// Whether all of the space reaches an address. It does the runtime's functions and statics.
    pub fn is_near(self, address: usize) -> bool {
        [self.start, self.end].into_iter().all(|edge| edge.abs_diff(address) < i32::MAX as usize)
    }

    /// Puts finished code in the space, and returns its address. `None` if there is no room, or the system refuses.
    pub fn publish(self, assembler: &Assembler) -> Option<usize> {
        let mut allocator = ALLOCATOR.lock().ok()?;
        let (allocator, size) = (allocator.as_mut()?, assembler.size().next_multiple_of(ALIGNMENT));
        let (&start, &end) = allocator.unused.iter().find(|&(start, end)| end - start >= size)?;
        write(start, &assembler.link(start))?;
        allocator.unused.remove(&start);
        allocator.unused.extend((start + size < end).then_some((start + size, end)));
        Some(start)
    }
}

fn write(address: usize, code: &[u8]) -> Option<()> {
    let pages = address / PAGE * PAGE..(address + code.len()).next_multiple_of(PAGE);
    let copy = map(0, pages.len(), libc::PROT_READ | libc::PROT_WRITE)? as *mut u8;
    // SAFETY: the copy is as large as the pages, which are readable. Moving it there changes
    // only bytes that no unit has.
    unsafe {
        copy.copy_from_nonoverlapping(pages.start as *const u8, pages.len());
        copy.add(address - pages.start).copy_from_nonoverlapping(code.as_ptr(), code.len());
        if libc::mprotect(copy.cast(), pages.len(), libc::PROT_READ | libc::PROT_EXEC) != 0
            || libc::mremap(
                copy.cast(),
                pages.len(),
                pages.len(),
                libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED,
                pages.start,
            ) == libc::MAP_FAILED
        {
            libc::munmap(copy.cast(), pages.len());
            return None;
        }
    }
    Some(())
}

/// Lets other units have the place of one that [`CodeSpace::publish`] placed.
///
/// # Safety
/// Nothing is running the code, or will return to it.
pub unsafe fn unpublish(code: Range<usize>) {
    let mut allocator = ALLOCATOR.lock();
    let Ok(Some(Allocator { unused, .. })) = allocator.as_deref_mut() else { return };
    let end = code.end.next_multiple_of(ALIGNMENT);
    let before = unused.range(..code.start).next_back().filter(|&(_, &end)| end == code.start).map(|(&start, _)| start);
    let end = unused.remove(&end).unwrap_or(end);
    unused.insert(before.unwrap_or(code.start), end);
}

/// Has `fork` wait until no other thread is publishing, so that the child finds the space whole and unlocked.
pub fn guard_forks() {
    thread_local! {
        static HELD: std::cell::Cell<Option<std::sync::MutexGuard<'static, Option<Allocator>>>> = const { std::cell::Cell::new(None) };
    }
    extern "C" fn lock() {
        HELD.set(ALLOCATOR.lock().ok());
    }
    extern "C" fn unlock() {
        HELD.take();
    }
    // SAFETY: the handlers are functions of the executable, which is never unloaded.
    unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
}

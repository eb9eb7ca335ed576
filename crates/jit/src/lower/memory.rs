//! Executable memory. Each piece of code gets pages of its own, which are never writable once they can run.

use std::sync::atomic::{AtomicUsize, Ordering};

const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;

/// Copies position-independent code to executable memory. `None` if the system refuses it.
pub fn publish(code: &[u8]) -> Option<usize> {
    static NEXT_OFFSET: AtomicUsize = AtomicUsize::new(0);
    let size = code.len().next_multiple_of(PAGE);
    // Functions that all began a page would compete for the same few sets of the instruction cache.
    let offset = NEXT_OFFSET.fetch_add(7, Ordering::Relaxed) % ((size - code.len()) / CACHE_LINE + 1) * CACHE_LINE;
    // SAFETY: the mapping is new, and large enough for the code at that offset.
    unsafe {
        let pages = libc::mmap(
            std::ptr::null_mut(),
            size,
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            -1,
            0,
        );
        if pages == libc::MAP_FAILED {
            return None;
        }
        pages.cast::<u8>().add(offset).copy_from_nonoverlapping(code.as_ptr(), code.len());
        if libc::mprotect(pages, size, libc::PROT_READ | libc::PROT_EXEC) != 0 {
            libc::munmap(pages, size);
            return None;
        }
        Some(pages as usize + offset)
    }
}

/// Frees code that [`publish`] placed.
///
/// # Safety
/// Nothing is running the code, or will return to it.
pub unsafe fn unpublish(code: std::ops::Range<usize>) {
    let start = code.start / PAGE * PAGE;
    libc::munmap(start as *mut libc::c_void, code.end - start);
}

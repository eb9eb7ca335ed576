//! `MemoryBIO`, which stands in for a socket.

use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::error::{Kind, check};
use crate::ffi::*;

/// A queue of encrypted bytes.
#[class(name = "_ssl.MemoryBIO", methods(bio_methods))]
pub struct MemoryBio {
    head: Object,
    #[untraced]
    inner: Owned<BIO>,
    has_ended: Cell<bool>,
}

impl MemoryBio {
    /// A new reference.
    pub fn share(&self) -> *mut BIO {
        c!(BIO_up_ref(self.inner.get()));
        self.inner.get()
    }
}

#[methods]
mod bio_methods {
    #[new("()")]
    fn new(_: &Type) -> Ref<MemoryBio> {
        MemoryBio { head: Object::NEW, inner: memory_bio(), has_ended: Cell::new(false) }.create()
    }

    /// The number of bytes waiting to be read.
    #[getter]
    fn pending(bio: &MemoryBio) -> usize {
        c!(BIO_ctrl(bio.inner.get(), BIO_CTRL_PENDING, 0, null_mut())) as usize
    }

    /// Whether the end has been marked, and all before it read.
    #[getter]
    fn eof(bio: &MemoryBio) -> bool {
        bio.has_ended.get() && pending(bio) == 0
    }

    /// Remove and return up to `size` bytes, or all of them.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, bio: &MemoryBio, size: c_int) -> PyResult<Ref<Bytes>> {
        let length = pending(bio).min(if size < 0 { c_int::MAX } else { size } as usize);
        Bytes::build(vm, length, |out| {
            c!(BIO_read(bio.inner.get(), out.as_mut_ptr().cast(), length as c_int));
        })
    }

    /// Append bytes, and return how many.
    #[method("(b, /)")]
    fn write(vm: &Vm, bio: &MemoryBio, data: Buffer) -> PyResult<c_int> {
        let Ok(length) = c_int::try_from(data.len()) else {
            return raise!(vm, OverflowError, "string longer than {} bytes", c_int::MAX);
        };
        if bio.has_ended.get() {
            return Err(vm.error(Kind::General.class(), "cannot write() after write_eof()"));
        }
        check(vm, c!(BIO_write(bio.inner.get(), data.as_ptr().cast(), length)) == length).map(|()| length)
    }

    /// Mark the end of the bytes.
    #[method]
    fn write_eof(bio: &MemoryBio) {
        bio.has_ended.set(true);
        c!(BIO_clear_retry_flags(bio.inner.get()));
        c!(BIO_ctrl(bio.inner.get(), BIO_SET_EOF_RETURN, 0, null_mut()));
    }
}

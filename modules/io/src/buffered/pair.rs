//! `BufferedRWPair`.

use scoria_object::prelude::*;

use super::Stream;
use crate::base::{BufferedIoBase, constructor};
use crate::{ask, then_always};

/// Buffers over two raw streams, one read and one written, such as the directions of a socket.
#[class(name = "_io.BufferedRWPair", subclassable, methods(constructor, both, forwarded))]
#[derive(Default)]
pub struct BufferedPair {
    base: BufferedIoBase,
    reader: OptField,
    writer: OptField,
}

fn side(vm: &Vm, stream: &OptField) -> PyResult {
    stream.get().ok_or_else(|| vm.error(&exc::ValueError, "I/O operation on uninitialized object"))
}

macro_rules! forwarded {
    ($($side:ident: $($name:ident)*;)*) => {
        #[methods]
        mod forwarded {$($(
            #[method("(*args)")]
            fn $name(vm: &Vm, pair: &BufferedPair, arguments: &[Value]) -> PyResult {
                vm.call_method(&side(vm, &pair.$side)?, intern!(stringify!($name)), arguments)
            }
        )*)*}
    };
}

forwarded! {
    reader: read peek read1 readinto readinto1 readable;
    writer: write flush writable;
}

#[methods]
mod both {
    #[init("(reader, writer, buffer_size=131072, /)")]
    fn init(vm: &Vm, pair: &BufferedPair, reader: &Value, writer: &Value, size: isize) -> PyResult<()> {
        crate::base::require(vm, reader, intern!("readable"))?;
        crate::base::require(vm, writer, intern!("writable"))?;
        pair.reader.set(Stream::create(vm, reader, true, false, size)?);
        pair.writer.set(Stream::create(vm, writer, false, true, size)?);
        Ok(())
    }

    #[method]
    fn close(vm: &Vm, pair: &BufferedPair) -> PyResult<()> {
        let close = |stream| vm.call_method(&side(vm, stream)?, intern!("close"), &[]).map(drop);
        then_always(vm, close(&pair.writer), || close(&pair.reader))
    }

    #[method]
    fn isatty(vm: &Vm, pair: &BufferedPair) -> PyResult<bool> {
        Ok(ask(vm, &side(vm, &pair.writer)?, intern!("isatty"))?
            || ask(vm, &side(vm, &pair.reader)?, intern!("isatty"))?)
    }

    #[getter]
    fn closed(vm: &Vm, pair: &BufferedPair) -> PyResult {
        vm.get_attr(&side(vm, &pair.writer)?, intern!("closed"))
    }
}

//! Messages with ancillary data.
//!
//! Each item of it is a header (its length as a word, its level and its type) and its data, padded to a word.

use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use super::object::Socket;
use crate::arguments::{convert, convert_all};
use crate::posix::descriptors::{io_slices, io_slices_mut};
use crate::sys::{self, Envelope, read_bytes};

const HEADER: usize = size_of::<libc::cmsghdr>();
const WORD: usize = size_of::<usize>();

fn pack(vm: &Vm, items: &Value) -> PyResult<Vec<u8>> {
    let mut packed = Vec::new();
    for item in vm.collect(items)? {
        let [level, kind, data] = &vm.collect(&item)?[..] else {
            return raise!(vm, TypeError, "sendmsg() ancillary data items must be (level, type, data)");
        };
        let (level, kind, data) = (convert::<i32>(vm, level)?, convert::<i32>(vm, kind)?, Buffer::new(vm, data)?);
        packed.try_reserve(HEADER + data.len() + WORD).or_raise(vm)?;
        for part in [&(HEADER + data.len()).to_ne_bytes()[..], &level.to_ne_bytes(), &kind.to_ne_bytes(), &data] {
            packed.extend_from_slice(part);
        }
        packed.resize(packed.len().next_multiple_of(WORD), 0);
    }
    Ok(packed)
}

fn unpack(mut packed: &[u8]) -> Vec<Value> {
    let next = || {
        let (length, rest) = packed.split_first_chunk()?;
        let (level, rest) = rest.split_first_chunk()?;
        let (kind, rest) = rest.split_first_chunk()?;
        let length = usize::from_ne_bytes(*length).checked_sub(HEADER)?.min(rest.len());
        packed = rest.get(length.next_multiple_of(WORD)..).unwrap_or_default();
        Some((i32::from_ne_bytes(*level), i32::from_ne_bytes(*kind), &rest[..length]).into_value())
    };
    std::iter::from_fn(next).collect()
}

/// With `room` bytes for ancillary data.
fn blank_envelope(vm: &Vm, socket: &Socket, room: isize) -> PyResult<Envelope> {
    let room @ 0..=0x7fff_ffff = room else { return raise!(vm, ValueError, "invalid ancillary data buffer length") };
    vm.ensure_room(room as usize)?;
    Ok(Envelope { sender: socket.blank_address(), control: vec![0; room as usize], flags: 0 })
}

fn message(data: impl IntoValue, Envelope { sender, control, flags }: Envelope) -> Ref<Tuple> {
    tuple![data, unpack(&control), flags, sender]
}

fn checked_size(vm: &Vm, length: isize, size: impl FnOnce(usize) -> usize) -> PyResult<i32> {
    let size = u32::try_from(length).ok().and_then(|length| size(length as usize).try_into().ok());
    size.ok_or_else(|| vm.error(&exc::OverflowError, "ancillary data length out of range"))
}

#[methods]
pub mod socket {
    /// Send the bytes of several buffers, with ancillary (level, type, data) items. Return how many were taken.
    #[method("(buffers, ancdata=(), flags=0, address=None, /)")]
    fn sendmsg(
        vm: &Vm,
        socket: &Socket,
        buffers: &Value,
        items: Option<&Value>,
        flags: i32,
        target: Option<&Value>,
    ) -> PyResult<usize> {
        let address = target.map(|target| socket.parse_address(vm, target, "sendmsg")).transpose()?;
        vm.audit("socket.sendmsg", || tuple![socket, target])?;
        let buffers = convert_all(vm, buffers)?;
        let (parts, control) = (io_slices(vm, &buffers)?, items.map_or(Ok(Vec::new()), |items| pack(vm, items))?);
        socket.send(vm, |fd| sys::sendmsg(fd, &parts, &control, flags, address.as_ref()))
    }

    /// Like `sendmsg` on an `AF_ALG` socket, with the operation, its vector and the length of its associated data.
    #[method("(msg=(), *, op=None, iv=None, assoclen=None, flags=0)")]
    fn sendmsg_afalg(
        vm: &Vm,
        socket: &Socket,
        buffers: Option<Value>,
        operation: Option<i32>,
        vector: Option<Buffer>,
        associated: Option<i32>,
        flags: i32,
    ) -> PyResult<usize> {
        if socket.family.get() != libc::AF_ALG {
            return raise!(vm, OSError, "algset is only supported for AF_ALG");
        }
        let Some(operation @ 0..) = operation else { return raise!(vm, TypeError, "Invalid or missing argument 'op'") };
        if associated.is_some_and(|length| length < 0) {
            return raise!(vm, TypeError, "assoclen must be positive");
        }
        let settings = [
            (libc::ALG_SET_OP, Some(operation.to_ne_bytes().to_vec())),
            (libc::ALG_SET_IV, vector.map(|vector| [&(vector.len() as u32).to_ne_bytes()[..], &vector].concat())),
            (libc::ALG_SET_AEAD_ASSOCLEN, associated.map(|length| length.to_ne_bytes().to_vec())),
        ];
        let items: Vec<_> =
            settings.into_iter().filter_map(|(kind, data)| Some((libc::SOL_ALG, kind, data?).into_value())).collect();
        sendmsg(vm, socket, &buffers.unwrap_or_else(|| Tuple::empty().into()), Some(&items.into_value()), flags, None)
    }

    /// Return (data, ancillary items, flags, address) for the next message.
    #[method("(bufsize, ancbufsize=0, flags=0, /)")]
    fn recvmsg(vm: &Vm, socket: &Socket, size: isize, room: isize, flags: i32) -> PyResult<Ref<Tuple>> {
        if size < 0 {
            return raise!(vm, ValueError, "negative buffer size in recvmsg()");
        }
        let mut envelope = blank_envelope(vm, socket, room)?;
        let (data, _) =
            read_bytes(vm, size, |room| socket.receive(vm, |fd| sys::recvmsg(fd, room, flags, &mut envelope)))?;
        Ok(message(data, envelope))
    }

    /// Like `recvmsg`, into each buffer in turn, with the number of bytes in place of the data.
    #[method("(buffers, ancbufsize=0, flags=0, /)")]
    fn recvmsg_into(vm: &Vm, socket: &Socket, buffers: &Value, room: isize, flags: i32) -> PyResult<Ref<Tuple>> {
        let mut buffers = convert_all::<WritableBuffer>(vm, buffers)?;
        let (mut parts, mut envelope) = (io_slices_mut(vm, &mut buffers)?, blank_envelope(vm, socket, room)?);
        let count = socket.receive(vm, |fd| sys::recvmsg_into(fd, &mut parts, flags, &mut envelope))?;
        Ok(message(count, envelope))
    }
}

#[methods]
#[allow(non_snake_case)]
pub mod functions {
    /// Return the size of an ancillary item with this much data.
    #[function("(length, /)")]
    fn CMSG_LEN(vm: &Vm, length: isize) -> PyResult<i32> {
        checked_size(vm, length, |length| HEADER + length)
    }

    /// Like `CMSG_LEN`, with the padding that follows the item.
    #[function("(length, /)")]
    fn CMSG_SPACE(vm: &Vm, length: isize) -> PyResult<i32> {
        // The limit allows for a whole word of padding.
        checked_size(vm, length, |length| HEADER + length + WORD)?;
        checked_size(vm, length, |length| HEADER + length.next_multiple_of(WORD))
    }
}

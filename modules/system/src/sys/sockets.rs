//! Calls on sockets.

use std::io::{IoSlice, IoSliceMut, Result};

use super::{Plain, Room, Status, check};

pub const ADDRESS_ROOM: usize = size_of::<libc::sockaddr_storage>();

/// The bytes of a `sockaddr`: the family, and then for IP the port and the host in network order.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Address {
    pub bytes: [u8; ADDRESS_ROOM],
    pub length: libc::socklen_t,
    /// The socket's, on which the form of a CAN address depends.
    pub protocol: i32,
}

impl Address {
    pub const BLANK: Self = Self { bytes: [0; _], length: 0, protocol: 0 };

    pub(super) fn as_ptr(&self) -> *const libc::sockaddr {
        self.bytes.as_ptr().cast()
    }

    pub(super) fn size(&self) -> libc::socklen_t {
        self.length.min(ADDRESS_ROOM as u32)
    }

    /// Offers all of the bytes to a call that writes an address, and then its `length`.
    fn room(&mut self) -> *mut libc::sockaddr {
        self.length = ADDRESS_ROOM as u32;
        self.bytes.as_mut_ptr().cast()
    }
}

calls! {
    fn socket(family: i32, kind: i32, protocol: i32) -> Result<i32>;
    fn socketpair(family: i32, kind: i32, protocol: i32, ends: &mut [i32; 2]) -> Status
        as (family, kind, protocol, ends.as_mut_ptr());
    fn bind(fd: i32, local: &Address) -> Status as (fd, local.as_ptr(), local.size());
    fn connect(fd: i32, peer: &Address) -> Status as (fd, peer.as_ptr(), peer.size());
    fn listen(fd: i32, backlog: i32) -> Status;
    fn accept4(fd: i32, peer: &mut Address, flags: i32) -> Result<i32> as (fd, peer.room(), &mut peer.length, flags);
    fn shutdown(fd: i32, how: i32) -> Status;
    fn getsockname(fd: i32, local: &mut Address) -> Status as (fd, local.room(), &mut local.length);
    fn getpeername(fd: i32, peer: &mut Address) -> Status as (fd, peer.room(), &mut peer.length);
    fn setsockopt(fd: i32, level: i32, option: i32, value: &[u8]) -> Status
        as (fd, level, option, value.as_ptr().cast(), value.len() as u32);
    fn send(fd: i32, data: &[u8], flags: i32) -> Result<usize> as (fd, data.as_ptr().cast(), data.len(), flags);
    fn sendto(fd: i32, data: &[u8], flags: i32, peer: &Address) -> Result<usize>
        as (fd, data.as_ptr().cast(), data.len(), flags, peer.as_ptr(), peer.size());
}

/// Sets an option that has a length and no value.
pub fn setsockopt_null(fd: i32, level: i32, option: i32, length: u32) -> Status {
    // SAFETY: the kernel refuses to read through a null pointer.
    check(unsafe { libc::setsockopt(fd, level, option, std::ptr::null(), length) }).map(drop)
}

/// Returns the part of `room` that the option fills.
pub fn getsockopt(fd: i32, level: i32, option: i32, room: &mut [u8]) -> Result<&[u8]> {
    let mut length = room.len() as u32;
    // SAFETY: the call is told the size.
    check(unsafe { libc::getsockopt(fd, level, option, room.as_mut_ptr().cast(), &mut length) })?;
    Ok(&room[..room.len().min(length as usize)])
}

/// With `MSG_TRUNC`, TCP discards the bytes that it counts.
fn prepare(room: &mut Room, flags: i32) {
    if flags & libc::MSG_TRUNC != 0 {
        room.initialize();
    }
}

pub fn recvfrom(fd: i32, room: &mut Room, flags: i32, sender: &mut Address) -> Result<usize> {
    prepare(room, flags);
    // SAFETY: the call is told both sizes, and what it counts is written or was initialized.
    unsafe { room.fill(|start, size| libc::recvfrom(fd, start, size, flags, sender.room(), &mut sender.length)) }
}

pub fn sendmsg(fd: i32, parts: &[IoSlice], control: &[u8], flags: i32, peer: Option<&Address>) -> Result<usize> {
    let mut message = libc::msghdr::zeroed();
    if let Some(peer) = peer {
        (message.msg_name, message.msg_namelen) = (peer.as_ptr().cast_mut().cast(), peer.size());
    }
    (message.msg_iov, message.msg_iovlen) = (parts.as_ptr().cast_mut().cast(), parts.len());
    (message.msg_control, message.msg_controllen) = (control.as_ptr().cast_mut().cast(), control.len());
    // SAFETY: each pointer comes with its size and is only read. An `IoSlice` is an `iovec`.
    check(unsafe { libc::sendmsg(fd, &message, flags) }).map(isize::cast_unsigned)
}

/// What comes with the data of a message.
pub struct Envelope {
    pub sender: Address,
    /// Its length is the room for ancillary data, and afterwards how much came.
    pub control: Vec<u8>,
    pub flags: i32,
}

impl Envelope {
    /// # Safety
    /// `parts` points to `count` vectors of writable memory.
    unsafe fn receive(&mut self, fd: i32, parts: *mut libc::iovec, count: usize, flags: i32) -> isize {
        let mut message = libc::msghdr::zeroed();
        (message.msg_name, message.msg_namelen) = (self.sender.room().cast(), self.sender.length);
        (message.msg_iov, message.msg_iovlen) = (parts, count);
        (message.msg_control, message.msg_controllen) = (self.control.as_mut_ptr().cast(), self.control.len());
        let received = libc::recvmsg(fd, &mut message, flags);
        if received >= 0 {
            (self.sender.length, self.flags) = (message.msg_namelen, message.msg_flags);
            self.control.truncate(message.msg_controllen);
        }
        received
    }
}

pub fn recvmsg(fd: i32, room: &mut Room, flags: i32, envelope: &mut Envelope) -> Result<usize> {
    prepare(room, flags);
    // SAFETY: the one vector is the room, and what the call counts is written or was initialized.
    unsafe { room.fill(|iov_base, iov_len| envelope.receive(fd, &mut libc::iovec { iov_base, iov_len }, 1, flags)) }
}

pub fn recvmsg_into(fd: i32, parts: &mut [IoSliceMut], flags: i32, envelope: &mut Envelope) -> Result<usize> {
    // SAFETY: an `IoSliceMut` is an `iovec` of writable memory.
    check(unsafe { envelope.receive(fd, parts.as_mut_ptr().cast(), parts.len(), flags) }).map(isize::cast_unsigned)
}

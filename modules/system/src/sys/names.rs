//! Looking up users, groups, hosts, services, protocols and network interfaces.
//!
//! The calls that return objects read a static entry of the C library's, which the GIL protects until it is converted.

use std::ffi::{CStr, c_char, c_void};
use std::io;
use std::net::IpAddr;
use std::ptr::null_mut;

use libc::hostent;
use scoria_object::prelude::*;

use super::{Address, FromC, Plain, Status, ToC, decode, decode_all, decode_array, until_null};
use crate::arguments::Id;

/// The fields of an entry, in the order of its Python class.
pub type Fields = Option<Ref<Tuple>>;

calls! {
    fn getpwuid(id: u32) -> Fields;
    fn getpwnam(name: &CStr) -> Fields;
    fn setpwent() -> ();
    fn getpwent() -> Fields;
    fn endpwent() -> ();
    fn getgrgid(id: u32) -> Fields;
    fn getgrnam(name: &CStr) -> Fields;
    fn setgrent() -> ();
    fn getgrent() -> Fields;
    fn endgrent() -> ();

    /// The name and the port.
    fn getservbyname(name: &CStr, protocol: Option<&CStr>) -> Option<(Value, u16)>;
    fn getservbyport(port: u16, protocol: Option<&CStr>) -> Option<(Value, u16)> as (port.to_be().into(), protocol.to_c());
    fn getprotobyname(name: &CStr) -> Option<i32>;
    fn gethostname(room: &mut [c_char]) -> Status as (room.as_mut_ptr(), room.len());
    fn sethostname(name: &CStr) -> Status as (name.as_ptr(), name.count_bytes());
    fn if_nametoindex(name: &CStr) -> u32;
    fn gai_strerror(code: i32) -> Option<Ref<Str>>;
    fn hstrerror(code: i32) -> Option<Ref<Str>>;
    fn getnameinfo(address: &Address, host: &mut [c_char; 1025], service: &mut [c_char; 32], flags: i32) -> i32
        as (address.as_ptr(), address.size(), host.as_mut_ptr(), 1025, service.as_mut_ptr(), 32, flags);
}

impl FromC<*mut libc::passwd> for Fields {
    unsafe fn from_c(entry: *mut libc::passwd) -> Self {
        let entry = entry.as_ref()?;
        let [name, password, comment, home, shell] =
            [entry.pw_name, entry.pw_passwd, entry.pw_gecos, entry.pw_dir, entry.pw_shell].map(|text| decode(text));
        Some(tuple![name, password, Id(entry.pw_uid), Id(entry.pw_gid), comment, home, shell])
    }
}

impl FromC<*mut libc::group> for Fields {
    unsafe fn from_c(entry: *mut libc::group) -> Self {
        let entry = entry.as_ref()?;
        Some(tuple![decode(entry.gr_name), decode(entry.gr_passwd), Id(entry.gr_gid), decode_all(entry.gr_mem)])
    }
}

impl FromC<*mut libc::servent> for Option<(Value, u16)> {
    unsafe fn from_c(entry: *mut libc::servent) -> Self {
        entry.as_ref().map(|entry| (decode(entry.s_name).into_value(), u16::from_be(entry.s_port as u16)))
    }
}

impl FromC<*mut libc::protoent> for Option<i32> {
    unsafe fn from_c(entry: *mut libc::protoent) -> Self {
        entry.as_ref().map(|entry| entry.p_proto)
    }
}

unsafe extern "C" {
    fn inet_aton(text: *const c_char, address: &mut [u8; 4]) -> i32;
    fn gethostbyname_r(
        name: *const c_char,
        entry: &mut hostent,
        room: *mut u64,
        size: usize,
        found: &mut *mut hostent,
        error: &mut i32,
    ) -> i32;
    fn gethostbyaddr_r(
        address: *const c_void,
        length: libc::socklen_t,
        family: i32,
        entry: &mut hostent,
        room: *mut u64,
        size: usize,
        found: &mut *mut hostent,
        error: &mut i32,
    ) -> i32;
}

/// An IPv4 address in any of its traditional spellings.
pub fn parse_loose_ipv4(text: &CStr) -> Option<[u8; 4]> {
    let mut bytes = [0; 4];
    // SAFETY: the text is a C string, and an address is four bytes.
    (unsafe { inet_aton(text.as_ptr(), &mut bytes) } != 0).then_some(bytes)
}

pub enum HostKey<'a> {
    Name(&'a CStr),
    Address(IpAddr),
}

pub struct Host {
    pub name: Vec<u8>,
    pub aliases: Vec<Vec<u8>>,
    pub addresses: Vec<IpAddr>,
}

/// Fails with the value of `h_errno`.
pub fn find_host(key: &HostKey) -> Result<Host, i32> {
    let (mut entry, mut room, mut found, mut error) = (hostent::zeroed(), vec![0_u64; 256], null_mut(), 0);
    // SAFETY: each call is told the size of the room. After a success the entry points into that: to C strings, and to
    // addresses of its own family.
    unsafe {
        loop {
            let (start, size) = (room.as_mut_ptr(), size_of_val(&*room));
            let mut by_address = |bytes: &[u8], family| {
                let (address, length) = (bytes.as_ptr().cast(), bytes.len() as u32);
                gethostbyaddr_r(address, length, family, &mut entry, start, size, &mut found, &mut error)
            };
            let code = match key {
                HostKey::Address(IpAddr::V4(ip)) => by_address(&ip.octets(), libc::AF_INET),
                HostKey::Address(IpAddr::V6(ip)) => by_address(&ip.octets(), libc::AF_INET6),
                HostKey::Name(name) => gethostbyname_r(name.as_ptr(), &mut entry, start, size, &mut found, &mut error),
            };
            if code != libc::ERANGE {
                break;
            }
            room.resize(2 * room.len(), 0);
        }
        let entry = found.as_ref().ok_or(error)?;
        let copy = |text: *mut c_char| CStr::from_ptr(text).to_bytes().to_vec();
        let ip = |start: *mut c_char| match entry.h_addrtype {
            libc::AF_INET => IpAddr::from(*start.cast::<[u8; 4]>()),
            _ => IpAddr::from(*start.cast::<[u8; 16]>()),
        };
        let (aliases, addresses) = (until_null(entry.h_aliases).map(copy), until_null(entry.h_addr_list).map(ip));
        Ok(Host { name: copy(entry.h_name), aliases: aliases.collect(), addresses: addresses.collect() })
    }
}

pub struct Resolved {
    pub kind: i32,
    pub protocol: i32,
    /// Empty unless it was asked for.
    pub canonical_name: Vec<u8>,
    pub address: Address,
}

/// The hints are the family, the type, the protocol and the flags. Fails with an `EAI_` code.
pub fn getaddrinfo(host: Option<&CStr>, service: Option<&CStr>, hints: [i32; 4]) -> Result<Vec<Resolved>, i32> {
    let ([ai_family, ai_socktype, ai_protocol, ai_flags], mut list) = (hints, null_mut());
    let hints = libc::addrinfo { ai_family, ai_socktype, ai_protocol, ai_flags, ..Plain::zeroed() };
    // SAFETY: the list is the C library's until it is freed, and each entry has an address of the length it states.
    unsafe {
        match libc::getaddrinfo(host.to_c(), service.to_c(), &hints, &mut list) {
            0 => {}
            code => return Err(code),
        }
        let entries = std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()).map(|entry| {
            let mut address = Address { length: entry.ai_addrlen, ..Address::BLANK };
            address.bytes.as_mut_ptr().copy_from(entry.ai_addr.cast(), address.size() as usize);
            let name = if entry.ai_canonname.is_null() { c"" } else { CStr::from_ptr(entry.ai_canonname) };
            let (kind, protocol) = (entry.ai_socktype, entry.ai_protocol);
            Resolved { kind, protocol, canonical_name: name.to_bytes().to_vec(), address }
        });
        let entries = entries.collect();
        libc::freeaddrinfo(list);
        Ok(entries)
    }
}

pub fn if_indextoname(index: u32) -> io::Result<Ref<Str>> {
    let mut name = [0; libc::IF_NAMESIZE];
    // SAFETY: the array has the size that the call expects.
    let is_known = !unsafe { libc::if_indextoname(index, name.as_mut_ptr()) }.is_null();
    if is_known { Ok(decode_array(&name)) } else { Err(io::Error::last_os_error()) }
}

/// The index and the name of each interface.
pub fn if_nameindex() -> io::Result<Vec<Value>> {
    // SAFETY: the array ends with an index of zero, and the entries before that have C strings.
    unsafe {
        let list = Some(libc::if_nameindex()).filter(|list| !list.is_null()).ok_or_else(io::Error::last_os_error)?;
        let entries = (0..).map(|index| &*list.add(index)).take_while(|entry| entry.if_index != 0);
        let entries = entries.map(|entry| (entry.if_index, decode(entry.if_name)).into_value()).collect();
        libc::if_freenameindex(list);
        Ok(entries)
    }
}

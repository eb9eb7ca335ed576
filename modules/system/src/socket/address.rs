//! Socket addresses, and resolving names to them.

use std::ffi::{CStr, CString};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use scoria_builtins_text::codecs::{c_string, encode, fs_decode, fs_encode};
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray};

use super::families;
use crate::sys::{self, ADDRESS_ROOM, Address};

pub static LOOKUP_ERROR: ModuleError = ModuleError::new("socket.gaierror", &exc::OSError);

const PATH_ROOM: usize = 108;

impl Address {
    pub fn from_parts(family: i32, parts: &[&[u8]]) -> Self {
        let (mut address, all) = (Self::BLANK, [&(family as u16).to_ne_bytes()[..], &parts.concat()].concat());
        address.bytes[..all.len()].copy_from_slice(&all);
        Self { length: all.len() as u32, ..address }
    }

    pub fn from_ip(host: IpAddr, port: u16, flow: u32, scope: u32) -> Self {
        match host {
            IpAddr::V4(host) => Self::from_parts(libc::AF_INET, &[&port.to_be_bytes(), &host.octets(), &[0; 8]]),
            IpAddr::V6(host) => Self::from_parts(
                libc::AF_INET6,
                &[&port.to_be_bytes(), &flow.to_be_bytes(), &host.octets(), &scope.to_ne_bytes()],
            ),
        }
    }

    pub fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.bytes[offset + index])
    }

    pub fn family(&self) -> i32 {
        u16::from_ne_bytes(self.field(0)).into()
    }

    pub fn ip(&self) -> IpAddr {
        if self.family() == libc::AF_INET { self.field::<4>(4).into() } else { self.field::<16>(8).into() }
    }

    /// `caller` names the method in errors.
    pub fn parse(vm: &Vm, family: i32, protocol: i32, address: &Value, caller: &str) -> PyResult<Self> {
        let (name, most, form) = match family {
            libc::AF_UNIX => return Self::parse_path(vm, address),
            libc::AF_INET => ("AF_INET", 2, "a pair (host, port)"),
            libc::AF_INET6 => ("AF_INET6", 4, "a tuple (host, port[, flowinfo[, scopeid]])"),
            libc::AF_RDS => return Self::parse(vm, libc::AF_INET, protocol, address, caller),
            _ => return families::parse(vm, family, protocol, address, caller),
        };
        let parts = match address.downcast::<Tuple>() {
            Some(parts) if (2..=most).contains(&parts.len()) => parts,
            Some(_) => return raise!(vm, TypeError, "{name} address must be {form}"),
            None => {
                return raise!(vm, TypeError, "{caller}(): {name} address must be tuple, not {}", address.type_name());
            }
        };
        let (host, number) =
            (host_name(vm, &parts[0])?, |index| parts.get(index).map_or(Ok(0), |part| vm.to_saturated_index(part)));
        let port = number(1)?.try_into().or_else(|_| raise!(vm, OverflowError, "{caller}(): port must be 0-65535."))?;
        let flow @ 0..=0xf_ffff = number(2)? else {
            return raise!(vm, OverflowError, "{caller}(): flowinfo must be 0-1048575.");
        };
        Ok(Self::from_ip(resolve_host(vm, &host, family)?, port, flow as u32, number(3)? as u32))
    }

    fn parse_path(vm: &Vm, address: &Value) -> PyResult<Self> {
        let enough = |path: &[u8]| path[..path.len().min(PATH_ROOM + 1)].to_vec();
        let mut path = match address.downcast::<Str>() {
            Some(string) => enough(&fs_encode(vm, string)?),
            None => enough(&Buffer::new(vm, address)?),
        };
        // A name that starts with NUL is in the abstract namespace, and has no terminator.
        if path.first().is_some_and(|&first| first != 0) {
            path.push(0);
        }
        if path.len() > PATH_ROOM {
            raise!(vm, OSError, "AF_UNIX path too long")
        } else {
            Ok(Self::from_parts(libc::AF_UNIX, &[&path]))
        }
    }
}

impl IntoValue for Address {
    fn into_value(self) -> Value {
        let Some(rest) = self.bytes.get(2..ADDRESS_ROOM.min(self.length as usize)) else { return Value::none() };
        let port = u16::from_be_bytes(self.field(2));
        match self.family() {
            libc::AF_INET => (self.ip().to_string(), port).into_value(),
            libc::AF_INET6 => {
                tuple![ip_text(self.ip()), port, u32::from_be_bytes(self.field(4)), u32::from_ne_bytes(self.field(24))]
                    .into()
            }
            libc::AF_UNIX if rest.first() == Some(&0) => rest.into_value(),
            libc::AF_UNIX => fs_decode(rest.split(|&byte| byte == 0).next().unwrap_or_default()).into(),
            family => families::describe(&self).unwrap_or_else(|| tuple![family, rest]).into(),
        }
    }
}

/// As the C library writes it, which keeps the dotted form for IPv4-compatible addresses too.
pub fn ip_text(ip: IpAddr) -> String {
    match ip {
        IpAddr::V6(ip) if (1 << 16..1 << 32).contains(&ip.to_bits()) => {
            format!("::{}", Ipv4Addr::from_bits(ip.to_bits() as u32))
        }
        _ => ip.to_string(),
    }
}

/// A host argument, in its IDNA form.
pub fn host_name(vm: &Vm, host: &Value) -> PyResult<CString> {
    let checked = |name: &[u8]| {
        if name.contains(&0) {
            raise!(vm, TypeError, "host name must not contain null character")
        } else {
            c_string(vm, name)
        }
    };
    match host.downcast::<Str>() {
        Some(string) if string.is_ascii() => checked(string.to_str(vm)?.as_bytes()),
        Some(string) => checked(&encode(vm, string, "idna", None)?),
        None if host.is_a::<Bytes>() || host.is_a::<ByteArray>() => checked(&Buffer::new(vm, host)?),
        None => raise!(vm, TypeError, "str, bytes or bytearray expected, not {}", host.type_name()),
    }
}

/// Raises the error for an `EAI_` code.
pub fn lookup_failed<T>(vm: &Vm, code: i32) -> PyResult<T> {
    if code == libc::EAI_SYSTEM {
        return Err(std::io::Error::last_os_error()).or_raise(vm);
    }
    Err(vm.error_with(LOOKUP_ERROR.class(vm)?, &tuple![code, sys::gai_strerror(code)]))
}

/// The hints are the family, the type, the protocol and the flags.
pub fn resolve(vm: &Vm, host: Option<&CStr>, service: Option<&CStr>, hints: [i32; 4]) -> PyResult<Vec<sys::Resolved>> {
    vm.allow_threads(|| sys::getaddrinfo(host, service, hints)).or_else(|code| lookup_failed(vm, code))
}

/// The first address of a host. An empty name means any address of this machine.
pub fn resolve_host(vm: &Vm, host: &CStr, family: i32) -> PyResult<IpAddr> {
    let suits = |ip: &IpAddr| family == libc::AF_UNSPEC || ip.is_ipv4() == (family == libc::AF_INET);
    let literal = match host.to_str() {
        Ok("") if family == libc::AF_INET6 => Some(Ipv6Addr::UNSPECIFIED.into()),
        Ok("") => Some(Ipv4Addr::UNSPECIFIED.into()),
        Ok("<broadcast>") => Some(Ipv4Addr::BROADCAST.into()),
        text => text.ok().and_then(|text| text.parse().ok()),
    };
    // A look-up that succeeds has at least one result.
    literal.filter(suits).map_or_else(|| Ok(resolve(vm, Some(host), None, [family, 0, 0, 0])?[0].address.ip()), Ok)
}

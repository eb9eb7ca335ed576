//! The names of hosts, services, protocols and interfaces, and addresses as text.

use std::ffi::CString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ptr::null;

use scoria_builtins_text::codecs::{encode, fs_decode};
use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use super::address::{Address, check_lookup, host_name, ip_text, resolve, resolve_host};
use crate::call::{decode_c_string, until_nul};
use crate::path::Encoded;

pub static HOST_ERROR: ModuleError = ModuleError::new("socket.herror", &exc::OSError);

unsafe extern "C" {
    #[link_name = "inet_aton"]
    fn parse_loose_ipv4(text: *const libc::c_char, address: *mut [u8; 4]) -> i32;
}

/// `getnameinfo`: its status, the host and the service.
fn name_of(vm: &Vm, address: Address, flags: i32) -> (i32, Ref<Str>, Ref<Str>) {
    let (mut host, mut service) = ([0; 1025], [0; 32]);
    let code = vm.allow_threads(|| {
        raw!(getnameinfo(address.as_ptr(), address.length, host.as_mut_ptr(), 1025, service.as_mut_ptr(), 32, flags))
    });
    (code, fs_decode(&until_nul(&host)), fs_decode(&until_nul(&service)))
}

fn text_argument(vm: &Vm, text: &Value) -> PyResult<CString> {
    crate::call::convert::<Encoded>(vm, text).map(|encoded| encoded.0)
}

#[methods]
pub mod functions {
    /// Return (family, type, proto, canonname, sockaddr) for each way to reach a service on a host.
    #[function("(host, port, family=0, type=0, proto=0, flags=0)")]
    fn getaddrinfo(
        vm: &Vm,
        host: &Value,
        port: &Value,
        family: i32,
        kind: i32,
        protocol: i32,
        flags: i32,
    ) -> PyResult<Vec<Value>> {
        let name = match host.downcast::<Str>() {
            // IDNA leaves a valid ASCII name as it is, and no label of a short one can be too long.
            Some(name)
                if name
                    .as_ascii()
                    .is_some_and(|name| name.len() < 64 && !name.starts_with('.') && !name.contains("..")) =>
            {
                Some(host.clone())
            }
            Some(name) => Some(encode(vm, name, "idna", None)?.into()),
            None if host.is_none() || host.is_a::<Bytes>() => host.non_none().cloned(),
            None => return raise!(vm, TypeError, "getaddrinfo() argument 1 must be string or None"),
        };
        let service = match port.downcast::<Str>() {
            Some(service) => Some(service.to_str(vm)?.into_value()),
            None if port.class().slot(slots::INDEX).is_some() => Some(vm.str(&vm.index(port)?)?.into()),
            None if port.is_none() || port.is_a::<Bytes>() => port.non_none().cloned(),
            None => return raise!(vm, OSError, "Int or String expected"),
        };
        vm.audit("socket.getaddrinfo", || tuple![host, port, family, kind, protocol])?;
        let (name, service) = (
            name.map(|name| text_argument(vm, &name)).transpose()?,
            service.map(|name| text_argument(vm, &name)).transpose()?,
        );
        let found = resolve(vm, name.as_deref(), service.as_deref(), [family, kind, protocol, flags])?.into_iter().map(
            |found| {
                tuple![
                    found.address.family(),
                    found.kind,
                    found.protocol,
                    found.canonical_name.as_deref().unwrap_or(Str::empty()),
                    found.address
                ]
                .into()
            },
        );
        Ok(found.collect())
    }

    /// Return the host and the service of a numeric socket address.
    #[function("(sockaddr, flags, /)")]
    fn getnameinfo(vm: &Vm, parts: Ref<Tuple>, flags: i32) -> PyResult<(Ref<Str>, Ref<Str>)> {
        vm.audit("socket.getnameinfo", || tuple![&parts])?;
        let Some(host) = parts.first() else {
            return raise!(vm, TypeError, "getnameinfo(): illegal sockaddr argument");
        };
        let numeric = resolve(
            vm,
            Some(&host_name(vm, host)?),
            None,
            [libc::AF_UNSPEC, libc::SOCK_DGRAM, 0, libc::AI_NUMERICHOST],
        )?;
        let family = numeric[0].address.family();
        if family == libc::AF_INET && parts.len() > 2 {
            return raise!(vm, OSError, "IPv4 sockaddr must be 2 tuple");
        }
        let (code, host, service) = name_of(vm, Address::parse(vm, family, 0, parts.value(), "getnameinfo")?, flags);
        check_lookup(vm, code).map(|()| (host, service))
    }

    /// Return this machine's name.
    #[function]
    fn gethostname(vm: &Vm) -> PyResult<Ref<Str>> {
        vm.audit("socket.gethostname", Tuple::empty)?;
        let mut name = [0; 256];
        quick!(vm, gethostname(name.as_mut_ptr(), name.len())).map(|_| fs_decode(&until_nul(&name)))
    }

    /// Return a host's IPv4 address.
    #[function("(host, /)")]
    fn gethostbyname(vm: &Vm, host: &Value) -> PyResult<String> {
        vm.audit("socket.gethostbyname", || tuple![host])?;
        resolve_host(vm, &host_name(vm, host)?, libc::AF_INET).map(ip_text)
    }

    /// Return a host's canonical name, the name given if that differs, and its IPv4 addresses.
    #[function("(host, /)")]
    fn gethostbyname_ex(vm: &Vm, host: &Value) -> PyResult<Ref<Tuple>> {
        vm.audit("socket.gethostbyname", || tuple![host])?;
        let name = host_name(vm, host)?;
        let (found, given) = (
            resolve(vm, Some(&name), None, [libc::AF_INET, libc::SOCK_STREAM, 0, libc::AI_CANONNAME])?,
            fs_decode(name.as_bytes()),
        );
        let canonical = found[0].canonical_name.as_deref().unwrap_or(&given);
        let aliases: Vec<_> = (*canonical != *given).then(|| given.to_value()).into_iter().collect();
        Ok(tuple![
            canonical,
            aliases,
            found.iter().map(|found| ip_text(found.address.ip()).into_value()).collect::<Vec<_>>()
        ])
    }

    /// Return the name of the host at an address, an empty list of aliases, and a list of that address.
    #[function("(host, /)")]
    fn gethostbyaddr(vm: &Vm, host: &Value) -> PyResult<Ref<Tuple>> {
        vm.audit("socket.gethostbyaddr", || tuple![host])?;
        let ip = resolve_host(vm, &host_name(vm, host)?, libc::AF_UNSPEC)?;
        match name_of(vm, Address::from_ip(ip, 0, 0, 0), libc::NI_NAMEREQD) {
            (0, name, _) => Ok(tuple![name, List::new(), vec![ip_text(ip).into_value()]]),
            (libc::EAI_AGAIN, ..) => Err(vm.error_with(HOST_ERROR.class(vm)?, &tuple![2, "Host name lookup failure"])),
            _ => Err(vm.error_with(HOST_ERROR.class(vm)?, &tuple![1, "Unknown host"])),
        }
    }

    /// Return a service's port.
    #[function("(servicename, protocolname=None, /)")]
    fn getservbyname(vm: &Vm, name: Encoded, protocol: Option<Encoded>) -> PyResult<u16> {
        let text = |name: &Encoded| name.0.to_string_lossy().into_owned();
        vm.audit("socket.getservbyname", || tuple![text(&name), protocol.as_ref().map(text)])?;
        let protocol = protocol.as_ref().map_or(null(), |protocol| protocol.0.as_ptr());
        // SAFETY: the result is null or a static entry, which the GIL protects.
        let port = unsafe { libc::getservbyname(name.0.as_ptr(), protocol).as_ref() }
            .map(|entry| u16::from_be(entry.s_port as u16));
        port.ok_or_else(|| vm.error(&exc::OSError, "service/proto not found"))
    }

    /// Return the service on a port.
    #[function("(port, protocolname=None, /)")]
    fn getservbyport(vm: &Vm, port: i32, protocol: Option<Encoded>) -> PyResult<Ref<Str>> {
        let port =
            u16::try_from(port).or_else(|_| raise!(vm, OverflowError, "getservbyport: port must be 0-65535."))?;
        vm.audit("socket.getservbyport", || {
            tuple![port, protocol.as_ref().map(|name| name.0.to_string_lossy().into_owned())]
        })?;
        let protocol = protocol.as_ref().map_or(null(), |protocol| protocol.0.as_ptr());
        // SAFETY: the result is null or a static entry with a C string, which the GIL protects.
        let name = unsafe {
            libc::getservbyport(port.to_be().into(), protocol).as_ref().and_then(|entry| decode_c_string(entry.s_name))
        };
        name.ok_or_else(|| vm.error(&exc::OSError, "port/proto not found"))
    }

    /// Return a protocol's number.
    #[function("(name, /)")]
    fn getprotobyname(vm: &Vm, name: Encoded) -> PyResult<i32> {
        // SAFETY: the result is null or a static entry, which the GIL protects.
        unsafe { libc::getprotobyname(name.0.as_ptr()).as_ref() }
            .map(|entry| entry.p_proto)
            .ok_or_else(|| vm.error(&exc::OSError, "protocol not found"))
    }

    /// Return the four bytes of an IPv4 address, in any of its traditional spellings.
    #[function("(ip_addr, /)")]
    fn inet_aton(vm: &Vm, text: Ref<Str>) -> PyResult<Vec<u8>> {
        let (text, mut bytes) = (text_argument(vm, text.value())?, [0; 4]);
        // SAFETY: the text is a C string, and an address is four bytes.
        if unsafe { parse_loose_ipv4(text.as_ptr(), &mut bytes) } == 0 {
            return raise!(vm, OSError, "illegal IP address string passed to inet_aton");
        }
        Ok(bytes.into())
    }

    /// Return four bytes as an IPv4 address.
    #[function("(packed_ip, /)")]
    fn inet_ntoa(vm: &Vm, bytes: Buffer) -> PyResult<String> {
        <[u8; 4]>::try_from(&*bytes)
            .map(|bytes| ip_text(bytes.into()))
            .or_else(|_| raise!(vm, OSError, "packed IP wrong length for inet_ntoa"))
    }

    /// Return the bytes of an address.
    #[function("(af, ip, /)")]
    fn inet_pton(vm: &Vm, family: i32, text: &str) -> PyResult<Vec<u8>> {
        match family {
            libc::AF_INET => text.parse().map(|ip: Ipv4Addr| ip.octets().into()),
            libc::AF_INET6 => text.parse().map(|ip: Ipv6Addr| ip.octets().into()),
            _ => return Err(std::io::Error::from_raw_os_error(libc::EAFNOSUPPORT)).or_raise(vm),
        }
        .or_else(|_| raise!(vm, OSError, "illegal IP address string passed to inet_pton"))
    }

    /// Return bytes as an address.
    #[function("(af, packed_ip, /)")]
    fn inet_ntop(vm: &Vm, family: i32, bytes: Buffer) -> PyResult<String> {
        let ip = match family {
            libc::AF_INET => <[u8; 4]>::try_from(&*bytes).map(IpAddr::from),
            libc::AF_INET6 => <[u8; 16]>::try_from(&*bytes).map(IpAddr::from),
            _ => return raise!(vm, ValueError, "unknown address family {family}"),
        };
        ip.map(ip_text).or_else(|_| raise!(vm, ValueError, "invalid length of packed IP address string"))
    }

    /// Return the index of a network interface.
    #[function("(oname, /)")]
    fn if_nametoindex(vm: &Vm, name: Encoded) -> PyResult<u32> {
        Some(raw!(if_nametoindex(name.0.as_ptr())))
            .filter(|&index| index != 0)
            .ok_or_else(std::io::Error::last_os_error)
            .or_raise(vm)
    }

    /// Return the name of a network interface.
    #[function("(if_index, /)")]
    fn if_indextoname(vm: &Vm, index: &Value) -> PyResult<Ref<Str>> {
        let mut name = [0; libc::IF_NAMESIZE];
        let is_known = !raw!(if_indextoname(crate::socket::unsigned(vm, index)?, name.as_mut_ptr())).is_null();
        if is_known { Ok(fs_decode(&until_nul(&name))) } else { Err(std::io::Error::last_os_error()).or_raise(vm) }
    }

    /// Return (index, name) for each network interface.
    #[function]
    fn if_nameindex(vm: &Vm) -> PyResult<Vec<Value>> {
        let list = Some(raw!(if_nameindex()))
            .filter(|list| !list.is_null())
            .ok_or_else(std::io::Error::last_os_error)
            .or_raise(vm)?;
        // SAFETY: the array ends with an index of zero, and the entries before that have C strings.
        unsafe {
            let entries = (0..).map(|index| &*list.add(index)).take_while(|entry| entry.if_index != 0);
            let entries = entries.map(|entry| (entry.if_index, decode_c_string(entry.if_name)).into_value()).collect();
            libc::if_freenameindex(list);
            Ok(entries)
        }
    }
}

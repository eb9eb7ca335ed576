//! The names of hosts, services, protocols and interfaces, and addresses as text.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use scoria_builtins_text::codecs::{encode, fs_c_string, fs_decode};
use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use super::address::{host_name, ip_text, lookup_failed, resolve, resolve_host};
use crate::arguments::{Encoded, Unsigned};
use crate::sys::{self, Address, HostKey};

pub static HOST_ERROR: ModuleError = ModuleError::new("socket.herror", &exc::OSError);

/// A host's name, its aliases and its addresses.
fn describe_host(vm: &Vm, key: &HostKey) -> PyResult<Ref<Tuple>> {
    match vm.allow_threads(|| sys::find_host(key)) {
        Ok(sys::Host { name, aliases, addresses }) => {
            let aliases: Vec<Value> = aliases.iter().map(|alias| fs_decode(alias).into()).collect();
            let addresses: Vec<Value> = addresses.into_iter().map(|ip| ip_text(ip).into_value()).collect();
            Ok(tuple![fs_decode(&name), aliases, addresses])
        }
        Err(code) => Err(vm.error_with(HOST_ERROR.class(vm)?, &tuple![code, sys::hstrerror(code)])),
    }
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
            Some(service) => service.to_str(vm).map(|_| Some(port.clone()))?,
            None if port.class().slot(slots::INDEX).is_some() => Some(vm.str(&vm.index(port)?)?.into()),
            None if port.is_none() || port.is_a::<Bytes>() => port.non_none().cloned(),
            None => return raise!(vm, OSError, "Int or String expected"),
        };
        vm.audit("socket.getaddrinfo", || tuple![host, port, family, kind, protocol])?;
        let (name, service) = (
            name.map(|name| fs_c_string(vm, &name)).transpose()?,
            service.map(|name| fs_c_string(vm, &name)).transpose()?,
        );
        let found = resolve(vm, name.as_deref(), service.as_deref(), [family, kind, protocol, flags])?.into_iter().map(
            |found| {
                tuple![
                    found.address.family(),
                    found.kind,
                    found.protocol,
                    fs_decode(&found.canonical_name),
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
        let (address, mut host, mut service) =
            (Address::parse(vm, family, 0, parts.value(), "getnameinfo")?, [0; _], [0; _]);
        match vm.allow_threads(|| sys::getnameinfo(&address, &mut host, &mut service, flags)) {
            0 => Ok((sys::decode_array(&host), sys::decode_array(&service))),
            code => lookup_failed(vm, code),
        }
    }

    /// Return this machine's name.
    #[function]
    fn gethostname(vm: &Vm) -> PyResult<Ref<Str>> {
        vm.audit("socket.gethostname", Tuple::empty)?;
        let mut name = [0; 256];
        sys::gethostname(&mut name).or_raise(vm).map(|()| sys::decode_array(&name))
    }

    /// Return a host's IPv4 address.
    #[function("(host, /)")]
    fn gethostbyname(vm: &Vm, host: &Value) -> PyResult<String> {
        vm.audit("socket.gethostbyname", || tuple![host])?;
        resolve_host(vm, &host_name(vm, host)?, libc::AF_INET).map(ip_text)
    }

    /// Return a host's canonical name, its aliases and its IPv4 addresses.
    #[function("(host, /)")]
    fn gethostbyname_ex(vm: &Vm, host: &Value) -> PyResult<Ref<Tuple>> {
        vm.audit("socket.gethostbyname", || tuple![host])?;
        let name = host_name(vm, host)?;
        // An unknown name is a `gaierror`.
        resolve_host(vm, &name, libc::AF_INET)?;
        describe_host(vm, &HostKey::Name(&name))
    }

    /// Return the name of the host at an address, its aliases and its addresses.
    #[function("(host, /)")]
    fn gethostbyaddr(vm: &Vm, host: &Value) -> PyResult<Ref<Tuple>> {
        vm.audit("socket.gethostbyaddr", || tuple![host])?;
        let ip = resolve_host(vm, &host_name(vm, host)?, libc::AF_UNSPEC)?;
        describe_host(vm, &HostKey::Address(ip))
    }

    /// Return a service's port.
    #[function("(servicename, protocolname=None, /)")]
    fn getservbyname(vm: &Vm, name: Encoded, protocol: Option<Encoded>) -> PyResult<u16> {
        let text = |name: &Encoded| name.to_string_lossy().into_owned();
        vm.audit("socket.getservbyname", || tuple![text(&name), protocol.as_ref().map(text)])?;
        let port = sys::getservbyname(&name, protocol.as_deref()).map(|(_, port)| port);
        port.ok_or_else(|| vm.error(&exc::OSError, "service/proto not found"))
    }

    /// Return the service on a port.
    #[function("(port, protocolname=None, /)")]
    fn getservbyport(vm: &Vm, port: i32, protocol: Option<Encoded>) -> PyResult {
        let port =
            u16::try_from(port).or_else(|_| raise!(vm, OverflowError, "getservbyport: port must be 0-65535."))?;
        vm.audit("socket.getservbyport", || {
            tuple![port, protocol.as_ref().map(|name| name.to_string_lossy().into_owned())]
        })?;
        let name = sys::getservbyport(port, protocol.as_deref()).map(|(name, _)| name);
        name.ok_or_else(|| vm.error(&exc::OSError, "port/proto not found"))
    }

    /// Return a protocol's number.
    #[function("(name, /)")]
    fn getprotobyname(vm: &Vm, name: Encoded) -> PyResult<i32> {
        sys::getprotobyname(&name).ok_or_else(|| vm.error(&exc::OSError, "protocol not found"))
    }

    /// Return the four bytes of an IPv4 address, in any of its traditional spellings.
    #[function("(ip_addr, /)")]
    fn inet_aton(vm: &Vm, text: Ref<Str>) -> PyResult<Vec<u8>> {
        let bytes = sys::parse_loose_ipv4(&fs_c_string(vm, text.value())?);
        bytes.map(Vec::from).ok_or_else(|| vm.error(&exc::OSError, "illegal IP address string passed to inet_aton"))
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
        Some(sys::if_nametoindex(&name))
            .filter(|&index| index != 0)
            .ok_or_else(std::io::Error::last_os_error)
            .or_raise(vm)
    }

    /// Return the name of a network interface.
    #[function("(if_index, /)")]
    fn if_indextoname(vm: &Vm, index: Unsigned<u32>) -> PyResult<Ref<Str>> {
        sys::if_indextoname(index.0).or_raise(vm)
    }

    /// Return (index, name) for each network interface.
    #[function]
    fn if_nameindex(vm: &Vm) -> PyResult<Vec<Value>> {
        sys::if_nameindex().or_raise(vm)
    }
}

//! `_socket`.

mod address;
mod families;
mod messages;
mod names;
mod object;

use std::time::Duration;

use object::Socket;
use scoria_object::prelude::*;

use crate::arguments::Unsigned;
use crate::constants::{Constants, add_constants};
use crate::sys;
use crate::waiting::to_duration;

static CONSTANTS: Constants = constants!(
    AF_UNSPEC AF_UNIX AF_INET AF_INET6 SOCK_STREAM SOCK_DGRAM SOCK_RAW SOCK_RDM SOCK_SEQPACKET SOCK_CLOEXEC
    SOCK_NONBLOCK SOMAXCONN SOL_SOCKET SOL_IP SOL_TCP SOL_UDP SCM_RIGHTS SCM_CREDENTIALS SHUT_RD SHUT_WR SHUT_RDWR
    SO_DEBUG SO_ACCEPTCONN SO_REUSEADDR SO_REUSEPORT SO_KEEPALIVE SO_DONTROUTE SO_BROADCAST SO_LINGER SO_OOBINLINE
    SO_SNDBUF SO_RCVBUF SO_SNDLOWAT SO_RCVLOWAT SO_SNDTIMEO SO_RCVTIMEO SO_ERROR SO_TYPE SO_PASSCRED SO_PEERCRED
    SO_PASSSEC SO_PEERSEC SO_BINDTODEVICE SO_PRIORITY SO_MARK SO_DOMAIN SO_PROTOCOL
    MSG_OOB MSG_PEEK MSG_DONTROUTE MSG_DONTWAIT MSG_EOR MSG_TRUNC MSG_CTRUNC MSG_WAITALL MSG_NOSIGNAL MSG_CMSG_CLOEXEC
    MSG_ERRQUEUE MSG_CONFIRM MSG_MORE MSG_FASTOPEN
    IPPROTO_IP IPPROTO_HOPOPTS IPPROTO_ICMP IPPROTO_IGMP IPPROTO_IPIP IPPROTO_TCP IPPROTO_EGP IPPROTO_PUP IPPROTO_UDP
    IPPROTO_IDP IPPROTO_TP IPPROTO_IPV6 IPPROTO_ROUTING IPPROTO_FRAGMENT IPPROTO_RSVP IPPROTO_GRE IPPROTO_ESP
    IPPROTO_AH IPPROTO_ICMPV6 IPPROTO_NONE IPPROTO_DSTOPTS IPPROTO_PIM IPPROTO_SCTP IPPROTO_RAW
    IPPORT_RESERVED = 1024 IPPORT_USERRESERVED = 5000 INADDR_ANY INADDR_BROADCAST INADDR_LOOPBACK INADDR_NONE
    IP_OPTIONS IP_HDRINCL IP_TOS IP_TTL IP_RECVOPTS IP_RECVTOS IP_RECVTTL IP_RECVERR IP_PKTINFO IP_TRANSPARENT
    IP_FREEBIND IP_MULTICAST_IF IP_MULTICAST_TTL IP_MULTICAST_LOOP IP_ADD_MEMBERSHIP IP_DROP_MEMBERSHIP
    IP_BIND_ADDRESS_NO_PORT IPV6_JOIN_GROUP = 20 IPV6_LEAVE_GROUP = 21 IPV6_MULTICAST_HOPS IPV6_MULTICAST_IF
    IPV6_MULTICAST_LOOP IPV6_UNICAST_HOPS IPV6_V6ONLY IPV6_CHECKSUM IPV6_DONTFRAG IPV6_HOPLIMIT IPV6_PKTINFO
    IPV6_RECVHOPLIMIT IPV6_RECVPKTINFO IPV6_RECVTCLASS IPV6_TCLASS IPV6_RECVERR
    TCP_NODELAY TCP_MAXSEG TCP_CORK TCP_KEEPIDLE TCP_KEEPINTVL TCP_KEEPCNT TCP_SYNCNT TCP_LINGER2 TCP_DEFER_ACCEPT
    TCP_WINDOW_CLAMP TCP_INFO TCP_QUICKACK TCP_CONGESTION TCP_USER_TIMEOUT TCP_FASTOPEN TCP_NOTSENT_LOWAT
    EAI_ADDRFAMILY = -9 EAI_AGAIN EAI_BADFLAGS EAI_FAIL EAI_FAMILY EAI_MEMORY EAI_NODATA EAI_NONAME EAI_OVERFLOW
    EAI_SERVICE EAI_SOCKTYPE EAI_SYSTEM AI_PASSIVE AI_CANONNAME AI_NUMERICHOST AI_NUMERICSERV AI_ALL AI_ADDRCONFIG
    AI_V4MAPPED NI_MAXHOST NI_MAXSERV = 32 NI_NOFQDN NI_NUMERICHOST NI_NAMEREQD NI_NUMERICSERV NI_DGRAM NI_IDN
    INADDR_ALLHOSTS_GROUP = 0xe000_0001_u32 INADDR_MAX_LOCAL_GROUP = 0xe000_00ff_u32 INADDR_UNSPEC_GROUP = 0xe000_0000_u32
    IPPROTO_UDPLITE IPPROTO_MPTCP UDPLITE_RECV_CSCOV = 11 UDPLITE_SEND_CSCOV = 10 IPV6_DSTOPTS IPV6_HOPOPTS IPV6_NEXTHOP
    IPV6_PATHMTU IPV6_RECVDSTOPTS IPV6_RECVHOPOPTS IPV6_RECVPATHMTU IPV6_RECVRTHDR IPV6_RTHDR IPV6_RTHDRDSTOPTS
    IPV6_RTHDR_TYPE_0 = 0 IP_ADD_SOURCE_MEMBERSHIP IP_DROP_SOURCE_MEMBERSHIP IP_BLOCK_SOURCE IP_UNBLOCK_SOURCE
    IP_DEFAULT_MULTICAST_LOOP IP_DEFAULT_MULTICAST_TTL IP_MAX_MEMBERSHIPS = 20 IP_RECVORIGDSTADDR IP_RECVRETOPTS = 7
    IP_RETOPTS SO_ORIGINAL_DST SO_BINDTOIFINDEX SO_INCOMING_CPU SO_INCOMING_NAPI_ID TCP_MD5SIG TCP_QUEUE_SEQ TCP_REPAIR
    TCP_REPAIR_OPTIONS TCP_REPAIR_QUEUE TCP_THIN_DUPACK TCP_THIN_LINEAR_TIMEOUTS TCP_TIMESTAMP TCP_CC_INFO TCP_SAVE_SYN
    TCP_SAVED_SYN TCP_REPAIR_WINDOW TCP_FASTOPEN_CONNECT TCP_ULP TCP_MD5SIG_EXT TCP_FASTOPEN_KEY TCP_FASTOPEN_NO_COOKIE
    TCP_ZEROCOPY_RECEIVE TCP_INQ
);

pub static MODULE: ModuleDef = ModuleDef {
    name: "_socket",
    doc: "Sockets and name resolution. Use them through the `socket` module.",
    tables: &[&functions::TABLE, &names::functions::TABLE, &messages::functions::TABLE],
    classes: &[Socket::class],
    initialize: |vm, module| {
        add_constants(module, CONSTANTS);
        add_constants(module, families::CONSTANTS);
        module.add("SocketType", Socket::class());
        module.add("error", &exc::OSError);
        module.add("timeout", &exc::TimeoutError);
        module.add("gaierror", address::LOOKUP_ERROR.class(vm)?);
        module.add("herror", names::HOST_ERROR.class(vm)?);
        module.add("has_ipv6", true);
        Ok(())
    },
};

static DEFAULT_TIMEOUT: Global<Cell<Option<Duration>>> = Global::new(Cell::new(None));

fn parse_timeout(vm: &Vm, seconds: Option<&Value>) -> PyResult<Option<Duration>> {
    seconds
        .map(|seconds| {
            to_duration(vm, seconds)?.ok_or_else(|| vm.error(&exc::ValueError, "Timeout value out of range"))
        })
        .transpose()
}

fn close_descriptor(vm: &Vm, fd: i32) -> PyResult<()> {
    match vm.allow_threads(|| sys::close(fd)) {
        // The peer has gone, but the descriptor is closed all the same.
        Err(error) if error.raw_os_error() != Some(libc::ECONNRESET) => Err(error).or_raise(vm),
        _ => Ok(()),
    }
}

#[methods]
mod functions {
    /// Return two sockets that are connected to each other.
    #[function("(family=1, type=1, proto=0, /)")]
    fn socketpair(vm: &Vm, family: i32, kind: i32, protocol: i32) -> PyResult<(Ref<Socket>, Ref<Socket>)> {
        let mut ends = [0; 2];
        sys::socketpair(family, kind | libc::SOCK_CLOEXEC, protocol, &mut ends).or_raise(vm)?;
        let [first, second] = ends.map(|fd| {
            let socket = Socket::unopened(Socket::class());
            socket.adopt(vm, fd, family, kind, protocol).map(|()| socket)
        });
        Ok((first?, second?))
    }

    /// Return a copy of a socket's descriptor.
    #[function("(fd, /)")]
    fn dup(vm: &Vm, fd: i32) -> PyResult<i32> {
        sys::duplicate(fd, 0).or_raise(vm)
    }

    /// Set this machine's name.
    #[function("(name, /)")]
    fn sethostname(vm: &Vm, name: &Value) -> PyResult<()> {
        vm.audit("socket.sethostname", || tuple![name])?;
        let name = scoria_builtins_text::codecs::fs_c_string(vm, name)?;
        sys::sethostname(&name).or_raise(vm)
    }

    /// Close a socket's descriptor.
    #[function("(fd, /)")]
    fn close(vm: &Vm, fd: i32) -> PyResult<()> {
        close_descriptor(vm, fd)
    }

    /// Return the timeout of new sockets in seconds, or None.
    #[function]
    fn getdefaulttimeout() -> Option<f64> {
        DEFAULT_TIMEOUT.get().map(|timeout| timeout.as_secs_f64())
    }

    /// Set the timeout of new sockets in seconds, or None.
    #[function("(timeout, /)")]
    fn setdefaulttimeout(vm: &Vm, seconds: Option<&Value>) -> PyResult<()> {
        parse_timeout(vm, seconds).map(|timeout| DEFAULT_TIMEOUT.set(timeout))
    }

    /// Convert a 16-bit number between this machine's byte order and the network's.
    #[function("(integer, /)")]
    #[function("(integer, /)", name = "ntohs")]
    fn htons(number: Unsigned<u16>) -> u16 {
        number.0.to_be()
    }

    /// Convert a 32-bit number between this machine's byte order and the network's.
    #[function("(integer, /)")]
    #[function("(integer, /)", name = "ntohl")]
    fn htonl(number: Unsigned<u32>) -> u32 {
        number.0.to_be()
    }
}

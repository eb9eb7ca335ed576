//! The address families beyond IP and local paths: netlink, packets, CAN, VM sockets, TIPC and the kernel's ciphers.

use scoria_builtins_text::codecs::{c_string, fs_c_string, fs_decode};
use scoria_object::prelude::*;
use scoria_object::{Buffer, FromArg};

use crate::arguments::convert;
use crate::constants::Constants;
use crate::sys::{self, Address};

const AF_QIPCRTR: i32 = 42;

pub static CONSTANTS: Constants = constants!(
    AF_ALG AF_APPLETALK AF_ASH AF_ATMPVC AF_ATMSVC AF_AX25 AF_BRIDGE AF_CAN AF_DECnet AF_ECONET AF_IPX AF_IRDA AF_KEY
    AF_LLC AF_NETBEUI AF_NETLINK AF_NETROM AF_PACKET AF_PPPOX AF_QIPCRTR = 42 AF_RDS AF_ROSE AF_ROUTE AF_SECURITY AF_SNA
    AF_TIPC AF_VSOCK AF_WANPIPE AF_X25 PF_CAN PF_PACKET PF_RDS SOL_RDS = 276
    SOL_ALG ALG_OP_DECRYPT ALG_OP_ENCRYPT ALG_OP_SIGN = 2 ALG_OP_VERIFY = 3 ALG_SET_AEAD_ASSOCLEN ALG_SET_AEAD_AUTHSIZE
    ALG_SET_IV ALG_SET_KEY ALG_SET_OP ALG_SET_PUBKEY = 6
    SOL_CAN_BASE SOL_CAN_RAW CAN_RAW CAN_BCM CAN_ISOTP CAN_J1939 CAN_EFF_FLAG CAN_EFF_MASK CAN_ERR_FLAG CAN_ERR_MASK
    CAN_RTR_FLAG CAN_SFF_MASK CAN_RAW_ERR_FILTER CAN_RAW_FD_FRAMES CAN_RAW_FILTER CAN_RAW_JOIN_FILTERS CAN_RAW_LOOPBACK
    CAN_RAW_RECV_OWN_MSGS CAN_BCM_TX_SETUP = 1 CAN_BCM_TX_DELETE = 2 CAN_BCM_TX_READ = 3 CAN_BCM_TX_SEND = 4
    CAN_BCM_RX_SETUP = 5 CAN_BCM_RX_DELETE = 6 CAN_BCM_RX_READ = 7 CAN_BCM_TX_STATUS = 8 CAN_BCM_TX_EXPIRED = 9
    CAN_BCM_RX_STATUS = 10 CAN_BCM_RX_TIMEOUT = 11 CAN_BCM_RX_CHANGED = 12 CAN_BCM_SETTIMER = 1 CAN_BCM_STARTTIMER = 2
    CAN_BCM_TX_COUNTEVT = 4 CAN_BCM_TX_ANNOUNCE = 8 CAN_BCM_TX_CP_CAN_ID = 16 CAN_BCM_RX_FILTER_ID = 32
    CAN_BCM_RX_CHECK_DLC = 64 CAN_BCM_RX_NO_AUTOTIMER = 128 CAN_BCM_RX_ANNOUNCE_RESUME = 256
    CAN_BCM_TX_RESET_MULTI_IDX = 512 CAN_BCM_RX_RTR_FRAME = 1024 CAN_BCM_CAN_FD_FRAME = 2048
    J1939_MAX_UNICAST_ADDR J1939_IDLE_ADDR J1939_NO_ADDR J1939_NO_NAME J1939_PGN_REQUEST J1939_PGN_ADDRESS_CLAIMED
    J1939_PGN_ADDRESS_COMMANDED J1939_PGN_PDU1_MAX J1939_PGN_MAX J1939_NO_PGN SO_J1939_FILTER SO_J1939_PROMISC
    SO_J1939_SEND_PRIO SO_J1939_ERRQUEUE SCM_J1939_DEST_ADDR SCM_J1939_DEST_NAME SCM_J1939_PRIO SCM_J1939_ERRQUEUE
    J1939_NLA_PAD J1939_NLA_BYTES_ACKED J1939_EE_INFO_NONE J1939_EE_INFO_TX_ABORT J1939_FILTER_MAX
    NETLINK_CRYPTO NETLINK_DNRTMSG NETLINK_FIREWALL NETLINK_IP6_FW NETLINK_NFLOG NETLINK_ROUTE NETLINK_USERSOCK
    NETLINK_XFRM ETHERTYPE_ARP = 0x806 ETHERTYPE_IP = 0x800 ETHERTYPE_IPV6 = 0x86dd ETHERTYPE_VLAN = 0x8100 ETH_P_ALL
    PACKET_BROADCAST PACKET_FASTROUTE = 6 PACKET_HOST PACKET_LOOPBACK PACKET_MULTICAST PACKET_OTHERHOST PACKET_OUTGOING
    IOCTL_VM_SOCKETS_GET_LOCAL_CID = 0x7b9 SO_VM_SOCKETS_BUFFER_SIZE = 0 SO_VM_SOCKETS_BUFFER_MIN_SIZE = 1
    SO_VM_SOCKETS_BUFFER_MAX_SIZE = 2 VMADDR_CID_ANY VMADDR_CID_HOST VMADDR_CID_LOCAL VMADDR_PORT_ANY
    VM_SOCKETS_INVALID_VERSION = 0xffff_ffff_u32
    SOL_TIPC TIPC_ADDR_NAMESEQ = 1 TIPC_ADDR_NAME = 2 TIPC_ADDR_ID = 3 TIPC_ZONE_SCOPE = 1 TIPC_CLUSTER_SCOPE = 2
    TIPC_NODE_SCOPE = 3 TIPC_IMPORTANCE = 127 TIPC_SRC_DROPPABLE = 128 TIPC_DEST_DROPPABLE = 129 TIPC_CONN_TIMEOUT = 130
    TIPC_LOW_IMPORTANCE = 0 TIPC_MEDIUM_IMPORTANCE = 1 TIPC_HIGH_IMPORTANCE = 2 TIPC_CRITICAL_IMPORTANCE = 3
    TIPC_SUB_PORTS = 1 TIPC_SUB_SERVICE = 2 TIPC_SUB_CANCEL = 4 TIPC_WAIT_FOREVER = -1 TIPC_PUBLISHED = 1
    TIPC_WITHDRAWN = 2 TIPC_SUBSCR_TIMEOUT = 3 TIPC_CFG_SRV = 0 TIPC_TOP_SRV = 1
);

/// The items of an address.
struct Parts<'a>(&'a Vm, &'a [Value]);

impl Parts<'_> {
    /// Zero if it is left out.
    fn number<T: Default + for<'a> FromArg<'a>>(&self, index: usize) -> PyResult<T> {
        self.1.get(index).map_or_else(|| Ok(T::default()), |part| convert(self.0, part))
    }

    /// A 32-bit field, for which -1 is all ones.
    fn word(&self, index: usize) -> PyResult<[u8; 4]> {
        self.number::<i64>(index).map(|number| (number as u32).to_ne_bytes())
    }

    /// The index of the interface that the first item names. An empty name means any.
    fn interface(&self) -> PyResult<[u8; 4]> {
        let name = fs_c_string(self.0, &self.1[0])?;
        match sys::if_nametoindex(&name) {
            0 if !name.is_empty() => Err(std::io::Error::last_os_error()).or_raise(self.0),
            index => Ok(index.to_ne_bytes()),
        }
    }

    fn padded_name(&self, index: usize, what: &str, room: usize) -> PyResult<Vec<u8>> {
        let mut name = c_string(self.0, convert::<&str>(self.0, &self.1[index])?)?.into_bytes();
        if name.len() >= room {
            return raise!(self.0, ValueError, "AF_ALG {what} too long.");
        }
        name.resize(room, 0);
        Ok(name)
    }
}

pub fn parse(vm: &Vm, family: i32, protocol: i32, address: &Value, caller: &str) -> PyResult<Address> {
    let (name, counts, form) = match (family, protocol) {
        (libc::AF_NETLINK, _) => ("AF_NETLINK", 2..=2, "a pair (pid, groups)"),
        (libc::AF_VSOCK, _) => ("AF_VSOCK", 2..=2, "a pair (cid, port)"),
        (AF_QIPCRTR, _) => ("AF_QIPCRTR", 2..=2, "a pair (node, port)"),
        (libc::AF_PACKET, _) => ("AF_PACKET", 2..=5, "a tuple of two to five elements"),
        (libc::AF_ALG, _) => ("AF_ALG", 2..=4, "a tuple (type, name[, feat[, mask]])"),
        (libc::AF_TIPC, _) => ("AF_TIPC", 4..=5, "a tuple (addr_type, v1, v2, v3[, scope])"),
        (libc::AF_CAN, libc::CAN_RAW | libc::CAN_BCM) => ("AF_CAN", 1..=1, "a tuple (interface, )"),
        (libc::AF_CAN, libc::CAN_ISOTP) => ("AF_CAN", 3..=3, "a tuple (interface, rx_addr, tx_addr)"),
        (libc::AF_CAN, libc::CAN_J1939) => ("AF_CAN", 4..=4, "a tuple (interface, name, pgn, addr)"),
        (libc::AF_CAN, _) => return raise!(vm, OSError, "{caller}(): unsupported CAN protocol"),
        _ => return raise!(vm, OSError, "{caller}(): bad family"),
    };
    let parts = match address.downcast::<Tuple>() {
        Some(parts) if counts.contains(&parts.len()) => Parts(vm, parts),
        Some(_) => return raise!(vm, TypeError, "{name} address must be {form}"),
        None => return raise!(vm, TypeError, "{caller}(): {name} address must be tuple, not {}", address.type_name()),
    };
    let build = |fields: &[&[u8]]| Ok(Address::from_parts(family, fields));
    match (family, protocol) {
        (libc::AF_VSOCK, _) => build(&[&[0; 2], &parts.word(1)?, &parts.word(0)?, &[0; 4]]),
        (libc::AF_PACKET, _) => {
            let kind = u16::try_from(parts.number::<i32>(1)?);
            let kind = kind.or_else(|_| raise!(vm, OverflowError, "{caller}(): proto must be 0-65535."))?;
            let mut hardware = parts
                .1
                .get(4)
                .map(|part| Buffer::new(vm, part))
                .transpose()?
                .map_or(vec![], |bytes| bytes.iter().copied().take(9).collect());
            let Ok(length @ ..=8) = u8::try_from(hardware.len()) else {
                return raise!(vm, ValueError, "Hardware address must be 8 bytes or less");
            };
            hardware.resize(8, 0);
            build(&[
                &kind.to_be_bytes(),
                &parts.interface()?,
                &parts.word(3)?[..2],
                &[parts.word(2)?[0], length],
                &hardware,
            ])
        }
        (libc::AF_ALG, _) => build(&[
            &parts.padded_name(0, "type", 14)?,
            &parts.word(2)?,
            &parts.word(3)?,
            &parts.padded_name(1, "name", 64)?,
        ]),
        (libc::AF_TIPC, _) => {
            let kind @ 1..=3 = parts.word(0)?[0] else { return raise!(vm, TypeError, "Invalid address type") };
            let scope = if parts.1.len() == 5 { parts.word(4)?[0] } else { 2 };
            let [first, second] = if kind == 3 { [2, 1] } else { [1, 2] };
            build(&[
                &[kind, scope],
                &parts.word(first)?,
                &parts.word(second)?,
                &if kind == 1 { parts.word(3)? } else { [0; 4] },
            ])
        }
        (libc::AF_CAN, libc::CAN_J1939) => build(&[
            &[0; 2],
            &parts.interface()?,
            &parts.number::<u64>(1)?.to_ne_bytes(),
            &parts.word(2)?,
            &parts.word(3)?,
        ]),
        (libc::AF_CAN, _) => build(&[&[0; 2], &parts.interface()?, &parts.word(1)?, &parts.word(2)?, &[0; 8]]),
        _ => build(&[&[0; 2], &parts.word(0)?, &parts.word(1)?]),
    }
}

pub fn describe(address: &Address) -> Option<Ref<Tuple>> {
    let word = |offset| u32::from_ne_bytes(address.field(offset));
    let byte = |offset| address.field::<1>(offset)[0];
    let text = |bytes: &[u8]| fs_decode(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
    let interface = || sys::if_indextoname(word(4)).unwrap_or_else(|_| Str::empty().to_ref());
    Some(match (address.family(), address.protocol) {
        (libc::AF_NETLINK | AF_QIPCRTR, _) => tuple![word(4), word(8)],
        (libc::AF_VSOCK, _) => tuple![word(8), word(4)],
        (libc::AF_PACKET, _) => {
            let (kind, device) = (u16::from_be_bytes(address.field(2)), u16::from_ne_bytes(address.field(8)));
            tuple![interface(), kind, byte(10), device, &address.field::<32>(12)[..usize::from(byte(11)).min(32)]]
        }
        (libc::AF_ALG, _) => tuple![text(&address.field::<14>(2)), text(&address.field::<64>(24)), word(16), word(20)],
        (libc::AF_TIPC, _) => match byte(2) {
            1 => tuple![1, word(4), word(8), word(12), byte(3)],
            2 => tuple![2, word(4), word(8), word(8), byte(3)],
            kind => tuple![kind, word(8), word(4), 0, byte(3)],
        },
        (libc::AF_CAN, libc::CAN_ISOTP) => tuple![interface(), word(8), word(12)],
        (libc::AF_CAN, libc::CAN_J1939) => {
            tuple![interface(), u64::from_ne_bytes(address.field(8)), word(16), byte(20)]
        }
        (libc::AF_CAN, _) => tuple![interface()],
        _ => return None,
    })
}

//! `_uuid`: identifiers made from the time and the machine's address.

use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_uuid",
    doc: "Time-based UUIDs.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        module.add("has_uuid_generate_time_safe", 1);
        // A machine may have no hardware address, and then the node is random.
        module.add("has_stable_extractable_node", 0);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

/// From 15 October 1582 to 1970, in tenths of a microsecond.
const GREGORIAN_TICKS: u64 = 0x01b2_1dd2_1381_4000;
/// Only the random clock sequence keeps this process's identifiers apart from those of others.
const NOT_COORDINATED: i32 = -1;
const MULTICAST: u64 = 1 << 40;

/// The address of the first network interface that has one.
fn hardware_address() -> Option<u64> {
    let interfaces = std::fs::read_dir("/sys/class/net").ok()?.flatten();
    let addresses = interfaces.filter_map(|interface| {
        let digits = std::fs::read_to_string(interface.path().join("address")).ok()?.trim().replace(':', "");
        let address = u64::from_str_radix(&digits, 16).ok().filter(|&address| digits.len() == 12 && address != 0)?;
        Some((interface.file_name(), address))
    });
    addresses.min().map(|(_, address)| address)
}

#[methods]
mod functions {
    /// The bytes of a version 1 UUID, and 0 if no other process can make the same.
    #[function]
    fn generate_time_safe(vm: &Vm) -> PyResult<(Vec<u8>, i32)> {
        static NODE: OnceLock<u64> = OnceLock::new();
        static LATEST: Global<Cell<u64>> = Global::new(Cell::new(0));
        let random = scoria_object::Buffer::new(vm, &vm.call_native("posix", "urandom", &[Value::int(8)])?)?;
        let random = random.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let node = *NODE.get_or_init(|| hardware_address().unwrap_or(random >> 16 | MULTICAST));
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |passed| (passed.as_nanos() / 100) as u64);
        LATEST.update(|latest| (GREGORIAN_TICKS + now).max(latest + 1));
        let ticks = LATEST.get();
        let time_and_version = ticks << 32 | (ticks >> 32 & 0xffff) << 16 | 0x1000 | ticks >> 48 & 0xfff;
        let variant_and_node = (0x8000 | random & 0x3fff) << 48 | node;
        Ok(([time_and_version, variant_and_node].map(u64::to_be_bytes).concat(), NOT_COORDINATED))
    }
}

//! `marshal`: CPython's serialization of constants and code, which `.pyc` files hold.

mod read;
mod write;

use scoria_object::Buffer;
use scoria_object::prelude::*;

const VERSION: i32 = 5;
const MAX_DEPTH: usize = 2000;

/// Set in a type byte when later data may refer to the object by its number.
const REMEMBER: u8 = 0x80;

pub static MODULE: ModuleDef = ModuleDef {
    name: "marshal",
    doc: "Read and write constants and code objects in the format of bytecode caches.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        module.add("version", VERSION);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

pub fn loads(vm: &Vm, data: &[u8]) -> PyResult {
    read::object(vm, read::Input::Memory(data), true)
}

#[methods]
mod functions {
    /// Return the bytes that stand for `value`.
    #[function("(value, version=5, /, *, allow_code=True)")]
    fn dumps(vm: &Vm, value: &Value, version: i32, allow_code: bool) -> PyResult<Vec<u8>> {
        vm.audit("marshal.dumps", || tuple![value.clone(), version.into_value()])?;
        write::object(vm, value, version, allow_code)
    }

    /// Write `value` to a binary file.
    #[function("(value, file, version=5, /, *, allow_code=True)")]
    fn dump(vm: &Vm, value: &Value, file: &Value, version: i32, allow_code: bool) -> PyResult {
        vm.call_method(file, intern!("write"), &[dumps(vm, value, version, allow_code)?.into_value()])
    }

    /// Return the value that starts the bytes.
    #[function("(bytes, /, *, allow_code=True)", name = "loads")]
    fn load_bytes(vm: &Vm, bytes: &Value, allow_code: bool) -> PyResult {
        vm.audit("marshal.loads", || tuple![bytes.clone()])?;
        read::object(vm, read::Input::Memory(&Buffer::new(vm, bytes)?), allow_code)
    }

    /// Read one value from a binary file.
    #[function("(file, /, *, allow_code=True)")]
    fn load(vm: &Vm, file: &Value, allow_code: bool) -> PyResult {
        let probe = vm.call_method(file, intern!("read"), &[Value::int(0)])?;
        if !probe.is_a::<Bytes>() {
            return raise!(vm, TypeError, "file.read() returned not bytes but {}", probe.type_name());
        }
        vm.audit("marshal.load", Tuple::empty)?;
        read::object(vm, read::Input::File(file, Vec::new()), allow_code)
    }
}

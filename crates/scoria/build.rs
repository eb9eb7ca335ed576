//! How the executable is linked.

fn main() {
    // At a fixed address, the loader has none of its 85,000 pointers to adjust: a third of start-up's page faults.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // Extension modules link against nothing, and find the C API in the executable.
    println!("cargo::rustc-link-arg=-Wl,--export-dynamic-symbol=Py*,--export-dynamic-symbol=_Py*");
    println!("cargo::rerun-if-changed=build.rs");
}

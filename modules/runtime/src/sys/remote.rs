//! `sys.remote_exec`: having another Scoria process run a script, as `pdb -p` does.
//!
//! The script's path is written into the other process's memory, so the system allows it only to those who could
//! attach a debugger. Both processes must run the same build, which puts the mailbox at the same distance from the
//! entry point.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU64};

use scoria_compiler::Mode;
use scoria_object::prelude::*;
use scoria_object::thread::poll::{PENDING, Request};

use crate::config::Config;
use crate::{eval, os_str, source};

pub use functions::TABLE;

const MAX_PATH: usize = 512;

#[repr(C)]
struct Mailbox {
    /// [`signature`] if the process takes scripts, and otherwise zero.
    signature: AtomicU64,
    path: [AtomicU8; MAX_PATH],
    is_full: AtomicU8,
}

static MAILBOX: Mailbox =
    Mailbox { signature: AtomicU64::new(0), path: [const { AtomicU8::new(0) }; _], is_full: AtomicU8::new(0) };

/// Vouches for the mailbox's address, and for that of the word which polls test.
fn signature() -> u64 {
    scoria_stdlib::fingerprint() ^ (PENDING.as_ptr().addr().wrapping_sub((&raw const MAILBOX).addr()) as u64)
}

pub fn open_mailbox() {
    MAILBOX.signature.store(if Config::get().refuses_remote_scripts { 0 } else { signature() }, Relaxed);
}

/// Runs the script that another process has asked for, if there is one. Called on the main thread, at a poll.
pub fn run_requested_script(vm: &Vm) {
    if MAILBOX.is_full.swap(0, Acquire) == 0 {
        return;
    }
    let path: Vec<_> = MAILBOX.path.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect();
    let filename = os_str(OsStr::from_bytes(&path));
    let run = || {
        vm.audit("cpython.remote_debugger_script", || tuple![&filename])?;
        let contents = std::fs::read(OsStr::from_bytes(&path)).or_raise(vm)?;
        let text = source::decode(vm, &contents, &filename)?;
        let code = eval::compile_text(vm, &text, &filename, &eval::options(Mode::Exec, 0))?;
        let globals = Dict::new();
        globals.define("__builtins__", scoria_object::RUNTIME.builtins());
        scoria_interp::run_code(vm, &code, &globals, None, None)
    };
    if run().is_err() {
        vm.report_unraisable(&format!("Error executing debugger script {filename}"), None);
    }
}

/// How much higher the executable lies in another process than in this one.
fn displacement(pid: i32) -> io::Result<u64> {
    let entry_point = |process: &str| {
        let vector = std::fs::read(format!("/proc/{process}/auxv"))?;
        let words: Vec<_> = vector.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
        let entry = words.as_chunks().0.iter().find_map(|&[key, value]| (key == libc::AT_ENTRY).then_some(value));
        entry.ok_or(io::Error::from_raw_os_error(libc::ESRCH))
    };
    Ok(entry_point(&pid.to_string())?.wrapping_sub(entry_point("self")?))
}

/// False if the process has no open mailbox.
fn deliver(pid: i32, path: &[u8]) -> io::Result<bool> {
    let (shift, memory) =
        (displacement(pid)?, File::options().read(true).write(true).open(format!("/proc/{pid}/mem"))?);
    let [mailbox, pending] =
        [(&raw const MAILBOX).addr(), PENDING.as_ptr().addr()].map(|own| shift.wrapping_add(own as u64));
    let (mut found, mut requests) = ([0; 8], [0; 4]);
    if memory.read_exact_at(&mut found, mailbox).is_err() || found != signature().to_ne_bytes() {
        return Ok(false);
    }
    memory.write_all_at(&[path, &[0]].concat(), mailbox + offset_of!(Mailbox, path) as u64)?;
    memory.write_all_at(&[1], mailbox + offset_of!(Mailbox, is_full) as u64)?;
    memory.read_exact_at(&mut requests, pending)?;
    memory.write_all_at(&(u32::from_ne_bytes(requests) | Request::Signals as u32).to_ne_bytes(), pending)?;
    Ok(true)
}

#[methods]
mod functions {
    /// Have the main thread of another Scoria process run a script file, when it next runs Python code.
    #[function("(pid, script)")]
    fn remote_exec(vm: &Vm, pid: i32, script: &Value) -> PyResult<()> {
        vm.audit("sys.remote_exec", || tuple![pid, script])?;
        if !is_remote_debug_enabled() {
            return raise!(vm, RuntimeError, "Remote debugging is not enabled");
        }
        let encoded = vm.call_one(&vm.import_from("os", "fsencode")?, eval::file_name(vm, script)?.value())?;
        let path: &Bytes = scoria_object::native::receiver(vm, &encoded)?;
        File::open(OsStr::from_bytes(path)).map_err(|error| vm.os_error(&error, &[script]))?;
        let path = std::path::absolute(OsStr::from_bytes(path)).or_raise(vm)?;
        if path.as_os_str().len() >= MAX_PATH {
            return raise!(vm, ValueError, "Debugger script path is too long");
        }
        let no_process = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::from_raw_os_error(libc::ESRCH),
            _ => error,
        };
        if deliver(pid, path.as_os_str().as_bytes()).map_err(no_process).or_raise(vm)? {
            return Ok(());
        }
        raise!(
            vm,
            RuntimeError,
            "Remote debugging is not enabled in process {pid}, or it does not run this build of Scoria"
        )
    }

    /// Say whether other processes may use `remote_exec` on this one.
    #[function]
    fn is_remote_debug_enabled() -> bool {
        !Config::get().refuses_remote_scripts
    }
}

//! `posix`, on which `os` is built.

mod attributes;
pub mod descriptors;
mod directory;
mod files;
mod identity;
mod limits;
mod machine;
mod normalize;
pub mod process;
mod scheduling;
mod spawn;
mod status;
mod terminals;

use std::os::unix::ffi::OsStrExt;

use scoria_object::prelude::*;

use crate::constants::{Constants, add_constants};

static CONSTANTS: Constants = constants!(
    F_OK R_OK W_OK X_OK NGROUPS_MAX = 65536 TMP_MAX SEEK_DATA SEEK_HOLE F_LOCK F_TLOCK F_ULOCK F_TEST
    O_RDONLY O_WRONLY O_RDWR O_ACCMODE O_APPEND O_ASYNC O_CLOEXEC O_CREAT O_DIRECT O_DIRECTORY O_DSYNC O_EXCL O_FSYNC
    O_LARGEFILE O_NDELAY O_NOATIME O_NOCTTY O_NOFOLLOW O_NONBLOCK O_PATH O_RSYNC O_SYNC O_TMPFILE O_TRUNC
    WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED P_ALL P_PID P_PGID P_PIDFD
    CLD_EXITED CLD_KILLED CLD_DUMPED CLD_TRAPPED CLD_STOPPED CLD_CONTINUED PRIO_PROCESS PRIO_PGRP PRIO_USER
    EX_OK = 0 EX_USAGE = 64 EX_DATAERR = 65 EX_NOINPUT = 66 EX_NOUSER = 67 EX_NOHOST = 68 EX_UNAVAILABLE = 69
    EX_SOFTWARE = 70 EX_OSERR = 71 EX_OSFILE = 72 EX_CANTCREAT = 73 EX_IOERR = 74 EX_TEMPFAIL = 75 EX_PROTOCOL = 76
    EX_NOPERM = 77 EX_CONFIG = 78 POSIX_SPAWN_OPEN = 0 POSIX_SPAWN_CLOSE = 1 POSIX_SPAWN_DUP2 = 2
    ST_RDONLY ST_NOSUID ST_NODEV ST_NOEXEC ST_SYNCHRONOUS ST_MANDLOCK ST_WRITE ST_APPEND ST_NOATIME ST_NODIRATIME
    ST_RELATIME POSIX_FADV_NORMAL POSIX_FADV_RANDOM POSIX_FADV_SEQUENTIAL POSIX_FADV_WILLNEED POSIX_FADV_DONTNEED
    POSIX_FADV_NOREUSE RTLD_LAZY RTLD_NOW RTLD_GLOBAL RTLD_LOCAL RTLD_NODELETE RTLD_NOLOAD RTLD_DEEPBIND
    SCHED_OTHER SCHED_FIFO SCHED_RR SCHED_BATCH SCHED_IDLE SCHED_RESET_ON_FORK GRND_NONBLOCK GRND_RANDOM
    EFD_CLOEXEC EFD_NONBLOCK EFD_SEMAPHORE MFD_CLOEXEC MFD_ALLOW_SEALING XATTR_CREATE XATTR_REPLACE
    XATTR_SIZE_MAX = 65536 SPLICE_F_MOVE SPLICE_F_NONBLOCK SPLICE_F_MORE RWF_NOWAIT RWF_HIPRI RWF_DSYNC RWF_SYNC
    RWF_APPEND TFD_CLOEXEC TFD_NONBLOCK TFD_TIMER_ABSTIME TFD_TIMER_CANCEL_ON_SET SCHED_NORMAL = 0 SCHED_DEADLINE
    CLONE_FILES CLONE_FS CLONE_NEWCGROUP CLONE_NEWIPC CLONE_NEWNET CLONE_NEWNS CLONE_NEWPID CLONE_NEWUSER CLONE_NEWUTS
    CLONE_SIGHAND CLONE_SYSVSEM CLONE_THREAD CLONE_VM
);

/// What `os` reads to tell which functions take descriptors.
const HAVE: &str = "HAVE_EVENTFD HAVE_FACCESSAT HAVE_FCHDIR HAVE_FCHMOD HAVE_FCHMODAT HAVE_FCHOWN HAVE_FCHOWNAT \
    HAVE_FEXECVE HAVE_FDOPENDIR HAVE_FPATHCONF HAVE_FSTATAT HAVE_FSTATVFS HAVE_FTRUNCATE HAVE_FUTIMENS HAVE_FUTIMES \
    HAVE_LINKAT HAVE_LCHOWN HAVE_LSTAT HAVE_LUTIMES HAVE_MEMFD_CREATE HAVE_MKDIRAT HAVE_MKFIFOAT HAVE_MKNODAT \
    HAVE_OPENAT HAVE_READLINKAT HAVE_RENAMEAT HAVE_SYMLINKAT HAVE_UNLINKAT HAVE_UTIMENSAT";

pub static MODULE: ModuleDef = ModuleDef {
    name: "posix",
    doc: "The operating system's calls. Use them through the `os` module.",
    tables: &[
        &attributes::functions::TABLE,
        &descriptors::functions::TABLE,
        &directory::functions::TABLE,
        &files::functions::TABLE,
        &identity::functions::TABLE,
        &identity::direct::TABLE,
        &limits::functions::TABLE,
        &machine::functions::TABLE,
        &normalize::functions::TABLE,
        &process::functions::TABLE,
        &scheduling::functions::TABLE,
        &spawn::functions::TABLE,
        &status::functions::TABLE,
        &terminals::functions::TABLE,
    ],
    classes: &[
        directory::DirEntry::class,
        || status::STAT.class(),
        || status::STATVFS.class(),
        || terminals::TERMINAL_SIZE.class(),
        || machine::UNAME.class(),
        || scheduling::PARAMETERS.class(),
        || process::TIMES.class(),
        || process::WAITID.class(),
    ],
    initialize: |vm, module| {
        add_constants(module, CONSTANTS);
        module.add("environ", environment(vm)?);
        module.add("error", &exc::OSError);
        module.add("_have_functions", HAVE.split(' ').map(IntoValue::into_value).collect::<Vec<_>>());
        for (table, names) in limits::NAME_TABLES {
            let dict = Dict::with_capacity(names.len());
            names.iter().for_each(|&(name, number)| dict.define(&name[1..], number));
            module.add(table, dict);
        }
        Ok(())
    },
};

fn environment(vm: &Vm) -> PyResult<Ref<Dict>> {
    let variables = Dict::new();
    for (name, value) in std::env::vars_os() {
        variables.set_default(vm, &name.as_bytes().into_value(), &value.as_bytes().into_value())?;
    }
    Ok(variables)
}

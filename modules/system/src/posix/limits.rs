//! The limits and options of the system and of its files, by name.

use scoria_object::prelude::*;

use crate::arguments::{Descriptor, convert};
use crate::constants::Constants;
use crate::path::Path;
use crate::sys::{self, check_errno};

static SYSTEM_LIMITS: Constants = constants!(
    _SC_2_CHAR_TERM _SC_2_C_BIND _SC_2_C_DEV _SC_2_C_VERSION _SC_2_FORT_DEV _SC_2_FORT_RUN _SC_2_LOCALEDEF _SC_2_SW_DEV
    _SC_2_UPE _SC_2_VERSION _SC_AIO_LISTIO_MAX _SC_AIO_MAX _SC_AIO_PRIO_DELTA_MAX _SC_ARG_MAX _SC_ASYNCHRONOUS_IO
    _SC_ATEXIT_MAX _SC_AVPHYS_PAGES _SC_BC_BASE_MAX _SC_BC_DIM_MAX _SC_BC_SCALE_MAX _SC_BC_STRING_MAX
    _SC_CHARCLASS_NAME_MAX _SC_CHAR_BIT _SC_CHAR_MAX _SC_CHAR_MIN _SC_CHILD_MAX _SC_CLK_TCK _SC_COLL_WEIGHTS_MAX
    _SC_DELAYTIMER_MAX _SC_EQUIV_CLASS_MAX _SC_EXPR_NEST_MAX _SC_FSYNC _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX
    _SC_INT_MAX _SC_INT_MIN _SC_IOV_MAX _SC_JOB_CONTROL _SC_LINE_MAX _SC_LOGIN_NAME_MAX _SC_LONG_BIT _SC_MAPPED_FILES
    _SC_MB_LEN_MAX _SC_MEMLOCK _SC_MEMLOCK_RANGE _SC_MEMORY_PROTECTION _SC_MESSAGE_PASSING _SC_MQ_OPEN_MAX
    _SC_MQ_PRIO_MAX _SC_NGROUPS_MAX _SC_NL_ARGMAX _SC_NL_LANGMAX _SC_NL_MSGMAX _SC_NL_NMAX _SC_NL_SETMAX _SC_NL_TEXTMAX
    _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_NZERO _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PASS_MAX
    _SC_PHYS_PAGES _SC_PII _SC_PII_INTERNET _SC_PII_INTERNET_DGRAM _SC_PII_INTERNET_STREAM _SC_PII_OSI _SC_PII_OSI_CLTS
    _SC_PII_OSI_COTS _SC_PII_OSI_M _SC_PII_SOCKET _SC_PII_XTI _SC_POLL _SC_PRIORITIZED_IO _SC_PRIORITY_SCHEDULING
    _SC_REALTIME_SIGNALS _SC_RE_DUP_MAX _SC_RTSIG_MAX _SC_SAVED_IDS _SC_SCHAR_MAX _SC_SCHAR_MIN _SC_SELECT
    _SC_SEMAPHORES _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX _SC_SHARED_MEMORY_OBJECTS _SC_SHRT_MAX _SC_SHRT_MIN
    _SC_SIGQUEUE_MAX _SC_SSIZE_MAX _SC_STREAM_MAX _SC_SYNCHRONIZED_IO _SC_THREADS _SC_THREAD_ATTR_STACKADDR
    _SC_THREAD_ATTR_STACKSIZE _SC_THREAD_DESTRUCTOR_ITERATIONS _SC_THREAD_KEYS_MAX _SC_THREAD_PRIORITY_SCHEDULING
    _SC_THREAD_PRIO_INHERIT _SC_THREAD_PRIO_PROTECT _SC_THREAD_PROCESS_SHARED _SC_THREAD_SAFE_FUNCTIONS
    _SC_THREAD_STACK_MIN _SC_THREAD_THREADS_MAX _SC_TIMERS _SC_TIMER_MAX _SC_TTY_NAME_MAX _SC_TZNAME_MAX _SC_T_IOV_MAX
    _SC_UCHAR_MAX _SC_UINT_MAX _SC_UIO_MAXIOV _SC_ULONG_MAX _SC_USHRT_MAX _SC_VERSION _SC_WORD_BIT _SC_XBS5_ILP32_OFF32
    _SC_XBS5_ILP32_OFFBIG _SC_XBS5_LP64_OFF64 _SC_XBS5_LPBIG_OFFBIG _SC_XOPEN_CRYPT _SC_XOPEN_ENH_I18N _SC_XOPEN_LEGACY
    _SC_XOPEN_REALTIME _SC_XOPEN_REALTIME_THREADS _SC_XOPEN_SHM _SC_XOPEN_UNIX _SC_XOPEN_VERSION _SC_XOPEN_XCU_VERSION
    _SC_XOPEN_XPG2 _SC_XOPEN_XPG3 _SC_XOPEN_XPG4
);

static PATH_LIMITS: Constants = constants!(
    _PC_ALLOC_SIZE_MIN _PC_ASYNC_IO _PC_CHOWN_RESTRICTED _PC_FILESIZEBITS _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT
    _PC_NAME_MAX _PC_NO_TRUNC _PC_PATH_MAX _PC_PIPE_BUF _PC_PRIO_IO _PC_REC_INCR_XFER_SIZE _PC_REC_MAX_XFER_SIZE
    _PC_REC_MIN_XFER_SIZE _PC_REC_XFER_ALIGN _PC_SOCK_MAXBUF _PC_SYMLINK_MAX _PC_SYNC_IO _PC_VDISABLE
);

static STRINGS: Constants = constants!(_CS_PATH _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION);

/// Python's names lack the leading underscore.
pub static NAME_TABLES: [(&str, Constants); 3] =
    [("sysconf_names", SYSTEM_LIMITS), ("pathconf_names", PATH_LIMITS), ("confstr_names", STRINGS)];

fn configuration_key(vm: &Vm, name: &Value, names: Constants) -> PyResult<i32> {
    match name.downcast::<Str>().map(|name| names.iter().find(|known| *name == known.0[1..])) {
        Some(Some(&(_, key))) => Ok(key as i32),
        Some(None) => raise!(vm, ValueError, "unrecognized configuration name"),
        None if name.class().slot(slots::INDEX).is_some() => convert(vm, name),
        None => raise!(vm, TypeError, "configuration names must be strings or integers"),
    }
}

#[methods]
pub mod functions {
    /// Return one of the system's limits.
    #[function("(name, /)")]
    fn sysconf(vm: &Vm, name: &Value) -> PyResult<i64> {
        let key = configuration_key(vm, name, SYSTEM_LIMITS)?;
        check_errno(-1, || sys::sysconf(key)).or_raise(vm)
    }

    /// Return one of a file's limits.
    #[function("(path, name)")]
    fn pathconf(vm: &Vm, path: &Value, name: &Value) -> PyResult<i64> {
        let (path, key) = (Path::or_fd(vm, path, "pathconf: path")?, configuration_key(vm, name, PATH_LIMITS)?);
        check_errno(-1, || path.fd.map_or_else(|| sys::pathconf(&path.name, key), |fd| sys::fpathconf(fd, key)))
            .map_err(|error| vm.os_error(&error, &[&path.object]))
    }

    /// Return one of an open file's limits.
    #[function("(fd, name, /)")]
    fn fpathconf(vm: &Vm, fd: Descriptor, name: &Value) -> PyResult<i64> {
        pathconf(vm, &fd.0.into_value(), name)
    }

    /// Return one of the system's configuration strings, or None if it has no value.
    #[function("(name, /)")]
    fn confstr(vm: &Vm, name: &Value) -> PyResult<Option<Ref<Str>>> {
        let (key, mut text) = (configuration_key(vm, name, STRINGS)?, [0; 4096]);
        let length = check_errno(0, || sys::confstr(key, &mut text)).or_raise(vm)?;
        Ok((length > 0).then(|| sys::decode_array(&text)))
    }
}

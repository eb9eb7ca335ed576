//! Who a process is: its ids, its groups and its priority.

use scoria_object::prelude::*;

use crate::arguments::{Descriptor, Encoded, Id, convert_all};
use crate::sys::{self, check_errno};

/// Declares the functions that pass ints straight to the C function of the same name.
macro_rules! direct {
    ($($doc:literal $name:ident $signature:literal ($($parameter:ident: $ty:ident $(.$field:tt)?),*) -> $result:ty;)*) => {
        #[methods]
        pub mod direct {$(
            #[doc = $doc]
            #[function($signature)]
            fn $name(vm: &Vm $(, $parameter: $ty)*) -> PyResult<$result> {
                sys::$name($($parameter $(.$field)?),*).or_raise(vm)
            }
        )*}
    };
}

direct! {
    "Return a process's group." getpgid "(pid)" (pid: i32) -> i32;
    "Return a process's session." getsid "(pid, /)" (pid: i32) -> i32;
    "Move a process to a group." setpgid "(pid, pgrp, /)" (pid: i32, group: i32) -> ();
    "Start a new session." setsid "()" () -> ();
    "Return a terminal's foreground process group." tcgetpgrp "(fd, /)" (fd: i32) -> i32;
    "Set a terminal's foreground process group." tcsetpgrp "(fd, pgid, /)" (fd: i32, group: i32) -> ();
    "Set the user id." setuid "(uid, /)" (id: Id.0) -> ();
    "Set the effective user id." seteuid "(euid, /)" (id: Id.0) -> ();
    "Set the group id." setgid "(gid, /)" (id: Id.0) -> ();
    "Set the effective group id." setegid "(egid, /)" (id: Id.0) -> ();
    "Set the real and effective user ids." setreuid "(ruid, euid, /)" (real: Id.0, effective: Id.0) -> ();
    "Set the real and effective group ids." setregid "(rgid, egid, /)" (real: Id.0, effective: Id.0) -> ();
    "Set all three user ids." setresuid "(ruid, euid, suid, /)" (real: Id.0, effective: Id.0, saved: Id.0) -> ();
    "Set all three group ids." setresgid "(rgid, egid, sgid, /)" (real: Id.0, effective: Id.0, saved: Id.0) -> ();
    "Set a niceness." setpriority "(which, who, priority)" (which: u32, who: Id.0, priority: i32) -> ();
    "Stop sharing parts of the process's context." unshare "(flags)" (flags: i32) -> ();
    "Move this thread to a namespace." setns "(fd, nstype=0)" (fd: Descriptor.0, kind: i32) -> ();
    "Return a process's scheduling policy." sched_getscheduler "(pid, /)" (pid: i32) -> i32;
    "Return a policy's highest priority." sched_get_priority_max "(policy)" (policy: i32) -> i32;
    "Return a policy's lowest priority." sched_get_priority_min "(policy)" (policy: i32) -> i32;
}

fn to_list(groups: &[u32]) -> Vec<Value> {
    groups.iter().map(|&group| Id(group).into_value()).collect()
}

const MAX_GROUPS: usize = 65536;

#[methods]
pub mod functions {
    /// Return this process's id.
    #[function]
    fn getpid() -> i32 {
        sys::getpid()
    }

    /// Return the id of this process's parent.
    #[function]
    fn getppid() -> i32 {
        sys::getppid()
    }

    /// Return this process's group.
    #[function]
    fn getpgrp() -> i32 {
        sys::getpgrp()
    }

    /// Return the real user id.
    #[function]
    fn getuid() -> Id {
        Id(sys::getuid())
    }

    /// Return the effective user id.
    #[function]
    fn geteuid() -> Id {
        Id(sys::geteuid())
    }

    /// Return the real group id.
    #[function]
    fn getgid() -> Id {
        Id(sys::getgid())
    }

    /// Return the effective group id.
    #[function]
    fn getegid() -> Id {
        Id(sys::getegid())
    }

    /// Make this process the leader of a new group.
    #[function]
    fn setpgrp(vm: &Vm) -> PyResult<()> {
        sys::setpgid(0, 0).or_raise(vm)
    }

    /// Set the permissions that new files lack, and return the previous ones.
    #[function("(mask, /)")]
    fn umask(mask: i32) -> u32 {
        sys::umask(mask as u32)
    }

    /// Return the real, effective and saved user ids.
    #[function]
    fn getresuid(vm: &Vm) -> PyResult<(u32, u32, u32)> {
        let mut ids = (0, 0, 0);
        sys::getresuid(&mut ids.0, &mut ids.1, &mut ids.2).or_raise(vm).map(|()| ids)
    }

    /// Return the real, effective and saved group ids.
    #[function]
    fn getresgid(vm: &Vm) -> PyResult<(u32, u32, u32)> {
        let mut ids = (0, 0, 0);
        sys::getresgid(&mut ids.0, &mut ids.1, &mut ids.2).or_raise(vm).map(|()| ids)
    }

    /// Return this process's supplementary groups.
    #[function]
    fn getgroups(vm: &Vm) -> PyResult<Vec<Value>> {
        let mut groups = vec![0; MAX_GROUPS];
        let count = sys::getgroups(&mut groups).or_raise(vm)?;
        Ok(to_list(&groups[..count as usize]))
    }

    /// Set this process's supplementary groups.
    #[function("(groups, /)")]
    fn setgroups(vm: &Vm, groups: &Value) -> PyResult<()> {
        let groups: Vec<_> = convert_all::<Id>(vm, groups)?.into_iter().map(|group| group.0).collect();
        sys::setgroups(&groups).or_raise(vm)
    }

    /// Return `group` and the other groups that a user belongs to.
    #[function("(user, group, /)")]
    fn getgrouplist(vm: &Vm, user: Encoded, group: Id) -> PyResult<Vec<Value>> {
        let mut groups = vec![0; MAX_GROUPS];
        let count = sys::getgrouplist(&user, group.0, &mut groups).or_raise(vm)?;
        Ok(to_list(&groups[..count as usize]))
    }

    /// Set the supplementary groups to `gid` and those that a user belongs to.
    #[function("(username, gid, /)")]
    fn initgroups(vm: &Vm, user: Encoded, group: Id) -> PyResult<()> {
        sys::initgroups(&user, group.0).or_raise(vm)
    }

    /// Return the name of the user logged in on the controlling terminal.
    #[function]
    fn getlogin(vm: &Vm) -> PyResult<Ref<Str>> {
        sys::getlogin().ok_or_else(std::io::Error::last_os_error).or_raise(vm)
    }

    /// Add to this process's niceness, and return the result.
    #[function("(increment, /)")]
    fn nice(vm: &Vm, increment: i32) -> PyResult<i32> {
        check_errno(-1, || sys::nice(increment)).or_raise(vm)
    }

    /// Return the niceness of a process, a group or a user.
    #[function("(which, who)")]
    fn getpriority(vm: &Vm, which: u32, who: Id) -> PyResult<i32> {
        check_errno(-1, || sys::getpriority(which, who.0)).or_raise(vm)
    }
}

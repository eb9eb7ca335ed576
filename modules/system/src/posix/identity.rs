//! Who a process is: its ids, its groups and its priority.

use scoria_object::prelude::*;

use crate::call::{Descriptor, Id, check_errno, convert_all, decode_c_string};
use crate::path::Encoded;

/// Declares the functions that pass ints straight to the C function of the same name.
macro_rules! direct {
    ($($doc:literal $name:ident $signature:literal ($($parameter:ident: $ty:ident $(.$field:tt)?),*) => $finish:expr, $result:ty;)*) => {
        #[methods]
        pub mod direct {$(
            #[doc = $doc]
            #[function($signature)]
            fn $name(vm: &Vm $(, $parameter: $ty)*) -> PyResult<$result> {
                quick!(vm, $name($($parameter $(.$field)?),*)).map($finish)
            }
        )*}
    };
}

direct! {
    "Return this process's id." getpid "()" () => i32::from, i32;
    "Return the id of this process's parent." getppid "()" () => i32::from, i32;
    "Return this process's group." getpgrp "()" () => i32::from, i32;
    "Return a process's group." getpgid "(pid)" (pid: i32) => i32::from, i32;
    "Return a process's session." getsid "(pid, /)" (pid: i32) => i32::from, i32;
    "Move a process to a group." setpgid "(pid, pgrp, /)" (pid: i32, group: i32) => drop, ();
    "Start a new session." setsid "()" () => drop, ();
    "Return a terminal's foreground process group." tcgetpgrp "(fd, /)" (fd: i32) => i32::from, i32;
    "Set a terminal's foreground process group." tcsetpgrp "(fd, pgid, /)" (fd: i32, group: i32) => drop, ();
    "Return the real user id." getuid "()" () => Id, Id;
    "Return the effective user id." geteuid "()" () => Id, Id;
    "Return the real group id." getgid "()" () => Id, Id;
    "Return the effective group id." getegid "()" () => Id, Id;
    "Set the user id." setuid "(uid, /)" (id: Id.0) => drop, ();
    "Set the effective user id." seteuid "(euid, /)" (id: Id.0) => drop, ();
    "Set the group id." setgid "(gid, /)" (id: Id.0) => drop, ();
    "Set the effective group id." setegid "(egid, /)" (id: Id.0) => drop, ();
    "Set the real and effective user ids." setreuid "(ruid, euid, /)" (real: Id.0, effective: Id.0) => drop, ();
    "Set the real and effective group ids." setregid "(rgid, egid, /)" (real: Id.0, effective: Id.0) => drop, ();
    "Set all three user ids." setresuid "(ruid, euid, suid, /)" (real: Id.0, effective: Id.0, saved: Id.0) => drop, ();
    "Set all three group ids." setresgid "(rgid, egid, sgid, /)" (real: Id.0, effective: Id.0, saved: Id.0) => drop, ();
    "Set a niceness." setpriority "(which, who, priority)" (which: u32, who: u32, priority: i32) => drop, ();
    "Stop sharing parts of the process's context." unshare "(flags)" (flags: i32) => drop, ();
    "Move this thread to a namespace." setns "(fd, nstype=0)" (fd: Descriptor.0, kind: i32) => drop, ();
    "Return a process's scheduling policy." sched_getscheduler "(pid, /)" (pid: i32) => i32::from, i32;
    "Return a policy's highest priority." sched_get_priority_max "(policy)" (policy: i32) => i32::from, i32;
    "Return a policy's lowest priority." sched_get_priority_min "(policy)" (policy: i32) => i32::from, i32;
}

fn to_list(groups: &[u32]) -> Vec<Value> {
    groups.iter().map(|&group| Id(group).into_value()).collect()
}

const MAX_GROUPS: i32 = 65536;

#[methods]
pub mod functions {
    /// Make this process the leader of a new group.
    #[function]
    fn setpgrp(vm: &Vm) -> PyResult<()> {
        quick!(vm, setpgid(0, 0)).map(drop)
    }

    /// Set the permissions that new files lack, and return the previous ones.
    #[function("(mask, /)")]
    fn umask(mask: i32) -> u32 {
        raw!(umask(mask as u32))
    }

    /// Return the real, effective and saved user ids.
    #[function]
    fn getresuid(vm: &Vm) -> PyResult<(u32, u32, u32)> {
        let mut ids = (0, 0, 0);
        quick!(vm, getresuid(&mut ids.0, &mut ids.1, &mut ids.2)).map(|_| ids)
    }

    /// Return the real, effective and saved group ids.
    #[function]
    fn getresgid(vm: &Vm) -> PyResult<(u32, u32, u32)> {
        let mut ids = (0, 0, 0);
        quick!(vm, getresgid(&mut ids.0, &mut ids.1, &mut ids.2)).map(|_| ids)
    }

    /// Return this process's supplementary groups.
    #[function]
    fn getgroups(vm: &Vm) -> PyResult<Vec<Value>> {
        let mut groups = vec![0; MAX_GROUPS as usize];
        let count = quick!(vm, getgroups(MAX_GROUPS, groups.as_mut_ptr()))?;
        Ok(to_list(&groups[..count as usize]))
    }

    /// Set this process's supplementary groups.
    #[function("(groups, /)")]
    fn setgroups(vm: &Vm, groups: &Value) -> PyResult<()> {
        let groups: Vec<_> = convert_all::<Id>(vm, groups)?.into_iter().map(|group| group.0).collect();
        quick!(vm, setgroups(groups.len(), groups.as_ptr())).map(drop)
    }

    /// Return `group` and the other groups that a user belongs to.
    #[function("(user, group, /)")]
    fn getgrouplist(vm: &Vm, user: Encoded, group: Id) -> PyResult<Vec<Value>> {
        let (mut groups, mut count) = (vec![0; MAX_GROUPS as usize], MAX_GROUPS);
        quick!(vm, getgrouplist(user.0.as_ptr(), group.0, groups.as_mut_ptr(), &mut count))?;
        Ok(to_list(&groups[..count as usize]))
    }

    /// Set the supplementary groups to `gid` and those that a user belongs to.
    #[function("(username, gid, /)")]
    fn initgroups(vm: &Vm, user: Encoded, group: Id) -> PyResult<()> {
        quick!(vm, initgroups(user.0.as_ptr(), group.0)).map(drop)
    }

    /// Return the name of the user logged in on the controlling terminal.
    #[function]
    fn getlogin(vm: &Vm) -> PyResult<Ref<Str>> {
        // SAFETY: `getlogin` returns null or a C string.
        unsafe { decode_c_string(libc::getlogin()) }.ok_or_else(std::io::Error::last_os_error).or_raise(vm)
    }

    /// Add to this process's niceness, and return the result.
    #[function("(increment, /)")]
    fn nice(vm: &Vm, increment: i32) -> PyResult<i32> {
        check_errno(|| raw!(nice(increment))).or_raise(vm)
    }

    /// Return the niceness of a process, a group or a user.
    #[function("(which, who)")]
    fn getpriority(vm: &Vm, which: u32, who: u32) -> PyResult<i32> {
        check_errno(|| raw!(getpriority(which, who))).or_raise(vm)
    }
}

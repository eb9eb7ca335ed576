//! Starting other programs.

use std::ffi::{CStr, c_char};
use std::io::{Error, Result};
use std::ptr::{null, null_mut};

use libc::{sched_param, sigset_t};

use super::{CStrings, Plain, Status, ToC, check, check_code, restore_default_action};

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// `None` stands for this process's own.
fn environment(variables: Option<&CStrings>) -> *const *const c_char {
    // SAFETY: only the thread that holds the GIL changes the environment.
    variables.map_or_else(|| unsafe { environ }, ToC::to_c)
}

/// Returns only if it fails.
pub fn execve(path: &CStr, arguments: &CStrings, variables: Option<&CStrings>) -> Error {
    // SAFETY: the path is a C string, and both arrays end with null.
    unsafe { libc::execve(path.as_ptr(), arguments.to_c(), environment(variables)) };
    Error::last_os_error()
}

/// Returns only if it fails.
pub fn fexecve(fd: i32, arguments: &CStrings, variables: &CStrings) -> Error {
    // SAFETY: both arrays end with null.
    unsafe { libc::fexecve(fd, arguments.to_c(), variables.to_c()) };
    Error::last_os_error()
}

/// What a process that `posix_spawn` makes does before it starts its program.
pub struct Plan {
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
}

macro_rules! steps {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) as $function:ident($field:ident);)*) => {$(
        pub fn $name(&mut self, $($parameter: $ty),*) -> Status {
            // SAFETY: the plan is initialized, and the call copies its arguments.
            check_code(unsafe { libc::$function(&mut self.$field, $($parameter.to_c()),*) })
        }
    )*};
}

impl Plan {
    pub fn new() -> Self {
        let mut plan = Self { actions: Plain::zeroed(), attributes: Plain::zeroed() };
        // SAFETY: the calls only write to the structs, which hold no pointer to themselves and so may move.
        unsafe {
            libc::posix_spawn_file_actions_init(&mut plan.actions);
            libc::posix_spawnattr_init(&mut plan.attributes);
        }
        plan
    }

    steps! {
        fn open(fd: i32, path: &CStr, flags: i32, mode: u32) as posix_spawn_file_actions_addopen(actions);
        fn close(fd: i32) as posix_spawn_file_actions_addclose(actions);
        fn duplicate(fd: i32, copy: i32) as posix_spawn_file_actions_adddup2(actions);
        fn set_flags(flags: i16) as posix_spawnattr_setflags(attributes);
        fn set_group(group: i32) as posix_spawnattr_setpgroup(attributes);
        fn set_mask(signals: &sigset_t) as posix_spawnattr_setsigmask(attributes);
        fn set_default_signals(signals: &sigset_t) as posix_spawnattr_setsigdefault(attributes);
        fn set_policy(policy: i32) as posix_spawnattr_setschedpolicy(attributes);
        fn set_parameters(parameters: &sched_param) as posix_spawnattr_setschedparam(attributes);
    }

    /// `searches` says whether to look for the program in PATH.
    pub fn spawn(
        &self,
        path: &CStr,
        searches: bool,
        arguments: &CStrings,
        variables: Option<&CStrings>,
    ) -> Result<i32> {
        let (mut pid, start) = (0, if searches { libc::posix_spawnp } else { libc::posix_spawn });
        let (arguments, variables) = (arguments.pointers.as_ptr().cast(), environment(variables).cast());
        // SAFETY: the path, the plan and both null-terminated arrays outlive the call.
        let code = unsafe { start(&mut pid, path.as_ptr(), &self.actions, &self.attributes, arguments, variables) };
        check_code(code).map(|()| pid)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: both were initialized, and are not used again.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut self.actions);
            libc::posix_spawnattr_destroy(&mut self.attributes);
        }
    }
}

/// Runs `child` in a new process that shares this one's memory. This thread waits until it starts a program or exits.
///
/// # Safety
/// `child` allocates nothing, takes no lock, changes no memory but its own stack, and needs less than 64 KiB of that.
pub unsafe fn vfork(child: &dyn Fn() -> i32) -> Result<i32> {
    const STACK_SIZE: usize = 64 << 10;
    extern "C" fn enter(shared: *mut libc::c_void) -> i32 {
        // SAFETY: this is the pair below, whose thread is suspended. The other pointers are to locals.
        unsafe {
            let (child, mask) = *shared.cast::<(&dyn Fn() -> i32, &sigset_t)>();
            // A handler of the parent's would act on the parent's memory.
            for signal in 1..=libc::SIGRTMAX() {
                let mut action = libc::sigaction::zeroed();
                if libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction > libc::SIG_IGN {
                    restore_default_action(signal);
                }
            }
            libc::sigprocmask(libc::SIG_SETMASK, mask, null_mut());
            child()
        }
    }
    let (mut all, mut mask) = (sigset_t::zeroed(), sigset_t::zeroed());
    libc::sigfillset(&mut all);
    libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
    let (mut stack, mut shared) = (Vec::<u128>::with_capacity(STACK_SIZE / 16), (child, &mask));
    let (top, flags) = (stack.spare_capacity_mut().as_mut_ptr_range().end, libc::CLONE_VM | libc::CLONE_VFORK);
    let pid = check(libc::clone(enter, top.cast(), flags | libc::SIGCHLD, (&raw mut shared).cast()));
    libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
    pid
}

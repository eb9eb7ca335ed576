//! `_posixsubprocess`.
//!
//! Unless there is a `preexec_fn`, the child allocates nothing and takes no lock before it runs its program. It can
//! therefore borrow the parent's memory until then, which saves copying the page tables of a large process.

use std::io::{self, Write};

use scoria_object::prelude::*;

use crate::arguments::{Encoded, Id, convert_all, encode_all};
use crate::sys::{self, CStrings};

use crate::posix::process::fork_with;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_posixsubprocess",
    doc: "Starting a child process, for the `subprocess` module.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

struct Child {
    arguments: CStrings,
    /// The paths to try, in order.
    executables: CStrings,
    environment: Option<CStrings>,
    directory: Option<Encoded>,
    /// What become standard input, output and error, or -1.
    streams: [i32; 3],
    /// The parent's ends of the pipes, or -1.
    parent_ends: [i32; 4],
    /// Where a failure is reported. It closes when the program starts.
    report: i32,
    /// In ascending order.
    kept: Vec<i32>,
    closes_others: bool,
    restores_signals: bool,
    starts_session: bool,
    process_group: i32,
    user: Option<Id>,
    group: Option<Id>,
    extra_groups: Option<Vec<u32>>,
    umask: i32,
}

impl Child {
    fn connect_streams(&self) -> io::Result<()> {
        self.kept.iter().filter(|&&fd| fd != self.report).try_for_each(|&fd| sys::set_inheritable(fd, true))?;
        self.parent_ends.iter().filter(|&&fd| fd != -1).try_for_each(|&fd| sys::close(fd))?;
        let mut sources = self.streams;
        // A source must not be overwritten before its turn.
        for (target, source) in (0..).zip(&mut sources).filter(|(target, source)| (0..*target).contains(&**source)) {
            *source = sys::duplicate(*source, target.max(3))?;
        }
        (0..).zip(sources).try_for_each(|(target, source)| match source {
            -1 => Ok(()),
            _ if source == target => sys::set_inheritable(source, true),
            _ => sys::dup2(source, target).map(drop),
        })
    }

    fn take_identity(&self) -> io::Result<()> {
        if self.umask >= 0 {
            sys::umask(self.umask as u32);
        }
        if self.restores_signals {
            [libc::SIGPIPE, libc::SIGXFSZ].into_iter().for_each(sys::restore_default_action);
        }
        if self.starts_session {
            sys::setsid()?;
        }
        if self.process_group >= 0 {
            sys::setpgid(0, self.process_group)?;
        }
        self.extra_groups.as_deref().map_or(Ok(()), sys::setgroups)?;
        self.group.map_or(Ok(()), |group| sys::setregid(group.0, group.0))?;
        self.user.map_or(Ok(()), |user| sys::setreuid(user.0, user.0))
    }

    /// Returns the most telling failure.
    fn execute(&self) -> io::Error {
        if self.closes_others {
            let gaps = self.kept.iter().filter(|&&fd| fd > 2);
            sys::close_range(
                gaps.fold(3, |first, &fd| {
                    sys::close_range(first, fd - 1);
                    fd.saturating_add(1)
                }),
                i32::MAX,
            );
        }
        let mut failure = io::Error::from_raw_os_error(libc::ENOENT);
        for executable in self.executables.iter() {
            let error = sys::execve(executable, &self.arguments, self.environment.as_ref());
            if matches!(failure.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR)) {
                failure = error;
            }
        }
        failure
    }

    /// Starts the program, or reports why not in the form that `subprocess` parses.
    fn run(&self, prepare: impl FnOnce() -> bool) -> ! {
        let change_directory = || self.directory.as_deref().map_or(Ok(()), sys::chdir);
        let set_up = (self.connect_streams().map_err(|error| (error, "noexec")))
            .and_then(|()| change_directory().map_err(|error| (error, "noexec:chdir")))
            .and_then(|_| self.take_identity().map_err(|error| (error, "noexec")));
        let failure = set_up.err().or_else(|| prepare().then(|| (self.execute(), "")));
        let mut message = io::Cursor::new([0; 64]);
        let _ = match failure {
            Some((error, stage)) => write!(message, "OSError:{:x}:{stage}", error.raw_os_error().unwrap_or_default()),
            None => write!(message, "SubprocessError:0:Exception occurred in preexec_fn."),
        };
        _ = sys::write(self.report, &message.get_ref()[..message.position() as usize]);
        sys::exit(255)
    }

    /// Like `fork` and `run`, but the child shares this memory.
    #[expect(unsafe_code)]
    fn spawn(&self) -> io::Result<i32> {
        // SAFETY: `run` makes only system calls, on what `self` has prepared.
        unsafe { sys::vfork(&|| self.run(|| true)) }
    }
}

#[methods]
mod functions {
    /// Start a program in a child process, and return its id. A failure in the child is written to `errpipe_write`.
    #[function(
        "(args, executable_list, close_fds, pass_fds, cwd, env, p2cread, p2cwrite, c2pread, c2pwrite, errread, errwrite, \
        errpipe_read, errpipe_write, restore_signals, call_setsid, pgid_to_set, gid, extra_groups, uid, child_umask, preexec_fn, /)"
    )]
    fn fork_exec(
        vm: &Vm,
        arguments: Option<&Value>,
        executables: &Value,
        closes_others: bool,
        kept: Ref<Tuple>,
        directory: Option<Encoded>,
        environment: Option<&Value>,
        input: i32,
        parent_input: i32,
        parent_output: i32,
        output: i32,
        parent_errors: i32,
        errors: i32,
        parent_report: i32,
        report: i32,
        restores_signals: bool,
        starts_session: bool,
        process_group: i32,
        group: Option<Id>,
        extra_groups: Option<Ref<List>>,
        user: Option<Id>,
        umask: i32,
        prepare: Option<&Value>,
    ) -> PyResult<i32> {
        vm.audit("_posixsubprocess.fork_exec", || tuple![executables, arguments, environment])?;
        if closes_others && report < 3 {
            return raise!(vm, ValueError, "errpipe_write must be >= 3");
        }
        let kept: Option<Vec<i32>> = kept.iter().map(|fd| fd.as_i64()?.try_into().ok().filter(|&fd| fd >= 0)).collect();
        let Some(kept) = kept.filter(|kept| kept.is_sorted_by(|first, second| first < second)) else {
            return raise!(vm, ValueError, "bad value(s) in fds_to_keep");
        };
        let extra_groups = extra_groups
            .map(|groups| convert_all::<Id>(vm, groups.value()))
            .transpose()
            .catch(vm, &exc::OverflowError)?;
        let child = Child {
            arguments: arguments.map_or(Ok(CStrings::from_iter([])), |arguments| encode_all(vm, arguments))?,
            executables: encode_all(vm, executables)?,
            environment: environment.map(|entries| encode_all(vm, entries)).transpose()?,
            extra_groups: extra_groups
                .ok_or_else(|| vm.error(&exc::ValueError, "invalid group id"))?
                .map(|groups| groups.iter().map(|group| group.0).collect()),
            streams: [input, output, errors],
            parent_ends: [parent_input, parent_output, parent_errors, parent_report],
            directory,
            report,
            kept,
            closes_others,
            restores_signals,
            starts_session,
            process_group,
            user,
            group,
            umask,
        };
        let pid = match prepare {
            Some(_) if scoria_object::RUNTIME.finalizing.get() => {
                return raise!(vm, PythonFinalizationError, "preexec_fn not supported at interpreter shutdown");
            }
            Some(_) => fork_with(vm, sys::fork)?,
            // The C library changes the identity of every thread that it sees in memory, which would be the parent's.
            None if user.or(group).is_some() || child.extra_groups.is_some() => sys::fork().or_raise(vm)?,
            // With the GIL, which keeps other threads from changing the environment that the child reads.
            None => child.spawn().or_raise(vm)?,
        };
        if pid == 0 {
            child.run(|| prepare.is_none_or(|prepare| vm.call(prepare, &[]).is_ok()));
        }
        Ok(pid)
    }
}

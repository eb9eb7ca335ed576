//! `syslog`.

use scoria_builtins_text::codecs::c_string;
use scoria_object::prelude::*;

use crate::arguments::convert;
use crate::constants::add_constants;
use crate::sys;

pub static MODULE: ModuleDef = ModuleDef {
    name: "syslog",
    doc: "Messages to the system's log.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        let constants = constants!(
            LOG_EMERG LOG_ALERT LOG_CRIT LOG_ERR LOG_WARNING LOG_NOTICE LOG_INFO LOG_DEBUG LOG_PID LOG_CONS LOG_NDELAY
            LOG_ODELAY LOG_NOWAIT LOG_PERROR LOG_KERN LOG_USER LOG_MAIL LOG_DAEMON LOG_AUTH LOG_AUTHPRIV LOG_LPR LOG_FTP
            LOG_SYSLOG LOG_CRON LOG_UUCP LOG_NEWS LOG_LOCAL0 LOG_LOCAL1 LOG_LOCAL2 LOG_LOCAL3 LOG_LOCAL4 LOG_LOCAL5
            LOG_LOCAL6 LOG_LOCAL7
        );
        add_constants(module, constants);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

static IS_OPEN: Global<Cell<bool>> = Global::new(Cell::new(false));

/// The last part of `sys.argv[0]`.
fn program_name(vm: &Vm) -> Option<String> {
    let first = vm.sys_attribute(intern!("argv"))?.downcast::<List>()?.get(0)?;
    first.downcast::<Str>()?.as_str()?.rsplit('/').next().filter(|name| !name.is_empty()).map(str::to_owned)
}

#[methods]
#[allow(non_snake_case)]
mod functions {
    /// Set the name, the options and the facility of later messages.
    #[function("(ident=<unrepresentable>, logoption=0, facility=8)")]
    fn openlog(vm: &Vm, name: Option<&str>, options: i32, facility: i32) -> PyResult<()> {
        let program = program_name(vm);
        let name = name.or(program.as_deref());
        vm.audit("syslog.openlog", || tuple![name, options, facility])?;
        sys::openlog(name.map(|name| c_string(vm, name)).transpose()?, options, facility);
        IS_OPEN.set(true);
        Ok(())
    }

    /// Log a message: `syslog([priority,] message)`.
    #[function("(*args)")]
    fn syslog(vm: &Vm, arguments: &[Value]) -> PyResult<()> {
        let (priority, message) = match arguments {
            [message] => (libc::LOG_INFO, message),
            [priority, message] => (convert(vm, priority)?, message),
            _ => return raise!(vm, TypeError, "syslog.syslog requires 1 to 2 arguments"),
        };
        let text = c_string(vm, convert::<&str>(vm, message)?)?;
        vm.audit("syslog.syslog", || tuple![priority, message])?;
        if !IS_OPEN.get() {
            openlog(vm, None, 0, libc::LOG_USER)?;
        }
        vm.allow_threads(|| sys::syslog(priority, &text));
        Ok(())
    }

    /// Close the log, and forget what `openlog` set.
    #[function]
    fn closelog(vm: &Vm) -> PyResult<()> {
        vm.audit("syslog.closelog", Tuple::empty)?;
        sys::closelog();

        IS_OPEN.set(false);
        Ok(())
    }

    /// Choose which priorities are logged, and return the previous mask. Zero changes nothing.
    #[function("(maskpri, /)")]
    fn setlogmask(vm: &Vm, mask: i32) -> PyResult<i32> {
        vm.audit("syslog.setlogmask", || tuple![mask]).map(|()| sys::setlogmask(mask))
    }

    /// Return the mask of one priority.
    #[function("(pri, /)")]
    fn LOG_MASK(priority: i32) -> i32 {
        1_i32.wrapping_shl(priority as u32)
    }

    /// Return the mask of all priorities up to this one.
    #[function("(pri, /)")]
    fn LOG_UPTO(priority: i32) -> i32 {
        LOG_MASK(priority.wrapping_add(1)).wrapping_sub(1)
    }
}

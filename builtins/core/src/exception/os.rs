//! `OSError`.

use scoria_object::exc::OsFailure;
use scoria_object::prelude::*;

use super::{describe, members, reduction};
use crate::ascii;

pub fn install() {
    exc::OSError.extend(&os_error::TABLE);
    exc::OSError.extend(members!(OsFailure: errno, strerror, filename, filename2));
}

fn class_for(errno: i32) -> &'static Type {
    match errno {
        libc::EAGAIN | libc::EALREADY | libc::EINPROGRESS => &exc::BlockingIOError,
        libc::EPIPE | libc::ESHUTDOWN => &exc::BrokenPipeError,
        libc::ECHILD => &exc::ChildProcessError,
        libc::ECONNABORTED => &exc::ConnectionAbortedError,
        libc::ECONNREFUSED => &exc::ConnectionRefusedError,
        libc::ECONNRESET => &exc::ConnectionResetError,
        libc::EEXIST => &exc::FileExistsError,
        libc::ENOENT => &exc::FileNotFoundError,
        libc::EISDIR => &exc::IsADirectoryError,
        libc::ENOTDIR => &exc::NotADirectoryError,
        libc::EINTR => &exc::InterruptedError,
        libc::EACCES | libc::EPERM => &exc::PermissionError,
        libc::ESRCH => &exc::ProcessLookupError,
        libc::ETIMEDOUT => &exc::TimeoutError,
        _ => &exc::OSError,
    }
}

/// A subclass that overrides only `__init__` may take other arguments, so `__new__` must leave them alone.
fn fills_in_init(class: &Type) -> bool {
    !class.shares_slot(&exc::OSError, slots::INIT) && class.shares_slot(&exc::OSError, slots::NEW)
}

fn fill(vm: &Vm, this: &OsFailure, args: Args<'_>) -> PyResult<()> {
    vm.ensure_room(size_of_val(args.positional()))?;
    super::initialize(vm, &this.base, args)?;
    let ([errno, message, rest @ ..], ..=5) = (args.positional(), args.len()) else { return Ok(()) };
    this.errno.set(errno.clone());
    this.strerror.set(message.clone());
    let Some(third) = rest.first().and_then(Value::non_none) else { return Ok(()) };
    if this.header().class().is(&exc::BlockingIOError)
        && (third.class().slot(slots::INDEX).is_some() || third.is_a::<Float>())
    {
        return os_error::set_characters_written(vm, this, Some(third));
    }
    this.filename.set(third.clone());
    this.filename2.set(rest.get(2).and_then(Value::non_none).cloned());
    this.base.args.set(Tuple::from_slice(&args[..2]));
    Ok(())
}

#[methods]
mod os_error {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult<Ref<OsFailure>> {
        let errno =
            args.first().filter(|_| class.is(&exc::OSError) && (2..=5).contains(&args.len())).and_then(Value::as_i64);
        let class = errno.and_then(|errno| i32::try_from(errno).ok()).map_or(class, |errno| class_for(errno));
        let this = OsFailure::default().create_as(class);
        if !fills_in_init(class) {
            fill(vm, &this, args)?;
        }
        Ok(this)
    }

    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, this: &OsFailure, args: Args<'_>) -> PyResult<()> {
        if fills_in_init(this.header().class()) { fill(vm, this, args) } else { Ok(()) }
    }

    #[slot]
    fn __str__(vm: &Vm, this: &OsFailure) -> PyResult {
        if !(this.filename.is_set() || this.errno.is_set() && this.strerror.is_set()) {
            return describe(vm, &this.base).map(Value::from);
        }
        let (errno, message) = (vm.str(&this.errno.get_or_none())?, vm.str(&this.strerror.get_or_none())?);
        let mut text = TextBuf::concat([ascii("[Errno "), errno.text(), ascii("] "), message.text()]);
        for (separator, path) in [(": ", &this.filename), (" -> ", &this.filename2)] {
            let Some(path) = path.get() else { break };
            text.push_str(separator);
            vm.push_repr(&mut text, &path)?;
        }
        text.try_into_value(vm)
    }

    #[method]
    fn __reduce__(this: &OsFailure) -> Ref<Tuple> {
        let mut args = this.base.args().to_vec();
        if let Some(filename) = this.filename.get().filter(|_| args.len() == 2) {
            args.push(filename);
            args.extend(this.filename2.get().into_iter().flat_map(|second| [Value::none(), second]));
        }
        reduction(&this.base, Tuple::from_vec(args), this.header().existing_dict())
    }

    #[getter]
    fn characters_written(vm: &Vm, this: &OsFailure) -> PyResult {
        this.written.get().ok_or_else(|| vm.error(&exc::AttributeError, "characters_written"))
    }

    #[setter]
    pub fn set_characters_written(vm: &Vm, this: &OsFailure, count: Option<&Value>) -> PyResult<()> {
        let count = match count {
            Some(count) => vm.to_index(count, &exc::ValueError)?,
            None => characters_written(vm, this).map(|_| -1)?,
        };
        this.written.set((count != -1).then(|| count.into_value()));
        Ok(())
    }
}

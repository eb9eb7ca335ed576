//! The functions of `sys`.

use std::time::Duration;

use scoria_interp::{Frame, frames};
use scoria_object::prelude::*;
use scoria_object::{RUNTIME, StructSequence, heap, struct_sequence, thread};

pub use jit::TABLE as JIT;
pub use table::TABLE;

static ASYNC_GENERATOR_HOOKS: StructSequence = struct_sequence!(
    c"asyncgen_hooks",
    "What is called when an asynchronous generator starts and when it is dropped.",
    ["firstiter", "finalizer"]
);

static AUDIT_HOOKS: Global<RefCell<Vec<Value>>> = Global::new(RefCell::new(Vec::new()));
static DLOPEN_FLAGS: Global<Cell<i32>> = Global::new(Cell::new(libc::RTLD_NOW));

fn call_audit_hooks(vm: &Vm, event: &str, arguments: &[Value]) -> PyResult<()> {
    let (hooks, arguments) = (AUDIT_HOOKS.borrow().clone(), tuple![event, Tuple::from_slice(arguments)]);
    hooks.iter().try_for_each(|hook| {
        let is_visible = !vm.is_monitored()
            || scoria_interp::monitor::unseen(vm, || {
                vm.lookup_attr(hook, intern!("__cantrace__"))?.map_or(Ok(false), |flag| vm.truth(&flag))
            })?;
        let call = || vm.call(hook, &arguments).map(drop);
        if is_visible { call() } else { scoria_interp::monitor::unseen(vm, call) }
    })
}

fn by_thread(vm: &Vm, value: impl Fn(&Vm) -> Option<Value>) -> PyResult<Ref<Dict>> {
    let dict = Dict::new();
    for thread in thread::threads() {
        value(thread).map(|value| dict.set(vm, &thread.ident.get().into_value(), value)).transpose()?;
    }
    Ok(dict)
}

#[methods]
mod jit {
    #[function("()")]
    #[function("()", name = "is_enabled")]
    #[function("()", name = "is_active")]
    fn is_available() -> bool {
        false
    }
}

#[methods]
mod table {
    /// End the program by raising `SystemExit(status)`.
    #[function("(status=None, /)")]
    fn exit(vm: &Vm, status: Option<&Value>) -> PyResult<()> {
        let arguments =
            status.map_or(&[][..], |status| status.downcast().map_or(std::slice::from_ref(status), Tuple::as_slice));
        Err(vm.error_with(&exc::SystemExit, arguments))
    }

    /// Return the exception being handled, or `None`.
    #[function("()")]
    fn exception(vm: &Vm) -> Option<Ref<BaseException>> {
        vm.handled_exception()
    }

    /// Return the class, value and traceback of the exception being handled, or three `None`s.
    #[function("()")]
    fn exc_info(vm: &Vm) -> Ref<Tuple> {
        Tuple::new(
            vm.handled_exception().map(|exception| crate::report::exception_triple(&exception)).unwrap_or_default(),
        )
    }

    /// Return the frame `depth` calls up from the caller's.
    #[function("(depth=0, /)")]
    fn _getframe(vm: &Vm, depth: i32) -> PyResult<Ref<Frame>> {
        let Some(frame) = frames::frame_at(vm, depth.max(0) as usize) else {
            return raise!(vm, ValueError, "call stack is not deep enough");
        };
        vm.audit("sys._getframe", || tuple![frame.to_value()])?;
        Ok(frame)
    }

    /// Return the name of the module of the function `depth` calls up, or `None`.
    #[function("(depth=0)")]
    fn _getframemodulename(vm: &Vm, depth: i32) -> PyResult<Option<Value>> {
        vm.audit("sys._getframemodulename", || tuple![depth])?;
        Ok(frames::call_stack(vm).nth(depth.max(0) as usize).and_then(|site| site.globals.get_str(intern!("__name__"))))
    }

    /// Return the innermost frame of each thread, by its identifier.
    #[function("()")]
    fn _current_frames(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.audit("sys._current_frames", Tuple::empty)?;
        by_thread(vm, |thread| frames::frame_at(thread, 0).map(Value::from))
    }

    /// Return the exception that each thread is handling, by its identifier.
    #[function("()")]
    fn _current_exceptions(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.audit("sys._current_exceptions", Tuple::empty)?;
        by_thread(vm, |thread| Some(thread.handled_exception().into_value()))
    }

    /// Return the one shared string that equals `string`.
    #[function("(string, /)")]
    fn intern(vm: &Vm, string: &Str) -> PyResult<Ref<Str>> {
        if string.is_exact() { Ok(string.interned()) } else { raise!(vm, TypeError, "can't intern subclass of string") }
    }

    #[function("(string, /)")]
    fn _is_interned(string: &Str) -> bool {
        string.is_interned()
    }

    #[function("(op, /)")]
    fn _is_immortal(value: &Value) -> bool {
        value.as_object().is_none_or(Object::is_immortal)
    }

    /// Return the number of references to an object.
    #[function("(object, /)")]
    fn getrefcount(value: &Value) -> u32 {
        value.as_object().map_or(Object::IMMORTAL_COUNT, Object::count)
    }

    /// Return the bytes that an object takes, without what it refers to.
    #[function("(object, default=<unrepresentable>)")]
    fn getsizeof(vm: &Vm, value: &Value, default: Option<&Value>) -> PyResult {
        let size = vm.call_special(value, intern!("__sizeof__"), &[]).and_then(|size| match size {
            Some(size) if size.is_a::<Int>() => vm.to_integer::<isize>(&size, "ssize_t"),
            Some(_) => raise!(vm, TypeError, "an integer is required"),
            None => raise!(vm, TypeError, "Type {} doesn't define __sizeof__", value.type_name()),
        });
        match (size, default) {
            (Err(_), Some(default)) if vm.error_is(&exc::TypeError) => {
                vm.clear_error();
                Ok(default.clone())
            }
            (Ok(..0), _) => raise!(vm, ValueError, "__sizeof__() should return >= 0"),
            (size, _) => Ok((size? as usize + heap::prefix_size(value.class().flags())).into_value()),
        }
    }

    #[function("()")]
    fn getrecursionlimit() -> usize {
        RUNTIME.recursion_limit()
    }

    /// Set how deep Python calls may nest before `RecursionError`.
    #[function("(limit, /)")]
    fn setrecursionlimit(vm: &Vm, limit: i32) -> PyResult<()> {
        match (usize::try_from(limit), vm.call_depth()) {
            (Err(_) | Ok(0), _) => return raise!(vm, ValueError, "recursion limit must be greater or equal than 1"),
            (Ok(limit), depth) if limit > depth => RUNTIME.set_recursion_limit(limit),
            (_, depth) => {
                return raise!(
                    vm,
                    RecursionError,
                    "cannot set the recursion limit to {limit} at the recursion depth {depth}: the limit is too low"
                );
            }
        }
        Ok(())
    }

    #[function("()")]
    fn getswitchinterval() -> f64 {
        thread::switch_interval().as_secs_f64()
    }

    /// Set how many seconds a thread may run while another waits.
    #[function("(interval, /)")]
    fn setswitchinterval(vm: &Vm, interval: f64) -> PyResult<()> {
        if interval <= 0.0 {
            return raise!(vm, ValueError, "switch interval must be strictly positive");
        }
        thread::set_switch_interval(Duration::from_micros((interval * 1e6).clamp(1.0, 1e15) as u64));
        Ok(())
    }

    #[function("()")]
    fn get_int_max_str_digits() -> usize {
        RUNTIME.int_max_str_digits.get()
    }

    /// Limit the digits in conversions between `int` and decimal text. Zero lifts the limit.
    #[function("(maxdigits)")]
    fn set_int_max_str_digits(vm: &Vm, digits: i32) -> PyResult<()> {
        if digits != 0 && digits < 640 {
            return raise!(vm, ValueError, "maxdigits must be >= 640 or 0");
        }
        RUNTIME.int_max_str_digits.set(digits as usize);
        Ok(())
    }

    #[function("()")]
    #[function("()", name = "getfilesystemencoding")]
    fn getdefaultencoding() -> &'static str {
        "utf-8"
    }

    #[function("()")]
    fn getfilesystemencodeerrors() -> &'static str {
        "surrogateescape"
    }

    #[function("()")]
    fn getdlopenflags() -> i32 {
        DLOPEN_FLAGS.get()
    }

    #[function("(flags, /)")]
    fn setdlopenflags(flags: i32) {
        DLOPEN_FLAGS.set(flags);
    }

    #[function("()")]
    fn is_finalizing() -> bool {
        RUNTIME.finalizing.get()
    }

    /// Call `hook(event, args)` for every auditing event from now on.
    #[function("(hook)")]
    fn addaudithook(vm: &Vm, hook: &Value) -> PyResult<()> {
        if vm.audit("sys.addaudithook", Tuple::empty).catch(vm, &exc::Exception)?.is_some() {
            AUDIT_HOOKS.borrow_mut().push(hook.clone());
            scoria_object::HOOKS.audit.install(call_audit_hooks);
        }
        Ok(())
    }

    /// Pass an event to the auditing hooks.
    #[function("(event, /, *args)", name = "audit")]
    fn audit_event(vm: &Vm, event: &str, arguments: &[Value]) -> PyResult<()> {
        vm.audit(event, || Tuple::from_slice(arguments))
    }

    #[function("()")]
    fn get_asyncgen_hooks(vm: &Vm) -> Value {
        ASYNC_GENERATOR_HOOKS.create([vm.async_gen_first_iter.get_or_none(), vm.async_gen_finalizer.get_or_none()])
    }

    /// Set what this thread calls when an asynchronous generator starts, and when one is dropped unfinished.
    #[function("(firstiter=<unrepresentable>, finalizer=<unrepresentable>)")]
    fn set_asyncgen_hooks(vm: &Vm, first_iter: Option<&Value>, finalizer: Option<&Value>) -> PyResult<()> {
        let hooks =
            [("finalizer", finalizer, &vm.async_gen_finalizer), ("firstiter", first_iter, &vm.async_gen_first_iter)];
        for (name, hook, _) in hooks {
            if let Some(hook) = hook.filter(|hook| !hook.is_none() && !hook.is_callable()) {
                return raise!(vm, TypeError, "callable {name} expected, got {}", hook.type_name());
            }
        }
        for (name, hook, field) in hooks {
            if let Some(hook) = hook {
                vm.audit(&format!("sys.set_asyncgen_hook_{name}"), Tuple::empty)?;
                field.set(hook.non_none().cloned());
            }
        }
        Ok(())
    }

    #[function("()")]
    fn get_coroutine_origin_tracking_depth(vm: &Vm) -> usize {
        vm.coroutine_origin_depth.get()
    }

    /// Make new coroutines of this thread record that many frames in `cr_origin`.
    #[function("(depth)")]
    fn set_coroutine_origin_tracking_depth(vm: &Vm, depth: i32) -> PyResult<()> {
        usize::try_from(depth)
            .map(|depth| vm.coroutine_origin_depth.set(depth))
            .or_else(|_| raise!(vm, ValueError, "depth must be >= 0"))
    }

    /// Run the plain interactive prompt.
    #[function("()")]
    fn _baserepl(vm: &Vm) -> PyResult {
        vm.call(&vm.import_from("_scoria_repl", "basic")?, &[])
    }

    /// The caches hold no references that a program could notice, so there is nothing to clear.
    #[function("()")]
    fn _clear_internal_caches() {}

    #[function("()")]
    fn _clear_type_cache(vm: &Vm) -> PyResult<()> {
        let message = "sys._clear_type_cache() is deprecated and scheduled for removal in a future version. Use sys._clear_internal_caches() instead.";
        vm.warn(&exc::DeprecationWarning, message, 1)
    }

    /// Remove the `__dict__` and `__weakref__` descriptors, which keep a discarded class alive.
    #[function("(type, /)")]
    fn _clear_type_descriptors(vm: &Vm, class: &Type) -> PyResult<()> {
        if class.has_flag(flags::IMMUTABLETYPE) {
            return raise!(vm, TypeError, "argument is immutable");
        }
        drop([intern!("__dict__"), intern!("__weakref__")].map(|name| class.dict().remove_str(name)));
        class.modified();
        Ok(())
    }

    #[function("()")]
    fn _get_cpu_count_config() -> i64 {
        crate::config::Config::get().cpu_count.map_or(-1, i64::from)
    }

    #[function("()")]
    fn _is_gil_enabled() -> bool {
        true
    }

    #[function("()")]
    fn is_stack_trampoline_active() -> bool {
        false
    }

    #[function("(backend, /)")]
    fn activate_stack_trampoline(vm: &Vm, _backend: &str) -> PyResult<()> {
        raise!(vm, ValueError, "perf trampoline not available")
    }

    #[function("()")]
    fn deactivate_stack_trampoline() {}

    /// Return the number of blocks of up to 512 bytes that objects are using.
    #[function("()")]
    fn getallocatedblocks() -> usize {
        scoria_object::heap::alloc::small_blocks_in_use()
    }
}

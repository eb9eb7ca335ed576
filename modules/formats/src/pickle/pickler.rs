//! `Pickler`, `dump` and `dumps`.

use scoria_object::prelude::*;
use scoria_object::{BuiltinFunction, Visitor};

use super::common::{Busy, get_with_hook, set_with_hook};
use super::output::Output;
use super::save::Saver;
use super::{HIGHEST_PROTOCOL, cannot_pickle};

/// The number given to each object that has been written, by its address. Holding the object keeps the address its own.
#[derive(Default, Clone)]
pub struct Memo(pub foldhash::HashMap<u64, (usize, Value)>);

impl Trace for Memo {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.0.values().for_each(|(_, object)| visitor.visit(object));
    }
}

#[derive(Default, Clone, Trace)]
pub struct Options {
    pub protocol: u8,
    pub fix_imports: bool,
    pub buffer_callback: Option<Value>,
    pub write: Option<Value>,
}

impl Options {
    fn new(
        vm: &Vm,
        file: Option<&Value>,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Value>,
    ) -> PyResult<Self> {
        let protocol = match protocol {
            None | Some(..0) => HIGHEST_PROTOCOL,
            Some(protocol) if protocol <= HIGHEST_PROTOCOL.into() => protocol as u8,
            Some(_) => return raise!(vm, ValueError, "pickle protocol must be <= {HIGHEST_PROTOCOL}"),
        };
        if buffer_callback.is_some() && protocol < 5 {
            return raise!(vm, ValueError, "buffer_callback needs protocol >= 5");
        }
        let method = |file| {
            vm.lookup_attr(file, intern!("write"))?
                .ok_or_else(|| vm.error(&exc::TypeError, "file must have a 'write' attribute"))
        };
        Ok(Self {
            protocol,
            fix_imports: fix_imports && protocol < 3,
            buffer_callback,
            write: file.map(method).transpose()?,
        })
    }

    fn saver<'a>(self, vm: &'a Vm, memo: &'a RefCell<Memo>) -> Saver<'a> {
        let out = Output::new(self.write.clone());
        Saver {
            vm,
            out,
            memo,
            options: self,
            fast: false,
            persistent_id: None,
            reducer_override: None,
            dispatch_table: None,
        }
    }
}

/// Writes pickles to a binary file. Objects that it has written before are written as references.
#[class(name = "_pickle.Pickler", subclassable, methods(pickler_methods))]
#[derive(Default)]
pub struct Pickler {
    head: Object,
    options: RefCell<Option<Options>>,
    /// Never borrowed while Python runs.
    memo: RefCell<Memo>,
    busy: Busy,
    #[member]
    fast: Cell<i32>,
    dispatch_table: OptField,
    /// Assigned on the instance, in place of the method.
    persistent_id: OptField,
}

#[methods]
mod pickler_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Pickler> {
        Pickler::default().create_as(class)
    }

    #[init("(file, protocol=None, fix_imports=True, buffer_callback=None)")]
    fn init(
        vm: &Vm,
        pickler: &Pickler,
        file: &Value,
        protocol: Option<i64>,
        fix_imports: bool,
        callback: Option<Value>,
    ) -> PyResult<()> {
        pickler.busy.during(vm, "Pickler", || {
            clear_memo(pickler);
            pickler.options.replace(Some(Options::new(vm, Some(file), protocol, fix_imports, callback)?));
            Ok(())
        })
    }

    /// Write the pickle of an object.
    #[method("(obj, /)")]
    fn dump(vm: &Vm, pickler: &Pickler, object: &Value) -> PyResult<()> {
        let Some(options) = pickler.options.borrow().clone() else {
            return cannot_pickle(
                vm,
                format_args!("Pickler.__init__() was not called by {}.__init__()", pickler.head.class().name()),
            );
        };
        let hook = |name| vm.lookup_attr(&pickler.as_value(), name);
        let is_default =
            |hook: &Value| hook.downcast::<BuiltinFunction>().is_some_and(|hook| hook.receiver.is(&pickler.as_value()));
        let persistent_id = hook(intern!("persistent_id"))?.filter(|hook| !is_default(hook));
        let (reducer_override, dispatch_table) = (hook(intern!("reducer_override"))?, hook(intern!("dispatch_table"))?);
        let fast = pickler.fast.get() != 0;
        let saver = Saver { fast, persistent_id, reducer_override, dispatch_table, ..options.saver(vm, &pickler.memo) };
        pickler.busy.during(vm, "Pickler", || saver.dump(object).map(drop))
    }

    /// Forget which objects have been written.
    #[method]
    pub fn clear_memo(pickler: &Pickler) {
        pickler.memo.take();
    }

    /// Return None. A subclass may return an ID to be written in place of the object.
    #[method("(obj, /)")]
    fn persistent_id(_: &Pickler, _: &Value) {}

    #[slot]
    fn __getattribute__(vm: &Vm, pickler: &Pickler, name: &Str) -> PyResult {
        get_with_hook(vm, &pickler.as_value(), name, "persistent_id", &pickler.persistent_id)
    }

    #[slot]
    fn __setattr__(vm: &Vm, pickler: &Pickler, name: &Str, value: Option<&Value>) -> PyResult<()> {
        set_with_hook(vm, &pickler.as_value(), name, value, "persistent_id", &pickler.persistent_id)
    }

    /// Reduction functions by class, in place of `copyreg.dispatch_table`.
    #[getter]
    fn dispatch_table(vm: &Vm, pickler: &Pickler) -> PyResult {
        pickler.dispatch_table.get().ok_or_else(|| vm.no_attribute(&pickler.as_value(), intern!("dispatch_table")))
    }

    #[setter]
    fn set_dispatch_table(pickler: &Pickler, table: Option<&Value>) {
        pickler.dispatch_table.set(table.cloned());
    }

    /// 1 if the protocol is binary.
    #[getter]
    fn bin(pickler: &Pickler) -> i32 {
        pickler.options.borrow().as_ref().is_some_and(|options| options.protocol > 0).into()
    }

    /// The objects that have been written.
    #[getter]
    fn memo(pickler: Ref<Pickler>) -> Ref<MemoProxy> {
        MemoProxy { head: Object::NEW, pickler }.create()
    }

    #[setter]
    fn set_memo(vm: &Vm, pickler: &Pickler, source: &Value) -> PyResult<()> {
        let entry = |entry: Value| match entry.downcast::<Tuple>().map(Tuple::as_slice) {
            Some([number, object]) => Ok((object.word(), (vm.to_integer(number, "size_t")?, object.clone()))),
            _ => raise!(vm, TypeError, "'memo' values must be 2-item tuples"),
        };
        let memo = match (source.downcast::<MemoProxy>(), source.downcast::<Dict>()) {
            (Some(proxy), _) => proxy.pickler.memo.borrow().clone(),
            (_, Some(dict)) => Memo(dict.values().map(entry).collect::<PyResult<_>>()?),
            _ => {
                return raise!(
                    vm,
                    TypeError,
                    "'memo' attribute must be a PicklerMemoProxy object or dict, not {}",
                    source.type_name()
                );
            }
        };
        pickler.memo.replace(memo);
        Ok(())
    }
}

#[class(name = "_pickle.PicklerMemoProxy", methods(memo_methods))]
struct MemoProxy {
    head: Object,
    pickler: Ref<Pickler>,
}

#[methods]
mod memo_methods {
    #[method]
    fn clear(proxy: &MemoProxy) {
        pickler_methods::clear_memo(&proxy.pickler);
    }

    #[method]
    fn copy(vm: &Vm, proxy: &MemoProxy) -> PyResult<Ref<Dict>> {
        let copy = Dict::new();
        proxy
            .pickler
            .memo
            .borrow()
            .0
            .iter()
            .try_for_each(|(id, (number, object))| copy.set(vm, &id.into_value(), (*number, object).into_value()))?;
        Ok(copy)
    }
}

/// Growing a memo costs more than filling it, so the last one's table is kept, unless it is large.
fn dump_once(vm: &Vm, options: Options, object: &Value) -> PyResult<Vec<u8>> {
    static SPARE: Global<Cell<Option<Memo>>> = Global::new(Cell::new(None));
    let memo = RefCell::new(SPARE.take().unwrap_or_default());
    let (pickle, mut memo) = (options.saver(vm, &memo).dump(object), memo.take());
    // Emptying a table takes time for its whole size.
    if memo.0.capacity() <= (16 * memo.0.len()).clamp(128, 4096) {
        memo.0.clear();
        SPARE.set(Some(memo));
    }
    pickle
}

#[methods]
pub mod functions {
    /// Write the pickle of an object to a binary file.
    #[function("(obj, file, protocol=None, *, fix_imports=True, buffer_callback=None)")]
    fn dump(
        vm: &Vm,
        object: &Value,
        file: &Value,
        protocol: Option<i64>,
        fix_imports: bool,
        callback: Option<Value>,
    ) -> PyResult<()> {
        dump_once(vm, Options::new(vm, Some(file), protocol, fix_imports, callback)?, object).map(drop)
    }

    /// Return the pickle of an object.
    #[function("(obj, protocol=None, *, fix_imports=True, buffer_callback=None)")]
    fn dumps(
        vm: &Vm,
        object: &Value,
        protocol: Option<i64>,
        fix_imports: bool,
        callback: Option<Value>,
    ) -> PyResult<Vec<u8>> {
        dump_once(vm, Options::new(vm, None, protocol, fix_imports, callback)?, object)
    }
}

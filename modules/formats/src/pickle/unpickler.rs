//! `Unpickler`, `load` and `loads`.

use std::collections::HashMap;

use scoria_object::prelude::*;
use scoria_object::{Buffer, Visitor};

use super::common::{Busy, get_with_hook, set_with_hook};
use super::input::{File, Input};
use super::load::Loader;
use super::{cannot_unpickle, dotted_path, follow, import, translate};

/// Objects by number. Picklers count up from zero, but any number is allowed, and must not cost memory.
#[derive(Default, Clone)]
pub struct Memo {
    dense: Vec<Value>,
    sparse: HashMap<usize, Value>,
}

impl Memo {
    pub fn len(&self) -> usize {
        self.dense.len() + self.sparse.len()
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<Value> {
        self.dense.get(number).or_else(|| self.sparse.get(&number)).cloned()
    }

    /// Returns what it replaces, to be released once the memo is no longer borrowed.
    #[inline]
    pub fn put(&mut self, vm: &Vm, number: usize, object: Value) -> PyResult<Option<Value>> {
        if number == self.dense.len() && self.sparse.is_empty() {
            return self.dense.try_push(vm, object).map(|()| None);
        }
        if let Some(slot) = self.dense.get_mut(number) {
            return Ok(Some(std::mem::replace(slot, object)));
        }
        self.sparse.try_reserve(1).or_raise(vm).map(|()| self.sparse.insert(number, object))
    }

    fn entries(&self) -> impl Iterator<Item = (usize, &Value)> {
        self.dense.iter().enumerate().chain(self.sparse.iter().map(|(&number, object)| (number, object)))
    }
}

impl Trace for Memo {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.entries().for_each(|(_, object)| visitor.visit(object));
    }
}

#[derive(Clone, Trace)]
pub struct Options {
    file: Option<File>,
    pub fix_imports: bool,
    /// How to decode Python 2's strings.
    pub encoding: Ref<Str>,
    pub errors: Ref<Str>,
    pub buffers: Option<Value>,
}

impl Options {
    fn new(
        vm: &Vm,
        file: Option<&Value>,
        fix_imports: bool,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        buffers: Option<&Value>,
    ) -> PyResult<Self> {
        let (file, buffers) =
            (file.map(|file| File::new(vm, file)).transpose()?, buffers.map(|buffers| vm.iter(buffers)).transpose()?);
        let (encoding, errors) =
            (encoding.unwrap_or(intern!("ASCII")).to_ref(), errors.unwrap_or(intern!("strict")).to_ref());
        Ok(Self { file, fix_imports, encoding, errors, buffers })
    }

    fn load(&self, vm: &Vm, data: Option<Buffer>, memo: &RefCell<Memo>, owner: Option<&Unpickler>) -> PyResult {
        let input =
            Input::new(vm, data.map_or_else(|| Buffer::new(vm, Bytes::new(b"").value()), Ok)?, self.file.clone());
        let protocol = Cell::new(0);
        let protocol = owner.map_or(&protocol, |owner| &owner.protocol);
        protocol.set(0);
        Loader {
            vm,
            input,
            memo,
            options: self,
            owner: owner.map(Class::to_value),
            protocol,
            stack: Vec::new(),
            marks: Vec::new(),
        }
        .run()
    }
}

pub fn find_global(vm: &Vm, module: Value, name: Value, protocol: u8, fix_imports: bool) -> PyResult {
    vm.audit("pickle.find_class", || tuple![&module, &name])?;
    let (module, name) = if protocol < 3 && fix_imports { translate(vm, "", module, name)? } else { (module, name) };
    let (home, path) = (import(vm, &module)?, if protocol >= 4 { dotted_path(vm, &name)? } else { vec![name.clone()] });
    follow(vm, home, &path).or_else(|raised| {
        if path.len() == 1 || !vm.error_is(&exc::AttributeError) {
            return Err(raised);
        }
        let context = vm.take_error();
        let message = format!("Can't resolve path {} on module {}", vm.repr(&name)?, vm.repr(&module)?);
        let error = vm.new_exception(&exc::AttributeError, &[message.into_value()])?;
        error.context.set(context);
        Err(vm.restore_error(error))
    })
}

/// Reads pickles from a binary file. Reading one can run any code, so read only what you trust.
#[class(name = "_pickle.Unpickler", subclassable, methods(unpickler_methods))]
#[derive(Default)]
pub struct Unpickler {
    head: Object,
    options: RefCell<Option<Options>>,
    /// Never borrowed while Python runs.
    memo: RefCell<Memo>,
    busy: Busy,
    protocol: Cell<u8>,
    /// Assigned on the instance, in place of the method.
    persistent_load: OptField,
}

pub fn no_persistent_load(vm: &Vm) -> PyResult {
    cannot_unpickle(
        vm,
        "A load persistent id instruction was encountered, but no persistent_load function was specified.",
    )
}

#[methods]
mod unpickler_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Unpickler> {
        Unpickler::default().create_as(class)
    }

    #[init("(file, *, fix_imports=True, encoding='ASCII', errors='strict', buffers=None)")]
    fn init(
        vm: &Vm,
        this: &Unpickler,
        file: &Value,
        fix_imports: bool,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        buffers: Option<&Value>,
    ) -> PyResult<()> {
        this.busy.during(vm, "Unpickler", || {
            this.memo.take();
            this.options.replace(Some(Options::new(vm, Some(file), fix_imports, encoding, errors, buffers)?));
            Ok(())
        })
    }

    /// Read the next pickle and return its object.
    #[method]
    fn load(vm: &Vm, this: &Unpickler) -> PyResult {
        let Some(options) = this.options.borrow().clone() else {
            return cannot_unpickle(
                vm,
                format_args!("Unpickler.__init__() was not called by {}.__init__()", this.head.class().name()),
            );
        };
        this.busy.during(vm, "Unpickler", || options.load(vm, None, &this.memo, Some(this)))
    }

    /// Import a module and return one of its globals. A subclass may restrict this.
    #[method("(module_name, global_name, /)")]
    fn find_class(vm: &Vm, this: &Unpickler, module: Value, name: Value) -> PyResult {
        let fix_imports = this.options.borrow().as_ref().is_some_and(|options| options.fix_imports);
        find_global(vm, module, name, this.protocol.get(), fix_imports)
    }

    /// Raise UnpicklingError. A subclass may return the object that an ID stands for.
    #[method("(pid, /)")]
    fn persistent_load(vm: &Vm, _: &Unpickler, _: &Value) -> PyResult {
        no_persistent_load(vm)
    }

    #[slot]
    fn __getattribute__(vm: &Vm, this: &Unpickler, name: &Str) -> PyResult {
        get_with_hook(vm, &this.as_value(), name, "persistent_load", &this.persistent_load)
    }

    #[slot]
    fn __setattr__(vm: &Vm, this: &Unpickler, name: &Str, value: Option<&Value>) -> PyResult<()> {
        set_with_hook(vm, &this.as_value(), name, value, "persistent_load", &this.persistent_load)
    }

    /// The objects that later pickles may refer to.
    #[getter]
    fn memo(unpickler: Ref<Unpickler>) -> Ref<MemoProxy> {
        MemoProxy { head: Object::NEW, unpickler }.create()
    }

    #[setter]
    fn set_memo(vm: &Vm, this: &Unpickler, source: &Value) -> PyResult<()> {
        let entries = source.downcast::<MemoProxy>().map(|proxy| memo_methods::copy(vm, proxy)).transpose()?;
        let Some(entries) = entries.as_deref().or(source.downcast()) else {
            return raise!(
                vm,
                TypeError,
                "'memo' attribute must be an UnpicklerMemoProxy object or dict, not {}",
                source.type_name()
            );
        };
        let mut memo = Memo::default();
        for (number, object) in entries.items() {
            match number.as_i64().map(usize::try_from) {
                Some(Ok(number)) => _ = memo.put(vm, number, object)?,
                Some(Err(_)) => return raise!(vm, ValueError, "memo key must be positive integers."),
                None => return raise!(vm, TypeError, "memo key must be integers"),
            }
        }
        this.memo.replace(memo);
        Ok(())
    }
}

#[class(name = "_pickle.UnpicklerMemoProxy", methods(memo_methods))]
struct MemoProxy {
    head: Object,
    unpickler: Ref<Unpickler>,
}

#[methods]
mod memo_methods {
    #[method]
    fn clear(proxy: &MemoProxy) {
        proxy.unpickler.memo.take();
    }

    #[method]
    pub fn copy(vm: &Vm, proxy: &MemoProxy) -> PyResult<Ref<Dict>> {
        let copy = Dict::new();
        proxy
            .unpickler
            .memo
            .borrow()
            .entries()
            .try_for_each(|(number, object)| copy.set(vm, &number.into_value(), object.clone()))?;
        Ok(copy)
    }
}

#[methods]
pub mod functions {
    /// Read one pickle from a binary file and return its object. This can run any code.
    #[function("(file, *, fix_imports=True, encoding='ASCII', errors='strict', buffers=None)")]
    fn load(
        vm: &Vm,
        file: &Value,
        fix_imports: bool,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        buffers: Option<&Value>,
    ) -> PyResult {
        Options::new(vm, Some(file), fix_imports, encoding, errors, buffers)?.load(vm, None, &RefCell::default(), None)
    }

    /// Return the object in a pickle. This can run any code.
    #[function("(data, /, *, fix_imports=True, encoding='ASCII', errors='strict', buffers=None)")]
    fn loads(
        vm: &Vm,
        data: Buffer,
        fix_imports: bool,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        buffers: Option<&Value>,
    ) -> PyResult {
        Options::new(vm, None, fix_imports, encoding, errors, buffers)?.load(vm, Some(data), &RefCell::default(), None)
    }
}

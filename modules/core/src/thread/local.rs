//! Objects whose attributes differ from thread to thread.

use scoria_object::builtin::weakref::WeakRef;
use scoria_object::prelude::*;

/// An object whose attributes each thread sees separately.
#[class(name = "_thread._local", subclassable, weakref, methods(local_methods))]
pub struct Local {
    head: Object,
    /// Each thread's attributes, by the thread's key.
    dicts: Ref<Dict>,
    positional: Ref<Tuple>,
    keywords: Ref<Dict>,
}

/// The locals that one thread has used. It dies with the thread, and takes the thread's attributes along.
#[class(name = "_thread._localdummy")]
struct Visits {
    head: Object,
    key: Value,
    locals: RefCell<Vec<Ref<WeakRef>>>,
}

impl Drop for Visits {
    fn drop(&mut self) {
        for local in self.locals.take().iter().filter_map(|reference| reference.get()?.into_ref::<Local>().ok()) {
            local.dicts.remove(Vm::current(), &self.key).expect("ints compare without failing");
        }
    }
}

fn thread_key(vm: &Vm) -> Value {
    (std::ptr::from_ref(vm) as usize >> 4).into_value()
}

impl Local {
    fn add_thread(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let name = intern!("_thread._local");
        let visits = vm.locals.get_str(name).and_then(|visits| visits.into_ref().ok());
        let visits = visits
            .unwrap_or_else(|| Visits { head: Object::NEW, key: thread_key(vm), locals: RefCell::default() }.create());
        vm.locals.set_str(name, visits.clone());
        let (reference, dict) = (WeakRef::new(vm, WeakRef::class(), &self.as_value(), None)?, Dict::new());
        let mut locals = visits.locals.borrow_mut();
        if locals.len() == locals.capacity() {
            locals.retain(|reference| reference.get().is_some());
            // With room for as many again, the next sweep is far enough off.
            let living = locals.len();
            locals.reserve(living);
        }
        locals.push(reference);
        self.dicts.set(vm, &visits.key, dict.to_value()).map(|()| dict)
    }

    /// This thread's attributes. Its first use runs `__init__` again.
    fn attributes(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        if let Some(Ok(dict)) = self.dicts.get(vm, &thread_key(vm))?.map(Value::into_ref) {
            return Ok(dict);
        }
        let dict = self.add_thread(vm)?;
        let args = scoria_object::native::OwnedArgs::from_dict(vm, &self.positional, &self.keywords)?;
        if let Some(Err(raised)) =
            self.head.class().slot(slots::INIT).map(|init| init(vm, &self.as_value(), args.as_args()))
        {
            self.dicts.remove(vm, &thread_key(vm))?;
            return Err(raised);
        }
        Ok(dict)
    }

    fn has_data_descriptor(&self, name: &Str) -> bool {
        self.head.class().lookup(name).is_some_and(|found| found.class().slot(slots::SET).is_some())
    }
}

#[methods]
mod local_methods {
    #[new("()")]
    fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult<Ref<Local>> {
        if class.slot(slots::INIT).is_none() && !args.all().is_empty() {
            return raise!(vm, TypeError, "Initialization arguments are not supported");
        }
        let (positional, keywords) = (Tuple::from_slice(&args), args.kwargs().to_dict());
        let this = Local { head: Object::NEW, dicts: Dict::new(), positional, keywords }.create_as(class);
        this.add_thread(vm).map(|_| this)
    }

    #[slot]
    fn __getattribute__(vm: &Vm, this: &Local, name: &Str) -> PyResult {
        let dict = this.attributes(vm)?;
        if std::ptr::eq(name, intern!("__dict__")) {
            return Ok(dict.into());
        }
        let own = dict.get_str(name).filter(|_| !this.has_data_descriptor(name));
        own.map_or_else(|| scoria_builtins_core::plain_attribute(vm, &this.as_value(), name), Ok)
    }

    #[slot]
    fn __setattr__(vm: &Vm, this: &Local, name: &Str, value: Option<&Value>) -> PyResult<()> {
        let dict = this.attributes(vm)?;
        match value {
            _ if name == "__dict__" => {
                return raise!(
                    vm,
                    AttributeError,
                    "'{}' object attribute '__dict__' is read-only",
                    this.head.class().name()
                );
            }
            _ if this.has_data_descriptor(name) => return vm.generic_set_attr(&this.as_value(), name, value),
            Some(value) => dict.set_str(name, value.clone()),
            None => drop(dict.remove_str(name).ok_or_else(|| vm.no_attribute(&this.as_value(), name))?),
        }
        Ok(())
    }
}

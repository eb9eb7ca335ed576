//! `_abc`: the registries and caches of abstract base classes.

use foldhash::HashMap;
use scoria_builtins_core::has_true_attribute;
use scoria_object::builtin::set::{FrozenSet, Set};
use scoria_object::builtin::weakref::WeakRef;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_abc",
    doc: "The machinery of abstract base classes.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

/// Counts registrations, each of which may turn a cached "no" into a "yes".
static REGISTRATIONS: Global<Cell<u64>> = Global::new(Cell::new(0));
const COLLECTION_FLAGS: u64 = flags::SEQUENCE | flags::MAPPING;

/// Classes by address. An entry whose reference has died is about an earlier class at that address.
#[derive(Default)]
struct WeakSet(RefCell<HashMap<u64, Ref<WeakRef>>>);

impl WeakSet {
    #[inline]
    fn contains(&self, class: &Value) -> bool {
        self.0.borrow().get(&class.word()).is_some_and(|reference| reference.get().is_some())
    }

    fn add(&self, vm: &Vm, class: &Value) -> PyResult<()> {
        let (reference, mut members) = (WeakRef::new(vm, WeakRef::class(), class, None)?, self.0.borrow_mut());
        if members.len() == members.capacity() {
            members.retain(|_, reference| reference.get().is_some());
            // With room for as many again, the next sweep is far enough off.
            let living = members.len();
            members.reserve(living);
        }
        members.insert(class.word(), reference);
        Ok(())
    }

    fn references(&self) -> Vec<Ref<WeakRef>> {
        self.0.borrow().values().filter(|reference| reference.get().is_some()).cloned().collect()
    }

    fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}

/// What an abstract class knows about its subclasses.
#[class(name = "_abc._abc_data")]
#[derive(Default)]
struct Knowledge {
    head: Object,
    #[untraced]
    registry: WeakSet,
    #[untraced]
    subclasses: WeakSet,
    #[untraced]
    strangers: WeakSet,
    /// The number of registrations when `strangers` was last emptied.
    strangers_version: Cell<u64>,
}

fn knowledge(vm: &Vm, class: &Value) -> PyResult<Ref<Knowledge>> {
    vm.get_attr(class, intern!("_abc_impl"))?
        .into_ref()
        .or_else(|_| raise!(vm, TypeError, "_abc_impl is set to a wrong type"))
}

fn abstract_methods(vm: &Vm, class: &Value) -> PyResult<Ref<FrozenSet>> {
    let is_abstract = |value: &Value| has_true_attribute(vm, value, intern!("__isabstractmethod__"));
    let names = List::new();
    let Some(definition) = class.downcast::<Type>() else {
        return raise!(vm, TypeError, "_abc_init() argument must be a class");
    };
    for (name, value) in definition.dict().copy().items() {
        if is_abstract(&value)? {
            names.push(name);
        }
    }
    for base in definition.bases().iter() {
        let Some(inherited) = vm.lookup_attr(base, intern!("__abstractmethods__"))? else { continue };
        for name in vm.collect(&inherited)? {
            if vm.lookup_attr(class, &*vm.attribute_name(&name)?)?.map_or(Ok(false), |value| is_abstract(&value))? {
                names.push(name);
            }
        }
    }
    FrozenSet::from_iterable(vm, names.value())
}

/// Makes `match` treat the class as a sequence or a mapping.
fn set_collection_kind(class: &Type, kind: u64) {
    class.set_flag(COLLECTION_FLAGS, false);
    class.set_flag(kind, true);
}

fn spread_collection_kind(class: &Type, kind: u64) {
    let mut pending = vec![class.to_ref()];
    while let Some(class) = pending.pop() {
        if !class.has_flag(flags::IMMUTABLETYPE) && class.flags() & COLLECTION_FLAGS != kind {
            set_collection_kind(&class, kind);
            pending.extend(class.subclasses());
        }
    }
}

/// Decides a case that is in no cache.
fn decide(vm: &Vm, class: &Value, known: &Knowledge, candidate: &Type) -> PyResult<bool> {
    let subclass = candidate.as_value();
    let verdict = vm.call_method(class, intern!("__subclasshook__"), std::slice::from_ref(&subclass))?;
    if let Some(verdict) = verdict.as_bool() {
        return Ok(verdict);
    }
    if !verdict.is_not_implemented() {
        return raise!(vm, AssertionError, "__subclasshook__ must return either False, True, or NotImplemented");
    }
    if class.downcast().is_some_and(|class| candidate.is_subtype_of(class)) || known.registry.contains(&subclass) {
        return Ok(true);
    }
    let any_includes = |classes: Vec<Value>| {
        classes.iter().try_fold(false, |found, class| Ok(found || vm.is_subclass(&subclass, class)?))
    };
    if any_includes(known.registry.references().iter().filter_map(|reference| reference.get()).collect())? {
        return Ok(true);
    }
    match vm.call_method(class, intern!("__subclasses__"), &[])?.downcast::<List>() {
        Some(children) => any_includes(children.to_vec()),
        None => raise!(vm, TypeError, "__subclasses__() must return a list"),
    }
}

#[methods]
mod functions {
    /// Return a value that changes whenever a class is registered with any abstract class.
    #[function]
    fn get_cache_token() -> u64 {
        REGISTRATIONS.get()
    }

    /// Set up a new abstract class.
    #[function("(self, /)")]
    fn _abc_init(vm: &Vm, class: &Type) -> PyResult<()> {
        let value = class.as_value();
        vm.set_attr(&value, intern!("__abstractmethods__"), abstract_methods(vm, &value)?.value())?;
        let known = Knowledge { strangers_version: Cell::new(REGISTRATIONS.get()), ..Knowledge::default() };
        vm.set_attr(&value, intern!("_abc_impl"), known.create().value())?;
        match class
            .dict()
            .remove_str(intern!("__abc_tpflags__"))
            .and_then(|kind| kind.as_i64())
            .map(|kind| kind as u64 & COLLECTION_FLAGS)
        {
            Some(COLLECTION_FLAGS) => {
                return raise!(
                    vm,
                    TypeError,
                    "__abc_tpflags__ cannot be both Py_TPFLAGS_SEQUENCE and Py_TPFLAGS_MAPPING"
                );
            }
            Some(kind @ 1..) => set_collection_kind(class, kind),
            _ => {}
        }
        Ok(())
    }

    /// Make a class a virtual subclass of an abstract class.
    #[function("(self, subclass, /)")]
    fn _abc_register(vm: &Vm, class: &Value, subclass: Value) -> PyResult {
        let Some(registered) = subclass.downcast::<Type>() else {
            return raise!(vm, TypeError, "Can only register classes");
        };
        if vm.is_subclass(&subclass, class)? {
            return Ok(subclass);
        }
        if vm.is_subclass(class, &subclass)? {
            return raise!(vm, RuntimeError, "Refusing to create an inheritance cycle");
        }
        knowledge(vm, class)?.registry.add(vm, &subclass)?;
        REGISTRATIONS.set(REGISTRATIONS.get() + 1);
        if let Some(kind @ 1..) = class.downcast::<Type>().map(|class| class.flags() & COLLECTION_FLAGS) {
            spread_collection_kind(registered, kind);
        }
        Ok(subclass)
    }

    /// Answer `isinstance` for an abstract class.
    #[function("(self, instance, /)")]
    fn _abc_instancecheck(vm: &Vm, class: &Value, instance: &Value) -> PyResult {
        let (known, actual) = (knowledge(vm, class)?, instance.class().to_value());
        let claimed = if instance.class().reports_own_class() {
            actual.clone()
        } else {
            vm.lookup_attr(instance, intern!("__class__"))?.unwrap_or_else(|| actual.clone())
        };
        if known.subclasses.contains(&claimed) {
            return Ok(Value::bool(true));
        }
        let is_honest = claimed.word() == actual.word();
        if is_honest && known.strangers_version.get() == REGISTRATIONS.get() && known.strangers.contains(&actual) {
            return Ok(Value::bool(false));
        }
        let answer = vm.call_method(class, intern!("__subclasscheck__"), &[claimed])?;
        if is_honest || vm.truth(&answer)? {
            Ok(answer)
        } else {
            vm.call_method(class, intern!("__subclasscheck__"), &[actual])
        }
    }

    /// Answer `issubclass` for an abstract class.
    #[function("(self, subclass, /)")]
    fn _abc_subclasscheck(vm: &Vm, class: &Value, subclass: &Value) -> PyResult<bool> {
        let Some(candidate) = subclass.downcast::<Type>() else {
            return raise!(vm, TypeError, "issubclass() arg 1 must be a class");
        };
        let known = knowledge(vm, class)?;
        if known.subclasses.contains(subclass) {
            return Ok(true);
        }
        if known.strangers_version.replace(REGISTRATIONS.get()) != REGISTRATIONS.get() {
            known.strangers.clear();
        } else if known.strangers.contains(subclass) {
            return Ok(false);
        }
        let verdict = decide(vm, class, &known, candidate)?;
        if verdict { &known.subclasses } else { &known.strangers }.add(vm, subclass)?;
        Ok(verdict)
    }

    /// Forget the virtual subclasses of an abstract class.
    #[function("(self, /)")]
    fn _reset_registry(vm: &Vm, class: &Value) -> PyResult<()> {
        knowledge(vm, class).map(|known| known.registry.clear())
    }

    /// Forget the cached answers of an abstract class.
    #[function("(self, /)")]
    fn _reset_caches(vm: &Vm, class: &Value) -> PyResult<()> {
        knowledge(vm, class).map(|known| [&known.subclasses, &known.strangers].into_iter().for_each(WeakSet::clear))
    }

    /// Return the registry, the two caches and the version of the negative one.
    #[function("(self, /)")]
    fn _get_dump(vm: &Vm, class: &Value) -> PyResult<Ref<Tuple>> {
        let known = knowledge(vm, class)?;
        let dump = |set: &WeakSet| {
            Set::from_iterable(vm, &set.references().into_iter().map(Value::from).collect::<Vec<_>>().into_value())
        };
        Ok(tuple![
            dump(&known.registry)?,
            dump(&known.subclasses)?,
            dump(&known.strangers)?,
            known.strangers_version.get()
        ])
    }
}

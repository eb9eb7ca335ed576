//! How classes relate: the metaclass and the layout that bases imply, the MRO, and changing either later.

use crate::prelude::*;

/// The most derived of `metaclass` and the metaclasses of `bases`.
pub fn most_derived_metaclass(vm: &Vm, metaclass: &Type, bases: &[Value]) -> PyResult<Ref<Type>> {
    let mut winner = metaclass;
    for candidate in bases.iter().map(Value::class) {
        if candidate.is_subtype_of(winner) {
            winner = candidate;
        } else if !winner.is_subtype_of(candidate) {
            let rule =
                "the metaclass of a derived class must be a (non-strict) subclass of the metaclasses of all its bases";
            return raise!(vm, TypeError, "metaclass conflict: {rule}");
        }
    }
    Ok(winner.to_ref())
}

/// The base whose layout includes that of all the others.
pub fn best_base<'a>(vm: &Vm, bases: &'a [Value]) -> PyResult<&'a Type> {
    let mut best: Option<&Type> = None;
    for base in bases {
        let Some(base) = base.downcast::<Type>() else { return raise!(vm, TypeError, "bases must be types") };
        if !base.has_flag(flags::BASETYPE) {
            return raise!(vm, TypeError, "type '{}' is not an acceptable base type", base.name());
        }
        match best {
            Some(best) if best.includes_layout_of(base) => {}
            Some(best) if !base.includes_layout_of(best) => {
                return raise!(vm, TypeError, "multiple bases have instance lay-out conflict");
            }
            _ => best = Some(base),
        }
    }
    Ok(best.unwrap_or(Type::object()))
}

pub(super) fn classes(tuple: &[Value]) -> impl Iterator<Item = &Type> + Clone {
    tuple.iter().filter_map(Value::downcast)
}

impl Type {
    /// The nearest class that adds fields.
    fn solid_base(&self) -> &Self {
        let mut class = self;
        while let Some(base) = class
            .base()
            .filter(|base| base.basic_size() == class.basic_size() && base.data().layout.is(class.data().layout))
        {
            class = base;
        }
        class
    }

    fn includes_layout_of(&self, other: &Self) -> bool {
        let wanted = other.solid_base();
        self.is(wanted) || self.has_base(wanted)
    }

    /// The C3 linearization, which `type.mro` gives.
    pub fn linearize(&self, vm: &Vm) -> PyResult<Vec<Value>> {
        let bases = self.bases();
        if let Some(base) = classes(&bases).find(|base| !base.has_mro()) {
            return raise!(vm, TypeError, "Cannot extend an incomplete type '{}'", base.name());
        }
        let mut order = vec![self.to_value()];
        let inherited: Vec<_> = classes(&bases).map(Self::mro).collect();
        if let [only] = &inherited[..] {
            order.extend_from_slice(only);
            return Ok(order);
        }
        let has = |classes: &[Value], class: &Value| classes.iter().any(|other| other.word() == class.word());
        if let Some((_, base)) =
            classes(&bases).enumerate().find(|&(index, base)| has(&bases[index + 1..], &base.as_value()))
        {
            return raise!(vm, TypeError, "duplicate base class {}", base.short_name());
        }
        let mut lists: Vec<&[Value]> = inherited.iter().chain([&bases]).map(|list| list.as_slice()).collect();
        loop {
            lists.retain(|list| !list.is_empty());
            let Some(next) =
                lists.iter().map(|&list| &list[0]).find(|head| lists.iter().all(|list| !has(&list[1..], head)))
            else {
                break;
            };
            order.push(next.clone());
            lists.iter_mut().filter(|list| list[0].word() == next.word()).for_each(|list| *list = &list[1..]);
        }
        if lists.is_empty() {
            return Ok(order);
        }
        let mut heads = Vec::new();
        lists.iter().for_each(|list| heads.extend((!has(&heads, &list[0])).then(|| list[0].clone())));
        let names: Vec<_> = classes(&heads).map(|class| class.short_name().to_string()).collect();
        raise!(vm, TypeError, "Cannot create a consistent method resolution order (MRO) for bases {}", names.join(", "))
    }

    /// False while the class is being made, and once the collector has cleared it.
    pub fn has_mro(&self) -> bool {
        self.spec.is_some() || self.mro.is_set()
    }

    /// Computes and stores the MRO, and says whether the metaclass made it up.
    pub(super) fn refresh_mro(&self, vm: &Vm) -> PyResult<bool> {
        let method = |class: &Self| class.lookup_entry(intern!("mro")).map(std::ptr::from_ref);
        if self.is_exact() || method(self.head.class()) == method(Self::class()) {
            self.set_mro(Tuple::from_vec(self.linearize(vm)?));
            return Ok(false);
        }
        let before = self.mro.get();
        let mro = vm.call_special(&self.as_value(), intern!("mro"), &[])?.unwrap_or_default();
        let mro = Tuple::from_iterable(vm, &mro)?;
        if mro.is_empty() {
            return raise!(vm, TypeError, "type MRO must not be empty");
        }
        for class in mro.iter() {
            let Some(class) = class.downcast::<Self>() else {
                return raise!(vm, TypeError, "mro() returned a non-class ('{}')", class.type_name());
            };
            if !self.includes_layout_of(class) {
                return raise!(vm, TypeError, "mro() returned base with unsuitable layout ('{}')", class.name());
            }
        }
        // If `mro()` itself assigned `__bases__`, that newer order stands.
        if before.as_deref().map(Class::address) == self.mro.get().as_deref().map(Class::address) {
            self.set_mro(mro);
        }
        Ok(true)
    }

    /// Checks that an instance of this class can become one of `new`.
    fn check_compatible(&self, vm: &Vm, new: &Self, attribute: &str) -> PyResult<()> {
        let prefix = |class: &Self| {
            (class.flags() & (flags::MANAGED | flags::HAVE_GC | flags::FOREIGN_LAYOUT), class.weak_list_offset.get())
        };
        // Two classes that add the same `__slots__` to the same base give their instances the same fields.
        let fields = |class: &Self| {
            let solid = class.solid_base();
            let names: Vec<_> = solid.data().slot_names.borrow().iter().map(|name| name.address()).collect();
            (solid.base().filter(|_| solid.is_python_class()).unwrap_or(solid).address(), names)
        };
        let (old, differs) = (self, |what| {
            raise!(vm, TypeError, "{attribute} assignment: '{}' {what} differs from '{}'", new.name(), self.name())
        });
        if old.has_flag(flags::HAVE_GC) != new.has_flag(flags::HAVE_GC) {
            return differs("deallocator");
        }
        if prefix(old) == prefix(new) && fields(old) == fields(new) { Ok(()) } else { differs("object layout") }
    }

    /// Assigns `__bases__`.
    pub fn assign_bases(&self, vm: &Vm, bases: Ref<Tuple>) -> PyResult<()> {
        if classes(&bases).any(|base| base.is_subtype_of(self) || base.has_base(self)) {
            return raise!(vm, TypeError, "a __bases__ item causes an inheritance cycle");
        }
        let (base, old_bases, old_base) =
            (best_base(vm, &bases)?, self.bases(), self.base().unwrap_or(Type::object()).to_ref());
        old_base.check_compatible(vm, base, "__bases__")?;
        self.set_bases(bases.clone(), base);
        let mut replaced = Vec::new();
        let outcome = self.refresh_mros(vm, &mut replaced);
        if outcome.is_err() && self.bases().address() == bases.address() {
            self.set_bases(old_bases, &old_base);
            replaced.into_iter().rev().for_each(|(class, mro)| class.set_mro(mro));
        }
        for class in self.with_descendants() {
            let descriptor_slots = || (class.slot(slots::GET).is_some(), class.slot(slots::SET).is_some());
            let before = descriptor_slots();
            class.modified();
            class.derive_all_slots();
            if descriptor_slots() != before {
                // Caches for any class may have taken instances of this one for plain data.
                Type::object().modified();
            }
        }
        outcome
    }

    fn refresh_mros(&self, vm: &Vm, replaced: &mut Vec<(Ref<Self>, Ref<Tuple>)>) -> PyResult<()> {
        vm.check_stack(" while computing an MRO")?;
        replaced.extend(self.mro.get().map(|mro| (self.to_ref(), mro)));
        self.refresh_mro(vm)?;
        self.subclasses().iter().try_for_each(|subclass| subclass.refresh_mros(vm, replaced))
    }
}

impl Value {
    /// Assigns `__class__`.
    pub fn assign_class(&self, vm: &Vm, new: &Type) -> PyResult<()> {
        let old = self.class();
        let allowed = old.extends::<Module>() && new.extends::<Module>()
            || (old.flags() | new.flags()) & flags::IMMUTABLETYPE == 0;
        let Some(object) = self.as_object().filter(|_| allowed) else {
            return raise!(
                vm,
                TypeError,
                "__class__ assignment only supported for mutable types or ModuleType subclasses"
            );
        };
        old.check_compatible(vm, new, "__class__")?;
        if !old.is(new) {
            if old.slot(slots::GET).or(new.slot(slots::GET)).is_some()
                || old.slot(slots::SET).or(new.slot(slots::SET)).is_some()
            {
                Type::object().modified();
            }
            self.downcast::<Type>().inspect(|class| class.modified());
            // SAFETY: the layouts were just compared.
            unsafe { object.set_class(new) };
        }
        Ok(())
    }
}

//! Getting and setting attributes, and `isinstance`.

use crate::{
    Args, Catch, Class, Module, PyResult, Raised, Str, Tuple, Type, Value, Vm, exc, flags, intern, raise, slots,
};

/// An attribute that is about to be called.
pub enum BoundMethod {
    /// It takes the object as its first argument.
    Unbound(Value),
    Callable(Value),
}

impl BoundMethod {
    #[inline]
    pub fn call(&self, vm: &Vm, receiver: &Value, args: Args<'_>) -> PyResult {
        match self {
            Self::Unbound(function) => vm.call_with_receiver(function, receiver, args),
            Self::Callable(callable) => vm.call_with(callable, args),
        }
    }
}

fn is_data_descriptor(attribute: &Value) -> bool {
    attribute.class().slot(slots::SET).is_some() && attribute.class().slot(slots::GET).is_some()
}

impl Vm {
    /// Applies `__get__`, if the attribute has one.
    #[inline]
    pub fn bind(&self, attribute: Value, instance: Option<&Value>, class: &Type) -> PyResult {
        match attribute.class().slot(slots::GET) {
            Some(get) => get(self, &attribute, instance, &class.to_value()),
            None => Ok(attribute),
        }
    }

    #[inline]
    fn own_attribute(&self, object: &Value, name: &Str) -> PyResult<Option<Value>> {
        let Some(object) = object.as_object() else { return Ok(None) };
        object.existing_dict().map_or_else(|| Ok(object.own_attribute(name)), |dict| dict.get_name(self, name))
    }

    /// `object.__getattribute__`, with `None` for a missing attribute. `name` must be interned.
    #[inline]
    pub fn generic_get_attr(&self, object: &Value, name: &Str) -> PyResult<Option<Value>> {
        let inherited = object.class().lookup(name);
        if !inherited.as_ref().is_some_and(is_data_descriptor)
            && let Some(own) = self.own_attribute(object, name)?
        {
            return Ok(Some(own));
        }
        inherited.map(|attribute| self.bind(attribute, Some(object), object.class())).transpose()
    }

    /// `type.__getattribute__`, with `None` for a missing attribute. `name` must be interned.
    pub fn type_get_attr(&self, class: &Type, name: &Str) -> PyResult<Option<Value>> {
        let metaclass = class.header().class();
        let from_metaclass = metaclass.lookup(name);
        if !from_metaclass.as_ref().is_some_and(is_data_descriptor)
            && let Some(own) = class.lookup(name)
        {
            return self.bind(own, None, class).map(Some);
        }
        from_metaclass.map(|attribute| self.bind(attribute, Some(&class.as_value()), metaclass)).transpose()
    }

    #[cold]
    pub fn no_attribute(&self, object: &Value, name: &Str) -> Raised {
        match object.downcast::<Type>() {
            Some(class) => self.attribute_error(
                object,
                name,
                format_args!("type object '{}' has no attribute '{name}'", class.name()),
            ),
            None => self.attribute_error(
                object,
                name,
                format_args!("'{}' object has no attribute '{name}'", object.type_name()),
            ),
        }
    }

    /// `__getattribute__` alone. Where it can, it reports a missing attribute as `None` and makes no exception.
    #[inline]
    fn get_attribute(&self, object: &Value, name: &Str) -> PyResult<Option<Value>> {
        self.check_stack(" while getting an attribute")?;
        let Some(get) = object.class().slot(slots::GETATTRIBUTE) else { return self.generic_get_attr(object, name) };
        match object.downcast::<Type>() {
            Some(class) if object.class().shares_slot(Type::class(), slots::GETATTRIBUTE) => {
                self.type_get_attr(class, name)
            }
            _ => get(self, object, name).map(Some),
        }
    }

    /// Interning an instance of a subclass copies it.
    #[inline]
    pub(crate) fn interned_name(&self, name: &Str) -> PyResult<crate::Ref<Str>> {
        if name.is_exact() { Ok(name.interned()) } else { Ok(name.try_exact(self)?.interned()) }
    }

    pub fn get_attr(&self, object: &Value, name: &Str) -> PyResult {
        if !name.is_interned() {
            return self.get_attr(object, &*self.interned_name(name)?);
        }
        let found = self.get_attribute(object, name);
        if let Ok(Some(value)) = found { Ok(value) } else { self.attribute_not_found(object, name, found.map(drop)) }
    }

    /// What follows when `__getattribute__` has found nothing, or has raised: `__getattr__`, or the error.
    pub fn attribute_not_found(&self, object: &Value, name: &Str, found: PyResult<()>) -> PyResult {
        let result = match object.class().slot(slots::GETATTR) {
            Some(fallback) => found.catch(self, &exc::AttributeError).and_then(|_| fallback(self, object, name)),
            None => found.and_then(|()| Err(self.no_attribute(object, name))),
        };
        result.inspect_err(|_| self.complete_attribute_error(object, name))
    }

    /// Tells an `AttributeError` from user code what was looked up, for its "Did you mean" hint.
    #[cold]
    fn complete_attribute_error(&self, object: &Value, name: &Str) {
        let error = self.error.get().map(Value::from);
        if let Some(error) = error.as_ref().and_then(Value::downcast::<exc::MissingAttribute>)
            && error.name.is_none()
            && error.obj.is_none()
        {
            error.name.set(name.to_value());
            error.obj.set(object.clone());
        }
    }

    /// `getattr(object, name, None)`, with Rust's `None`.
    pub fn lookup_attr(&self, object: &Value, name: &Str) -> PyResult<Option<Value>> {
        if !name.is_interned() {
            return self.lookup_attr(object, &*self.interned_name(name)?);
        }
        let plain_module = object
            .downcast_exact::<Module>()
            .filter(|module| module.dict().entry_for_str(intern!("__getattr__")).is_none());
        let found =
            if plain_module.is_some() { self.generic_get_attr(object, name) } else { self.get_attribute(object, name) };
        match (found.catch(self, &exc::AttributeError)?.flatten(), object.class().slot(slots::GETATTR)) {
            (None, Some(fallback)) => fallback(self, object, name).catch(self, &exc::AttributeError),
            (found, _) => Ok(found),
        }
    }

    /// `object.name`, for a call that follows at once.
    pub fn get_method(&self, object: &Value, name: &Str) -> PyResult<BoundMethod> {
        if name.is_interned()
            && object.class().slot(slots::GETATTRIBUTE).is_none()
            && let Some(method) =
                object.class().lookup(name).filter(|found| found.class().has_flag(flags::METHOD_DESCRIPTOR))
        {
            let own = self.own_attribute(object, name)?;
            return Ok(own.map_or(BoundMethod::Unbound(method), BoundMethod::Callable));
        }
        self.get_attr(object, name).map(BoundMethod::Callable)
    }

    #[inline]
    pub fn set_attr(&self, object: &Value, name: &Str, value: &Value) -> PyResult<()> {
        self.store_attr(object, name, Some(value))
    }

    /// Sets an attribute, or with no value deletes it.
    pub fn store_attr(&self, object: &Value, name: &Str, value: Option<&Value>) -> PyResult<()> {
        if !name.is_interned() {
            return self.store_attr(object, &*self.interned_name(name)?, value);
        }
        match object.class().slot(slots::SETATTR) {
            Some(set) => self.check_stack(" while setting an attribute").and_then(|()| set(self, object, name, value)),
            None => self.generic_set_attr(object, name, value),
        }
    }

    /// `object.__setattr__` and `object.__delattr__`. `name` must be interned.
    pub fn generic_set_attr(&self, object: &Value, name: &Str, value: Option<&Value>) -> PyResult<()> {
        let inherited = object.class().lookup(name);
        if let Some((descriptor, set)) =
            inherited.as_ref().and_then(|found| Some((found, found.class().slot(slots::SET)?)))
        {
            return set(self, descriptor, object, value);
        }
        let stored = object.as_object().is_some_and(|instance| match value {
            Some(value) => instance.set_own_attribute(name, value.clone()),
            None => instance.remove_own_attribute(name).is_some(),
        });
        let class = object.class();
        Err(match inherited {
            _ if stored => return Ok(()),
            _ if object.as_object().is_some_and(crate::Object::has_instance_dict) => self.no_attribute(object, name),
            Some(_) => self
                .error(&exc::AttributeError, format_args!("'{}' object attribute '{name}' is read-only", class.name())),
            None if class.slot(slots::SETATTR).is_some() => self.no_attribute(object, name),
            None => {
                let reason = "and no __dict__ for setting new attributes";
                self.attribute_error(
                    object,
                    name,
                    format_args!("'{}' object has no attribute '{name}' {reason}", class.name()),
                )
            }
        })
    }

    #[inline]
    pub fn is_instance(&self, object: &Value, classes: &Value) -> PyResult<bool> {
        if object.class().address() as u64 == classes.word() {
            return Ok(true);
        }
        self.check_against(object, classes, intern!("__instancecheck__"), Self::is_instance, Self::is_real_instance)
    }

    pub fn is_subclass(&self, class: &Value, classes: &Value) -> PyResult<bool> {
        self.check_against(class, classes, intern!("__subclasscheck__"), Self::is_subclass, Self::is_real_subclass)
    }

    #[inline]
    fn check_against(
        &self,
        subject: &Value,
        classes: &Value,
        hook: &Str,
        recurse: impl Fn(&Self, &Value, &Value) -> PyResult<bool>,
        default: impl Fn(&Self, &Value, &Value) -> PyResult<bool>,
    ) -> PyResult<bool> {
        if classes.is_exactly::<Type>() {
            return default(self, subject, classes);
        }
        self.take_step(" in __instancecheck__")?;
        if let Some(alternatives) = classes.downcast::<Tuple>() {
            for alternative in alternatives.iter() {
                if recurse(self, subject, alternative)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        match self.call_special(classes, hook, std::slice::from_ref(subject))? {
            Some(answer) => self.truth(&answer),
            None => default(self, subject, classes),
        }
    }

    /// `type.__instancecheck__`.
    pub fn is_real_instance(&self, object: &Value, class: &Value) -> PyResult<bool> {
        let Some(class) = class.downcast::<Type>() else {
            if self.abstract_bases(class)?.is_none() {
                return raise!(self, TypeError, "isinstance() arg 2 must be a type, a tuple of types, or a union");
            }
            let claimed = self.lookup_attr(object, intern!("__class__"))?;
            return claimed.map_or(Ok(false), |claimed| self.inherits_abstractly(&claimed, class));
        };
        if object.class().is_subtype_of(class) {
            return Ok(true);
        }
        if object.class().reports_own_class() {
            return Ok(false);
        }
        let claimed = self.lookup_attr(object, intern!("__class__"))?;
        Ok(claimed.as_ref().and_then(Value::downcast::<Type>).is_some_and(|claimed| claimed.is_subtype_of(class)))
    }

    /// `type.__subclasscheck__`.
    pub fn is_real_subclass(&self, derived: &Value, class: &Value) -> PyResult<bool> {
        if let Some((derived, class)) = derived.downcast::<Type>().zip(class.downcast::<Type>()) {
            return Ok(derived.is_subtype_of(class));
        }
        if self.abstract_bases(derived)?.is_none() {
            return raise!(self, TypeError, "issubclass() arg 1 must be a class");
        }
        if self.abstract_bases(class)?.is_none() {
            return raise!(self, TypeError, "issubclass() arg 2 must be a class, a tuple of classes, or a union");
        }
        self.inherits_abstractly(derived, class)
    }

    /// Anything with a tuple of `__bases__` counts as a class.
    fn abstract_bases(&self, class: &Value) -> PyResult<Option<crate::Ref<Tuple>>> {
        Ok(self.lookup_attr(class, intern!("__bases__"))?.and_then(|bases| bases.into_ref().ok()))
    }

    fn inherits_abstractly(&self, derived: &Value, class: &Value) -> PyResult<bool> {
        self.check_stack(" in __issubclass__")?;
        if derived.is(class) {
            return Ok(true);
        }
        for base in self.abstract_bases(derived)?.iter().flat_map(|bases| bases.iter()) {
            if self.inherits_abstractly(base, class)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Type {
    /// Whether `instance.__class__` is sure to be this type.
    #[inline]
    pub fn reports_own_class(&self) -> bool {
        self.data().plain_class_version.get() == self.version() || self.leaves_class_alone()
    }

    #[inline(never)]
    fn leaves_class_alone(&self) -> bool {
        let entry = |class: &Self| class.lookup_entry(intern!("__class__")).map(std::ptr::from_ref);
        let is_plain = (self.slot(slots::GETATTRIBUTE).is_none() || self.is(Self::class()))
            && (!self.is_heap_type() || entry(self) == entry(<crate::Object as Class>::class()));
        if is_plain && self.ensure_version() != 0 {
            self.data().plain_class_version.set(self.version());
        }
        is_plain
    }
}

//! Writing other objects: by name, or by what `__reduce__` gives.

use scoria_object::prelude::*;

use super::opcodes::*;
use super::save::{Saver, while_saving};
use super::{Shared, cannot_pickle, dotted_path, follow, import, translate};

impl Saver<'_> {
    pub fn save_instance(&mut self, object: &Value) -> PyResult<()> {
        let vm = self.vm;
        let mut reduction = self
            .reducer_override
            .as_ref()
            .map(|hook| vm.call_one(hook, object))
            .transpose()?
            .filter(|answer| !answer.is_not_implemented());
        if reduction.is_none() && !object.is_exactly::<Type>() && !object.is_exactly::<Function>() {
            let reducer = vm.lookup_item(
                self.dispatch_table.as_ref().unwrap_or(&Shared::get().dispatch_table),
                &object.class().to_value(),
            )?;
            reduction = match reducer {
                Some(reducer) => Some(vm.call_one(&reducer, object)?),
                None if object.is_a::<Type>() => None,
                None => Some(self.ask_to_reduce(object)?),
            };
        }
        match reduction {
            None => match [Value::none(), Value::ellipsis(), Value::not_implemented()]
                .into_iter()
                .find(|only| object.is(&only.class().as_value()))
            {
                Some(only) => self.save_reduction(&tuple![Type::class(), tuple![only]], Some(object)),
                None => self.save_global(
                    object,
                    vm.lookup_attr(object, intern!("__qualname__"))?
                        .map_or_else(|| vm.get_attr(object, intern!("__name__")), Ok)?,
                ),
            },
            Some(name) if name.is_a::<Str>() => self.save_global(object, name),
            Some(other) => match other.downcast::<Tuple>() {
                Some(parts) => self.save_reduction(parts, Some(object)),
                None => cannot_pickle(
                    vm,
                    format_args!("__reduce__ must return a string or tuple, not {}", other.class().full_name()),
                ),
            }
            .map_err(|_| while_saving(vm, object, "object")),
        }
    }

    fn ask_to_reduce(&self, object: &Value) -> PyResult {
        let vm = self.vm;
        if let Some(method) = vm.lookup_attr(object, intern!("__reduce_ex__"))? {
            return vm.call_one(&method, &self.options.protocol.into_value());
        }
        match vm.lookup_attr(object, intern!("__reduce__"))? {
            Some(method) => vm.call(&method, &[]),
            None => cannot_pickle(vm, format_args!("Can't pickle {} object", object.class().full_name())),
        }
    }

    /// The name of the module in which `path` leads to the object.
    fn home_of(&self, object: &Value, name: &Value, path: &[Value]) -> PyResult {
        let vm = self.vm;
        if let Some(module) = vm.lookup_attr(object, intern!("__module__"))?.filter(Value::is_exactly::<Str>)
            && import(vm, &module)
                .and_then(|module| follow(vm, module, path))
                .catch(vm, &exc::Exception)?
                .is_some_and(|found| found.is(object))
        {
            return Ok(module);
        }
        // The library searches every module, and explains a failure.
        vm.call(&vm.import_from("pickle", "whichmodule")?, &[object.clone(), name.clone()])
    }

    fn save_global(&mut self, object: &Value, name: Value) -> PyResult<()> {
        let (vm, path) = (self.vm, dotted_path(self.vm, &name)?);
        let module = self.home_of(object, &name, &path)?;
        if self.since(2)
            && let Some(code) = vm.lookup_item(&Shared::get().extension_codes, &(&module, &name).into_value())?
        {
            match vm.to_integer::<i64>(&code, "long")? {
                code @ 1..=0xff => self.out.op_with::<1>(EXT1, code as usize),
                code @ 1..=0xffff => self.out.op_with::<2>(EXT2, code as usize),
                code @ 1..=0x7fff_ffff => self.out.op_with::<4>(EXT4, code as usize),
                code => return raise!(vm, RuntimeError, "extension code {code} is out of range"),
            }
            return Ok(());
        }
        if self.since(4) {
            self.save(&module)?;
            self.save(&name)?;
            self.out.op(STACK_GLOBAL);
        } else if let [top, attributes @ ..] = &path[..] {
            // Before protocol 4, a dotted name is a nest of calls to `getattr`.
            for _ in attributes {
                self.save(&vm.builtin(intern!("getattr"))?)?;
                self.out.extend(if self.since(2) { &[] } else { &[MARK] });
            }
            self.write_global(module, top.clone())?;
            for attribute in attributes {
                self.save(attribute)?;
                self.out.extend(&[if self.since(2) { TUPLE2 } else { TUPLE }, REDUCE]);
            }
        }
        self.remember(object)
    }

    fn write_global(&mut self, module: Value, name: Value) -> PyResult<()> {
        let (vm, protocol) = (self.vm, self.options.protocol);
        let (module, name) =
            if self.options.fix_imports { translate(vm, "REVERSE_", module, name)? } else { (module, name) };
        self.out.op(GLOBAL);
        for (kind, identifier) in [("module", module), ("global", name)] {
            match vm.call_method(
                &identifier,
                intern!("encode"),
                &[if protocol == 3 { "utf-8" } else { "ascii" }.into_value()],
            ) {
                Ok(encoded) => self.out.extend(&scoria_object::Buffer::new(vm, &encoded)?),
                Err(_) => {
                    let (cause, shown) = (vm.take_error(), vm.repr(&identifier)?);
                    let error = vm.new_exception(
                        &Shared::get().pickling_error,
                        &[format!("can't pickle {kind} identifier {shown} using pickle protocol {protocol}")
                            .into_value()],
                    )?;
                    error.context.set(cause);
                    return Err(vm.restore_error(error));
                }
            }
            self.out.op(b'\n');
        }
        Ok(())
    }

    fn save_part(&mut self, part: &Value, owner: &Value, description: &str) -> PyResult<()> {
        self.save(part).map_err(|_| while_saving(self.vm, owner, description))
    }

    fn misfit<T>(&self, what: &str, wanted: &str, found: &Value) -> PyResult<T> {
        cannot_pickle(self.vm, format_args!("{what} must be {wanted}, not {}", found.class().full_name()))
    }

    /// Writes a call that makes the object, as a `NEWOBJ` if it is one of `copyreg`'s stand-ins for that.
    fn save_construction(&mut self, function: &Value, arguments: &Tuple, object: Option<&Value>) -> PyResult<()> {
        let (vm, none) = (self.vm, Value::none());
        let owner = object.unwrap_or(&none);
        let name = if self.since(2) { vm.lookup_attr(function, intern!("__name__"))? } else { None };
        let stand_in = name
            .as_ref()
            .and_then(Value::downcast::<Str>)
            .and_then(Str::as_ascii)
            .filter(|name| matches!(*name, "__newobj__" | "__newobj_ex__"));
        let Some(stand_in) = stand_in else {
            self.save_part(function, owner, "reconstructor")?;
            return self
                .save_part(&arguments.as_value(), owner, "reconstructor arguments")
                .map(|()| self.out.op(REDUCE));
        };
        let (class, positional, keywords) = match (stand_in, arguments.as_slice()) {
            ("__newobj__", [class, rest @ ..]) => (class, Tuple::from_slice(rest).into(), None),
            ("__newobj__", _) => return cannot_pickle(vm, "__newobj__ expected at least 1 argument, got 0"),
            (_, [class, positional, keywords]) => (class, positional.clone(), Some(keywords)),
            (_, other) => {
                return cannot_pickle(vm, format_args!("__newobj_ex__ expected 3 arguments, got {}", other.len()));
            }
        };
        if !class.is_a::<Type>() {
            return self.misfit(&format!("first argument to {stand_in}()"), "a class", class);
        }
        if let Some(actual) = object
            .map(|object| vm.get_attr(object, intern!("__class__")))
            .transpose()?
            .filter(|actual| !actual.is(class))
        {
            return cannot_pickle(
                vm,
                format_args!("first argument to {stand_in}() must be {}, not {}", vm.repr(&actual)?, vm.repr(class)?),
            );
        }
        let Some(listed) = positional.downcast::<Tuple>() else {
            return self.misfit("second argument to __newobj_ex__()", "a tuple", &positional);
        };
        match keywords {
            Some(keywords) if !keywords.is_a::<Dict>() => {
                return self.misfit("third argument to __newobj_ex__()", "a dict", keywords);
            }
            Some(keywords) if !self.since(4) => {
                let leading = [vm.get_attr(class, intern!("__new__"))?, class.clone()];
                let partial = vm.call_with_dict(
                    &vm.import_from("functools", "partial")?,
                    &[&leading[..], listed].concat(),
                    keywords.downcast(),
                )?;
                self.save_part(&partial, owner, "reconstructor")?;
                return self.save(Tuple::empty().value()).map(|()| self.out.op(REDUCE));
            }
            _ => self.save_part(class, owner, "class")?,
        }
        std::iter::once(&positional)
            .chain(keywords)
            .try_for_each(|part| self.save_part(part, owner, "__new__ arguments"))?;
        self.out.op(if keywords.is_some() { NEWOBJ_EX } else { NEWOBJ });
        Ok(())
    }

    pub fn save_reduction(&mut self, parts: &[Value], object: Option<&Value>) -> PyResult<()> {
        const ITEM: &str = "item of the tuple returned by __reduce__";
        let vm = self.vm;
        let ([function, arguments, ..], ..=6) = (parts, parts.len()) else {
            return cannot_pickle(vm, "tuple returned by __reduce__ must contain 2 through 6 elements");
        };
        let [state, items, pairs, setter] = [2, 3, 4, 5].map(|index| parts.get(index).and_then(Value::non_none));
        let requirements = [
            (Some(function), "first", "callable", Value::is_callable as fn(&Value) -> bool),
            (Some(arguments), "second", "a tuple", Value::is_a::<Tuple>),
            (items, "fourth", "an iterator", Value::is_iterator),
            (pairs, "fifth", "an iterator", Value::is_iterator),
            (setter, "sixth", "callable", Value::is_callable),
        ];
        for (part, ordinal, wanted, satisfies) in requirements {
            if let Some(part) = part.filter(|part| !satisfies(part)) {
                return self.misfit(&format!("{ordinal} {ITEM}"), wanted, part);
            }
        }
        self.save_construction(function, arguments.downcast().expect("it was checked"), object)?;
        let Some(object) = object else { return Ok(()) };
        // If writing the arguments has already built the object, that one is the one to use.
        if self.knows(object) {
            self.out.op(POP);
        }
        if !self.refer_to(object) {
            self.remember(object)?;
        }
        if let Some(items) = items {
            self.save_items(object, vm.iterate(items)?, false)?;
        }
        if let Some(pairs) = pairs {
            let split = |pair: PyResult| match pair?.downcast::<Tuple>().map(Tuple::as_slice) {
                Some([key, value]) => Ok((key.clone(), value.clone())),
                _ => raise!(vm, TypeError, "dict items iterator must return 2-tuples"),
            };
            self.save_pairs(object, vm.iterate(pairs)?.map(split), false)?;
        }
        let Some(state) = state else { return Ok(()) };
        if let Some(setter) = setter {
            self.save_part(setter, object, "state setter")?;
            self.save(object)?;
        }
        self.save_part(state, object, "state")?;
        self.out.extend(if setter.is_some() { &[TUPLE2, REDUCE, POP] } else { &[BUILD] });
        Ok(())
    }
}

//! Function pointers: their prototypes, and how they are made.

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::prelude::*;

use crate::callback::Callback;
use crate::classes::{describe, native_converter};
use crate::ctype::{CType, Kind};
use crate::data::Data;
use crate::memory::Place;
use crate::scalar::low_bits;
use crate::{call, library, outputs};

pub const FLAG_CDECL: i32 = 1;
/// The function uses the C API, so it needs the GIL and may raise.
pub const FLAG_PYTHON_API: i32 = 4;
pub const FLAG_USE_ERRNO: i32 = 8;
pub const FLAG_USE_LAST_ERROR: i32 = 16;

/// What a class, or one function, declares. A function's empty fields fall back to its class's.
#[derive(Default, Trace)]
pub struct Prototype {
    pub flags: Cell<i32>,
    pub argument_types: OptField,
    /// For each argument, its `from_param`, or a `CType` where that is the built-in one.
    pub converters: OptField<Ref<Tuple>>,
    pub result_type: OptField,
    /// The result's `CType`, or else `result_type` again.
    pub result: OptField,
    /// The result type's `_check_retval_`.
    pub result_check: OptField,
    pub error_check: OptField,
    pub parameter_flags: OptField<Ref<Tuple>>,
}

impl Trace for Box<Prototype> {
    fn trace(&self, visitor: &mut scoria_object::Visitor<'_>) {
        (**self).trace(visitor);
    }

    fn break_cycles(&self) {
        (**self).break_cycles();
    }
}

impl Prototype {
    fn declare_arguments(&self, vm: &Vm, types: &Value) -> PyResult<()> {
        if !types.is_iterable() {
            return raise!(vm, TypeError, "_argtypes_ must be a sequence of types");
        }
        let converter = |(position, class): (usize, &Value)| match vm.lookup_attr(class, intern!("from_param"))? {
            Some(converter) => Ok(native_converter(&converter).map_or(converter, Value::from)),
            None => raise!(vm, TypeError, "item {position} in _argtypes_ has no from_param method"),
        };
        let classes = vm.collect(types)?;
        if classes.len() > call::MAX_ARGUMENTS {
            return call::too_many_arguments(vm, classes.len());
        }
        self.converters.set(Tuple::from_vec((1..).zip(&classes).map(converter).collect::<PyResult<_>>()?));
        self.argument_types.set(types.clone());
        Ok(())
    }

    fn declare_result(&self, vm: &Vm, name: &str, class: &Value) -> PyResult<()> {
        if !class.is_none() && !class.is_callable() {
            return raise!(vm, TypeError, "{name} must be a type, a callable, or None");
        }
        self.result_check.set(vm.lookup_attr(class, intern!("_check_retval_"))?);
        self.result.set(CType::of_value(class).map_or_else(|| class.clone(), Value::from));
        self.result_type.set(class.clone());
        Ok(())
    }
}

impl Data {
    fn own_prototype(&self) -> &Prototype {
        self.prototype.get_or_init(Box::default)
    }

    fn declared(&self, field: fn(&Prototype) -> &OptField) -> Option<Value> {
        field(self.own_prototype()).get().or_else(|| field(&self.ctype().prototype).get())
    }

    pub fn argument_types(&self, vm: &Vm) -> PyResult<Option<Vec<Value>>> {
        self.declared(|prototype| &prototype.argument_types).map(|types| vm.collect(&types)).transpose()
    }
}

#[methods]
pub mod function_meta {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, class: &Type, _: Args<'_>) -> PyResult<()> {
        let (ctype, own) = (describe(vm, class, Kind::Function)?, |name| class.dict().get_str(name));
        let Some(flags) = own(intern!("_flags_")).filter(Value::is_a::<Int>) else {
            return raise!(vm, TypeError, "class must define _flags_ which must be an integer");
        };
        ctype.prototype.flags.set(low_bits(vm, &flags)? as i32);
        own(intern!("_argtypes_")).map_or(Ok(()), |types| ctype.prototype.declare_arguments(vm, &types))?;
        own(intern!("_restype_")).map_or(Ok(()), |class| ctype.prototype.declare_result(vm, "_restype_", &class))?;
        ctype.attach();
        Ok(())
    }
}

#[methods]
pub mod function_methods {
    #[new("(target=<unrepresentable>, paramflags=None, /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, target: Option<&Value>, flags: Option<&Value>, _: Kwargs<'_>) -> PyResult<Ref<Data>> {
        let ctype = CType::concrete(vm, class)?;
        let function = Data::zeroed(vm, &ctype)?;
        function.expect(vm, Kind::Function)?;
        let Some(target) = target else { return Ok(function) };
        let (address, kept) = match target.downcast::<Tuple>().map(Tuple::as_slice) {
            Some([name, dll]) if name.is_a::<Str>() || name.is_a::<Bytes>() => {
                let address = library::find_in(vm, dll, &fs_c_string(vm, name)?, &exc::AttributeError)?;
                function
                    .own_prototype()
                    .parameter_flags
                    .set(flags.map(|flags| outputs::validate(vm, &function, flags)).transpose()?);
                (address, dll.clone())
            }
            Some([_, _]) => return raise!(vm, TypeError, "function name must be string, bytes object or integer"),
            Some(_) => return raise!(vm, TypeError, "illegal func_spec argument"),
            None if flags.is_some() => return raise!(vm, TypeError, "function takes exactly 1 argument (2 given)"),
            None if target.is_a::<Int>() => (Place(low_bits(vm, target)? as usize), Value::none()),
            None if target.is_callable() => {
                let callback = Callback::new(vm, &ctype.prototype, target)?;
                (callback.entry(), callback.into())
            }
            None => return raise!(vm, TypeError, "argument must be callable or integer function address"),
        };
        function.place().write(address);
        function.keep(0, kept);
        Ok(function)
    }

    #[call("(*args, **kwargs)")]
    fn invoke(vm: &Vm, function: &Data, args: Args<'_>) -> PyResult {
        let (ctype, own) = (function.expect(vm, Kind::Function)?, function.own_prototype());
        let converters = own.converters.get().or_else(|| ctype.prototype.converters.get());
        let returning = if own.result.is_set() { own } else { &ctype.prototype };
        let bound = own.parameter_flags.get().map(|flags| outputs::bind(vm, function, &flags, args)).transpose()?;
        let arguments = bound.as_ref().map_or(args.positional(), |bound| &bound.arguments);
        let converters = converters.as_ref().map_or(&[][..], |converters| converters);
        let mut result =
            call::call(vm, function.place().read(), ctype.prototype.flags.get(), converters, arguments, returning)?;
        if let Some(check) = own.error_check.get() {
            let shown = Value::from(Tuple::from_slice(arguments));
            let verdict = vm.call(&check, &[result.clone(), function.to_value(), shown.clone()])?;
            if !verdict.is(&shown) {
                return Ok(verdict);
            }
        }
        if let Some(outputs) = bound.map(|bound| bound.outputs(vm)).transpose()?.flatten() {
            result = outputs;
        }
        Ok(result)
    }

    #[slot]
    fn __repr__(function: &Data) -> String {
        format!("<{} object at {:#x}>", function.header().class().name(), function.address())
    }

    /// The types of the arguments.
    #[getter]
    fn argtypes(function: &Data) -> Option<Value> {
        function.declared(|prototype| &prototype.argument_types)
    }

    #[setter]
    fn set_argtypes(vm: &Vm, function: &Data, types: Option<&Value>) -> PyResult<()> {
        let own = function.own_prototype();
        let Some(types) = types.and_then(Value::non_none) else {
            own.argument_types.clear();
            own.converters.clear();
            return Ok(());
        };
        if let Some(flags) = own.parameter_flags.get().filter(|_| types.is_iterable()) {
            outputs::validate_against(vm, &flags, &vm.collect(types)?)?;
        }
        own.declare_arguments(vm, types)
    }

    /// The type of the result, None for `void`, or a function of an `int` result.
    #[getter]
    fn restype(function: &Data) -> Option<Value> {
        function.declared(|prototype| &prototype.result_type)
    }

    #[setter]
    fn set_restype(vm: &Vm, function: &Data, class: Option<&Value>) -> PyResult<()> {
        let own = function.own_prototype();
        let Some(class) = class else {
            [&own.result_type, &own.result, &own.result_check].into_iter().for_each(OptField::clear);
            return Ok(());
        };
        own.declare_result(vm, "restype", class)
    }

    /// Called with the result, the function and the arguments, for what the caller gets.
    #[getter]
    fn errcheck(function: &Data) -> Option<Value> {
        function.own_prototype().error_check.get()
    }

    #[setter]
    fn set_errcheck(vm: &Vm, function: &Data, check: Option<&Value>) -> PyResult<()> {
        if check.is_some_and(|check| !check.is_callable()) {
            return raise!(vm, TypeError, "the errcheck attribute must be callable");
        }
        function.own_prototype().error_check.set(check.cloned());
        Ok(())
    }
}

//! `TypeVar`, `ParamSpec` and `TypeVarTuple`, which share one layout.

use scoria_builtins_core::union::lenient_operand;
use scoria_object::native::ClassSpec;
use scoria_object::prelude::*;

use super::deferred::Deferred;
use super::{call_typing, calling_module, no_default, unpacked};

/// A parameter of a generic class, function or alias.
#[class(name = "typing._TypeParameter", dict, weakref, methods(variable_methods))]
#[derive(Default)]
pub struct Variable {
    pub head: Object,
    #[member(readonly, name = "__name__")]
    pub name: Value,
    pub bound: Deferred,
    pub constraints: Deferred,
    pub default: Deferred,
    pub covariant: bool,
    pub contravariant: bool,
    pub infer_variance: bool,
}

/// The positional or the keyword parameters of a `ParamSpec`.
#[class(name = "typing._ParamSpecPart", weakref, methods(part))]
struct Part {
    head: Object,
    #[member(readonly, name = "__origin__")]
    origin: Value,
}

macro_rules! classes {
    ($($symbol:ident: $layout:ident = $name:literal $doc:literal [$($table:ident),*];)*) => {$(
        pub static $symbol: Type = {
            static SPEC: ClassSpec = ClassSpec { name: $name, doc: $doc, base: Some($layout::class), tables: &[$(&$table::TABLE),*], members: &[] };
            Type::native::<$layout>(&SPEC, 0, 0)
        };
    )*};
}

classes! {
    TYPE_VAR: Variable = c"typing.TypeVar" "A parameter that stands for one type." [type_var, variance, lenient_operand];
    PARAM_SPEC: Variable = c"typing.ParamSpec" "A parameter that stands for those of a callable." [param_spec, variance, lenient_operand];
    TYPE_VAR_TUPLE: Variable = c"typing.TypeVarTuple" "A parameter that stands for any number of types." [type_var_tuple];
    PARAM_SPEC_ARGS: Part = c"typing.ParamSpecArgs" "The positional parameters of a ParamSpec." [];
    PARAM_SPEC_KWARGS: Part = c"typing.ParamSpecKwargs" "The keyword parameters of a ParamSpec." [];
}

impl Variable {
    pub fn named(name: &Value) -> Self {
        Self { name: name.clone(), default: Deferred::known(Some(no_default())), ..Self::default() }
    }

    pub fn instantiate(self, class: &Type, module: Option<Value>) -> Value {
        let variable = self.create_as(class);
        variable.head.set_own_attribute(intern!("__module__"), module.unwrap_or_else(|| intern!("typing").to_value()));
        variable.into()
    }

    fn with_options(
        vm: &Vm,
        name: &Str,
        bound: Option<Value>,
        default: Option<Value>,
        variance: [bool; 3],
    ) -> PyResult<Self> {
        let [covariant, contravariant, infer_variance] = variance;
        if covariant && contravariant {
            return raise!(vm, ValueError, "Bivariant types are not supported.");
        }
        if infer_variance && (covariant || contravariant) {
            return raise!(vm, ValueError, "Variance cannot be specified with infer_variance.");
        }
        let (bound, default) = (Deferred::known(bound), Deferred::known(Some(default.unwrap_or_else(no_default))));
        Ok(Self { bound, default, covariant, contravariant, infer_variance, ..Self::named(&name.as_value()) })
    }
}

fn refuse_subclass(vm: &Vm, this: &Value) -> PyResult {
    raise!(vm, TypeError, "Cannot subclass an instance of {}", this.class().short_name())
}

#[methods]
mod variable_methods {
    #[getter]
    fn __default__(vm: &Vm, this: &Variable) -> PyResult<Option<Value>> {
        this.default.get(vm)
    }

    #[getter]
    fn evaluate_default(this: &Variable) -> Option<Value> {
        this.default.evaluator()
    }

    /// Say whether the parameter has a default.
    #[method]
    pub fn has_default(this: &Variable) -> bool {
        this.default.differs_from(&no_default())
    }

    #[slot]
    #[method(name = "__reduce__")]
    fn __repr__(this: &Variable) -> &Value {
        &this.name
    }

    #[method("(object, /)")]
    fn __mro_entries__(vm: &Vm, this: &Value, _: &Value) -> PyResult {
        refuse_subclass(vm, this)
    }
}

#[methods]
mod variance {
    #[slot]
    fn __repr__(vm: &Vm, this: &Variable) -> PyResult<Ref<Str>> {
        let signs = [(this.infer_variance, ""), (this.covariant, "+"), (this.contravariant, "-")];
        let sign = Str::new(signs.into_iter().find(|sign| sign.0).map_or("~", |sign| sign.1));
        Str::concat(vm, [&*sign, &*vm.str(&this.name)?].into_iter())
    }

    #[getter]
    fn __bound__(vm: &Vm, this: &Variable) -> PyResult<Option<Value>> {
        this.bound.get(vm)
    }

    #[getter]
    fn __covariant__(this: &Variable) -> bool {
        this.covariant
    }

    #[getter]
    fn __contravariant__(this: &Variable) -> bool {
        this.contravariant
    }

    #[getter]
    fn __infer_variance__(this: &Variable) -> bool {
        this.infer_variance
    }
}

#[methods]
mod type_var {
    #[new(
        "(name, *constraints, bound=None, default=<unrepresentable>, covariant=False, contravariant=False, infer_variance=False)"
    )]
    fn new(
        vm: &Vm,
        class: &Type,
        name: &Str,
        constraints: &[Value],
        bound: Option<Value>,
        default: Option<Value>,
        covariant: bool,
        contravariant: bool,
        infer_variance: bool,
    ) -> PyResult {
        let is_bounded = bound.is_some();
        let bound =
            bound.map(|bound| call_typing(vm, "_type_check", &tuple![bound, "Bound must be a type."])).transpose()?;
        let variable = Variable::with_options(vm, name, bound, default, [covariant, contravariant, infer_variance])?;
        let constraints = match constraints {
            [] => None,
            [_] => return raise!(vm, TypeError, "A single constraint is not allowed"),
            _ if is_bounded => return raise!(vm, TypeError, "Constraints cannot be combined with bound=..."),
            _ => Some(Tuple::from_slice(constraints).into()),
        };
        Ok(Variable { constraints: Deferred::known(constraints), ..variable }
            .instantiate(class, Some(calling_module(vm))))
    }

    #[getter]
    fn __constraints__(vm: &Vm, this: &Variable) -> PyResult {
        Ok(this.constraints.get(vm)?.unwrap_or_else(|| Tuple::empty().into()))
    }

    #[getter]
    fn evaluate_bound(this: &Variable) -> Option<Value> {
        this.bound.evaluator()
    }

    #[getter]
    fn evaluate_constraints(this: &Variable) -> Option<Value> {
        this.constraints.evaluator()
    }

    #[method("(arg, /)")]
    fn __typing_subst__(vm: &Vm, this: Value, argument: Value) -> PyResult {
        call_typing(vm, "_typevar_subst", &[this, argument])
    }

    #[method("(alias, args, /)")]
    fn __typing_prepare_subst__(vm: &Vm, this: &Variable, alias: &Value, arguments: Value) -> PyResult {
        let parameters = vm.get_attr(alias, intern!("__parameters__"))?;
        let position: usize =
            vm.to_integer(&vm.call_method(&parameters, intern!("index"), &[this.to_value()])?, "size_t")?;
        match vm.len(&arguments)? {
            given if position < given => Ok(arguments),
            given if position == given && variable_methods::has_default(this) => {
                vm.binary(&arguments, tuple![this.default.get(vm)?].value(), BinaryOp::Add)
            }
            given => raise!(
                vm,
                TypeError,
                "Too few arguments for {}; actual {given}, expected at least {}",
                vm.str(alias)?,
                position + 1
            ),
        }
    }
}

#[methods]
mod param_spec {
    #[new(
        "(name, *, bound=None, default=<unrepresentable>, covariant=False, contravariant=False, infer_variance=False)"
    )]
    fn new(
        vm: &Vm,
        class: &Type,
        name: &Str,
        bound: Option<Value>,
        default: Option<Value>,
        covariant: bool,
        contravariant: bool,
        infer_variance: bool,
    ) -> PyResult {
        let variable = Variable::with_options(vm, name, bound, default, [covariant, contravariant, infer_variance])?;
        Ok(variable.instantiate(class, Some(calling_module(vm))))
    }

    /// The annotation for `*args`.
    #[getter]
    fn args(this: Value) -> Value {
        part::new(&PARAM_SPEC_ARGS, this)
    }

    /// The annotation for `**kwargs`.
    #[getter]
    fn kwargs(this: Value) -> Value {
        part::new(&PARAM_SPEC_KWARGS, this)
    }

    #[method("(arg, /)")]
    fn __typing_subst__(vm: &Vm, this: Value, argument: Value) -> PyResult {
        call_typing(vm, "_paramspec_subst", &[this, argument])
    }

    #[method("(alias, args, /)")]
    fn __typing_prepare_subst__(vm: &Vm, this: Value, alias: Value, arguments: Value) -> PyResult {
        call_typing(vm, "_paramspec_prepare_subst", &[this, alias, arguments])
    }
}

#[methods]
mod type_var_tuple {
    #[new("(name, *, default=<unrepresentable>)")]
    fn new(vm: &Vm, class: &Type, name: &Str, default: Option<Value>) -> PyResult {
        Ok(Variable::with_options(vm, name, None, default, [false; 3])?.instantiate(class, Some(calling_module(vm))))
    }

    #[slot]
    fn __iter__(vm: &Vm, this: &Value) -> PyResult {
        vm.iter(tuple![unpacked(vm, this)?].value())
    }

    #[method("(arg, /)")]
    fn __typing_subst__(vm: &Vm, _: &Value, _: &Value) -> PyResult {
        raise!(vm, TypeError, "Substitution of bare TypeVarTuple is not supported")
    }

    #[method("(alias, args, /)")]
    fn __typing_prepare_subst__(vm: &Vm, this: Value, alias: Value, arguments: Value) -> PyResult {
        call_typing(vm, "_typevartuple_prepare_subst", &[this, alias, arguments])
    }
}

#[methods]
mod part {
    #[new("(origin)")]
    pub fn new(class: &Type, origin: Value) -> Value {
        Part { head: Object::NEW, origin }.create_as(class).into()
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Part) -> PyResult<String> {
        let origin = this
            .origin
            .downcast::<Variable>()
            .map_or_else(|| vm.repr(&this.origin), |variable| vm.str(&variable.name))?;
        Ok(format!("{origin}.{}", if this.head.class().is(&PARAM_SPEC_ARGS) { "args" } else { "kwargs" }))
    }

    #[slot]
    fn compare(vm: &Vm, left: &Part, right: &Part, op: CompareOp) -> PyResult {
        let comparable = op.is_equality() && left.head.class().is(right.head.class());
        if comparable { vm.compare(&left.origin, &right.origin, op) } else { Ok(Value::not_implemented()) }
    }

    #[method("(object, /)")]
    fn __mro_entries__(vm: &Vm, this: &Value, _: &Value) -> PyResult {
        refuse_subclass(vm, this)
    }
}

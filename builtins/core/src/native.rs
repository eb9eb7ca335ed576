//! The methods of native functions, and of the descriptors that stand for native code and fields.

use scoria_object::builtin::descriptor::{ClassMethodDescriptor, GetSet, SlotMember};
use scoria_object::foreign::bridge;
use scoria_object::heap::expose::expose;
use scoria_object::native::{FunctionDef, FunctionKind};
use scoria_object::prelude::*;
use scoria_object::types::wrapper::{MethodWrapper, SlotWrapper};
use scoria_object::{BuiltinFunction, MethodDescriptor};

pub fn install() {
    BuiltinFunction::class().extend(&builtin::TABLE);
    for (class, table) in [
        (MethodDescriptor::class(), &method::TABLE),
        (ClassMethodDescriptor::class(), &class_method::TABLE),
        (GetSet::class(), &get_set::TABLE),
        (SlotMember::class(), &slot_member::TABLE),
        (SlotWrapper::class(), &slot_wrapper::TABLE),
        (MethodWrapper::class(), &method_wrapper::TABLE),
    ] {
        class.extend(&described::TABLE);
        class.extend(table);
    }
}

fn text_signature(definition: &FunctionDef) -> Option<String> {
    definition
        .as_foreign()
        .map_or_else(|| Some(native_signature(definition)), |foreign| foreign.documentation().signature)
}

fn function_documentation(definition: &FunctionDef) -> Option<String> {
    definition.as_foreign().map_or_else(|| documentation(definition.doc), |foreign| foreign.documentation().text)
}

fn native_signature(definition: &FunctionDef) -> String {
    let receiver = match definition.kind {
        FunctionKind::Function => "$module",
        _ if definition.name == "__new__" => return "($type, *args, **kwargs)".to_owned(),
        FunctionKind::Method => "$self",
        FunctionKind::ClassMethod => "$type",
        FunctionKind::StaticMethod => return definition.signature.to_owned(),
    };
    match &definition.signature[1..] {
        ")" => format!("({receiver}, /)"),
        rest if rest.contains(", /") => format!("({receiver}, {rest}"),
        rest => format!("({receiver}, /, {rest}"),
    }
}

fn documentation(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// What every kind of descriptor in this file can say about itself.
struct Description<'a> {
    kind: &'static str,
    owner: &'a Type,
    name: &'a Str,
    function: Option<&'static FunctionDef>,
    doc: &'static str,
}

fn describe(descriptor: &Value) -> Description<'_> {
    let function = |owner, name, definition: &'static FunctionDef| Description {
        kind: "method",
        owner,
        name,
        function: Some(definition),
        doc: definition.doc,
    };
    let other = |kind, owner, name, doc| Description { kind, owner, name, function: None, doc };
    if let Some(method) = descriptor.downcast_exact::<MethodDescriptor>() {
        function(&method.owner, &method.name, method.definition)
    } else if let Some(method) = descriptor.downcast_exact::<ClassMethodDescriptor>() {
        function(&method.owner, &method.name, method.definition)
    } else if let Some(field) = descriptor.downcast_exact::<GetSet>() {
        other("attribute", &field.owner, &field.name, field.definition.doc)
    } else if let Some(member) = descriptor.downcast_exact::<SlotMember>() {
        other("member", &member.owner, &member.name, "")
    } else {
        let wrapper = wrapper_of(descriptor).expect("only descriptors have these methods");
        other("slot wrapper", &wrapper.owner, wrapper.special.name.get(), "")
    }
}

fn wrapper_of(value: &Value) -> Option<&SlotWrapper> {
    value.downcast_exact().or_else(|| Some(&*value.downcast_exact::<MethodWrapper>()?.wrapper))
}

#[inline]
fn check_instance(vm: &Vm, owner: &Type, name: &Str, instance: &Value) -> PyResult<()> {
    if instance.class().is_subtype_of(owner) { Ok(()) } else { Err(does_not_apply(vm, owner, name, instance)) }
}

#[cold]
fn does_not_apply(vm: &Vm, owner: &Type, name: &Str, instance: &Value) -> Raised {
    let (owner, found) = (owner.name(), instance.type_name());
    vm.error(
        &exc::TypeError,
        format_args!("descriptor '{name}' for '{owner}' objects doesn't apply to a '{found}' object"),
    )
}

fn receiver_first<'a>(vm: &Vm, owner: &Type, name: &Str, args: Args<'a>) -> PyResult<(&'a Value, Args<'a>)> {
    args.split_first()
        .map_or_else(|| raise!(vm, TypeError, "descriptor '{name}' of '{}' object needs an argument", owner.name()), Ok)
}

#[methods]
mod builtin {
    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, function: &Value, args: Args<'_>) -> PyResult {
        vm.call_with(function, args)
    }

    fn is_plain(function: &BuiltinFunction) -> bool {
        function.receiver.is_none()
            || function.receiver.is_a::<Module>() && function.definition.kind == FunctionKind::Function
    }

    #[getter]
    fn __name__(function: &BuiltinFunction) -> &'static str {
        function.definition.name
    }

    #[getter]
    fn __qualname__(function: &BuiltinFunction) -> String {
        let (name, class) =
            (function.definition.name, function.receiver.downcast().unwrap_or(function.receiver.class()));
        if is_plain(function) { name.to_owned() } else { format!("{}.{name}", class.qualname()) }
    }

    #[getter]
    fn __self__(function: &BuiltinFunction) -> Option<&Value> {
        (function.definition.kind != FunctionKind::StaticMethod).then_some(&function.receiver)
    }

    #[getter]
    fn __doc__(function: &BuiltinFunction) -> Option<String> {
        function_documentation(function.definition)
    }

    #[getter]
    fn __text_signature__(function: &BuiltinFunction) -> Option<String> {
        text_signature(function.definition)
    }

    #[slot]
    fn __repr__(function: &BuiltinFunction) -> String {
        let (name, receiver) = (function.definition.name, &function.receiver);
        if is_plain(function) {
            return format!("<built-in function {name}>");
        }
        format!("<built-in method {name} of {} object at {:#x}>", receiver.type_name(), receiver.id())
    }

    #[slot]
    fn compare(left: &BuiltinFunction, right: &BuiltinFunction, op: CompareOp) -> PyResult {
        crate::equality(op, || Ok(std::ptr::eq(left.definition, right.definition) && left.receiver.is(&right.receiver)))
    }

    #[slot]
    fn __hash__(function: &BuiltinFunction) -> i64 {
        function.receiver.identity_hash() ^ std::ptr::from_ref(function.definition) as i64 >> 3
    }

    #[method]
    fn __reduce__(vm: &Vm, function: &BuiltinFunction) -> PyResult {
        let name = function.definition.name;
        Ok(if is_plain(function) {
            name.into_value()
        } else {
            (vm.builtin(intern!("getattr"))?, (&function.receiver, name)).into_value()
        })
    }
}

#[methods]
mod described {
    #[slot]
    fn __repr__(descriptor: &Value) -> String {
        let Description { kind, owner, name, .. } = describe(descriptor);
        format!("<{kind} '{name}' of '{}' objects>", owner.name())
    }

    #[getter]
    fn __name__(descriptor: &Value) -> &Str {
        describe(descriptor).name
    }

    #[getter]
    fn __objclass__(descriptor: &Value) -> &Type {
        describe(descriptor).owner
    }

    #[getter]
    fn __qualname__(descriptor: &Value) -> String {
        format!("{}.{}", describe(descriptor).owner.qualname(), describe(descriptor).name)
    }

    #[getter]
    fn __doc__(descriptor: &Value) -> Option<String> {
        let special = wrapper_of(descriptor).map(|wrapper| format!("The special method {}.", wrapper.special.text));
        let Description { function, doc, .. } = describe(descriptor);
        let field = || descriptor.downcast_exact::<SlotMember>()?.foreign.map(|member| member.documentation());
        let foreign =
            descriptor.downcast_exact::<GetSet>().and_then(GetSet::foreign).map(|field| field.documentation());
        special
            .or(foreign.or_else(field).flatten())
            .or_else(|| function.map_or_else(|| documentation(doc), function_documentation))
    }

    #[getter]
    fn __text_signature__(descriptor: &Value) -> Option<String> {
        let special = wrapper_of(descriptor).map(|wrapper| format!("($self, {})", wrapper.special.form.parameters()));
        special.or_else(|| describe(descriptor).function.and_then(text_signature))
    }

    #[method]
    fn __reduce__(vm: &Vm, descriptor: &Value) -> PyResult<Ref<Tuple>> {
        if descriptor.is_a::<ClassMethodDescriptor>() {
            return raise!(vm, TypeError, "cannot pickle 'classmethod_descriptor' object");
        }
        let Description { owner, name, .. } = describe(descriptor);
        let source =
            descriptor.downcast::<MethodWrapper>().map_or_else(|| owner.to_value(), |bound| bound.receiver.clone());
        Ok(tuple![vm.builtin(intern!("getattr"))?, (source, name)])
    }
}

#[methods]
mod method {
    #[slot]
    fn __get__(vm: &Vm, method: &MethodDescriptor, instance: Option<&Value>, _: &Value) -> PyResult {
        let Some(instance) = instance else { return Ok(method.to_value()) };
        check_instance(vm, &method.owner, &method.name, instance)?;
        Ok(BuiltinFunction::new(method.definition, instance.clone(), Value::none()).into())
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, method: &MethodDescriptor, args: Args<'_>) -> PyResult {
        let Some((receiver, args)) = args.split_first() else {
            return raise!(
                vm,
                TypeError,
                "unbound method {}.{}() needs an argument",
                method.owner.qualname(),
                method.name
            );
        };
        check_instance(vm, &method.owner, &method.name, receiver)?;
        method.definition.call(vm, receiver, args)
    }
}

#[methods]
mod class_method {
    #[slot]
    fn __get__(vm: &Vm, method: &ClassMethodDescriptor, _: Option<&Value>, class: &Value) -> PyResult {
        let (name, owner) = (&method.name, &method.owner);
        match class.downcast::<Type>() {
            Some(class) if class.is_subtype_of(owner) => {
                Ok(BuiltinFunction::new(method.definition, class.to_value(), Value::none()).into())
            }
            Some(class) => raise!(
                vm,
                TypeError,
                "descriptor '{name}' requires a subtype of '{}' but received '{}'",
                owner.name(),
                class.name()
            ),
            None => raise!(
                vm,
                TypeError,
                "descriptor '{name}' for type '{}' needs a type, not a '{}' as arg 2",
                owner.name(),
                class.type_name()
            ),
        }
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, method: &ClassMethodDescriptor, args: Args<'_>) -> PyResult {
        let (class, args) = receiver_first(vm, &method.owner, &method.name, args)?;
        vm.call_with(&__get__(vm, method, None, class)?, args)
    }
}

#[methods]
mod get_set {
    #[slot]
    fn __get__(vm: &Vm, field: &GetSet, instance: Option<&Value>, _: &Value) -> PyResult {
        let Some(instance) = instance else { return Ok(field.to_value()) };
        check_instance(vm, &field.owner, &field.name, instance)?;
        if field.foreign().is_some() {
            (bridge().get_property)(vm, field, instance)
        } else {
            (field.definition.get)(vm, instance)
        }
    }

    #[slot]
    fn __set__(vm: &Vm, field: &GetSet, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        check_instance(vm, &field.owner, &field.name, instance)?;
        match field.definition.set {
            _ if field.foreign().is_some_and(|foreign| foreign.set != 0) => {
                (bridge().set_property)(vm, field, instance, value)
            }
            Some(set) => set(vm, instance, value),
            None => raise!(
                vm,
                AttributeError,
                "attribute '{}' of '{}' objects is not writable",
                field.name,
                field.owner.name()
            ),
        }
    }
}

#[methods]
mod slot_member {
    fn field<'a>(vm: &Vm, member: &SlotMember, instance: &'a Value) -> PyResult<&'a OptField> {
        member.field(instance).ok_or_else(|| does_not_apply(vm, &member.owner, &member.name, instance))
    }

    #[slot]
    fn __get__(vm: &Vm, member: &SlotMember, instance: Option<&Value>, _: &Value) -> PyResult {
        let Some(instance) = instance else { return Ok(member.to_value()) };
        if let Some(definition) = member.native {
            check_instance(vm, &member.owner, &member.name, instance)?;
            return (definition.get)(vm, instance);
        }
        if member.foreign.is_some() {
            check_instance(vm, &member.owner, &member.name, instance)?;
            return (bridge().get_member)(vm, member, instance);
        }
        let missing = || {
            raise!(vm, AttributeError, "'{}' object has no attribute '{}'", instance.class().full_name(), member.name)
        };
        field(vm, member, instance)?.get().map_or_else(missing, Ok)
    }

    #[slot]
    fn __set__(vm: &Vm, member: &SlotMember, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        if let Some(definition) = member.native {
            check_instance(vm, &member.owner, &member.name, instance)?;
            return definition
                .set
                .map_or_else(|| raise!(vm, AttributeError, "readonly attribute"), |set| set(vm, instance, value));
        }
        if member.foreign.is_some() {
            check_instance(vm, &member.owner, &member.name, instance)?;
            return (bridge().set_member)(vm, member, instance, value);
        }
        let c_reads_it = instance.class().has_flag(flags::FOREIGN_LAYOUT);
        let stored = value.cloned().map(|value| if c_reads_it { expose(value) } else { value });
        let old = field(vm, member, instance)?.replace(stored);
        if old.is_none() && value.is_none() { Err(vm.error(&exc::AttributeError, &member.name)) } else { Ok(()) }
    }
}

#[methods]
mod slot_wrapper {
    #[slot]
    fn __get__(vm: &Vm, wrapper: &SlotWrapper, instance: Option<&Value>, _: &Value) -> PyResult {
        let Some(instance) = instance else { return Ok(wrapper.to_value()) };
        check_instance(vm, &wrapper.owner, wrapper.special.name.get(), instance)?;
        Ok(MethodWrapper::new(wrapper, instance.clone()).into())
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, wrapper: &SlotWrapper, args: Args<'_>) -> PyResult {
        let (owner, name) = (&wrapper.owner, wrapper.special.name.get());
        let (receiver, args) = receiver_first(vm, owner, name, args)?;
        if !receiver.class().is_subtype_of(owner) {
            return raise!(
                vm,
                TypeError,
                "descriptor '{name}' requires a '{}' object but received a '{}'",
                owner.name(),
                receiver.type_name()
            );
        }
        vm.check_stack(" while calling a Python object")?;
        wrapper.call(vm, receiver, args)
    }
}

#[methods]
mod method_wrapper {
    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, bound: &MethodWrapper, args: Args<'_>) -> PyResult {
        vm.check_stack(" while calling a Python object")?;
        bound.wrapper.call(vm, &bound.receiver, args)
    }

    #[slot]
    fn __repr__(bound: &MethodWrapper) -> String {
        format!(
            "<method-wrapper '{}' of {} object at {:#x}>",
            bound.wrapper.special.text,
            bound.receiver.type_name(),
            bound.receiver.id()
        )
    }

    #[slot]
    fn compare(left: &MethodWrapper, right: &MethodWrapper, op: CompareOp) -> PyResult {
        crate::equality(op, || Ok(left.wrapper.value().is(right.wrapper.value()) && left.receiver.is(&right.receiver)))
    }

    #[slot]
    fn __hash__(bound: &MethodWrapper) -> i64 {
        bound.receiver.identity_hash() ^ bound.wrapper.value().identity_hash()
    }
}

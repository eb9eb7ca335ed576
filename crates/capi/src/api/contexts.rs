//! Context variables.

use scoria_object::HOOKS;

use crate::prelude::*;

#[exports]
mod exported {
    pub fn PyContext_New(vm: &Vm) -> PyResult {
        call_in(vm, "_contextvars", "Context", &[])
    }

    pub fn PyContext_Copy(vm: &Vm, context: Obj) -> PyResult {
        vm.call_method(&context, intern!("copy"), &[])
    }

    pub fn PyContext_CopyCurrent(vm: &Vm) -> PyResult {
        vm.context.get().map_or_else(|| PyContext_New(vm), |context| vm.call_method(&context, intern!("copy"), &[]))
    }

    pub fn PyContext_Enter(vm: &Vm, context: Obj) -> PyResult<()> {
        HOOKS.switch_context.get()(vm, &context, true)
    }

    pub fn PyContext_Exit(vm: &Vm, context: Obj) -> PyResult<()> {
        HOOKS.switch_context.get()(vm, &context, false)
    }

    pub fn PyContextVar_New(vm: &Vm, name: &str, default: Option<Obj>) -> PyResult {
        let (values, names) = (tuple![name, default], default.map(|_| tuple!["default"]));
        let args = Args::with_keywords(&values[..1 + usize::from(default.is_some())], names.as_deref());
        vm.call_with(&vm.import_from("_contextvars", "ContextVar")?, args)
    }

    pub fn PyContextVar_Get(vm: &Vm, variable: Obj, default: Option<Obj>, result: &mut Ptr) -> PyResult<()> {
        *result = null();
        store(result, HOOKS.read_context_variable.get()(vm, &variable, default.as_deref())?);
        Ok(())
    }

    pub fn PyContextVar_Set(vm: &Vm, variable: Obj, value: Obj) -> PyResult {
        vm.call_method(&variable, intern!("set"), &[value.to_value()])
    }

    pub fn PyContextVar_Reset(vm: &Vm, variable: Obj, token: Obj) -> PyResult<()> {
        vm.call_method(&variable, intern!("reset"), &[token.to_value()]).map(drop)
    }
}

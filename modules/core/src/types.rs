//! `_types`: names for the builtin classes that `builtins` does not hold.

use scoria_builtins_core::alias::GenericAlias;
use scoria_builtins_core::union::Union;
use scoria_interp::frames::Frame;
use scoria_interp::generator::{AsyncGenerator, Coroutine, Generator};
use scoria_object::builtin::descriptor::{ClassMethodDescriptor, GetSet, SlotMember};
use scoria_object::builtin::mapping_proxy::MappingProxy;
use scoria_object::builtin::singleton::{EllipsisType, NoneType, NotImplementedType};
use scoria_object::foreign::Capsule;
use scoria_object::prelude::*;
use scoria_object::types::wrapper::{MethodWrapper, SlotWrapper};
use scoria_object::{BuiltinFunction, CellObject, Code, Method, MethodDescriptor, Namespace, Traceback};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_types",
    doc: "Names for the builtin classes.",
    initialize: |_, module| {
        macro_rules! add {
            ($($name:ident $class:ty),*) => { $(module.add(stringify!($name), <$class>::class());)* };
        }
        add!(
            AsyncGeneratorType AsyncGenerator, BuiltinFunctionType BuiltinFunction, BuiltinMethodType BuiltinFunction,
            CapsuleType Capsule, CellType CellObject, ClassMethodDescriptorType ClassMethodDescriptor, CodeType Code,
            CoroutineType Coroutine, EllipsisType EllipsisType, FrameType Frame, FunctionType Function,
            GeneratorType Generator, GenericAlias GenericAlias, GetSetDescriptorType GetSet, LambdaType Function,
            MappingProxyType MappingProxy, MemberDescriptorType SlotMember, MethodDescriptorType MethodDescriptor,
            MethodType Method, MethodWrapperType MethodWrapper, ModuleType Module, NoneType NoneType,
            NotImplementedType NotImplementedType, SimpleNamespace Namespace, TracebackType Traceback, UnionType Union,
            WrapperDescriptorType SlotWrapper
        );
        Ok(())
    },
    ..ModuleDef::EMPTY
};

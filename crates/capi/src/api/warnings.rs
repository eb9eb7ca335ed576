//! Issuing warnings.

use super::formatting::format;
use crate::prelude::*;

fn warn(vm: &Vm, category: Option<&Type>, message: impl std::fmt::Display, level: isize) -> PyResult<()> {
    vm.warn(category.unwrap_or(&exc::RuntimeWarning), message, level.max(1) as usize)
}

#[exports]
mod exported {
    pub fn PyErr_WarnEx(vm: &Vm, category: Option<&Type>, message: &str, level: isize) -> PyResult<()> {
        warn(vm, category, message, level)
    }

    #[variadic(PyErr_WarnFormat)]
    pub fn warn_formatted(
        vm: &Vm,
        category: Option<&Type>,
        level: isize,
        template: &CStr,
        list: &mut VaList,
    ) -> PyResult<()> {
        warn(vm, category, format(vm, template, list)?, level)
    }

    #[variadic(PyErr_ResourceWarning)]
    pub fn warn_of_resource(vm: &Vm, _source: Ptr, level: isize, template: &CStr, list: &mut VaList) -> PyResult<()> {
        warn_formatted(vm, Some(&exc::ResourceWarning), level, template, list)
    }

    pub fn PyErr_WarnExplicit(
        vm: &Vm,
        category: Option<&Type>,
        message: &str,
        file: &str,
        line: c_int,
        module: Option<&str>,
        registry: Option<Obj>,
    ) -> PyResult<()> {
        let all = tuple![
            message,
            category.unwrap_or(&exc::RuntimeWarning),
            file,
            line,
            module.unwrap_or(file.trim_end_matches(".py")),
            registry
        ];
        call_in(vm, "_warnings", "warn_explicit", &all).map(drop)
    }
}

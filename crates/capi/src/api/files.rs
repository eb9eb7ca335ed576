//! File objects.

use crate::prelude::*;

#[exports]
mod exported {
    pub fn PyFile_WriteObject(vm: &Vm, object: Obj, file: Obj, is_raw: bool) -> PyResult<()> {
        vm.call_method(&file, intern!("write"), &tuple![if is_raw { vm.str(&object)? } else { vm.repr(&object)? }])
            .map(drop)
    }

    pub fn PyFile_WriteString(vm: &Vm, text: &str, file: Obj) -> PyResult<()> {
        vm.call_method(&file, intern!("write"), &tuple![text]).map(drop)
    }

    pub fn PyFile_GetLine(vm: &Vm, file: Obj, most: c_int) -> PyResult {
        let line = vm.call_method(&file, intern!("readline"), &tuple![most][..usize::from(most > 0)])?;
        match most {
            0.. => Ok(line),
            _ if vm.len(&line)? == 0 => raise!(vm, EOFError, "EOF when reading a line"),
            _ => vm.call_method(
                &line,
                intern!("removesuffix"),
                &[if line.is_a::<Str>() { "\n".into_value() } else { b"\n"[..].into_value() }],
            ),
        }
    }

    pub fn PyFile_FromFd(
        vm: &Vm,
        descriptor: c_int,
        _name: usize,
        mode: &str,
        buffering: c_int,
        encoding: Option<&str>,
        errors: Option<&str>,
        newline: Option<&str>,
        closes: bool,
    ) -> PyResult {
        call_in(vm, "_io", "open", &tuple![descriptor, mode, buffering, encoding, errors, newline, closes])
    }

    pub fn PyObject_AsFileDescriptor(vm: &Vm, file: Obj) -> PyResult<c_int> {
        let number = match vm.lookup_attr(&file, intern!("fileno"))? {
            _ if file.is_a::<Int>() => file.to_value(),
            Some(method) => vm.call(&method, &[])?,
            None => return raise!(vm, TypeError, "argument must be an int, or have a fileno() method."),
        };
        match vm.to_integer(&number, "int")? {
            descriptor @ 0.. => Ok(descriptor),
            negative => raise!(vm, ValueError, "file descriptor cannot be a negative integer ({negative})"),
        }
    }
}

//! The extended attributes of files.

use scoria_builtins_text::codecs::fs_decode;
use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::path::Path;
use crate::sys::Attributes;
use crate::waiting::blocking_on;

/// The kernel's limit on an attribute and on the list of their names.
const LIMIT: usize = 65536;

/// The arguments that name a file and one of its attributes.
fn parse(vm: &Vm, function: &str, path: &Value, name: &Value) -> PyResult<(Path, Path)> {
    Ok((Path::or_fd(vm, path, &format!("{function}: path"))?, Path::new(vm, name, &format!("{function}: attribute"))?))
}

fn attributes<'a>(vm: &Vm, function: &str, path: &'a Path, follow_symlinks: bool) -> PyResult<Attributes<'a>> {
    path.at_flags(vm, function, None, follow_symlinks)?;
    Ok(match path.fd {
        Some(fd) => Attributes::Descriptor(fd),
        None if follow_symlinks => Attributes::Path(&path.name),
        None => Attributes::Link(&path.name),
    })
}

#[methods]
pub mod functions {
    /// Return the value of an extended attribute.
    #[function("(path, attribute, *, follow_symlinks=True)")]
    fn getxattr(vm: &Vm, path: &Value, name: &Value, follow: bool) -> PyResult<Ref<Bytes>> {
        vm.audit("os.getxattr", || tuple![path, name])?;
        let (path, name) = parse(vm, "getxattr", path, name)?;
        let (attributes, mut value) = (attributes(vm, "getxattr", &path, follow)?, vec![0; LIMIT]);
        let length = blocking_on(vm, [&path], || attributes.get(&name.name, &mut value))?;
        Ok(Bytes::new(&value[..length]))
    }

    /// Set an extended attribute.
    #[function("(path, attribute, value, flags=0, *, follow_symlinks=True)")]
    fn setxattr(vm: &Vm, path: &Value, name: &Value, value: Buffer, flags: i32, follow: bool) -> PyResult<()> {
        let value: &[u8] = &value;
        vm.audit("os.setxattr", || tuple![path, name, value, flags])?;
        let (path, name) = parse(vm, "setxattr", path, name)?;
        let attributes = attributes(vm, "setxattr", &path, follow)?;
        blocking_on(vm, [&path], || attributes.set(&name.name, value, flags))
    }

    /// Remove an extended attribute.
    #[function("(path, attribute, *, follow_symlinks=True)")]
    fn removexattr(vm: &Vm, path: &Value, name: &Value, follow: bool) -> PyResult<()> {
        vm.audit("os.removexattr", || tuple![path, name])?;
        let (path, name) = parse(vm, "removexattr", path, name)?;
        let attributes = attributes(vm, "removexattr", &path, follow)?;
        blocking_on(vm, [&path], || attributes.remove(&name.name))
    }

    /// Return the names of a file's extended attributes.
    #[function("(path=None, *, follow_symlinks=True)")]
    fn listxattr(vm: &Vm, path: Option<&Value>, follow: bool) -> PyResult<Vec<Value>> {
        vm.audit("os.listxattr", || tuple![path])?;
        let path = Path::or_current(vm, path, "listxattr: path")?;
        let (attributes, mut names) = (attributes(vm, "listxattr", &path, follow)?, vec![0; LIMIT]);
        let length = blocking_on(vm, [&path], || attributes.list(&mut names))?;
        let names = names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| fs_decode(name).into()).collect())
    }
}

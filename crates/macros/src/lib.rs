//! Declarations of native classes, methods and functions.
//!
//! A builtin is an ordinary typed Rust function. These macros derive its entry point, argument
//! parsing and signature, and expand to calls of shared code in `scoria_object::native`.

mod c_names;
mod class;
mod exports;
mod signature;
mod table;

use proc_macro::TokenStream;
use syn::parse_macro_input;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a struct the layout of a Python class. Its first field is `Object`, or the struct of its base.
///
/// Options: `name = "module.Name"`, `methods(table, ...)`, `subclassable`, `weakref`, `dict` (instances
/// have a `__dict__`), `flags = EXPR`, `item_size = EXPR`, `symbol = NAME` (a public name for the
/// type's static), `manual_trace` (the struct implements `Trace` itself), and `namesake` (another class has this
/// name, and the C symbol that goes with it).
///
/// The collector visits every field but those marked `#[untraced]`. A field marked `#[member]` is a
/// Python attribute too; it takes `readonly` and `name = "..."`.
#[proc_macro_attribute]
pub fn class(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(class::expand(options.into(), parse_macro_input!(item)))
}

/// Lets the collector see the references in a plain struct. Skips `#[untraced]` fields.
#[proc_macro_derive(Trace, attributes(untraced))]
pub fn derive_trace(item: TokenStream) -> TokenStream {
    finish(Ok(class::trace_impl(&parse_macro_input!(item))))
}

/// Gathers the marked functions of an inline module into its `TABLE`, for a class or a Python module.
///
/// Each function may take `vm: &Vm` first, and may return `T` or `PyResult<T>`.
///
/// | Mark | Parameters after `vm` |
/// |---|---|
/// | `#[function("(a, b=None, /)")]`, `#[staticmethod("(...)")]` | the arguments |
/// | `#[method("(...)")]`, `#[init("(...)")]`, `#[call("(...)")]` | the receiver, then the arguments |
/// | `#[classmethod("(...)")]`, `#[new("(...)")]` | `&Type`, then the arguments |
/// | `#[getter]` | the receiver |
/// | `#[setter]` on `set_NAME` | the receiver, then the value (`Option<&Value>` allows deletion) |
/// | `#[slot]` on `__len__`, `compare`, ... | the receiver, then the rest of that slot's signature |
///
/// A mark also takes `name = "..."`. Arguments convert through `FromArg`. A parameter with a default
/// is an `Option` (which `None` also leaves empty if the default is `None`), or has a plain type and
/// a literal default. `*args` is `&[Value]` and `**kwargs` is `Kwargs`; a single parameter of type
/// `Args` takes the call unparsed. An operator whose right operand is a `&Class` answers
/// `NotImplemented` to other operands.
#[proc_macro_attribute]
pub fn methods(_: TokenStream, item: TokenStream) -> TokenStream {
    finish(table::expand(parse_macro_input!(item)))
}

/// Exports the `pub` functions of an inline module to C, each under its own name if that has `Py` in it. Only
/// `scoria-capi` uses it.
///
/// A function may take `vm: &Vm` first. Its other parameters convert through `FromC` and its result through `IntoC`,
/// which knows the C value that stands for an error. The C entries are in the submodule `c`.
///
/// Every function of the module becomes `unsafe`, with one contract: its caller keeps the rules that the C API's
/// documentation gives for it. `#[alias(Name)]` adds a name, and `#[variadic(Name)]` adds one that takes `...` in place
/// of a last `VaList`. With the option `inert`, the functions promise to change no Python object and run no Python code.
#[proc_macro_attribute]
pub fn exports(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(exports::expand(options.into(), parse_macro_input!(item)))
}

/// The documentation comment among `attributes`.
fn doc_text(attributes: &[syn::Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        syn::Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}

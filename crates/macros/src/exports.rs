//! `#[exports]`: the C entry of each function of the C API.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, FnArg, GenericArgument, Item, ItemFn, ItemMod, PathArguments, ReturnType, Type, parse_quote};

use crate::signature::is_named;

/// The `T` of a `PyResult<T>`.
fn success_type(result: &Type) -> Type {
    let Type::Path(path) = result else { unreachable!("`PyResult` is a path") };
    match path.path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(list)) if let Some(GenericArgument::Type(ty)) = list.args.first() => {
            ty.clone()
        }
        _ => parse_quote!(::scoria_object::Value),
    }
}

/// Takes the marks called `name` off a function, and returns the names that they list.
fn take_mark(function: &mut ItemFn, name: &str) -> syn::Result<Vec<syn::Ident>> {
    let mut listed = Vec::new();
    for mark in function.attrs.extract_if(.., |mark| mark.path().is_ident(name)) {
        mark.parse_nested_meta(|meta| meta.path.require_ident().map(|ident| listed.push(ident.clone())))?;
    }
    Ok(listed)
}

fn entries(function: &mut ItemFn, is_inert: bool) -> syn::Result<TokenStream> {
    let (aliases, variadics) = (take_mark(function, "alias")?, take_mark(function, "variadic")?);
    let ident = &function.sig.ident;
    let mut types: Vec<_> = (function.sig.inputs.iter())
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.ty) } else { None })
        .collect();
    let takes_vm = types.first().is_some_and(|ty| is_named(ty, "Vm"));
    let vm = takes_vm.then(|| types.remove(0)).map(|_| quote!(crate::convert::enter(#is_inert),));
    let names: Vec<_> = (0..types.len()).map(|index| format_ident!("argument{index}")).collect();
    let call = quote!(super::#ident(#vm #(#names?),*));
    let (success, result) = match &function.sig.output {
        ReturnType::Default => (parse_quote!(crate::convert::Void), quote!({ #call; Ok(crate::convert::Void) })),
        ReturnType::Type(_, ty) if is_named(ty, "PyResult") => (success_type(ty), call),
        ReturnType::Type(_, ty) => ((**ty).clone(), quote!(Ok(#call))),
    };
    let signature = quote! {
        (#(#names: <#types as crate::convert::FromC>::Raw),*) -> <#success as crate::convert::IntoC>::Raw
    };
    let (no_mangle, fixed) = (ident.to_string().contains("Py").then(|| quote!(#[unsafe(no_mangle)])), names.len());
    let spill = variadics.iter().map(|name| quote!(crate::variadic::trampoline!(#name, #fixed, #ident);));
    let forward = quote!(#signature { #ident(#(#names),*) });
    let aliases = aliases.iter().map(|name| quote!(#[unsafe(no_mangle)] pub unsafe extern "C" fn #name #forward));
    Ok(quote! {
        #no_mangle
        pub unsafe extern "C" fn #ident #signature {
            // All are converted before any can fail, so that a stolen reference is always released.
            #(let #names = <#types as crate::convert::FromC>::from_c(#names);)*
            crate::convert::leave::<#success>((|| #result)())
        }
        #(#aliases)*
        #(#spill)*
    })
}

pub fn expand(options: TokenStream, mut module: ItemMod) -> syn::Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new(module.ident.span(), "`#[exports]` needs an inline module"));
    };
    let mut exported = Vec::new();
    for item in items.iter_mut() {
        let Item::Fn(function) = item else { continue };
        function.sig.unsafety = Some(parse_quote!(unsafe));
        if matches!(function.vis, syn::Visibility::Public(_)) {
            exported.push(entries(function, options.to_string() == "inert")?);
            function.attrs.push(parse_quote!(#[inline]));
        }
    }
    items.push(parse_quote!(
        use super::*;
    ));
    items.push(parse_quote!(
        /// The C entries.
        #[allow(clippy::redundant_closure_call, clippy::needless_question_mark, clippy::unit_arg)]
        pub mod c {
            use super::*;
            #(#exported)*
        }
    ));
    Ok(quote!(#module))
}

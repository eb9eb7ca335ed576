//! `#[class]`: a struct's type object, its tracing and its members.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::{Error, Expr, Field, Ident, ItemStruct, LitStr, Path};

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    tables: Vec<Path>,
    flags: Vec<TokenStream>,
    item_size: Option<Expr>,
    symbol: Option<Ident>,
    manual_trace: bool,
    namesake: bool,
}

fn parse_options(tokens: TokenStream) -> syn::Result<Options> {
    let mut options = Options::default();
    syn::meta::parser(|meta| {
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => options.name = Some(meta.value()?.parse()?),
            "methods" => meta.parse_nested_meta(|table| {
                options.tables.push(table.path);
                Ok(())
            })?,
            "subclassable" => options.flags.push(quote!(::scoria_object::flags::BASETYPE)),
            "weakref" => options.flags.push(quote!(::scoria_object::flags::MANAGED_WEAKREF)),
            "dict" => options.flags.push(quote!(::scoria_object::flags::MANAGED_DICT)),
            "flags" => {
                let flags: Expr = meta.value()?.parse()?;
                options.flags.push(quote!((#flags)));
            }
            "item_size" => options.item_size = Some(meta.value()?.parse()?),
            "symbol" => options.symbol = Some(meta.value()?.parse()?),
            "manual_trace" => options.manual_trace = true,
            "namesake" => options.namesake = true,
            _ => return Err(meta.error("unknown class option")),
        }
        Ok(())
    })
    .parse2(tokens)?;
    Ok(options)
}

pub fn trace_impl(item: &ItemStruct) -> TokenStream {
    let name = &item.ident;
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let (fields, types): (Vec<_>, Vec<_>) = (item.fields.members().zip(&item.fields))
        .filter(|(_, field)| !field.attrs.iter().any(|attribute| attribute.path().is_ident("untraced")))
        .map(|(member, field)| (member, &field.ty))
        .unzip();
    quote! {
        impl #generics ::scoria_object::Trace for #name #arguments #bounds {
            const HOLDS_REFERENCES: bool = false #(|| <#types as ::scoria_object::Trace>::HOLDS_REFERENCES)*;
            fn trace(&self, visitor: &mut ::scoria_object::Visitor<'_>) {
                #(::scoria_object::Trace::trace(&self.#fields, visitor);)*
            }
            fn break_cycles(&self) {
                #(::scoria_object::Trace::break_cycles(&self.#fields);)*
            }
        }
    }
}

/// The property for a field marked `#[member]`.
fn member(class: &Ident, field: &Field) -> syn::Result<Option<TokenStream>> {
    let Some(mark) = field.attrs.iter().find(|attribute| attribute.path().is_ident("member")) else {
        return Ok(None);
    };
    let ident = field.ident.as_ref().ok_or_else(|| Error::new_spanned(field, "a member needs a name"))?;
    let (mut name, mut readonly) = (ident.to_string(), false);
    if matches!(mark.meta, syn::Meta::List(_)) {
        mark.parse_nested_meta(|meta| {
            match meta.path.require_ident()?.to_string().as_str() {
                "readonly" => readonly = true,
                "name" => name = meta.value()?.parse::<LitStr>()?.value(),
                _ => return Err(meta.error("unknown member option")),
            }
            Ok(())
        })?;
    }
    let place = quote!(&::scoria_object::native::receiver::<&#class>(vm, owner)?.#ident);
    let set = if readonly {
        quote!(None)
    } else {
        quote!(Some(|vm, owner, value| ::scoria_object::native::StoreMember::store(#place, vm, #name, value)))
    };
    Ok(Some(quote! {
        ::scoria_object::native::PropertyDef {
            name: #name, doc: "", is_member: true, set: #set,
            get: |vm, owner| Ok(::scoria_object::native::LoadMember::load(#place)),
        }
    }))
}

pub fn expand(options: TokenStream, mut item: ItemStruct) -> syn::Result<TokenStream> {
    let Options { name, tables, flags, item_size, symbol, manual_trace, namesake } = parse_options(options)?;
    let class = item.ident.clone();
    let name = name.map_or_else(|| class.to_string(), |name| name.value());
    let export =
        crate::c_names::symbol_of(&name).filter(|_| !namesake).map(|name| quote!(#[unsafe(export_name = #name)]));
    let c_name = syn::LitCStr::new(&std::ffi::CString::new(name).expect("a class name has no NUL"), class.span());
    let first = item.fields.iter().next().ok_or_else(|| Error::new_spanned(&item, "a class starts with its base"))?;
    let base = first.ty.clone();
    let doc = crate::doc_text(&item.attrs);
    let trace = (!manual_trace).then(|| trace_impl(&item));
    let members = item.fields.iter().filter_map(|field| member(&class, field).transpose());
    let members = members.collect::<syn::Result<Vec<_>>>()?;
    for field in &mut item.fields {
        field.attrs.retain(|attribute| !attribute.path().is_ident("member") && !attribute.path().is_ident("untraced"));
    }
    let item_size = item_size.map_or_else(|| quote!(0), |size| quote!(#size));
    let visibility = symbol.is_some().then(|| quote!(pub));
    let symbol = symbol.unwrap_or_else(|| format_ident!("{}_CLASS", class.to_string().to_uppercase()));

    Ok(quote! {
        #[repr(C)]
        #item
        #trace
        #[doc = #doc]
        #[allow(non_upper_case_globals)]
        #export
        #visibility static #symbol: ::scoria_object::Type = {
            static SPEC: ::scoria_object::native::ClassSpec = ::scoria_object::native::ClassSpec {
                name: #c_name,
                doc: #doc,
                base: Some(<#base as ::scoria_object::Class>::class),
                tables: &[#(&#tables::TABLE),*],
                members: &[#(#members),*],
            };
            ::scoria_object::Type::native::<#class>(&SPEC, 0 #(| #flags)*, #item_size)
        };
        // SAFETY: the struct is `repr(C)`, starts with its base, and is the layout that the type records.
        unsafe impl ::scoria_object::Class for #class {
            const FLAGS: u64 = ::scoria_object::flags::inherit::<#base, #class>(0 #(| #flags)*);
            const FAST_SUBCLASS: u64 = (0 #(| #flags)*) & ::scoria_object::flags::FAST_SUBCLASS;
            #[inline(always)]
            fn class() -> &'static ::scoria_object::Type {
                &#symbol
            }
        }
    })
}

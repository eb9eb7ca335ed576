//! `#[methods]`: the table of a module's functions, properties and slots.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Error, FnArg, Ident, Item, ItemFn, ItemMod, LitStr, ReturnType, Token, Type, parse_quote};

use crate::signature::{Binding, bind, is_named};

const MARKS: [&str; 10] =
    ["function", "method", "classmethod", "staticmethod", "new", "init", "call", "getter", "setter", "slot"];

/// One marked function.
struct Builtin<'a> {
    function: &'a ItemFn,
    mark: String,
    name: String,
    signature: String,
    /// The parameter types, without a leading `&Vm`.
    types: Vec<&'a Type>,
    takes_vm: bool,
}

#[derive(Default)]
struct Table {
    functions: Vec<TokenStream>,
    getters: Vec<(String, String, TokenStream)>,
    setters: Vec<(String, TokenStream)>,
    slots: Vec<TokenStream>,
    constructor_signature: String,
}

fn is_mark(attribute: &Attribute) -> bool {
    MARKS.iter().any(|mark| attribute.path().is_ident(mark))
}

impl<'a> Builtin<'a> {
    fn parse(function: &'a ItemFn, attribute: &Attribute) -> syn::Result<Self> {
        let mark = attribute.path().require_ident()?.to_string();
        let mut name = function.sig.ident.unraw().to_string();
        if mark == "setter" {
            name = name.trim_start_matches("set_").to_owned();
        }
        let mut signature = "()".to_owned();
        if matches!(attribute.meta, syn::Meta::List(_)) {
            attribute.parse_args_with(|input: ParseStream<'_>| {
                if input.peek(LitStr) {
                    signature = input.parse::<LitStr>()?.value();
                    input.parse::<Option<Token![,]>>()?;
                }
                if input.parse::<Option<Ident>>()?.is_some() {
                    input.parse::<Token![=]>()?;
                    name = input.parse::<LitStr>()?.value();
                }
                Ok(())
            })?;
        }
        let typed = function.sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(parameter) => Some(&*parameter.ty),
            FnArg::Receiver(_) => None,
        });
        let mut types: Vec<_> = typed.collect();
        let takes_vm = types.first().is_some_and(|ty| is_named(ty, "Vm"));
        if takes_vm {
            types.remove(0);
        }
        Ok(Self { function, mark, name, signature, types, takes_vm })
    }

    fn span(&self) -> Span {
        self.function.sig.ident.span()
    }

    fn after_receiver(&self) -> syn::Result<&[&'a Type]> {
        self.types.get(1..).ok_or_else(|| Error::new(self.span(), "the receiver is missing"))
    }

    /// A call of the function, as a `PyResult` of its own return type, or of `Value` if `boxed`.
    fn call(&self, receiver: Option<TokenStream>, arguments: &[TokenStream], boxed: bool) -> TokenStream {
        let ident = &self.function.sig.ident;
        let vm = self.takes_vm.then(|| quote!(vm));
        let all = vm.iter().chain(&receiver).chain(arguments);
        let fallible = matches!(&self.function.sig.output, ReturnType::Type(_, ty) if is_named(ty, "PyResult"));
        let result = if fallible { quote!(self::#ident(#(#all),*)) } else { quote!(Ok(self::#ident(#(#all),*))) };
        let convert = quote!(|result| ::scoria_object::IntoValue::try_into_value(result, vm));
        if boxed { quote!(#result.and_then(#convert)) } else { result }
    }

    fn function_def(&self) -> syn::Result<TokenStream> {
        let (name, signature, doc) = (&self.name, &self.signature, crate::doc_text(&self.function.attrs));
        let (kind, receiver, types) = match self.mark.as_str() {
            "function" => (quote!(Function), None, &self.types[..]),
            "staticmethod" => (quote!(StaticMethod), None, &self.types[..]),
            "method" => (quote!(Method), Some(receiver()), self.after_receiver()?),
            _ => (quote!(ClassMethod), Some(receiver()), self.after_receiver()?),
        };
        let owner = if receiver.is_some() { quote!(Some(_receiver.borrow())) } else { quote!(None) };
        let Binding { prelude, arguments } = bind(name, owner, signature, types, self.span())?;
        let call = self.call(receiver, &arguments, true);
        // Named after the function, which is inlined into it, so that a native profiler tells the entries apart.
        let entry = format_ident!("enter_{}", self.function.sig.ident.unraw().to_string().trim_matches('_'));
        Ok(quote!({
            #[allow(non_snake_case)]
            unsafe extern "C" fn #entry(
                vm: &__Vm, _receiver: &__Value, values: *const __Value, count: usize,
                names: Option<&::scoria_object::Tuple>, _: &__native::FunctionDef,
            ) -> ::scoria_object::PyResult {
                // SAFETY: the caller of a `NativeEntry` passes the parts of an `Args`.
                let args = unsafe { ::scoria_object::Args::from_raw(values, count, names) };
                #prelude
                #call
            }
            __native::FunctionDef {
                name: #name, signature: #signature, doc: #doc, kind: __native::FunctionKind::#kind, entry: #entry,
            }
        }))
    }

    /// The slot for `#[new]`, `#[init]` or `#[call]`. Its errors name the class.
    fn calling_slot(&self) -> syn::Result<TokenStream> {
        let (slot, receiver, owner) = match self.mark.as_str() {
            "new" => (quote!(NEW), quote!(_receiver), quote!(::scoria_object::Class::as_value(_receiver))),
            "init" => (quote!(INIT), receiver(), quote!(_receiver.borrow())),
            _ => (quote!(CALL), receiver(), quote!(_receiver.borrow())),
        };
        let Binding { prelude, arguments } =
            bind("", quote!(Some(#owner)), &self.signature, self.after_receiver()?, self.span())?;
        let call = self.call(Some(receiver), &arguments, self.mark != "init");
        Ok(quote!(::scoria_object::slots::#slot.define(|vm, _receiver, args| {
            #prelude
            #call
        })))
    }

    fn slot(&self) -> syn::Result<TokenStream> {
        let name = self.name.trim_matches('_');
        let slot = format_ident!("{}", name.to_uppercase(), span = self.span());
        let unboxed = "len hash bool contains next next_pair setitem delitem setattr set delete del buffer";
        let boxed = !unboxed.split(' ').any(|other| other == name);
        let types = self.after_receiver()?;
        let parameters: Vec<_> = (0..types.len()).map(|index| format_ident!("operand{index}")).collect();
        let narrowing = types.first().filter(|ty| boxed && !is_named(ty, "Value") && !name.starts_with("get"));
        let narrowing = narrowing
            .filter(|ty| matches!(ty, Type::Reference(_)))
            .map(|_| quote!(let Some(operand0) = operand0.downcast() else { return Ok(__Value::not_implemented()) };));
        let arguments: Vec<_> = parameters.iter().map(|parameter| quote!(#parameter)).collect();
        let call = self.call(Some(receiver()), &arguments, boxed);
        Ok(quote!(::scoria_object::slots::#slot.define(|vm, _receiver #(, #parameters)*| { #narrowing #call })))
    }

    fn add_to(&self, table: &mut Table) -> syn::Result<()> {
        let name = &self.name;
        match self.mark.as_str() {
            "getter" => {
                let call = self.call(Some(receiver()), &[], true);
                let doc = crate::doc_text(&self.function.attrs);
                table.getters.push((name.clone(), doc, quote!(|vm, _receiver| #call)));
            }
            "setter" => {
                let value = match self.after_receiver()? {
                    [ty] if is_named(ty, "Option") => quote!(value),
                    _ => quote!(__native::assigned(vm, #name, value)?),
                };
                let call = self.call(Some(receiver()), &[value], false);
                table.setters.push((name.clone(), quote!(|vm, _receiver, value| #call)));
            }
            "slot" => table.slots.push(self.slot()?),
            "new" | "init" | "call" => {
                if self.mark != "call" && !self.signature.starts_with("(*args") {
                    table.constructor_signature.clone_from(&self.signature);
                }
                table.slots.push(self.calling_slot()?);
            }
            _ => table.functions.push(self.function_def()?),
        }
        Ok(())
    }
}

fn receiver() -> TokenStream {
    quote!(__native::receiver(vm, _receiver)?)
}

pub fn expand(mut module: ItemMod) -> syn::Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new(module.ident.span(), "`#[methods]` needs an inline module"));
    };
    let mut table = Table::default();
    for item in items.iter_mut() {
        let Item::Fn(function) = item else { continue };
        for attribute in function.attrs.iter().filter(|attribute| is_mark(attribute)) {
            Builtin::parse(function, attribute)?.add_to(&mut table)?;
        }
        if function.attrs.iter().any(|attribute| attribute.path().is_ident("setter")) {
            // The setter of `__name__` is `set___name__`.
            function.attrs.push(parse_quote!(#[allow(non_snake_case)]));
        }
        // Each entry point is a thin shell around its function, and should not cost a second call.
        if function.attrs.iter().any(is_mark)
            && !function.attrs.iter().any(|attribute| attribute.path().is_ident("inline"))
        {
            function.attrs.push(parse_quote!(#[inline]));
        }
        function.attrs.retain(|attribute| !is_mark(attribute));
    }

    let Table { functions, getters, setters, slots, constructor_signature } = table;
    if let Some((name, _)) = setters.iter().find(|(name, _)| getters.iter().all(|getter| getter.0 != *name)) {
        return Err(Error::new(module.ident.span(), format!("the setter of `{name}` has no getter")));
    }
    let properties = getters.iter().map(|(name, doc, get)| {
        let set = setters.iter().find(|setter| setter.0 == *name).map_or(quote!(None), |(_, set)| quote!(Some(#set)));
        quote!(__native::PropertyDef { name: #name, doc: #doc, is_member: false, get: #get, set: #set })
    });
    items.push(parse_quote!(
        #[allow(unused_imports)]
        use super::*;
    ));
    items.push(parse_quote! {
        #[allow(unused_imports)]
        use ::scoria_object::{native as __native, Value as __Value, Vm as __Vm};
    });
    items.push(parse_quote! {
        #[allow(clippy::unit_arg, clippy::needless_question_mark)]
        pub static TABLE: __native::MethodTable = __native::MethodTable {
            functions: &[#(#functions),*],
            properties: &[#(#properties),*],
            slots: &[#(#slots),*],
            constructor_signature: #constructor_signature,
        };
    });
    Ok(quote!(#module))
}

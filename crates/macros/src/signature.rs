//! Turns a Python signature, written as text, into the code that binds and converts a call's arguments.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Type};

enum Parameter<'a> {
    Named { name: &'a str, default: Option<&'a str> },
    Rest,
    Keywords,
}

/// Statements that read `args`, and one expression for each Rust parameter.
pub struct Binding {
    pub prelude: TokenStream,
    pub arguments: Vec<TokenStream>,
}

/// Whether `ty`, behind any reference, is a path that ends in `name`.
pub fn is_named(ty: &Type, name: &str) -> bool {
    match ty {
        Type::Reference(reference) => is_named(&reference.elem, name),
        Type::Path(path) => path.path.segments.last().is_some_and(|segment| segment.ident == name),
        _ => false,
    }
}

/// Splits at the commas that are outside quotes and brackets.
fn split(list: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let parts = list.split(|c| {
        match c {
            '\'' => quoted = !quoted,
            '(' | '[' if !quoted => depth += 1,
            ')' | ']' if !quoted => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && !quoted
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn rust_literal(default: &str, span: Span) -> syn::Result<TokenStream> {
    let source = match default {
        "True" => "true".to_owned(),
        "False" => "false".to_owned(),
        "sys.maxsize" => "isize::MAX".to_owned(),
        _ if default.starts_with(['\'', '-']) || default.starts_with(|c: char| c.is_ascii_digit()) => {
            default.replace('\'', "\"")
        }
        _ => return Err(Error::new(span, format!("the default `{default}` needs an `Option` parameter"))),
    };
    Ok(source.parse()?)
}

/// `owner` is the receiver or class of the call, which errors name along with `function`.
pub fn bind(function: &str, owner: TokenStream, text: &str, types: &[&Type], span: Span) -> syn::Result<Binding> {
    if matches!(types, [only] if is_named(only, "Args")) {
        return Ok(Binding { prelude: TokenStream::new(), arguments: vec![quote!(args)] });
    }
    let list = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let list = list.ok_or_else(|| Error::new(span, "a signature is written in parentheses"))?;

    let (mut parameters, mut names) = (Vec::new(), Vec::new());
    let (mut positional_only, mut positional, mut required) = (0, None, 0_u32);
    for part in split(list) {
        if part == "/" {
            positional_only = names.len();
        } else if part.starts_with("**") {
            parameters.push(Parameter::Keywords);
        } else if let Some(rest) = part.strip_prefix('*') {
            positional = Some(names.len());
            parameters.extend((!rest.is_empty()).then_some(Parameter::Rest));
        } else {
            let (name, default) = part.split_once('=').map_or((part, None), |(name, value)| (name, Some(value)));
            required |= u32::from(default.is_none()) << names.len();
            names.push(name);
            parameters.push(Parameter::Named { name, default });
        }
    }
    if parameters.len() != types.len() {
        return Err(Error::new(span, "the signature and the function have different numbers of parameters"));
    }

    let (count, positional) = (names.len(), positional.unwrap_or(names.len()));
    let takes_rest = parameters.iter().any(|parameter| matches!(parameter, Parameter::Rest));
    let takes_keywords = parameters.iter().any(|parameter| matches!(parameter, Parameter::Keywords));
    let prelude = quote! {
        static SIGNATURE: __native::Signature = __native::Signature {
            function: #function, names: &[#(#names),*], positional_only: #positional_only, positional: #positional,
            required: #required, takes_rest: #takes_rest, takes_keywords: #takes_keywords,
        };
        let parser = SIGNATURE.parser(vm, #owner);
        let _bound = parser.bind::<#count>(args)?;
    };
    let arguments = parameters.iter().zip(types).map(|(parameter, ty)| {
        let Parameter::Named { name, default } = parameter else {
            return Ok(match parameter {
                Parameter::Rest => quote!(SIGNATURE.rest(args)),
                _ => quote!(SIGNATURE.other_keywords(args)),
            });
        };
        let index = names.iter().position(|other| other == name);
        let given = quote!(_bound[#index]);
        let optional = |given| quote!(parser.optional(#index, #given)?);
        Ok(match *default {
            None => quote!(parser.required(#index, #given)?),
            Some("None") if is_named(ty, "Option") => optional(quote!(#given.filter(|value| !value.is_none()))),
            Some(_) if is_named(ty, "Option") => optional(given),
            Some(default) => {
                let (value, literal) = (optional(given), rust_literal(default, span)?);
                quote!(#value.unwrap_or(#literal))
            }
        })
    });
    Ok(Binding { prelude, arguments: arguments.collect::<syn::Result<_>>()? })
}

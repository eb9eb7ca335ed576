//! The exceptions that carry a few named details.

use scoria_object::exc::{Exit, ImportFailure, MissingAttribute, MissingName, Stop, SyntaxFailure, UnicodeFailure};
use scoria_object::prelude::*;

use super::{constructor, describe, initialize, members, reduction, set_arguments};
use crate::ascii;

pub fn install() {
    let syntax_members = members!(SyntaxFailure: msg, filename, lineno, offset, text, end_lineno, end_offset, print_file_and_line, metadata = "_metadata");
    for (class, methods, members) in [
        (&exc::StopIteration, &stop::TABLE, members!(Stop: value)),
        (&exc::SystemExit, &exit::TABLE, members!(Exit: code)),
        (&exc::AttributeError, &attribute::TABLE, members!(MissingAttribute: name, obj)),
        (&exc::NameError, &name::TABLE, members!(MissingName: name)),
        (&exc::ImportError, &import::TABLE, members!(ImportFailure: msg, name, path, name_from)),
        (&exc::SyntaxError, &syntax::TABLE, syntax_members),
    ] {
        [&constructor::TABLE, methods, members].into_iter().for_each(|table| class.extend(table));
    }
    exc::UnicodeError.extend(&constructor::TABLE);
    // Their methods are with the codecs.
    for class in [&exc::UnicodeEncodeError, &exc::UnicodeDecodeError, &exc::UnicodeTranslateError] {
        class.extend(members!(UnicodeFailure: encoding, object, start, end, reason));
    }
}

/// A copy of the exception's `__dict__`, with those of `fields` that are set.
fn state_with(this: &BaseException, fields: &[(&str, &Field)]) -> Ref<Dict> {
    let state = this.header().copy_of_attributes().unwrap_or_else(Dict::new);
    fields.iter().filter(|(_, field)| !field.is_none()).for_each(|(name, field)| state.define(name, field.get()));
    state
}

#[methods]
mod stop {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, this: &Stop, args: Args<'_>) -> PyResult<()> {
        initialize(vm, &this.base, args).map(|()| this.value.set(args.first().cloned().unwrap_or_default()))
    }
}

#[methods]
mod exit {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, this: &Exit, args: Args<'_>) -> PyResult<()> {
        initialize(vm, &this.base, args)?;
        match args.positional() {
            [] => {}
            [code] => this.code.set(code.clone()),
            _ => this.code.set(this.base.args()),
        }
        Ok(())
    }
}

#[methods]
mod attribute {
    #[init("(*args, name=None, obj=None)")]
    fn init(this: &MissingAttribute, args: &[Value], name: Option<Value>, object: Option<Value>) {
        set_arguments(&this.base, args);
        this.name.set(name.unwrap_or_default());
        this.obj.set(object.unwrap_or_default());
    }

    /// `obj` is left out, since it often cannot be pickled.
    #[method]
    fn __getstate__(this: &MissingAttribute) -> Ref<Dict> {
        state_with(&this.base, &[("name", &this.name), ("args", &Field::new(this.base.args()))])
    }

    #[method]
    fn __reduce__(this: &MissingAttribute) -> Ref<Tuple> {
        reduction(&this.base, this.base.args(), Some(__getstate__(this)))
    }
}

#[methods]
mod name {
    #[init("(*args, name=None)")]
    fn init(this: &MissingName, args: &[Value], name: Option<Value>) {
        set_arguments(&this.base, args);
        this.name.set(name.unwrap_or_default());
    }
}

#[methods]
mod import {
    #[init("(*args, name=None, path=None, name_from=None)")]
    fn init(this: &ImportFailure, args: &[Value], name: Option<Value>, path: Option<Value>, name_from: Option<Value>) {
        set_arguments(&this.base, args);
        this.name.set(name.unwrap_or_default());
        this.path.set(path.unwrap_or_default());
        this.name_from.set(name_from.unwrap_or_default());
        this.msg.set(if let [message] = args { message.clone() } else { Value::none() });
    }

    #[slot]
    fn __str__(vm: &Vm, this: &ImportFailure) -> PyResult<Ref<Str>> {
        this.msg.get().downcast_exact::<Str>().map_or_else(|| describe(vm, &this.base), |message| Ok(message.to_ref()))
    }

    #[method]
    fn __reduce__(this: &ImportFailure) -> Ref<Tuple> {
        let state =
            state_with(&this.base, &[("name", &this.name), ("path", &this.path), ("name_from", &this.name_from)]);
        reduction(&this.base, this.base.args(), (!state.is_empty()).then_some(state))
    }
}

#[methods]
mod syntax {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, this: &SyntaxFailure, args: Args<'_>) -> PyResult<()> {
        initialize(vm, &this.base, args)?;
        args.first().inspect(|&message| this.msg.set(message.clone()));
        let [_, details] = args.positional() else { return Ok(()) };
        let details = vm.collect(details)?;
        match details.len() {
            given @ ..=3 => return raise!(vm, TypeError, "function takes at least 4 arguments ({given} given)"),
            4 | 6 | 7 => {}
            5 => return raise!(vm, TypeError, "end_offset must be provided when end_lineno is provided"),
            given => return raise!(vm, TypeError, "function takes at most 7 arguments ({given} given)"),
        }
        let fields = [
            &this.filename,
            &this.lineno,
            &this.offset,
            &this.text,
            &this.end_lineno,
            &this.end_offset,
            &this.metadata,
        ];
        fields
            .into_iter()
            .zip(details.into_iter().chain(std::iter::repeat_with(Value::none)))
            .for_each(|(field, value)| field.set(value));
        Ok(())
    }

    #[slot]
    fn __str__(vm: &Vm, this: &SyntaxFailure) -> PyResult {
        let (message, line) = (vm.str(&this.msg.get())?, this.lineno.get());
        let path = this.filename.get();
        let file = path.downcast::<Str>().map(Str::text).map(|path| {
            path.slice_from(path.chars().rposition(|code| code == b'/'.into()).map_or(0, |slash| slash + 1))
        });
        let line = line.is_exactly::<Int>().then(|| format!("line {}", line.as_i64().unwrap_or(-1)));
        if file.is_none() && line.is_none() {
            return Ok(message.into());
        }
        let comma = if file.is_some() && line.is_some() { ", " } else { "" };
        let ending = format!("{comma}{})", line.unwrap_or_default());
        TextBuf::concat([message.text(), ascii(" ("), file.unwrap_or(Text::EMPTY), ascii(&ending)]).try_into_value(vm)
    }
}

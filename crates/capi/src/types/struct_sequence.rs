//! Named tuples that C defines. Hidden fields lie after the tuple's last item.

use scoria_object::MethodDescriptor;
use scoria_object::foreign::MemberDef;
use scoria_object::heap::foreign::{Visit, with_c_visitor};

use super::spec::{Spec, SpecSlot, exported::PyType_FromSpecWithBases};
use crate::api::memory::exported as memory;
use crate::functions::entries;
use crate::members::{OBJECT, READ_ONLY};
use crate::prelude::*;
use crate::slots::{address, table};

#[repr(C)]
pub struct Description {
    name: *const c_char,
    doc: *const c_char,
    /// Each is a name and a docstring.
    fields: *const [*const c_char; 2],
    shown: c_int,
}

#[unsafe(no_mangle)]
static PyStructSequence_UnnamedField: &u8 = &b"unnamed field\0"[0];

const REPR: usize = 88;

fn count(class: &Type, name: &Str) -> usize {
    class.lookup(name).and_then(|count| count.as_i64()).unwrap_or(0) as usize
}

/// The shown and the hidden fields. The type's own size has room for the hidden ones.
unsafe fn fields(record: &Tuple) -> &[OptField] {
    let hidden = (record.header().class().native_base().basic_size() - size_of::<Tuple>()) / 8;
    items(record.items_pointer().cast(), record.len() + hidden)
}

unsafe fn members(class: &Type) -> impl Iterator<Item = (&str, usize)> {
    let all = entries(class.native_base().c_field(offsets::MEMBERS).get() as *const MemberDef);
    all.map(|member| {
        (CStr::from_ptr(member.name).to_str().unwrap_or_default(), (member.offset as usize - size_of::<Tuple>()) / 8)
    })
}

unsafe extern "C" fn dealloc(record: &Tuple) {
    fields(record).iter().for_each(OptField::clear);
    memory::PyObject_GC_Del(record.address() as _);
}

unsafe extern "C" fn traverse(record: &Tuple, visit: Visit, argument: *mut c_void) -> c_int {
    with_c_visitor(visit, argument, |visitor| fields(record).iter().for_each(|field| field.trace(visitor)))
}

#[methods]
mod record_methods {
    #[method]
    fn __reduce__(record: &Tuple) -> Ref<Tuple> {
        let (class, hidden) = (record.header().class(), Dict::new());
        // SAFETY: the method is only in classes that `describe` has laid out.
        unsafe {
            members(class)
                .filter(|&(_, index)| index >= record.len())
                .for_each(|(name, index)| hidden.define(name, fields(record)[index].get()))
        };
        tuple![class, (Tuple::from_slice(record), hidden)]
    }
}

/// The slots of the type, by offset.
unsafe fn describe(description: &Description) -> (usize, [(usize, usize); 6]) {
    let all: Vec<_> = entries(description.fields).collect();
    let named =
        all.iter().enumerate().filter(|(_, [name, _])| !std::ptr::eq(name.cast(), PyStructSequence_UnnamedField));
    let member = |(index, &&[name, doc]): (usize, &&[*const c_char; 2])| MemberDef {
        name,
        kind: OBJECT,
        offset: (size_of::<Tuple>() + 8 * index) as isize,
        flags: READ_ONLY,
        doc,
    };
    let members: Vec<_> = named.map(member).chain([std::mem::zeroed()]).collect();
    let slots = [
        (offsets::DOC, description.doc as usize),
        (offsets::MEMBERS, members.leak().as_ptr() as usize),
        (offsets::DEALLOC, address!(dealloc)),
        (offsets::TRAVERSE, address!(traverse)),
        (table::NEW, address!(exported::c::construct)),
        (REPR, address!(exported::c::represent)),
    ];
    (size_of::<Tuple>() + 8 * (all.len() - description.shown as usize), slots)
}

unsafe fn add_attributes(class: &Type, description: &Description) {
    let (dict, all, shown) = (class.dict(), entries(description.fields).count(), description.shown as usize);
    dict.define("n_sequence_fields", shown);
    dict.define("n_fields", all);
    dict.define("n_unnamed_fields", all - members(class).count());
    dict.define(
        "__match_args__",
        Tuple::from_vec(
            members(class).filter(|&(_, index)| index < shown).map(|(name, _)| name.into_value()).collect(),
        ),
    );
    dict.define("__reduce__", MethodDescriptor::new(class, &record_methods::TABLE.functions[0]));
}

#[exports]
mod exported {
    pub fn construct(vm: &Vm, class: &Type, positional: &Tuple, _keywords: Ptr) -> PyResult<Ref<Tuple>> {
        let (record, Some(sequence)) = (PyStructSequence_New(vm, class)?, positional.first()) else {
            return raise!(vm, TypeError, "structseq() missing required argument 'sequence' (pos 1)");
        };
        let (given, all) = (vm.collect(sequence)?, fields(&record));
        if !(record.len()..=all.len()).contains(&given.len()) {
            return raise!(
                vm,
                TypeError,
                "{}() takes a {}-sequence ({}-sequence given)",
                class.name(),
                record.len(),
                given.len()
            );
        }
        all.iter()
            .enumerate()
            .for_each(|(index, field)| field.set(expose(given.get(index).cloned().unwrap_or_default())));
        for (name, index) in members(class).filter(|&(_, index)| index >= given.len()) {
            all[index].set(expose(
                positional
                    .get(1)
                    .and_then(|dict| dict.downcast::<Dict>()?.get_str(&Str::new(name)))
                    .unwrap_or_default(),
            ));
        }
        Ok(record)
    }

    pub fn represent(vm: &Vm, record: &Tuple) -> PyResult {
        let shown = members(record.header().class()).filter(|&(_, index)| index < record.len());
        let parts = shown.map(|(name, index)| Ok(format!("{name}={}", vm.repr(&record[index])?)));
        Ok(format!("{}({})", record.header().class().name(), parts.collect::<PyResult<Vec<_>>>()?.join(", "))
            .into_value())
    }

    #[alias(PyStructSequence_InitType)]
    pub fn PyStructSequence_InitType2(vm: &Vm, class: TypePtr, description: *const Description) -> PyResult<()> {
        let (class, (size, slots)) = (&*class, describe(&*description));
        let others = [
            (offsets::NAME, (*description).name as usize),
            (offsets::BASIC_SIZE, size),
            (offsets::BASE, Tuple::class().address()),
            (offsets::FLAGS, flags::HAVE_GC as usize),
        ];
        slots.into_iter().chain(others).for_each(|(offset, value)| class.c_field(offset).set(value));
        crate::types::ready(vm, class)?;
        add_attributes(class, &*description);
        Ok(())
    }

    pub fn PyStructSequence_NewType(vm: &Vm, description: *const Description) -> PyResult<Ref<Type>> {
        let (size, slots) = describe(&*description);
        let id = |offset| (1..).find(|&id| table::Place::numbered(id) == Some(table::Place(offset))).unwrap_or(0);
        let slots: Vec<_> = slots
            .into_iter()
            .map(|(offset, value)| SpecSlot { id: id(offset), value })
            .chain([SpecSlot { id: 0, value: 0 }])
            .collect();
        let spec = Spec {
            name: (*description).name,
            basic_size: size as c_int,
            item_size: 8,
            flags: flags::HAVE_GC as u32,
            slots: slots.as_ptr(),
        };
        PyType_FromSpecWithBases(vm, &spec, Tuple::class().header())
            .inspect(|class| add_attributes(class, &*description))
    }

    pub fn PyStructSequence_New(vm: &Vm, class: &Type) -> PyResult<Ref<Tuple>> {
        let record = memory::PyType_GenericAlloc(vm, class, count(class, intern!("n_sequence_fields")) as isize)?;
        Ok(Ref::from_value(Value::from_word(record as u64)))
    }

    pub fn PyStructSequence_SetItem(record: &Tuple, index: usize, item: Ptr) {
        record.items_pointer().cast::<Ptr>().add(index).write(item);
    }

    pub fn PyStructSequence_GetItem(record: &Tuple, index: usize) -> Ptr {
        scoria_object::heap::expose::expose_in_place(record.items_pointer().add(index))
    }
}

//! Globals, builtins and cells. A global that has never been reassigned is a constant.

use scoria_interp::cache::name_of;
use scoria_interp::code::{NO_REGISTER, Source};
use scoria_object::builtin::dict::Entry;
use scoria_object::{CellObject, Class, Dict, RUNTIME, Str};

use super::emit::address;
use super::{Builder, Held, Path};
use crate::ir::{Id, Op, Reason, Region};
use crate::runtime::operations;

impl Builder<'_> {
    /// The value of `name` in a dict, with the code made dependent on it being there, or not being there.
    pub(super) fn watched_value(&mut self, dict: &Dict, name: &Str) -> Option<Id> {
        let entry = dict.entry_for_str(name);
        dict.watch_key(name, entry.is_some_and(|entry| !entry.is_rebound()), self.dependent.clone());
        if entry?.is_rebound() {
            dict.watch_layout(self.dependent.clone());
            return entry.map(|entry| self.entry_value(entry));
        }
        entry.map(|entry| self.word(entry.value().word()))
    }

    /// Whether the instruction's names are the globals, which for a module's code is guarded.
    fn uses_globals(&mut self) -> bool {
        let (namespace, globals) = (self.instruction().b, self.context().globals);
        if namespace != NO_REGISTER && self.start.initial_word(namespace.into()) != Some(globals.address() as u64)
            || !globals.is_exact()
        {
            return false;
        }
        if namespace != NO_REGISTER {
            self.guard_equal(self.register(namespace), globals.address(), Reason::Type);
        }
        true
    }

    fn name_arguments(&mut self, name: &Str) -> [Id; 3] {
        let namespace = Some(self.instruction().b)
            .filter(|&register| register != NO_REGISTER)
            .map(|register| self.register(register));
        [self.function().id, namespace.unwrap_or_else(|| self.word(0)), self.pointer(name)]
    }

    pub(super) fn load_name(&mut self) -> Path {
        let (record, globals) = (self.context().record, self.context().globals);
        let name = name_of(record, self.instruction());
        let builtins = (!record.code().has_own_builtins.get()).then(|| RUNTIME.builtins());
        if self.uses_globals() && !crate::history::History::of(self.start.record()).is_volatile() {
            let value = self.watched_value(globals, name).or_else(|| self.watched_value(builtins?, name));
            if let Some(value) = value {
                return self.produce(&[], Held::borrowed(value));
            }
        }
        self.note_fallback("load_name");
        let arguments = self.name_arguments(name);
        let value = self.call(address!(operations::load_name), &arguments);
        self.produce(&[], Held::owned(value))
    }

    pub(super) fn store_name(&mut self, source: Source) -> Path {
        let (name, globals, word) =
            (name_of(self.context().record, self.instruction()), self.context().globals, self.tagged(source));
        // Nothing treats a reassigned global as a constant, so storing to it tells nobody.
        if let Some(entry) = globals.entry_for_str(name).filter(|entry| entry.is_rebound() && !entry.is_watched())
            && !crate::history::History::of(self.start.record()).is_volatile()
            && self.uses_globals()
        {
            self.watched_value(globals, name);
            let (entry, word) = (self.pointer(entry), self.take_owned(source, word));
            self.overwrite(Region::Variable, entry, Entry::VALUE_OFFSET.into(), word);
            return self.finish();
        }
        self.note_fallback("store_name");
        let arguments = [&self.name_arguments(name)[..], &[word]].concat();
        self.call(address!(operations::store_name), &arguments);
        self.consume(&[source]);
        self.finish()
    }

    pub(super) fn load_cell(&mut self, cell: Source) -> Path {
        let cell = self.expect_class(cell, CellObject::class());
        let value = self.load(Region::Variable, cell, CellObject::CONTENTS_OFFSET);
        let is_null = self.op_with(Op::Equal, value, 0);
        let is_bound = self.not(is_null);
        self.guard(is_bound, Reason::Unbound);
        self.produce(&[], Held::borrowed(value))
    }

    pub(super) fn store_cell(&mut self, cell: Source, source: Source) -> Path {
        let (cell, word) = (self.expect_class(cell, CellObject::class()), self.tagged(source));
        let word = self.take_owned(source, word);
        self.overwrite_optional(Region::Variable, cell, CellObject::CONTENTS_OFFSET.into(), word);
        self.finish()
    }
}

//! `-X jit-report`: what kept hot code slow, by source line and in a Python programmer's words.

use std::cell::RefCell;
use std::collections::BTreeMap;

use scoria_interp::code::{Instruction, Record};
use scoria_interp::frames::Position;
use scoria_object::Global;
use scoria_object::watch::Aspect;

use crate::OPTIONS;
use crate::ir::Reason;

/// Fewer exits than this at one line are the ordinary cost of learning.
const NOTABLE_EXITS: u64 = 100;
const NOTABLE_INVALIDATIONS: u64 = 3;
const LINES_PER_SECTION: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Exit,
    Invalidation,
    Fallback,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    section: Section,
    filename: String,
    line: i32,
    function: String,
    cause: &'static str,
}

static FINDINGS: Global<RefCell<BTreeMap<Finding, u64>>> = Global::new(RefCell::new(BTreeMap::new()));

fn note(section: Section, record: &Record, instruction: Option<&Instruction>, cause: &'static str) {
    if !OPTIONS.get().reports {
        return;
    }
    let code = record.code();
    let line = instruction.map_or(code.first_line, |at| Position::of(record, at).line());
    let finding =
        Finding { section, filename: code.filename().to_string(), line, function: code.qualname.to_string(), cause };
    *FINDINGS.borrow_mut().entry(finding).or_default() += 1;
}

pub fn note_exit(record: &Record, instruction: &Instruction, reason: Reason) {
    let cause = match reason {
        Reason::Unreached => "this had never run when the function was compiled",
        Reason::Type => "a value had another type than before",
        Reason::Shape => "an object had another class, or other attributes, than before",
        Reason::Callee => "a different function was called than before",
        Reason::Overflow => "an int outgrew 63 bits",
        Reason::Range => "an index, a divisor or a length was outside the usual range",
        Reason::Unbound => "a variable or a slot had no value",
        Reason::WideFloat => "a float was NaN, or very large or small",
        Reason::LoopEntry | Reason::Hoisted => "the loop began with other types than before",
        Reason::Borrow => "an object was freed here, which had been rare",
        Reason::Interrupted => "a finalizer, a signal handler or another thread ran",
        Reason::Exception => "an exception was raised, and handlers are interpreted",
        Reason::Inspected => "something asked for the frame, as sys._getframe, locals() and tracebacks do",
        Reason::Interpreted => "only the interpreter runs this statement",
    };
    note(Section::Exit, record, Some(instruction), cause);
}

pub fn note_invalidation(record: &Record, aspect: Aspect) {
    let cause = match aspect {
        Aspect::Subclasses => "a class whose operators it uses gained a subclass",
        Aspect::Whole => "a class or a function that it uses was changed",
        Aspect::Key(_) | Aspect::Layout => "a global that it uses was assigned, or its module gained names",
    };
    note(Section::Invalidation, record, None, cause);
}

/// Most generic operations are as fast as they can be, and go unreported.
pub fn note_fallback(record: &Record, instruction: &Instruction, operation: &str) {
    let cause = match operation {
        "load_attr" | "load_method" | "store_attr" => {
            "the attribute belongs to many classes, a descriptor or __getattr__, so it is looked up each time"
        }
        "call" => "the callee varies, or is not a plain function or class, so it is not inlined",
        "binary" | "unary" => "the operands are of mixed types, or of one without machine arithmetic",
        "load_name" => "globals keep changing, so the name is looked up each time",
        "CALL_UNPACKED" => "a call with * or ** builds its arguments, and is not inlined",
        _ => return,
    };
    note(Section::Fallback, record, Some(instruction), cause);
}

/// Prints the report to standard error, if it was asked for.
pub fn print() {
    if !OPTIONS.get().reports {
        return;
    }
    let (findings, mut text) = (FINDINGS.take(), String::new());
    for (section, least, heading) in [
        (Section::Exit, NOTABLE_EXITS, "Compiled code kept returning to the interpreter"),
        (Section::Invalidation, NOTABLE_INVALIDATIONS, "Compiled code kept being thrown away"),
        (Section::Fallback, 1, "Hot code uses a generic operation"),
    ] {
        let mut rows: Vec<_> =
            findings.iter().filter(|&(found, &count)| found.section == section && count >= least).collect();
        rows.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        if !rows.is_empty() {
            text += &format!("{heading}:\n");
        }
        for (Finding { filename, line, function, cause, .. }, count) in rows.iter().take(LINES_PER_SECTION) {
            let times = if section == Section::Fallback { String::new() } else { format!(", {count} times") };
            text +=
                &format!("  {}:{line} in {}{times}\n    {cause}\n", filename.escape_debug(), function.escape_debug());
        }
        if rows.len() > LINES_PER_SECTION {
            text += &format!("  and {} more\n", rows.len() - LINES_PER_SECTION);
        }
    }
    let text = if text.is_empty() { "Nothing kept hot code slow.\n" } else { &text };
    // A closed standard error is no reason to change the exit status.
    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("JIT report\n{text}").as_bytes());
}

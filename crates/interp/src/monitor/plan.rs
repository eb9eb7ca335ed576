//! A code object's bytecode, in the form that monitoring walks.

use std::cell::Cell;

use scoria_compiler::opcode::{self as op, cache_entries, is_backward_jump, is_jump};
use scoria_compiler::tables;

use super::marks::Marking;
use super::tools::TOOL_COUNT;
use crate::code::{Instruction, Record};

pub struct Bytecode {
    pub offset: u32,
    pub op: u8,
    /// Where it goes if it jumps, as an index.
    pub target: Option<u32>,
    /// For the end of an `async for`, the offset at which the loop takes an item.
    pub loop_start: Option<u32>,
    pub line: Option<i32>,
    /// Whether arriving here from another line is an event.
    pub starts_line: bool,
    /// For each tool, the events that it has turned off here.
    pub disabled: [Cell<u16>; TOOL_COUNT],
}

/// Where an instruction is in the bytecode.
pub struct Place {
    pub bytecode: u32,
    /// Whether no line can start between the instruction before and this one.
    pub continues_line: bool,
}

pub struct Plan {
    pub bytecodes: Box<[Bytecode]>,
    /// The events that each tool wants from this code alone.
    pub local_events: [Cell<u32>; TOOL_COUNT],
    /// The number of restarts as of which `disabled` holds.
    pub restarts: Cell<u32>,
    /// Changes whenever fewer events are wanted.
    pub revision: Cell<u32>,
    /// These two have an item for each instruction.
    pub places: Box<[Place]>,
    pub markings: Box<[Marking]>,
    /// Whether a tool has heard an event and left it on.
    pub is_noisy: Cell<bool>,
}

impl Plan {
    pub fn new(record: &Record) -> Self {
        let code = record.code();
        let body = code.body();
        let lines: Vec<_> =
            tables::positions(&body.line_table, code.first_line).map(|position| position.line).collect();
        let (mut bytecodes, mut offset, mut high) = (Vec::new(), 0, 0_u32);
        while let Some(&[opcode, low]) = body.bytecode.get(offset..offset + 2) {
            let (arg, end) = (high << 8 | u32::from(low), offset + 2 + 2 * cache_entries(opcode));
            // An exhausted loop skips its `END_FOR`.
            let distance = (if is_backward_jump(opcode) { -2 } else { 2 }) * i64::from(arg)
                + 2 * i64::from(opcode == op::FOR_ITER);
            let target = (is_jump(opcode) && opcode != op::END_ASYNC_FOR).then(|| (end as i64 + distance) as u32);
            let line = lines.get(offset / 2).copied().filter(|&line| line >= 0);
            bytecodes.push(Bytecode {
                offset: offset as u32,
                op: opcode,
                target,
                loop_start: (opcode == op::END_ASYNC_FOR).then(|| (end as u32).saturating_sub(2 * arg)),
                line,
                starts_line: false,
                disabled: Default::default(),
            });
            (offset, high) = (end, if opcode == op::EXTENDED_ARG { arg } else { 0 });
        }
        let mut plan = Self {
            bytecodes: bytecodes.into(),
            local_events: Default::default(),
            restarts: Cell::new(0),
            revision: Cell::new(0),
            places: Box::default(),
            markings: record.instructions.iter().map(|_| Marking::default()).collect(),
            is_noisy: Cell::new(false),
        };
        let mut entries: Vec<_> =
            tables::handlers(&body.exception_table).map(|handler| plan.index_at(handler.target as u32)).collect();
        let mut previous_line = None;
        for index in plan.start()..plan.bytecodes.len() {
            let target = plan.bytecodes[index].target.map(|offset| plan.index_at(offset));
            let bytecode = &mut plan.bytecodes[index];
            bytecode.target = target.map(|target| target as u32);
            entries.extend(target.map(|target| target + usize::from(bytecode.op == op::SEND)));
            if !matches!(bytecode.op, op::RESUME | op::END_FOR | op::END_SEND | op::END_ASYNC_FOR) {
                bytecode.starts_line = std::mem::replace(&mut previous_line, bytecode.line) != bytecode.line;
            }
        }
        for index in entries {
            plan.bytecodes
                .get_mut(index)
                .into_iter()
                .for_each(|entry| entry.starts_line |= entry.op != op::END_ASYNC_FOR);
        }
        let mut reached = 0;
        let place = |instruction: &Instruction| {
            let index = plan.index_at(instruction.offset);
            let passed = plan.bytecodes.get(std::mem::replace(&mut reached, index) + 1..=index).unwrap_or_default();
            Place { bytecode: index as u32, continues_line: passed.iter().all(|bytecode| !bytecode.starts_line) }
        };
        plan.places = record.instructions.iter().map(place).collect();
        plan
    }

    /// The first bytecode at or after `offset`, or else the last.
    pub fn index_at(&self, offset: u32) -> usize {
        self.bytecodes.partition_point(|bytecode| bytecode.offset < offset).min(self.bytecodes.len() - 1)
    }

    /// The `RESUME` with which a call starts.
    pub fn start(&self) -> usize {
        self.bytecodes.iter().position(|bytecode| bytecode.op == op::RESUME).unwrap_or(0)
    }
}

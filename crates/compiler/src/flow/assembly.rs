//! Lays out the frame, and encodes instructions and tables.

use super::*;
use crate::tables::{Handler, LineWriter};
use crate::{flags, local_kind};

/// `END_ASYNC_FOR` points at the `END_SEND` that lies this many code units after its label.
const SEND_TO_END_SEND: usize = 5;

pub(super) fn finish(mut graph: Graph, routine: Routine) -> Code {
    let (depths, stacksize) = graph.stack_depths();
    let (localsplus_names, localsplus_kinds, cell_slots) = frame_layout(&routine);
    let mut is_used = vec![false; routine.consts.len()];
    for instruction in graph.instructions() {
        match instruction.op {
            SETUP_FINALLY..=SETUP_WITH => instruction.set(NOP, 0),
            STORE_FAST_MAYBE_NULL => instruction.op = STORE_FAST,
            LOAD_CLOSURE => instruction.set(LOAD_FAST, cell_slots[instruction.arg as usize]),
            MAKE_CELL | LOAD_DEREF | STORE_DEREF | DELETE_DEREF | LOAD_FROM_DICT_OR_DEREF => {
                instruction.arg = cell_slots[instruction.arg as usize]
            }
            LOAD_CONST => is_used[instruction.arg as usize] = true,
            _ => {}
        }
    }
    // The first constant may be the docstring.
    let (mut consts, mut renumbered) = (Vec::new(), Vec::new());
    for (index, value) in routine.consts.iter().enumerate() {
        renumbered.push(consts.len() as u32);
        consts.extend((is_used[index] || index == 0).then(|| value.clone()));
    }
    graph
        .instructions()
        .filter(|instruction| instruction.op == LOAD_CONST)
        .for_each(|load| load.arg = renumbered[load.arg as usize]);
    graph.blocks[0].code.splice(..0, prologue(&routine, &cell_slots));
    graph.remove_idle_instructions();
    graph.orient_jumps();

    let (code, offsets) = resolve_jumps(&graph);
    let mut exceptiontable = Vec::new();
    let mut start = 0;
    for run in code.chunk_by(|first, second| first.handler == second.handler) {
        let end = start + run.iter().map(|instruction| size(instruction) * 2).sum::<usize>();
        if let Some(handler) = run[0].handler.map(|handler| handler as usize) {
            let lasti = graph.blocks[handler].wants_offset;
            let depth =
                depths[handler].expect("a region in use has a reachable handler") as usize - 1 - usize::from(lasti);
            Handler { start, end, target: offsets[handler] * 2, depth, lasti }.encode(&mut exceptiontable);
        }
        start = end;
    }
    let mut lines = LineWriter::new(routine.first_line);
    for run in code.chunk_by(|first, second| first.position == second.position) {
        lines.push(run[0].position, run.iter().map(size).sum());
    }
    let Routine { name, qualname, first_line, flags, argcount, posonlyargcount, kwonlyargcount, names, .. } = routine;
    Code {
        name,
        qualname,
        first_line,
        flags,
        argcount,
        posonlyargcount,
        kwonlyargcount,
        stacksize,
        bytecode: encode(&code),
        consts,
        names: names.into_iter().collect(),
        localsplus_names,
        localsplus_kinds,
        linetable: lines.bytes,
        exceptiontable,
    }
}

/// The names and kinds of the frame's slots, and the slot of each cell and free variable.
fn frame_layout(routine: &Routine) -> (Vec<Name>, Vec<u8>, Vec<u32>) {
    use local_kind::*;
    let variadic = |flag: u32| u32::from(routine.flags & flag != 0);
    let parameters = [
        (ARG_POSITIONAL, routine.posonlyargcount),
        (ARG_POSITIONAL | ARG_KEYWORD, routine.argcount - routine.posonlyargcount),
        (ARG_KEYWORD, routine.kwonlyargcount),
        (ARG_VARIADIC | ARG_POSITIONAL, variadic(flags::VARARGS)),
        (ARG_VARIADIC | ARG_KEYWORD, variadic(flags::VARKEYWORDS)),
    ];
    let mut passing = parameters.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count as usize));
    let mut names: Vec<_> = routine.locals.iter().cloned().collect();
    let local = |name| LOCAL | passing.next().unwrap_or(0) | if routine.hidden.contains(name) { HIDDEN } else { 0 };
    let mut kinds: Vec<_> = names.iter().map(local).collect();
    let captured = routine.cells.iter().map(|name| (name, CELL)).chain(routine.frees.iter().map(|name| (name, FREE)));
    let slots = captured.map(|(name, kind)| {
        let slot = routine.locals.get_index_of(name).filter(|_| kind == CELL).unwrap_or_else(|| {
            names.push(name.clone());
            kinds.push(0);
            names.len() - 1
        });
        kinds[slot] |= kind;
        slot as u32
    });
    let slots = slots.collect();
    (names, kinds, slots)
}

fn prologue(routine: &Routine, cell_slots: &[u32]) -> Vec<Instruction> {
    let mut code = Vec::new();
    if !routine.frees.is_empty() {
        code.push(Instruction::new(COPY_FREE_VARS, routine.frees.len() as u32, Position::NONE));
    }
    let mut cells = cell_slots[..routine.cells.len()].to_vec();
    cells.sort_unstable();
    code.extend(cells.into_iter().map(|slot| Instruction::new(MAKE_CELL, slot, Position::NONE)));
    if routine.flags & (flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR) != 0 {
        let position = Position { line: routine.first_line, end_line: routine.first_line, ..Position::NONE };
        code.extend([RETURN_GENERATOR, POP_TOP].map(|op| Instruction::new(op, 0, position)));
    }
    code
}

fn prefix_count(arg: u32) -> usize {
    (arg | 1).ilog2() as usize / 8
}

/// In code units.
fn size(instruction: &Instruction) -> usize {
    prefix_count(instruction.arg) + 1 + cache_entries(instruction.op)
}

/// The instructions in order, with distances as the operands of jumps, and the offset of each block in code units.
fn resolve_jumps(graph: &Graph) -> (Vec<Instruction>, Vec<usize>) {
    let (mut code, mut starts) = (Vec::new(), vec![0; graph.blocks.len()]);
    for id in graph.layout() {
        starts[id] = code.len();
        code.extend_from_slice(&graph.blocks[id].code);
    }
    let (mut jumps, mut next_position) = (Vec::new(), Position::NONE);
    for (index, instruction) in code.iter_mut().enumerate().rev() {
        if instruction.position == AS_NEXT {
            instruction.position =
                if instruction.is_jump() || instruction.exits() { Position::NONE } else { next_position };
        }
        next_position = instruction.position;
        if instruction.is_jump() {
            jumps.push((index, starts[std::mem::take(&mut instruction.arg) as usize]));
        }
    }
    // A jump that needs a prefix moves everything after it, which may lengthen other jumps in turn.
    loop {
        let mut offsets = vec![0];
        offsets.extend(code.iter().scan(0, |offset, instruction| {
            *offset += size(instruction);
            Some(*offset)
        }));
        let mut grew = false;
        for &(index, target) in &jumps {
            let skipped = if code[index].op == END_ASYNC_FOR { SEND_TO_END_SEND } else { 0 };
            let distance = offsets[index + 1].abs_diff(offsets[target] + skipped) as u32;
            grew |= prefix_count(distance) != prefix_count(std::mem::replace(&mut code[index].arg, distance));
        }
        if !grew {
            return (code, starts.into_iter().map(|start| offsets[start]).collect());
        }
    }
}

fn encode(code: &[Instruction]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(code.iter().map(size).sum::<usize>() * 2);
    for &Instruction { op, arg, .. } in code {
        for prefix in (1..=prefix_count(arg)).rev() {
            bytes.extend([EXTENDED_ARG, (arg >> (8 * prefix)) as u8]);
        }
        bytes.extend([op, arg as u8]);
        bytes.resize(bytes.len() + cache_entries(op) * 2, CACHE);
    }
    bytes
}

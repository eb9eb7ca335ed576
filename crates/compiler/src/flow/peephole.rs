//! Rewrites within a block: constant folding, fused instructions and stack shuffles.

use super::*;
use crate::ast::UnaryOperator;
use crate::fold;

/// `COMPARE_OP` converts its result to `bool`.
const AS_BOOL: u32 = 16;

impl Graph {
    pub(super) fn peephole(&mut self, consts: &mut Table<Constant>) {
        let layout = self.layout();
        for &id in &layout {
            let mut window = Window { code: &mut self.blocks[id].code, consts };
            (0..window.code.len()).for_each(|index| window.use_constant(index));
        }
        for id in layout {
            let mut window = Window { code: &mut self.blocks[id].code, consts };
            for index in 0..window.code.len() {
                if !window.fuse(index) {
                    window.fold(index);
                }
            }
            self.thread_jump(id);
            remove_swaps(&mut self.blocks[id].code);
        }
    }

    /// Removes pushes that are popped at once.
    pub(super) fn remove_dropped_values(&mut self) {
        loop {
            self.remove_nops();
            let (mut changed, mut push) = (false, None::<(usize, usize)>);
            for id in self.layout() {
                push = push.filter(|_| !self.blocks[id].is_labelled);
                for index in 0..self.blocks[id].code.len() {
                    let Instruction { op, arg, .. } = self.blocks[id].code[index];
                    if let (POP_TOP, Some(push)) = (op, push) {
                        [push, (id, index)].into_iter().for_each(|(id, index)| self.blocks[id].code[index].set(NOP, 0));
                        changed = true;
                    }
                    push = matches!((op, arg), (LOAD_CONST | LOAD_SMALL_INT, _) | (COPY, 1)).then_some((id, index));
                }
            }
            if !changed {
                return;
            }
        }
    }
}

struct Window<'a> {
    code: &'a mut [Instruction],
    consts: &'a mut Table<Constant>,
}

impl Window<'_> {
    fn op(&self, index: usize) -> u8 {
        self.code.get(index).map_or(CACHE, |instruction| instruction.op)
    }

    fn loaded(&self, index: usize) -> Option<Constant> {
        match self.code[index] {
            Instruction { op: LOAD_CONST, arg, .. } => Some(self.consts[arg as usize].clone()),
            Instruction { op: LOAD_SMALL_INT, arg, .. } => Some(Constant::Int(arg.into())),
            _ => None,
        }
    }

    fn load(&mut self, index: usize, value: Constant) {
        match value {
            Constant::Int(small @ 0..=255) => self.code[index].set(LOAD_SMALL_INT, small as u32),
            value => self.code[index].set(LOAD_CONST, self.consts.insert_full(value).0 as u32),
        }
    }

    /// Decides the tests of a constant.
    fn use_constant(&mut self, index: usize) {
        let is_copy = index > 0 && (self.op(index), self.code[index].arg) == (COPY, 1);
        let Some(value) = self.loaded(index - usize::from(is_copy)) else { return };
        if matches!(value, Constant::Int(_)) && !is_copy {
            self.load(index, value.clone());
        }
        match self.op(index + 1) {
            op @ (POP_JUMP_IF_FALSE | POP_JUMP_IF_TRUE | JUMP_IF_FALSE | JUMP_IF_TRUE) => {
                if matches!(op, POP_JUMP_IF_FALSE | POP_JUMP_IF_TRUE) {
                    self.code[index].set(NOP, 0);
                }
                let is_taken = value.is_true() == matches!(op, POP_JUMP_IF_TRUE | JUMP_IF_TRUE);
                let branch = &mut self.code[index + 1];
                if is_taken { branch.op = JUMP } else { branch.set(NOP, 0) }
            }
            IS_OP if value == Constant::None => {
                let branch = index + 2 + usize::from(self.op(index + 2) == TO_BOOL);
                if branch > index + 2 {
                    self.code[index + 2].set(NOP, 0);
                }
                if let op @ (POP_JUMP_IF_FALSE | POP_JUMP_IF_TRUE) = self.op(branch) {
                    let if_none = (op == POP_JUMP_IF_TRUE) == (self.code[index + 1].arg == 0);
                    self.code[branch].op = if if_none { POP_JUMP_IF_NONE } else { POP_JUMP_IF_NOT_NONE };
                    self.code[index..index + 2].iter_mut().for_each(|instruction| instruction.set(NOP, 0));
                }
            }
            TO_BOOL => {
                self.code[index].set(NOP, 0);
                self.load(index + 1, Constant::Bool(value.is_true()));
            }
            _ => {}
        }
    }

    /// Simplifies an instruction together with the next. Returns whether it did.
    fn fuse(&mut self, index: usize) -> bool {
        let [first, second, ..] = &mut self.code[index..] else { return false };
        let (gone, same) = ((NOP, 0), (second.op, second.arg));
        let (new_first, new_second) = match (first.op, second.op) {
            (BUILD_TUPLE, UNPACK_SEQUENCE) if first.arg == second.arg && first.arg == 1 => (gone, gone),
            (BUILD_TUPLE, UNPACK_SEQUENCE) if first.arg == second.arg && matches!(first.arg, 2 | 3) => {
                (gone, (SWAP, first.arg))
            }
            (STORE_FAST, STORE_FAST) if first.arg == second.arg && first.position.line == second.position.line => {
                ((POP_TOP, 0), same)
            }
            (LOAD_GLOBAL, PUSH_NULL) => ((LOAD_GLOBAL, first.arg | 1), gone),
            (COMPARE_OP, TO_BOOL) => (gone, (COMPARE_OP, first.arg | AS_BOOL)),
            (IS_OP | CONTAINS_OP | TO_BOOL | UNARY_NOT, TO_BOOL) => (gone, (first.op, first.arg)),
            (IS_OP | CONTAINS_OP, UNARY_NOT) => (gone, (first.op, first.arg ^ 1)),
            (UNARY_NOT, UNARY_NOT) => (gone, gone),
            (CALL_INTRINSIC_1, GET_ITER) if first.arg == intrinsic1::LIST_TO_TUPLE => (gone, same),
            _ => return false,
        };
        first.set(new_first.0, new_first.1);
        second.set(new_second.0, new_second.1);
        true
    }

    /// The indices of the instructions before `end`, nearest first, without the `NOP`s.
    fn before(&self, end: usize) -> impl Iterator<Item = usize> {
        (0..end).rev().filter(|&index| self.op(index) != NOP)
    }

    /// The `count` operands of an instruction, if all are constants, and where the first is loaded.
    fn operands(&self, index: usize, count: usize) -> Option<(usize, Vec<Constant>)> {
        let (mut start, mut values, mut earlier) = (index, Vec::new(), self.before(index));
        for _ in 0..count {
            start = earlier.next()?;
            values.push(self.loaded(start)?);
        }
        values.reverse();
        Some((start, values))
    }

    /// The items of a list built by appending constants one at a time, and where it starts.
    fn appended(&self, index: usize) -> Option<(usize, Vec<Constant>)> {
        let (mut values, mut earlier) = (Vec::new(), self.before(index));
        loop {
            let at = earlier.next()?;
            match (self.op(at), self.code[at].arg) {
                (LIST_APPEND, 1) => values.push(self.loaded(earlier.next()?)?),
                (BUILD_LIST, 0) => return Some((at, values.into_iter().rev().collect())),
                _ => return None,
            }
        }
    }

    /// Replaces the computation in `start..=index` by its result.
    fn replace(&mut self, start: usize, index: usize, value: Constant) {
        for instruction in self.code[start..index].iter_mut().filter(|instruction| instruction.op != NOP) {
            *instruction = Instruction { op: NOP, arg: 0, position: Position::NONE, ..*instruction };
        }
        self.load(index, value);
    }

    fn fold(&mut self, index: usize) -> Option<()> {
        let Instruction { op, arg, .. } = self.code[index];
        let unary =
            |op| self.operands(index, 1).and_then(|(start, values)| Some((start, fold::unary(op, &values[0])?)));
        let tuple = |(start, values): (usize, Vec<Constant>)| (start, Constant::Tuple(values.into()));
        let (start, value) = match (op, arg) {
            (UNARY_NEGATIVE, _) => unary(UnaryOperator::USub),
            (UNARY_INVERT, _) => unary(UnaryOperator::Invert),
            (UNARY_NOT, _) => unary(UnaryOperator::Not),
            (CALL_INTRINSIC_1, intrinsic1::UNARY_POSITIVE) => unary(UnaryOperator::UAdd),
            (CALL_INTRINSIC_1, intrinsic1::LIST_TO_TUPLE) => self.appended(index).map(tuple),
            (BINARY_OP, _) => self
                .operands(index, 2)
                .and_then(|(start, values)| Some((start, fold::binary(arg, &values[0], &values[1])?))),
            (BUILD_TUPLE, _) => self.operands(index, arg as usize).map(tuple),
            (BUILD_LIST | BUILD_SET, _) => return self.fold_display(index),
            _ => None,
        }?;
        self.replace(start, index, value);
        Some(())
    }

    /// A list or set of constants is filled from one constant; one that is only searched or iterated becomes it.
    fn fold_display(&mut self, index: usize) -> Option<()> {
        let display @ Instruction { op, arg: count, .. } = self.code[index];
        let is_only_read = matches!(self.op(index + 1), GET_ITER | CONTAINS_OP);
        if is_only_read && op == BUILD_LIST {
            self.code[index].op = BUILD_TUPLE;
            return self.fold(index);
        }
        let (start, values) = self.operands(index, count as usize).filter(|_| is_only_read || count >= 3)?;
        let value = if op == BUILD_LIST { Constant::Tuple(values.into()) } else { Constant::FrozenSet(values.into()) };
        self.replace(start, index, value);
        if !is_only_read {
            self.code[index - 2] = Instruction { arg: 0, ..display };
            self.code[index - 1] = Instruction { position: Position::NONE, ..self.code[index] };
            self.code[index].set(if op == BUILD_LIST { LIST_EXTEND } else { SET_UPDATE }, 1);
        }
        Some(())
    }
}

fn remove_swaps(code: &mut [Instruction]) {
    let mut index = 0;
    while index < code.len() {
        if code[index].op == SWAP {
            let length = code[index..].iter().take_while(|instruction| matches!(instruction.op, SWAP | NOP)).count();
            let run = index..index + length;
            shorten_swaps(&mut code[run.clone()]);
            for at in run.rev() {
                if code[at].op == SWAP && reorder_stores(&mut code[at..]).is_none() {
                    break;
                }
            }
            index += length;
        } else {
            index += 1;
        }
    }
}

fn is_movable(op: u8) -> bool {
    matches!(op, STORE_FAST | STORE_FAST_MAYBE_NULL | POP_TOP)
}

/// Replaces a run of `SWAP`s and `NOP`s by the fewest `SWAP`s that have the same effect.
fn shorten_swaps(run: &mut [Instruction]) {
    let swaps = || run.iter().filter(|instruction| instruction.op == SWAP).map(|swap| swap.arg as usize - 1);
    if swaps().count() < 2 {
        return;
    }
    let mut order: Vec<_> = (0..=swaps().max().unwrap_or(0)).collect();
    swaps().for_each(|depth| order.swap(0, depth));
    // Sorting the result back with swaps against the top gives the sequence, last first.
    let (mut slots, mut unsorted) = (run.iter_mut().rev(), 0);
    while unsorted < order.len() {
        if order[0] == 0 && order[unsorted] == unsorted {
            unsorted += 1;
            continue;
        }
        let depth = if order[0] == 0 { unsorted } else { order[0] };
        order.swap(0, depth);
        slots.next().expect("the shortest sequence is no longer than this one").set(SWAP, depth as u32 + 1);
    }
    slots.for_each(|instruction| instruction.set(NOP, 0));
}

/// Removes the `SWAP` that starts `code` by exchanging two of the stores after it, if nobody could tell.
fn reorder_stores(code: &mut [Instruction]) -> Option<()> {
    let count = code[0].arg as usize;
    let stores: Vec<_> = (1..code.len()).filter(|&index| code[index].op != NOP).take(count).collect();
    let (first, last) = (*stores.first()?, *stores.get(count - 1)?);
    let same_local =
        |a: usize, b: usize| a != b && code[a].op != POP_TOP && code[b].op != POP_TOP && code[a].arg == code[b].arg;
    let is_unobservable =
        code[first..=last].iter().all(|instruction| instruction.position.line == code[first].position.line)
            && stores
                .iter()
                .all(|&store| is_movable(code[store].op) && !same_local(store, first) && !same_local(store, last));
    is_unobservable.then(|| {
        code[0].set(NOP, 0);
        code.swap(first, last);
    })
}

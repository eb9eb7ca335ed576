//! Runs a program. Backtracking uses two stacks on the heap: choices to resume, and a trail of register writes to undo.

use crate::decode::Anchor;
use crate::program::{Guard, Instruction, Label, Program};
use crate::symbols::symbol_at;
use crate::{MatchError, Mode, Regex, Request, Unit};

const UNSET: usize = usize::MAX;
/// Slot zero is free while matching, so it holds the number of the group that closed last.
const LAST_GROUP: u32 = 0;
const STEPS_BETWEEN_POLLS: u32 = 4096;

struct Choice {
    label: Label,
    position: usize,
    /// How far a run may shrink or grow.
    limit: usize,
    trail_length: usize,
}

/// Working memory, worth reusing, and the result of the last successful run.
#[derive(Default)]
pub struct State {
    registers: Vec<usize>,
    choices: Vec<Choice>,
    trail: Vec<(u32, usize)>,
    last_group: usize,
}

impl State {
    /// The span of a group that took part in the match. Group zero is the whole match.
    #[inline]
    pub fn span(&self, group: usize) -> Option<(usize, usize)> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        (start <= end && end != UNSET).then_some((start, end))
    }

    /// `Match.lastindex`.
    #[inline]
    pub fn last_group(&self) -> Option<usize> {
        (self.last_group != UNSET).then_some(self.last_group)
    }

    /// Whether a long match has left this too large to be worth keeping.
    #[inline]
    pub fn is_large(&self) -> bool {
        self.choices.capacity() + self.trail.capacity() > 1 << 14
    }

    #[inline(always)]
    fn set(&mut self, register: u32, value: usize) {
        let old = std::mem::replace(&mut self.registers[register as usize], value);
        self.trail.push((register, old));
    }

    #[inline(always)]
    fn undo(&mut self, trail_length: usize) {
        for &(register, old) in self.trail[trail_length..].iter().rev() {
            self.registers[register as usize] = old;
        }
        self.trail.truncate(trail_length);
    }

    #[inline(always)]
    fn choose(&mut self, label: Label, position: usize, limit: usize) {
        self.choices.push(Choice { label, position, limit, trail_length: self.trail.len() });
    }
}

struct Machine<'a, U> {
    program: &'a Program,
    text: &'a [U],
    state: &'a mut State,
    /// A match must end here or later.
    min_end: usize,
    fuel: u32,
    poll: &'a mut dyn FnMut() -> bool,
}

pub(crate) fn run<U: Unit>(
    regex: &Regex,
    text: &[U],
    request: Request,
    state: &mut State,
    poll: &mut dyn FnMut() -> bool,
) -> Result<bool, MatchError> {
    let (program, prefilter) = (&regex.program, &regex.prefilter);
    let searching = request.mode == Mode::Search && !prefilter.anchored;
    let mut start = request.start;
    if start > text.len() || searching && prefilter.rules_out(&text[start..]) {
        return Ok(false);
    }
    // Most patterns have few registers, which are cleared without a call to `memset`.
    state.registers.clear();
    state.registers.extend([UNSET; 8]);
    if program.registers > 8 {
        state.registers.try_reserve(program.registers).or(Err(MatchError::Memory))?;
        state.registers.resize(program.registers, UNSET);
    }
    state.choices.clear();
    state.trail.clear();
    let min_end =
        (start + usize::from(request.must_advance)).max(if request.mode == Mode::FullMatch { text.len() } else { 0 });
    let mut machine = Machine { program, text, state, min_end, fuel: STEPS_BETWEEN_POLLS, poll };
    loop {
        if searching {
            let Some(skipped) = text.get(start..).and_then(|rest| prefilter.find(rest)) else { return Ok(false) };
            start += skipped;
        }
        let literal = prefilter.literal_length.filter(|_| searching && size_of::<U>() == 1);
        if let Some(end) = if let Some(length) = literal { Some(start + length) } else { machine.attempt(start)? } {
            state.last_group = state.registers[LAST_GROUP as usize];
            (state.registers[0], state.registers[1]) = (start, end);
            return Ok(true);
        }
        if !searching {
            return Ok(false);
        }
        start +=
            1 + prefilter.leading_run.map_or(0, |class| program.classes[class as usize].run_length(&text[start..]));
    }
}

impl<U: Unit> Machine<'_, U> {
    #[inline(always)]
    fn tick(&mut self) -> Result<(), MatchError> {
        self.fuel -= 1;
        if self.fuel == 0 { self.refuel() } else { Ok(()) }
    }

    #[cold]
    fn refuel(&mut self) -> Result<(), MatchError> {
        self.fuel = STEPS_BETWEEN_POLLS;
        // Growing large stacks here, well ahead of need, turns exhaustion into an error.
        let State { choices, trail, .. } = self.state;
        choices
            .try_reserve(choices.len() / 4)
            .and(trail.try_reserve(trail.len() / 4))
            .map_err(|_| MatchError::Memory)?;
        if (self.poll)() { Ok(()) } else { Err(MatchError::Interrupted) }
    }

    /// Tries to match at `position`, and gives the end. On failure the registers are as they were.
    #[inline(always)]
    fn attempt(&mut self, mut position: usize) -> Result<Option<usize>, MatchError> {
        let (program, text) = (self.program, self.text);
        let code = &program.code[..];
        let admits = |guard: Guard, position| program.guards[guard as usize].contains(symbol_at(text, position));
        let code_at = |position: usize| text.get(position).map(|&unit| unit.into());
        let (mut label, mut limit) = (program.entry, 0);
        loop {
            let instruction = &code[label as usize];
            label = label.wrapping_sub(1);
            // Each arm either continues, or falls out of the match to backtrack.
            macro_rules! go {
                ($($condition:expr)? $(=> $effect:stmt)?) => {
                    if true $(&& $condition)? {
                        $($effect)?
                        continue;
                    }
                };
            }
            match *instruction {
                Instruction::Accept if position >= self.min_end => return Ok(Some(position)),
                Instruction::Accept | Instruction::Fail => {}
                Instruction::Char(code) => go!(code_at(position) == Some(code) => position += 1),
                Instruction::Literal { start, length } => {
                    let literal = &program.literals[start as usize..][..length as usize];
                    let same = |found: &[U]| found.iter().zip(literal).all(|(&unit, &code)| unit.into() == code);
                    go!(text.get(position..position + literal.len()).is_some_and(same) => position += literal.len());
                }
                Instruction::Class(class) => {
                    let class = &program.classes[class as usize];
                    go!(code_at(position).is_some_and(|code| class.contains(code)) => position += 1);
                }
                Instruction::LocaleSet(set) => {
                    let set = &program.locale_sets[set as usize];
                    go!(code_at(position).is_some_and(|code| set.contains(code, &program.locale)) => position += 1);
                }
                Instruction::Anchor(anchor) => go!(self.is_at(anchor, position)),
                Instruction::Open(slot) => go!(=> self.state.set(slot, position)),
                Instruction::Close(slot) => {
                    self.state.set(slot, position);
                    go!(=> self.state.set(LAST_GROUP, slot as usize / 2));
                }
                Instruction::Jump(target) => go!(=> label = target),
                Instruction::Switch(table) => {
                    go!(=> label = program.switches[table as usize][symbol_at(text, position)])
                }
                Instruction::Fork(first, second) => {
                    self.tick()?;
                    let second_is_viable = admits(second.guard, position);
                    if admits(first.guard, position) {
                        if second_is_viable {
                            self.state.choose(second.target, position, 0);
                        }
                        go!(=> label = first.target);
                    }
                    go!(second_is_viable => label = second.target);
                }
                Instruction::Run { class, bounds, retreat_from } => {
                    let rest = &text[position..];
                    let length = program.classes[class as usize].run_length(&rest[..rest.len().min(bounds.limit())]);
                    // A long run is worth many steps, and the next one polls if that uses up the fuel.
                    self.fuel = self.fuel.saturating_sub((length / 1024) as u32).max(1);
                    limit = position + bounds.min as usize;
                    position += length;
                    if retreat_from != u8::MAX && size_of::<U>() < retreat_from.into() {
                        label -= 1;
                    }
                    go!(position >= limit);
                }
                Instruction::Retreat { follow } => {
                    while position > limit && !admits(follow, position) {
                        position -= 1;
                    }
                    if position > limit {
                        self.state.choose(label + 1, position - 1, limit);
                    }
                    continue;
                }
                Instruction::LazyRun { class, bounds } => {
                    let (class, min) = (&program.classes[class as usize], bounds.min as usize);
                    limit = position.saturating_add(bounds.limit()).min(text.len());
                    go!(text[position..].get(..min).is_some_and(|run| class.run_length(run) == min) => position += min);
                }
                Instruction::Advance { class, follow } => {
                    let class = &program.classes[class as usize];
                    let can_grow = |position: usize| position < limit && class.contains(text[position].into());
                    while !admits(follow, position) && can_grow(position) {
                        position += 1;
                    }
                    if can_grow(position) {
                        self.state.choose(label + 1, position + 1, limit);
                    }
                    continue;
                }
                Instruction::EnterLoop(register) => {
                    self.state.set(register, 0);
                    go!(=> self.state.set(register + 1, UNSET));
                }
                Instruction::CheckLoop { register, bounds, body, exit } => {
                    self.tick()?;
                    let count = self.state.registers[register as usize];
                    go!(count < bounds.min as usize => label = body);
                    go!(count >= bounds.limit() || self.state.registers[register as usize + 1] == position => label = exit);
                    continue;
                }
                Instruction::BeginIteration { register, min } => {
                    let count = self.state.registers[register as usize];
                    self.state.set(register, count + 1);
                    if count >= min as usize {
                        self.state.set(register + 1, position);
                    }
                    continue;
                }
                // Nothing can re-enter the construct before its `Cut`, or resume it after, so these need no trail.
                Instruction::Remember(register) => {
                    self.state.registers[register as usize] = self.state.choices.len();
                    go!(=> self.state.registers[register as usize + 1] = position);
                }
                Instruction::Cut(register) => {
                    go!(=> self.state.choices.truncate(self.state.registers[register as usize]))
                }
                Instruction::Rewind(register) => go!(=> position = self.state.registers[register as usize + 1]),
                Instruction::StepBack(count) => go!(position >= count as usize => position -= count as usize),
                Instruction::Backreference { slot, fold } => {
                    if let Some((start, end)) = self.state.span(slot as usize / 2) {
                        let key =
                            |&unit: &U| fold.map_or(unit.into(), |rules| rules.lower(unit.into(), &program.locale));
                        let same = |found: &[U]| found.iter().map(key).eq(text[start..end].iter().map(key));
                        go!(text[position..].get(..end - start).is_some_and(same) => position += end - start);
                    }
                }
                Instruction::JumpUnlessGroup { slot, target } => {
                    go!(self.state.span(slot as usize / 2).is_none() => label = target);
                    continue;
                }
            }
            self.tick()?;
            let Some(choice) = self.state.choices.pop() else {
                self.state.undo(0);
                return Ok(None);
            };
            self.state.undo(choice.trail_length);
            (label, position, limit) = (choice.label, choice.position, choice.limit);
        }
    }

    #[inline(always)]
    fn is_at(&self, anchor: Anchor, position: usize) -> bool {
        let code_at = |position: usize| self.text.get(position).map(|&unit| unit.into());
        let (before, here) = (code_at(position.wrapping_sub(1)), code_at(position));
        match anchor {
            Anchor::Start => position == 0,
            Anchor::LineStart => matches!(before, None | Some(0x0a)),
            Anchor::End => here.is_none() || here == Some(0x0a) && position + 1 == self.text.len(),
            Anchor::LineEnd => matches!(here, None | Some(0x0a)),
            Anchor::TextEnd => here.is_none(),
            Anchor::Boundary { rules, expected } => {
                let is_word = |code| rules.is_word(code, &self.program.locale);
                (before.is_some_and(is_word) != here.is_some_and(is_word)) == expected
            }
        }
    }
}

//! Adding nodes, branches, guards and calls to the graph.

use scoria_object::Value;
use smallvec::SmallVec;

use super::{Builder, Info, Kind, Path};
use crate::ir::{BlockId, Id, Node, Op, Reason, Region, Rep, Resume, Terminator, Width};

/// The address of a function that compiled code calls.
macro_rules! address {
    ($function:path) => {
        $function as *const () as usize
    };
}

pub(super) use address;

impl Builder<'_> {
    pub(super) fn info(&mut self, id: Id) -> &mut Info {
        if self.info.len() <= id.index() {
            self.info.resize(
                id.index() + 1,
                Info { kind: Kind::Unknown, is_stable: false, often_dies: false, origin: None },
            );
        }
        &mut self.info[id.index()]
    }

    pub(super) fn emit(&mut self, node: Node) -> Id {
        self.graph.fold(&node).unwrap_or_else(|| {
            let id = self.graph.add(node);
            self.graph[self.block].nodes.push(id);
            id
        })
    }

    pub(super) fn word(&mut self, word: impl TryInto<i128>) -> Id {
        self.graph.constant(Rep::Word, word.try_into().unwrap_or_default() as i64)
    }

    pub(super) fn pointer<T>(&mut self, pointer: *const T) -> Id {
        self.word(pointer as usize)
    }

    pub(super) fn small_int(&mut self, int: i64) -> Id {
        self.word(int << 1 | 1)
    }

    pub(super) fn float(&mut self, float: f64) -> Id {
        self.graph.constant(Rep::Float, float.to_bits() as i64)
    }

    pub(super) fn truth(&mut self, truth: bool) -> Id {
        self.graph.constant(Rep::Condition, truth.into())
    }

    pub(super) fn none(&mut self) -> Id {
        self.word(Value::none().into_word())
    }

    /// A pure op, whose representation follows from the op and its last argument.
    pub(super) fn op(&mut self, op: Op, arguments: &[Id]) -> Id {
        let rep = match op {
            Op::IsInt | Op::IsFloat | Op::IsObject | Op::Equal | Op::Less | Op::Below => Rep::Condition,
            Op::FloatEqual | Op::FloatLess | Op::FloatLessOrEqual => Rep::Condition,
            Op::Decode | Op::IntToFloat => Rep::Float,
            Op::Encode | Op::FloatToInt | Op::Pair => Rep::Word,
            _ => self.graph[arguments[arguments.len() - 1]].rep,
        };
        self.emit(Node::new(op, rep, arguments))
    }

    /// An op whose second argument is a constant.
    pub(super) fn op_with(&mut self, op: Op, first: Id, second: impl TryInto<i128>) -> Id {
        let second = self.word(second);
        self.op(op, &[first, second])
    }

    pub(super) fn not(&mut self, condition: Id) -> Id {
        self.op(Op::Not, &[condition])
    }

    pub(super) fn with_sense(&mut self, condition: Id, sense: bool) -> Id {
        if sense { condition } else { self.not(condition) }
    }

    pub(super) fn checked(&mut self, op: Op, first: Id, second: Id) -> Id {
        let site = self.site_here(Reason::Overflow);
        self.emit(Node::new(op, Rep::Word, &[first, second]).at(site))
    }

    pub(super) fn load_as(&mut self, width: Width, region: Region, base: Id, offset: impl Into<i64>) -> Id {
        let rep = if width == Width::Float { Rep::Float } else { Rep::Word };
        let offset = offset.into();
        let id = self.emit(Node { width, ..Node::new(Op::Load, rep, &[base]).in_region(region).with_number(offset) });
        self.info(id).origin = Some((region, offset));
        id
    }

    pub(super) fn load(&mut self, region: Region, base: Id, offset: impl Into<i64>) -> Id {
        self.load_as(Width::Word, region, base, offset)
    }

    pub(super) fn store_as(&mut self, width: Width, region: Region, base: Id, offset: impl Into<i64>, value: Id) {
        self.emit(Node {
            width,
            ..Node::new(Op::Store, Rep::Nothing, &[base, value]).in_region(region).with_number(offset.into())
        });
    }

    pub(super) fn store(&mut self, region: Region, base: Id, offset: impl Into<i64>, value: Id) {
        self.store_as(Width::Word, region, base, offset, value);
    }

    /// The address of at least `words` scratch words, which are valid until the next use of them.
    pub(super) fn scratch(&mut self, words: usize) -> Id {
        self.graph.scratch_words = self.graph.scratch_words.max(words);
        let id = self.graph.add(Node::new(Op::Scratch, Rep::Word, &[]));
        self.graph[self.block].nodes.push(id);
        id
    }

    pub(super) fn scratch_with(&mut self, values: &[Id]) -> Id {
        let scratch = self.scratch(values.len());
        values.iter().zip(0..).for_each(|(&value, index)| self.store(Region::Volatile, scratch, 8 * index, value));
        scratch
    }

    pub(super) fn guard(&mut self, condition: Id, reason: Reason) {
        if self.graph.constant_of(condition) != Some(1) {
            let site = self.site_here(reason);
            self.emit(Node::new(Op::Guard, Rep::Nothing, &[condition]).at(site));
        }
    }

    pub(super) fn guard_equal(&mut self, value: Id, expected: impl TryInto<i128>, reason: Reason) {
        let equal = self.op_with(Op::Equal, value, expected);
        self.guard(equal, reason);
    }

    pub(super) fn guard_not_equal(&mut self, value: Id, excluded: impl TryInto<i128>, reason: Reason) {
        let equal = self.op_with(Op::Equal, value, excluded);
        let differs = self.not(equal);
        self.guard(differs, reason);
    }

    /// Leaves the current instruction to the interpreter.
    pub(super) fn exit(&mut self, reason: Reason) -> Path {
        let site = self.site_here(reason);
        self.graph[self.block].terminator = Terminator::Exit(site);
        Path::Ended
    }

    /// Answers requests. An exception belongs to the current instruction, and otherwise the interpreter would go on at `next`.
    pub(super) fn poll(&mut self, next: usize) {
        let site = self.site(Resume::At(next as u32), Reason::Interrupted);
        self.emit(Node::new(Op::Poll, Rep::Nothing, &[]).at(site));
    }

    fn prefixed(leading: &[Id], arguments: &[Id]) -> SmallVec<[Id; 8]> {
        let mut all = SmallVec::from_slice(leading);
        all.extend_from_slice(arguments);
        all
    }

    /// Calls a function that runs no Python code, releases nothing, and changes only `region`.
    pub(super) fn call_leaf(&mut self, function: usize, arguments: &[Id], rep: Rep, region: Region) -> Id {
        let arguments = Self::prefixed(&[self.word(function)], arguments);
        self.emit(Node::new(Op::Call, rep, &arguments).in_region(region))
    }

    /// Calls a function that takes the thread state and then `arguments`, and returns a `PyResult`.
    pub(super) fn call_address(&mut self, function: Id, arguments: &[Id], resume: Resume) -> Id {
        self.secure_all();
        let site = self.site(resume, Reason::Exception);
        let arguments = Self::prefixed(&[function, self.vm], arguments);
        self.emit(Node::new(Op::Call, Rep::Word, &arguments).in_region(Region::Everything).at(site))
    }

    /// Calls the runtime to do the whole of the current instruction.
    pub(super) fn call(&mut self, function: usize, arguments: &[Id]) -> Id {
        let function = self.word(function);
        self.call_address(function, arguments, Resume::WithResult)
    }

    /// Ends the current block with a branch, and returns its two targets.
    fn branch(&mut self, condition: Id) -> [BlockId; 2] {
        let targets = [self.graph.new_block(), self.graph.new_block()];
        targets.iter().for_each(|&target| self.graph[target].is_cold = self.graph[self.block].is_cold);
        self.graph[self.block].terminator = Terminator::Branch(condition, targets[0], targets[1]);
        targets
    }

    /// Finishes the current instruction with `then` where `condition` holds, and goes on where it does not.
    pub(super) fn case(&mut self, condition: Id, then: impl FnOnce(&mut Self) -> Path) -> Path {
        match self.graph.constant_of(condition) {
            Some(0) => return Path::Continues,
            Some(_) => {
                let path = then(self);
                return self.join_next(path);
            }
            None => {}
        }
        let (state, at, [taken, other]) = (self.state.clone(), self.context().at, self.branch(condition));
        self.block = taken;
        let path = then(self);
        let _ = self.join_next(path);
        (self.state, self.block, self.context_mut().at) = (state, other, at);
        Path::Continues
    }

    /// The value of `usual` where `condition` holds and of `rare` elsewhere. Neither may change the state.
    pub(super) fn either(
        &mut self,
        condition: Id,
        usual: impl FnOnce(&mut Self) -> Id,
        rare: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        match self.graph.constant_of(condition) {
            Some(0) => return rare(self),
            Some(_) => return usual(self),
            None => {}
        }
        let (is_cold, known) = (self.graph[self.block].is_cold, self.state.facts.len());
        let ([usual_block, rare_block], merge) = (self.branch(condition), self.graph.new_block());
        (self.graph[rare_block].is_cold, self.graph[merge].is_cold) = (true, is_cold);
        let finish = |builder: &mut Self, value: Id| {
            builder.graph[builder.block].terminator = Terminator::Jump(merge, vec![value]);
            builder.state.facts.truncate(known);
            builder.graph[value].rep
        };
        self.block = usual_block;
        let value = usual(self);
        finish(self, value);
        self.block = rare_block;
        let value = rare(self);
        let rep = finish(self, value);
        self.block = merge;
        self.graph.add_parameter(merge, rep)
    }
}

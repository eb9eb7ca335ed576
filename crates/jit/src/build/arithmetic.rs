//! Operators, comparisons and truth. Ints stay tagged, so they never need boxing; floats are unboxed.

use scoria_interp::code::{Instruction, Op as Bytecode, Source, seen};
use scoria_object::{BinaryOp, Class, CompareOp, Float, Int, List, Object, Str, Type, Value, slots};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Op, Reason, Region, Rep};
use crate::runtime::{leaves, operations};

const FLOAT_KINDS: u16 = seen::FLOAT | seen::INT_FLOAT | seen::FLOAT_INT;
/// Ints below this in size are exact as floats.
const EXACT_AS_FLOAT: i64 = 1 << 53;

impl<'a> Builder<'a> {
    /// The feedback of a two-operand instruction, narrowed by what is known about these operands.
    fn operand_kinds(&self, left: Id, right: Id) -> u16 {
        let (left, right) = (self.kind(left), self.kind(right));
        let seen = if self.may_speculate() {
            self.instruction().seen.get() & seen::KINDS
        } else {
            seen::OTHER | seen::POLYMORPHIC
        };
        let may_be =
            |kind: Kind, wanted: bool| wanted || matches!(kind, Kind::Unknown | Kind::Uncounted | Kind::UnboxedOrEmpty);
        let int = |kind: Kind| may_be(kind, kind == Kind::Int);
        let float = |kind: Kind| may_be(kind, kind.is_float() || kind == Kind::object::<Float>());
        let cases = [
            (seen::INT, int(left) && int(right)),
            (seen::FLOAT, float(left) && float(right)),
            (seen::INT_FLOAT, int(left) && float(right)),
            (seen::FLOAT_INT, float(left) && int(right)),
        ];
        let possible = cases.iter().filter(|case| case.1).fold(0, |bits, case| bits | case.0);
        let is_number = |kind: Kind| kind == Kind::Int || kind.is_float();
        match seen & (possible | !(seen::INT | FLOAT_KINDS)) {
            // Ints may have overflowed, which is what `OTHER` then means.
            _ if is_number(left)
                && is_number(right)
                && self.may_speculate()
                && (possible != seen::INT || seen & seen::OTHER == 0) =>
            {
                possible
            }
            narrowed if narrowed & !seen::WIDE == 0 && seen != 0 => seen::OTHER | seen::POLYMORPHIC,
            narrowed => narrowed,
        }
    }

    /// Translates an instruction with `on_ints` and `on_floats` where its feedback calls for them. Goes on if
    /// other operands have been seen too.
    fn on_numbers(
        &mut self,
        left: Id,
        right: Id,
        on_ints: impl FnOnce(&mut Self) -> Path,
        on_floats: impl FnOnce(&mut Self, [Id; 2]) -> Path,
    ) -> Option<Path> {
        let kinds = self.operand_kinds(left, right);
        let (has_others, is_wide) = (kinds & (seen::OTHER | seen::STR) != 0, kinds & seen::WIDE != 0);
        let both = |builder: &mut Self, test| {
            let tests = [builder.has_tag(test, left), builder.has_tag(test, right)];
            builder.op(Op::And, &tests)
        };
        if kinds & !seen::WIDE == 0 {
            return Some(self.exit(Reason::Unreached));
        }
        if kinds & !seen::WIDE == seen::INT {
            let fits = [left, right].map(|operand| self.expect_int(operand) == operand);
            return Some(if fits == [true; 2] { on_ints(self) } else { self.exit(Reason::Type) });
        }
        // An int case that overflows would exit every time.
        if kinds & seen::INT != 0 && (!has_others || self.may_exit()) {
            let are_ints = both(self, Op::IsInt);
            let path = self.case(are_ints, |builder| {
                [left, right].into_iter().for_each(|operand| builder.learn(operand, Kind::Int));
                on_ints(builder)
            });
            if path == Path::Ended {
                return Some(path);
            }
        }
        if has_others {
            let are_floats = if kinds & seen::FLOAT != 0 { both(self, Op::IsFloat) } else { self.truth(false) };
            let path = self.case(are_floats, |builder| {
                let floats = [left, right].map(|operand| builder.unbox(operand));
                on_floats(builder, floats)
            });
            return Some(path).filter(|&path| path == Path::Ended);
        }
        let allows = [seen::INT_FLOAT, seen::FLOAT_INT].map(|bit| kinds & bit != 0);
        for (operand, is_only_int) in
            [(left, kinds & FLOAT_KINDS == seen::INT_FLOAT), (right, kinds & FLOAT_KINDS == seen::FLOAT_INT)]
        {
            if is_only_int {
                self.expect_int(operand);
            }
        }
        let may_be_int = |builder: &Self, operand, allowed| allowed || builder.kind(operand) == Kind::Int;
        if kinds & seen::INT == 0 && may_be_int(self, left, allows[0]) && may_be_int(self, right, allows[1]) {
            let are_ints = both(self, Op::IsInt);
            let has_float = self.not(are_ints);
            self.guard(has_float, Reason::Type);
        }
        let floats = [self.expect_float(left, allows[0], is_wide), self.expect_float(right, allows[1], is_wide)];
        Some(on_floats(self, floats))
    }

    pub(super) fn binary(&mut self, first: Source, second: Source) -> Path {
        let (left, right, op) = (self.value(first), self.value(second), self.instruction().binary_op());
        let done = |builder: &mut Self, result| builder.produce(&[first, second], Held::borrowed(result));
        let on_ints = |builder: &mut Self| {
            let result = builder.int_operator(op, left, right);
            done(builder, result)
        };
        let on_floats = |builder: &mut Self, [left, right]: [Id; 2]| {
            let result = builder.float_operator(op, left, right);
            done(builder, result)
        };
        if let Some(path) =
            self.on_numbers(left, right, on_ints, on_floats).or_else(|| self.operator_method(first, second))
        {
            return path;
        }
        if self.instruction().has_seen(seen::STR) && !self.instruction().has_seen(seen::OTHER) && self.may_speculate() {
            return self.concatenate(first, second);
        }
        let result = self.fall_back("binary", address!(operations::binary), &[first, second]);
        self.produce(&[first, second], Held::owned(result))
    }

    fn concatenate(&mut self, first: Source, second: Source) -> Path {
        let [left, right] = [first, second].map(|source| self.expect_class(source, Str::class()));
        let instruction = self.instruction();
        // The result replaces the left operand, so that may be extended in place if nothing else has it.
        let is_replaced = matches!(first, Source::Consumed(_)) || instruction.a == instruction.b;
        let is_shared = self.state.registers.iter().filter(|held| held.id == left).count() > 1;
        self.secure_all();
        let is_owned = self.state.registers[self.context().base + usize::from(instruction.b)].is_owned;
        let in_place = is_replaced && is_owned && !is_shared;
        let function = if in_place { address!(leaves::append_str) } else { address!(leaves::concatenate) };
        let result = self.call_leaf(function, &[self.vm, left, right], Rep::Word, Region::Fixed);
        self.guard_not_equal(result, 0, Reason::Range);
        if in_place {
            self.take(Source::Consumed(instruction.b));
        }
        let result = self.typed(result, Kind::object::<Str>());
        self.produce(&[first, second], Held::owned(result))
    }

    /// The one other type that the instruction has seen, or that its operand is known to have.
    pub(super) fn other_class(&self, operand: Id) -> Option<&'a Type> {
        let instruction = self.instruction();
        let is_monomorphic =
            instruction.has_seen(seen::OTHER) && !instruction.has_seen(seen::POLYMORPHIC) && self.may_speculate();
        let seen = || is_monomorphic.then(|| self.class_with_version(instruction.feedback.get())).flatten();
        self.class_of(operand)
            .or_else(seen)
            .filter(|class| !class.is(Int::class()) && !class.is(Float::class()) && self.depend_on(class))
    }

    /// Inlines the left operand's Python method for an operator, where the right one cannot take precedence.
    fn operator_method(&mut self, first: Source, second: Source) -> Option<Path> {
        let (instruction, left) = (self.instruction(), self.value(first));
        let (op, class) = (instruction.binary_op(), self.other_class(left)?);
        let is_overridden = instruction.has(Instruction::IN_PLACE) && class.slot(op.in_place_slot()).is_some();
        if is_overridden || instruction.has_seen(seen::STR) || !class.watch_as_leaf(self.dependent.clone()) {
            return None;
        }
        // The class has no subclass that could have a reflected method, and a new one invalidates the code.
        let method = self.python_method(class, op.method_names()[0]).filter(|method| self.can_inline(*method, 2))?;
        if self.class_of(left).is_none() {
            self.expect_class(first, class);
        }
        Some(self.call_method(method, &[first, second]))
    }

    fn int_operator(&mut self, op: BinaryOp, left: Id, right: Id) -> Id {
        let constant = self.graph.constant_of(right).map(|word| word >> 1);
        let doubled = self.op_with(Op::Sub, right, 1);
        let result = match (op, constant) {
            (BinaryOp::Add, _) => self.checked(Op::CheckedAdd, left, doubled),
            (BinaryOp::Sub, _) => self.checked(Op::CheckedSub, left, doubled),
            (BinaryOp::Mul, _) => self.multiply(left, doubled),
            (BinaryOp::And, _) => self.op(Op::And, &[left, right]),
            (BinaryOp::Or, _) => self.op(Op::Or, &[left, right]),
            (BinaryOp::Xor, _) => self.op(Op::Xor, &[left, doubled]),
            (BinaryOp::Pow, Some(2)) => {
                let doubled = self.op_with(Op::Sub, left, 1);
                self.multiply(left, doubled)
            }
            (BinaryOp::RShift | BinaryOp::LShift, _) => {
                let count = self.op(Op::Untag, &[right]);
                let is_small = self.op_with(Op::Below, count, if op == BinaryOp::RShift { 64 } else { 62 });
                self.guard(is_small, Reason::Range);
                if op == BinaryOp::LShift {
                    let two = self.word(2);
                    let factor = self.op(Op::ShiftLeft, &[two, count]);
                    self.multiply(left, factor)
                } else {
                    let shifted = self.op(Op::ShiftRight, &[left, count]);
                    self.op_with(Op::Or, shifted, 1)
                }
            }
            (BinaryOp::FloorDiv, Some(divisor @ 1..)) if divisor.count_ones() == 1 => {
                let shifted = self.op_with(Op::ShiftRight, left, divisor.trailing_zeros());
                self.op_with(Op::Or, shifted, 1)
            }
            (BinaryOp::Mod, Some(divisor @ 1..)) if divisor.count_ones() == 1 => {
                self.op_with(Op::And, left, 2 * divisor - 1)
            }
            (BinaryOp::FloorDiv | BinaryOp::Mod, _) if constant.map_or(self.may_exit(), |divisor| divisor > 0) => {
                self.divide(op, left, right)
            }
            (BinaryOp::TrueDiv, _) => {
                let [left, right] = [left, right].map(|operand| self.exact_float(operand));
                return self.float_operator(op, left, right);
            }
            _ => {
                let arguments = [self.word(op as u8), left, right];
                let result = self.call_leaf(address!(leaves::on_small_ints), &arguments, Rep::Word, Region::Fixed);
                self.guard_not_equal(result, 0, Reason::Overflow);
                result
            }
        };
        if self.graph[result].op == Op::Phi || result == left { result } else { self.typed(result, Kind::Int) }
    }

    /// A tagged int times a machine int that is twice the other factor.
    fn multiply(&mut self, left: Id, doubled: Id) -> Id {
        let left = self.op(Op::Untag, &[left]);
        let product = self.checked(Op::CheckedMul, left, doubled);
        self.op_with(Op::Or, product, 1)
    }

    /// Floor division or modulo by a positive int.
    fn divide(&mut self, op: BinaryOp, left: Id, right: Id) -> Id {
        let ([dividend, divisor], zero) = ([left, right].map(|operand| self.op(Op::Untag, &[operand])), self.word(0));
        let is_positive = self.op(Op::Less, &[zero, divisor]);
        self.guard(is_positive, Reason::Range);
        // For a negative dividend, floor(a / b) is !(!a / b).
        let sign = self.op_with(Op::ShiftRight, dividend, 63);
        let magnitude = self.op(Op::Xor, &[dividend, sign]);
        let quotient = self.op(Op::Divide, &[magnitude, divisor]);
        let mut result = self.op(Op::Xor, &[quotient, sign]);
        if op == BinaryOp::Mod {
            let product = self.op(Op::Mul, &[result, divisor]);
            result = self.op(Op::Sub, &[dividend, product]);
        }
        self.op(Op::Tag, &[result])
    }

    /// An immediate int as a float, which must not round it.
    fn exact_float(&mut self, int: Id) -> Id {
        let int = self.op(Op::Untag, &[int]);
        let shifted = self.op_with(Op::Add, int, EXACT_AS_FLOAT);
        let is_exact = self.op_with(Op::Below, shifted, 2 * EXACT_AS_FLOAT);
        self.guard(is_exact, Reason::Range);
        self.op(Op::IntToFloat, &[int])
    }

    fn float_operator(&mut self, op: BinaryOp, left: Id, right: Id) -> Id {
        match op {
            BinaryOp::Add => self.op(Op::FloatAdd, &[left, right]),
            BinaryOp::Sub => self.op(Op::FloatSub, &[left, right]),
            BinaryOp::Mul => self.op(Op::FloatMul, &[left, right]),
            BinaryOp::TrueDiv => {
                let zero = self.float(0.0);
                let is_zero = self.op(Op::FloatEqual, &[right, zero]);
                let is_usable = self.not(is_zero);
                self.guard(is_usable, Reason::Range);
                self.op(Op::FloatDiv, &[left, right])
            }
            _ => {
                let arguments = [self.word(op as u8), left, right];
                let result = self.call_leaf(address!(leaves::on_floats), &arguments, Rep::Float, Region::Fixed);
                self.expect_number(result)
            }
        }
    }

    /// Exits on NaN, by which float functions say that the interpreter must decide.
    pub(super) fn expect_number(&mut self, float: Id) -> Id {
        let is_number = self.op(Op::FloatEqual, &[float, float]);
        self.guard(is_number, Reason::Range);
        float
    }

    pub(super) fn unary(&mut self, source: Source) -> Path {
        let (operand, negates) = (self.value(source), self.instruction().op.get() == Bytecode::Negate);
        let seen = if self.may_speculate() { self.instruction().seen.get() & seen::KINDS } else { seen::OTHER };
        let result = match self.kind(operand) {
            kind if negates && (kind.is_float() || seen == seen::FLOAT && kind != Kind::Int) => {
                let float = self.expect_float(operand, false, false);
                self.op(Op::FloatNegate, &[float])
            }
            kind if seen == seen::INT || kind == Kind::Int && seen & seen::OTHER == 0 => {
                let (int, minuend) = (self.expect_int(operand), self.word(if negates { 2 } else { 0 }));
                let result = self.checked(Op::CheckedSub, minuend, int);
                self.typed(result, Kind::Int)
            }
            _ => {
                let result = self.fall_back("unary", address!(operations::unary), &[source]);
                return self.produce(&[source], Held::owned(result));
            }
        };
        self.produce(&[source], Held::borrowed(result))
    }

    pub(super) fn order(&mut self, op: CompareOp, left: Id, right: Id) -> Id {
        let (left, right) = if matches!(op, CompareOp::Gt | CompareOp::Ge) { (right, left) } else { (left, right) };
        let (test, operands, sense) = match (op, self.graph[left].rep == Rep::Float) {
            (CompareOp::Eq | CompareOp::Ne, is_float) => {
                (if is_float { Op::FloatEqual } else { Op::Equal }, [left, right], op == CompareOp::Eq)
            }
            (CompareOp::Lt | CompareOp::Gt, is_float) => {
                (if is_float { Op::FloatLess } else { Op::Less }, [left, right], true)
            }
            (_, true) => (Op::FloatLessOrEqual, [left, right], true),
            (_, false) => (Op::Less, [right, left], false),
        };
        let condition = self.op(test, &operands);
        self.with_sense(condition, sense)
    }

    pub(super) fn compare(&mut self, first: Source, second: Source) -> Path {
        let (instruction, sources) = (self.instruction(), [first, second]);
        let (left, right, op) = (self.value(first), self.value(second), instruction.compare_op());
        let on_ints = |builder: &mut Self| {
            let condition = builder.order(op, left, right);
            builder.conclude(condition, &sources, true)
        };
        let on_floats = |builder: &mut Self, floats: [Id; 2]| {
            for (operand, float) in [left, right].into_iter().zip(floats) {
                let may_be_int = builder.kind(operand) == Kind::Int
                    || builder.graph[float].op == Op::Phi && !builder.kind(operand).is_unboxed();
                if may_be_int {
                    let (is_int, one) = (builder.has_tag(Op::IsInt, operand), builder.word(1));
                    let int = builder.op(Op::Select, &[is_int, operand, one]);
                    builder.exact_float(int);
                }
            }
            let condition = builder.order(op, floats[0], floats[1]);
            builder.conclude(condition, &sources, true)
        };
        if let Some(path) = self.on_numbers(left, right, on_ints, on_floats) {
            return path;
        }
        if instruction.has_seen(seen::STR) && !instruction.has_seen(seen::OTHER) && self.may_speculate() {
            let [left, right] = sources.map(|source| self.expect_class(source, Str::class()));
            let condition = self.compare_strings(op, left, right);
            return self.conclude(condition, &sources, true);
        }
        if let Some(class) = self
            .other_class(left)
            .filter(|class| op.is_equality() && class.is_heap_type() && compares_by_identity(class))
        {
            // Two instances of such a class are equal only if they are the same.
            let [left, right] = sources.map(|source| self.tagged(source));
            let classes = [left, right]
                .map(|operand| self.type_word(operand))
                .map(|actual| self.op_with(Op::Equal, actual, class.address()));
            let both = self.op(Op::And, &classes);
            let path = self.case(both, |builder| {
                let condition = builder.order(op, left, right);
                builder.conclude(condition, &sources, true)
            });
            if path == Path::Ended {
                return path;
            }
        }
        let result = self.fall_back("compare", address!(operations::compare), &sources);
        if instruction.op.get() == Bytecode::Compare && !instruction.has(Instruction::TO_BOOL) {
            return self.produce(&sources, Held::owned(result));
        }
        let condition = self.is_true(result);
        self.conclude(condition, &sources, false)
    }

    fn compare_strings(&mut self, op: CompareOp, left: Id, right: Id) -> Id {
        let slowly = |builder: &mut Self| {
            let arguments = [builder.word(op as u8), left, right];
            let answer = builder.call_leaf(address!(leaves::compare_strings), &arguments, Rep::Word, Region::Fixed);
            builder.op_with(Op::Equal, answer, 1)
        };
        if !op.is_equality() {
            return slowly(self);
        }
        // Strings of different lengths differ, and so do two interned ones that are not the same.
        let lengths = [left, right].map(|string| self.load(Region::Fixed, string, Str::LENGTH_OFFSET));
        let states =
            [left, right].map(|string| self.load_as(crate::ir::Width::U32, Region::Fixed, string, Str::STATE_OFFSET));
        let (same_length, state) = (self.op(Op::Equal, &lengths), self.op(Op::And, &states));
        let interned = self.op_with(Op::And, state, 1);
        let tests = [self.op_with(Op::Equal, interned, 1), self.not(same_length)];
        let identity_decides = self.op(Op::Or, &tests);
        self.either(identity_decides, |builder| builder.order(op, left, right), slowly)
    }

    pub(super) fn identity(&mut self, first: Source, second: Source) -> Path {
        let sources = [first, second];
        let classes = sources.map(|source| self.value(source)).map(|id| self.class_of(id));
        let is_number =
            |class: Option<&Type>| class.is_none_or(|class| class.is(Int::class()) || class.is(Float::class()));
        let condition = match classes {
            [Some(left), Some(right)] if !left.is(right) => self.truth(false),
            _ => {
                let operands = sources.map(|source| self.tagged(source));
                let same = self.op(Op::Equal, &operands);
                if !classes.into_iter().all(is_number) {
                    return self.conclude(same, &sources, true);
                }
                // A number has two forms only once C has seen one.
                let flag = self.pointer(scoria_object::heap::expose::has_boxed_numbers());
                let flag = self.load_as(crate::ir::Width::U8, Region::Variable, flag, 0);
                let has_one_form = self.op_with(Op::Equal, flag, 0);
                self.either(
                    has_one_form,
                    |_| same,
                    |builder| {
                        let answer = builder.call_leaf(address!(leaves::is_same), &operands, Rep::Word, Region::Fixed);
                        builder.op_with(Op::Equal, answer, 1)
                    },
                )
            }
        };
        self.conclude(condition, &sources, true)
    }

    /// The truth of an object of exactly `class`, if finding it runs no code.
    fn truth_of_instance(&mut self, object: Id, class: &Type) -> Option<Id> {
        if class.is(Value::none().class()) {
            return Some(self.truth(false));
        }
        if class.slot(slots::BOOL).is_none() && class.slot(slots::LEN).is_none() {
            return Some(self.truth(true));
        }
        let length = self.length_of(object, class)?;
        let is_empty = self.op_with(Op::Equal, length, 0);
        Some(self.not(is_empty))
    }

    pub(super) fn test_truth(&mut self, source: Source) -> Path {
        let (instruction, id) = (self.instruction(), self.value(source));
        let seen = match self.kind(id) {
            Kind::Int => seen::INT,
            Kind::Bool => seen::BOOL,
            Kind::Instance(_) => {
                self.make_word(id);
                return self.test_truth(source);
            }
            Kind::Pair => {
                let is_filled = self.truth(true);
                return self.conclude(is_filled, &[source], true);
            }
            kind if kind.is_float() || kind.is_unboxed() => {
                let (float, zero) = (self.unbox(id), self.float(0.0));
                let is_nonzero = self.order(CompareOp::Ne, float, zero);
                return self.conclude(is_nonzero, &[source], true);
            }
            Kind::Object(_) => seen::OTHER,
            _ if !self.may_speculate() => seen::BOOL | seen::NONE | seen::POLYMORPHIC,
            _ => instruction.seen.get() & seen::KINDS,
        };
        let is_plain = |class: &&Type| {
            class.slot(slots::BOOL).is_none() && class.slot(slots::LEN).is_none() || class.is(Value::none().class())
        };
        let is_sized = |class: &&Type| Self::keeps_length(class);
        let other =
            self.other_class(id).filter(|class| seen & seen::OTHER != 0 && (is_plain(class) || is_sized(class)));
        let is_complete =
            seen & (seen::OTHER | seen::POLYMORPHIC) == 0 || other.is_some() && seen & seen::POLYMORPHIC == 0;
        let classes = [(seen::LIST, List::class()), (seen::STR, Str::class())]
            .into_iter()
            .filter(|(bit, _)| seen & bit != 0)
            .map(|(_, class)| class);
        let classes: Vec<_> = classes.chain(other).collect();

        let mut remaining = (seen & (seen::BOOL | seen::NONE | seen::INT)).count_ones() as usize + classes.len();
        // The last case is a guard if nothing else has been seen.
        let mut attempt = |builder: &mut Self, applies: Id, truth: &dyn Fn(&mut Self) -> Id| {
            remaining -= 1;
            let conclude = |builder: &mut Self| {
                let condition = truth(builder);
                builder.conclude(condition, &[source], true)
            };
            if remaining > 0 || !is_complete {
                return Some(builder.case(applies, conclude)).filter(|&path| path == Path::Ended);
            }
            builder.guard(applies, Reason::Type);
            Some(conclude(builder))
        };
        if seen & seen::BOOL != 0 {
            let tests = [self.is_true(id), self.op_with(Op::Equal, id, Value::bool(false).into_word())];
            let is_bool = if self.kind(id) == Kind::Bool { self.truth(true) } else { self.op(Op::Or, &tests) };
            if let Some(path) = attempt(self, is_bool, &|_| tests[0]) {
                return path;
            }
        }
        if seen & seen::NONE != 0 {
            let is_none = self.op_with(Op::Equal, id, Value::none().into_word());
            if let Some(path) = attempt(self, is_none, &|builder| builder.truth(false)) {
                return path;
            }
        }
        if seen & seen::INT != 0 {
            let (is_int, zero) = (self.has_tag(Op::IsInt, id), self.small_int(0));
            if let Some(path) = attempt(self, is_int, &|builder| builder.order(CompareOp::Ne, id, zero)) {
                return path;
            }
        }
        for class in classes {
            let actual = self.type_word(id);
            let applies = self.op_with(Op::Equal, actual, class.address());
            let truth = |builder: &mut Self| {
                builder.learn(id, Kind::Object(class));
                builder.truth_of_instance(id, class).expect("the class is plain or sized")
            };
            if let Some(path) = attempt(self, applies, &truth) {
                return path;
            }
        }
        if seen == 0 {
            return self.exit(Reason::Unreached);
        }
        let result = self.fall_back("truth", address!(operations::truth), &[source]);
        let condition = self.is_true(result);
        self.conclude(condition, &[source], false)
    }
}

fn compares_by_identity(class: &Type) -> bool {
    let method = |class: &Type, op: CompareOp| class.lookup(op.method_name()).map(|method| method.word());
    [CompareOp::Eq, CompareOp::Ne].into_iter().all(|op| method(class, op) == method(<Object as Class>::class(), op))
}

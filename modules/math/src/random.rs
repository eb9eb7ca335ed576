//! `_random`: the Mersenne Twister MT19937. It is written out here because programs save and restore its state.

use scoria_builtins_number::int::digits;
use scoria_numeric::Big;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_random",
    doc: "The generator behind the random module.",
    classes: &[Random::class],
    ..ModuleDef::EMPTY
};

const WORDS: usize = 624;

/// A generator of pseudorandom numbers.
#[class(name = "_random.Random", subclassable, methods(random_methods))]
struct Random {
    head: Object,
    next: Cell<usize>,
    #[untraced]
    state: Box<[Cell<u32>; WORDS]>,
}

impl Random {
    fn seed_with(&self, key: &[u32]) {
        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for index in 1..WORDS {
            state[index] = spread(state[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        let key_terms = key.iter().zip(0..).map(|(word, index)| word.wrapping_add(index)).cycle();
        let rounds = key_terms.take(key.len().max(WORDS)).map(Some).chain([None; WORDS - 1]);
        for (index, key_term) in (1..WORDS).cycle().zip(rounds) {
            let (factor, term) =
                key_term.map_or((1_566_083_941, (index as u32).wrapping_neg()), |term| (1_664_525, term));
            state[index] = (state[index] ^ spread(state[index - 1], factor)).wrapping_add(term);
            if index == WORDS - 1 {
                state[0] = state[index];
            }
        }
        state[0] = 1 << 31;
        self.restore(&state, WORDS);
    }

    fn restore(&self, words: &[u32], next: usize) {
        self.state.iter().zip(words).for_each(|(cell, &word)| cell.set(word));
        self.next.set(next);
    }

    #[inline(never)]
    fn twist(&self) {
        let step = |index: usize, next: usize, far: usize| {
            let joined = self.state[index].get() & 1 << 31 | self.state[next].get() & u32::MAX >> 1;
            self.state[index].set(self.state[far].get() ^ joined >> 1 ^ ((joined & 1).wrapping_neg() & 0x9908_b0df));
        };
        // Cut where an index wraps around, the loops vectorize.
        const FAR: usize = 397;
        (0..WORDS - FAR).for_each(|index| step(index, index + 1, index + FAR));
        (WORDS - FAR..WORDS - 1).for_each(|index| step(index, index + 1, index + FAR - WORDS));
        step(WORDS - 1, 0, FAR - 1);
        self.next.set(0);
    }

    /// The top `count` bits of the next word, for a count from 1 to 32.
    #[inline]
    fn bits(&self, count: usize) -> u32 {
        if self.next.get() >= WORDS {
            self.twist();
        }
        let mut word = self.state[self.next.replace(self.next.get() + 1)].get();
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        (word ^ word >> 18) >> (32 - count)
    }
}

#[methods]
mod random_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Random> {
        Random { head: Object::NEW, next: Cell::new(WORDS), state: Box::new([const { Cell::new(0) }; WORDS]) }
            .create_as(class)
    }

    /// Start again from a state derived from `n`, or from the system's entropy.
    #[init("(n=None, /)")]
    #[method("(n=None, /)")]
    fn seed(vm: &Vm, random: &Random, seed: Option<&Value>) -> PyResult<()> {
        let seed = match seed {
            Some(int) if int.is_a::<Int>() => int.clone(),
            Some(other) => (vm.hash(other)? as u64).into_value(),
            None => {
                let entropy = vm.call_native("posix", "urandom", &[(4 * WORDS).into_value()])?;
                Big::from_bytes(entropy.downcast::<Bytes>().map_or(&[], Bytes::as_slice), true, false).into_value()
            }
        };
        let seed = digits(&seed);
        vm.ensure_room(2 * seed.view().room_needed())?;
        let mut bytes = vec![0; 4 * (seed.view().bit_length() as usize).div_ceil(32).max(1)];
        seed.view().abs().to_bytes(&mut bytes, true, false);
        random.seed_with(&bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>());
        Ok(())
    }

    /// Return a float that is at least 0 and less than 1.
    #[method]
    fn random(random: &Random) -> f64 {
        (i64::from(random.bits(27)) << 26 | i64::from(random.bits(26))) as f64 / (1u64 << 53) as f64
    }

    /// Return an int of k random bits.
    #[method("(k, /)")]
    fn getrandbits(vm: &Vm, random: &Random, count: &Value) -> PyResult {
        if vm.to_saturated_index(count)? < 0 {
            return raise!(vm, ValueError, "Cannot convert negative int");
        }
        Ok(match vm.to_integer::<usize>(count, "uint64_t")? {
            0 => Value::int(0),
            count @ ..=32 => random.bits(count).into_value(),
            count @ ..=64 => (u64::from(random.bits(32)) | u64::from(random.bits(count - 32)) << 32).into_value(),
            count => {
                // The bytes, their digits, and the copy of those in an object.
                vm.ensure_room(count / 2)?;
                let mut bytes = Vec::with_capacity(count / 8 + 4);
                bytes.extend((0..count).step_by(32).flat_map(|done| random.bits((count - done).min(32)).to_le_bytes()));
                Big::from_bytes(&bytes, true, false).into_value()
            }
        })
    }

    /// Return a tuple that `setstate` can go back to.
    #[method]
    fn getstate(random: &Random) -> Ref<Tuple> {
        Tuple::from_exact_iter(
            WORDS + 1,
            random.state.iter().map(|word| word.get().into_value()).chain([random.next.get().into_value()]),
        )
    }

    /// Go back to a state that `getstate` gave.
    #[method("(state, /)")]
    fn setstate(vm: &Vm, random: &Random, state: &Value) -> PyResult<()> {
        let Some(state) = state.downcast::<Tuple>() else {
            return raise!(vm, TypeError, "state vector must be a tuple");
        };
        if state.len() != WORDS + 1 {
            return raise!(vm, ValueError, "state vector is the wrong size");
        }
        let words =
            state[..WORDS].iter().map(|word| vm.to_integer::<u64>(word, "unsigned long").map(|word| word as u32));
        match (words.collect::<PyResult<Vec<_>>>()?, usize::try_from(vm.to_integer::<i64>(&state[WORDS], "long")?)) {
            (words, Ok(next @ ..=WORDS)) => {
                random.restore(&words, next);
                Ok(())
            }
            _ => raise!(vm, ValueError, "invalid state"),
        }
    }
}

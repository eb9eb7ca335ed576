//! Positions in a text stream.
//!
//! A position is a byte offset at which the decoder holds nothing back, and if need be a recipe for getting from there
//! to the exact character. The recipe goes in the high bits of the int, so that the usual position is just the offset.

use scoria_object::prelude::*;

use super::TextIoWrapper;
use super::newlines::NewlineDecoder;
use crate::unsupported;

#[derive(Clone, Copy, Default)]
struct Position {
    offset: u64,
    decoder_flags: u64,
    bytes_to_decode: u64,
    characters_to_skip: u64,
    /// Whether those bytes give enough characters only as the end of the input.
    is_last: bool,
}

impl Position {
    fn to_int(self, vm: &Vm) -> PyResult {
        let recipe =
            [self.is_last.into(), self.characters_to_skip, self.bytes_to_decode, self.decoder_flags, self.offset];
        recipe.into_iter().try_fold(Value::int(0), |high, word| {
            vm.binary(&vm.binary(&high, &Value::int(64), BinaryOp::LShift)?, &word.into_value(), BinaryOp::Or)
        })
    }

    fn from_int(vm: &Vm, int: &Value) -> PyResult<Self> {
        let mut rest = vm.index(int)?;
        let mut next = || {
            let word =
                vm.to_integer::<u64>(&vm.binary(&rest, &u64::MAX.into_value(), BinaryOp::And)?, "unsigned long")?;
            rest = vm.binary(&rest, &Value::int(64), BinaryOp::RShift)?;
            Ok(word)
        };
        Ok(Self {
            offset: next()?,
            decoder_flags: next()?,
            bytes_to_decode: next()?,
            characters_to_skip: next()?,
            is_last: next()? != 0,
        })
    }

    /// Moves over `bytes`, which gave `characters` and left the decoder with `flags` and nothing held back.
    fn advance(&mut self, bytes: usize, characters: usize, flags: u64) {
        self.offset += bytes as u64;
        self.characters_to_skip -= characters as u64;
        self.decoder_flags = flags;
    }

    /// Moves the offset through `input`, which starts there, as near to the character as it can get.
    fn refine(&mut self, vm: &Vm, decoder: &NewlineDecoder, input: &[u8], bytes_per_character: f64) -> PyResult<()> {
        // Guess how far to go and back off until the guess is safe, which takes one try for a fixed-width encoding.
        let (mut guess, mut retreat) =
            (input.len().min((self.characters_to_skip as f64 * bytes_per_character) as usize), 1);
        loop {
            decoder.set_state(vm, &[], self.decoder_flags)?;
            if guess == 0 {
                break;
            }
            let characters = decoder.decode(vm, &input[..guess], false)?.len();
            match decoder.state(vm)? {
                _ if characters as u64 > self.characters_to_skip => {
                    (guess, retreat) = (guess.saturating_sub(retreat), retreat * 2)
                }
                (held, flags) if held.is_empty() => break self.advance(guess, characters, flags),
                (held, _) => guess = guess.saturating_sub(held.len()),
            }
        }
        let (mut rest, mut fed, mut characters) = (input[guess..].chunks(1), 0, 0);
        while (characters as u64) < self.characters_to_skip {
            let Some(byte) = rest.next() else {
                self.is_last = true;
                if ((characters + decoder.decode(vm, &[], true)?.len()) as u64) < self.characters_to_skip {
                    return raise!(vm, OSError, "can't reconstruct logical file position");
                }
                break;
            };
            (fed, characters) = (fed + 1, characters + decoder.decode(vm, byte, false)?.len());
            let (held, flags) = decoder.state(vm)?;
            if held.is_empty() && characters as u64 <= self.characters_to_skip {
                self.advance(std::mem::take(&mut fed), std::mem::take(&mut characters), flags);
            }
        }
        self.bytes_to_decode = fed as u64;
        Ok(())
    }
}

impl TextIoWrapper {
    fn seekable_buffer(&self, vm: &Vm) -> PyResult {
        let buffer = self.open_buffer(vm)?;
        if self.is_seekable.get() { Ok(buffer) } else { unsupported(vm, "underlying stream is not seekable") }
    }

    pub(super) fn tell(&self, vm: &Vm) -> PyResult {
        let buffer = self.seekable_buffer(vm)?;
        if !self.is_telling.get() {
            return raise!(vm, OSError, "telling position disabled by 'next()' call");
        }
        self.hand_over(vm, &buffer)?;
        vm.call_method(&self.as_value(), intern!("flush"), &[])?;
        let end = vm.call_method(&buffer, intern!("tell"), &[])?;
        vm.ensure_room(self.snapshot.borrow().as_ref().map_or(0, |(_, input)| input.len()))?;
        let (snapshot, decoder) = (self.snapshot.borrow().clone(), self.decoder.get());
        let Some(((decoder_flags, input), decoder)) = snapshot.zip(decoder) else {
            // Iteration keeps no snapshot, and a flush in the middle of it cannot bring one back.
            let has_unread = self.decoded.get().is_some_and(|decoded| self.consumed.get() < decoded.len());
            return if has_unread {
                raise!(vm, OSError, "telling position disabled by 'next()' call")
            } else {
                Ok(end)
            };
        };
        let offset = vm.to_integer::<u64>(&end, "long")?.saturating_sub(input.len() as u64);
        let mut position =
            Position { offset, decoder_flags, characters_to_skip: self.consumed.get() as u64, ..Position::default() };
        if position.characters_to_skip > 0 {
            let (held, flags) = decoder.state(vm)?;
            let ratio = input.len() as f64 / self.decoded.get().map_or(1, |decoded| decoded.len().max(1)) as f64;
            crate::then_always(vm, position.refine(vm, &decoder, &input, ratio), || {
                decoder.set_state(vm, &held, flags)
            })?;
        }
        position.to_int(vm)
    }

    pub(super) fn seek(&self, vm: &Vm, target: &Value, whence: i32) -> PyResult {
        let (buffer, zero) = (self.seekable_buffer(vm)?, Value::int(0));
        let target = match whence {
            0 => target.clone(),
            1 | 2 if !vm.compare_bool(target, &zero, CompareOp::Eq)? => {
                return unsupported(
                    vm,
                    &format!("can't do nonzero {}-relative seeks", if whence == 1 { "cur" } else { "end" }),
                );
            }
            1 => vm.call_method(&self.as_value(), intern!("tell"), &[])?,
            2 => return self.seek_to_end(vm, &buffer),
            _ => return raise!(vm, ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
        };
        if vm.compare_bool(&target, &zero, CompareOp::Lt)? {
            return raise!(vm, ValueError, "negative seek position {}", vm.repr(&target)?);
        }
        vm.call_method(&self.as_value(), intern!("flush"), &[])?;
        let position = Position::from_int(vm, &target)?;
        vm.call_method(&buffer, intern!("seek"), &[position.offset.into_value()])?;
        self.forget_decoded();
        let at_start = position.offset == 0 && position.decoder_flags == 0;
        if let Some(decoder) = self.decoder.get() {
            if at_start { decoder.reset(vm) } else { decoder.set_state(vm, &[], position.decoder_flags) }?;
            let mut input = Vec::new();
            if position.characters_to_skip > 0 {
                let size = position.bytes_to_decode.into_value();
                input.try_extend(vm, &Self::read_bytes(vm, &buffer, intern!("read"), &[size])?)?;
                let decoded = decoder.decode(vm, &input, position.is_last)?;
                if (decoded.len() as u64) < position.characters_to_skip {
                    return raise!(vm, OSError, "can't restore logical file position");
                }
                self.decoded.set(decoded);
                self.consumed.set(position.characters_to_skip as usize);
            }
            self.snapshot.replace(Some((position.decoder_flags, input)));
        }
        self.restart_encoder(vm, at_start).map(|()| target)
    }

    fn seek_to_end(&self, vm: &Vm, buffer: &Value) -> PyResult {
        vm.call_method(&self.as_value(), intern!("flush"), &[])?;
        self.forget_decoded();
        self.decoder.get().map_or(Ok(()), |decoder| decoder.reset(vm))?;
        let end = vm.call_method(buffer, intern!("seek"), &[Value::int(0), Value::int(2)])?;
        self.restart_encoder(vm, !vm.truth(&end)?).map(|()| end)
    }
}

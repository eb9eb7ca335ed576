//! C's variable arguments, in the System V convention for x86-64.

use crate::prelude::*;

/// What a `va_list` parameter points to.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    /// Six integer registers, and then eight vector registers.
    registers: *const u8,
}

impl VaList {
    unsafe fn next_on_stack(&mut self) -> u64 {
        self.stack = self.stack.add(1);
        self.stack.sub(1).read()
    }

    /// The next integer or pointer. Only the bits of its own type mean anything.
    pub unsafe fn word(&mut self) -> u64 {
        if self.integer_offset >= 48 {
            return self.next_on_stack();
        }
        self.integer_offset += 8;
        self.registers.add(self.integer_offset as usize - 8).cast::<u64>().read()
    }

    pub unsafe fn float(&mut self) -> f64 {
        if self.float_offset >= 176 {
            return f64::from_bits(self.next_on_stack());
        }
        self.float_offset += 16;
        self.registers.add(self.float_offset as usize - 16).cast::<f64>().read()
    }

    pub unsafe fn int(&mut self) -> c_int {
        self.word() as c_int
    }

    pub unsafe fn pointer<T>(&mut self) -> *mut T {
        self.word() as *mut T
    }

    pub unsafe fn object(&mut self) -> Option<Obj> {
        std::mem::transmute(self.word())
    }
}

/// Defines the variadic function `$name`, which passes `$target` its fixed arguments, none of them a float, and a
/// `va_list` of the rest. `$count` includes the list. Stable Rust cannot define such a function itself.
macro_rules! trampoline {
    ($name:ident, $count:expr, $target:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name() {
            // The saved registers are at 0 and the list at 176. Its address goes in the register after the fixed ones.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 200",
                ".cfi_adjust_cfa_offset 200",
                "mov [rsp], rdi; mov [rsp+8], rsi; mov [rsp+16], rdx; mov [rsp+24], rcx; mov [rsp+32], r8; mov [rsp+40], r9",
                "movaps [rsp+48], xmm0; movaps [rsp+64], xmm1; movaps [rsp+80], xmm2; movaps [rsp+96], xmm3",
                "movaps [rsp+112], xmm4; movaps [rsp+128], xmm5; movaps [rsp+144], xmm6; movaps [rsp+160], xmm7",
                "mov dword ptr [rsp+176], {fixed} * 8; mov dword ptr [rsp+180], 48",
                "lea rax, [rsp+208]; mov [rsp+184], rax; mov [rsp+192], rsp",
                ".if {fixed} == 1; lea rsi, [rsp+176]; .elseif {fixed} == 2; lea rdx, [rsp+176]",
                ".elseif {fixed} == 3; lea rcx, [rsp+176]; .else; lea r8, [rsp+176]; .endif",
                "call {target}",
                "add rsp, 200",
                ".cfi_adjust_cfa_offset -200",
                "ret",
                ".cfi_endproc",
                fixed = const { assert!(matches!($count, 2..=5)); $count - 1 },
                target = sym $target,
            )
        }
    };
}

pub(crate) use trampoline;

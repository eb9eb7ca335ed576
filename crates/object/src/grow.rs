//! Growing a vector by as much as the program chooses.

use crate::{OrRaise, PyResult, Vm};

/// `push` and `extend_from_slice` that raise `MemoryError`.
pub trait Grow<T> {
    fn try_push(&mut self, vm: &Vm, item: T) -> PyResult<()>;

    fn try_extend(&mut self, vm: &Vm, items: &[T]) -> PyResult<()>
    where
        T: Clone;
}

impl<T> Grow<T> for Vec<T> {
    #[inline(always)]
    fn try_push(&mut self, vm: &Vm, item: T) -> PyResult<()> {
        if self.len() == self.capacity() {
            self.try_reserve(1).or_raise(vm)?;
        }
        self.push(item);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, vm: &Vm, items: &[T]) -> PyResult<()>
    where
        T: Clone,
    {
        self.try_reserve(items.len()).or_raise(vm).map(|()| self.extend_from_slice(items))
    }
}

//! The Python side of traceback objects.

use scoria_object::Traceback;
use scoria_object::prelude::*;

use super::{Frame, line_at};

/// The line of a traceback entry, or -1 if its bytecode has none.
pub fn traceback_line(traceback: &Traceback) -> i32 {
    if traceback.line.get() == -1 {
        let (frame, offset) = (traceback.frame.downcast::<Frame>(), usize::try_from(traceback.last_instruction).ok());
        traceback.line.set(frame.zip(offset).and_then(|(frame, offset)| line_at(&frame.code(), offset)).unwrap_or(-1));
    }
    traceback.line.get()
}

#[methods]
pub mod traceback_methods {
    #[new("(tb_next, tb_frame, tb_lasti, tb_lineno)")]
    fn new(
        vm: &Vm,
        _class: &Type,
        next: &Value,
        frame: &Frame,
        last_instruction: i32,
        line: i32,
    ) -> PyResult<Ref<Traceback>> {
        if !next.is_none() && !next.is_a::<Traceback>() {
            return raise!(vm, TypeError, "expected traceback object or None, got '{}'", next.type_name());
        }
        let next = OptField::new(next.clone().into_ref().ok());
        Ok(Traceback { head: Object::NEW, next, frame: frame.to_value(), last_instruction, line: Cell::new(line) }
            .create())
    }

    #[getter]
    fn tb_frame(vm: &Vm, traceback: &Traceback) -> PyResult {
        vm.audit("object.__getattr__", || tuple![traceback, "tb_frame"]).map(|()| traceback.frame.clone())
    }

    #[getter]
    fn tb_lineno(traceback: &Traceback) -> Option<i32> {
        Some(traceback_line(traceback)).filter(|&line| line != -1)
    }

    #[getter]
    fn tb_next(traceback: &Traceback) -> Option<Ref<Traceback>> {
        traceback.next.get()
    }

    #[setter]
    fn set_tb_next(vm: &Vm, traceback: &Traceback, next: &Value) -> PyResult<()> {
        if !next.is_none() && !next.is_a::<Traceback>() {
            return raise!(vm, TypeError, "expected traceback object or None, got '{}'", next.type_name());
        }
        let next = next.clone().into_ref::<Traceback>().ok();
        if std::iter::successors(next.clone(), |entry| entry.next.get())
            .any(|entry| entry.address() == traceback.address())
        {
            return raise!(vm, ValueError, "traceback loop detected");
        }
        traceback.next.set(next);
        Ok(())
    }

    #[method]
    fn __dir__(_traceback: &Traceback) -> Vec<Value> {
        ["tb_frame", "tb_next", "tb_lasti", "tb_lineno"].map(IntoValue::into_value).into()
    }
}

//! `_tracemalloc`: where each live block of the object heap was allocated.
//!
//! The JIT is paused while it traces, because compiled code allocates inline or not at all.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use scoria_interp::{frames, tier};
use scoria_object::heap::{self, alloc};
use scoria_object::prelude::*;
use scoria_object::thread::this_thread;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_tracemalloc",
    doc: "Records where memory is allocated.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

const MAX_FRAMES: usize = 65_535;

#[derive(PartialEq, Eq, Hash)]
struct Origin {
    /// The innermost calls first, each as the address of a file's name, and a line.
    frames: Vec<(usize, i32)>,
    depth: usize,
}

#[derive(Default)]
struct Traces {
    /// By domain and address.
    blocks: HashMap<(u32, usize), (usize, Rc<Origin>)>,
    origins: HashSet<Rc<Origin>>,
    files: HashMap<usize, Ref<Str>>,
    total: usize,
    peak: usize,
}

/// Empty while nothing is traced. It is borrowed while its contents become objects, which go untraced.
static TRACES: Global<RefCell<Option<Traces>>> = Global::new(RefCell::new(None));
static FRAME_LIMIT: Global<Cell<usize>> = Global::new(Cell::new(1));

impl Traces {
    fn origin_here(&mut self) -> Rc<Origin> {
        // A thread allocates before it has a state.
        let thread = this_thread();
        let mut frame = |site: frames::CallSite| {
            let file = site.code.filename();
            (self.files.entry(file.address()).or_insert(file).address(), site.line())
        };
        let origin = Origin {
            frames: thread.into_iter().flat_map(frames::call_stack).take(FRAME_LIMIT.get()).map(&mut frame).collect(),
            depth: thread.map_or(0, Vm::call_depth).clamp(1, MAX_FRAMES),
        };
        self.origins.get(&origin).cloned().unwrap_or_else(|| {
            let origin = Rc::new(origin);
            self.origins.insert(origin.clone());
            origin
        })
    }

    fn frames(&self, origin: &Origin) -> Value {
        let frames = origin.frames.iter().map(|(file, line)| (&self.files[file], *line).into_value());
        let unknown = origin.frames.is_empty().then(|| ("<unknown>", 0).into_value());
        Tuple::from_vec(frames.chain(unknown).collect()).into()
    }
}

fn observe(domain: u32, block: *mut u8, size: Option<usize>) {
    let Ok(mut traces) = TRACES.try_borrow_mut() else { return };
    let Some(traces) = traces.as_mut() else { return };
    let old = match size {
        Some(size) => {
            let origin = traces.origin_here();
            traces.blocks.insert((domain, block as usize), (size, origin))
        }
        None => traces.blocks.remove(&(domain, block as usize)),
    };
    traces.total = traces.total + size.unwrap_or(0) - old.map_or(0, |(size, _)| size);
    traces.peak = traces.peak.max(traces.total);
}

#[methods]
mod functions {
    /// Start tracing, and keep up to `nframe` calls for each block.
    #[function("(nframe=1, /)")]
    fn start(vm: &Vm, limit: i32) -> PyResult<()> {
        if !(1..=MAX_FRAMES).contains(&(limit as usize)) {
            return raise!(vm, ValueError, "the number of frames must be in range [1; {MAX_FRAMES}]");
        }
        if !is_tracing() {
            tier::set_paused(true);
            FRAME_LIMIT.set(limit as usize);
            TRACES.replace(Some(Traces::default()));
            alloc::set_observer(Some(observe));
        }
        Ok(())
    }

    /// Stop tracing, and forget the traces.
    #[function]
    fn stop() {
        alloc::set_observer(None);
        tier::set_paused(false);
        TRACES.take();
    }

    /// Say whether allocations are being traced.
    #[function]
    fn is_tracing() -> bool {
        TRACES.borrow().is_some()
    }

    /// Forget the blocks that have been traced so far.
    #[function]
    fn clear_traces() {
        TRACES.replace(is_tracing().then(Traces::default));
    }

    /// Return the most calls that a trace keeps.
    #[function]
    fn get_traceback_limit() -> usize {
        FRAME_LIMIT.get()
    }

    /// Return the bytes in traced blocks now, and the most that there have been.
    #[function]
    fn get_traced_memory() -> (usize, usize) {
        TRACES.borrow().as_ref().map_or((0, 0), |traces| (traces.total, traces.peak))
    }

    /// Make the peak the current size.
    #[function]
    fn reset_peak() {
        TRACES.borrow_mut().iter_mut().for_each(|traces| traces.peak = traces.total);
    }

    /// Return the bytes that the traces themselves take.
    #[function]
    fn get_tracemalloc_memory() -> usize {
        TRACES.borrow().as_ref().map_or(0, |traces| {
            let origins = traces.origins.iter().map(|origin| size_of::<Origin>() + size_of_val(&*origin.frames));
            size_of::<Traces>() + traces.blocks.capacity() * size_of::<[usize; 4]>() + origins.sum::<usize>()
        })
    }

    /// Return the domain, the size, the calls and the depth of every traced block.
    #[function]
    fn _get_traces() -> Vec<Value> {
        let Some(traces) = &*TRACES.borrow() else { return Vec::new() };
        let mut made = HashMap::default();
        let mut trace = |(&(domain, _), (size, origin)): (&(u32, usize), &(usize, Rc<Origin>))| {
            let frames = made.entry(Rc::as_ptr(origin)).or_insert_with(|| traces.frames(origin));
            tuple![domain, *size, &*frames, origin.depth].into()
        };
        traces.blocks.iter().map(&mut trace).collect()
    }

    /// Return the calls that allocated an object, or None.
    #[function("(obj, /)")]
    fn _get_object_traceback(object: &Value) -> Option<Value> {
        let block = object.as_object()?.address() - heap::prefix_size(object.class().flags());
        let traces = TRACES.borrow();
        traces.as_ref().and_then(|traces| Some(traces.frames(&traces.blocks.get(&(0, block))?.1)))
    }
}

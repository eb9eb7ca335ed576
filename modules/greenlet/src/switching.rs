//! Starting greenlets, and passing control and values between them.

use scoria_interp::{Frame, frames};
use scoria_object::prelude::*;
use scoria_object::thread::Fiber;

use crate::{ERROR, EXIT, greenlet_methods, trace_function};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Unstarted,
    Active,
    Dead,
}

/// A call stack that runs only when it is switched to.
#[class(name = "greenlet.greenlet", subclassable, dict, weakref, methods(greenlet_methods))]
pub struct Greenlet {
    head: Object,
    pub run: OptField,
    /// Empty while the greenlet runs, when the thread has it.
    context: OptField,
    #[untraced]
    stack: Box<Stack>,
}

// C subclasses, such as gevent's, put their own fields after the wheel's five words.
const _: () = assert!(size_of::<Greenlet>() == 40);

#[derive(Default)]
struct Stack {
    state: Cell<State>,
    /// Empty for a thread's main greenlet. The collector must not empty it, and parents form no cycle of their own.
    parent: OptField<Ref<Greenlet>>,
    /// The main greenlet of the thread that started it. Parents do not tell, since an unstarted one can change threads.
    main: OptField<Ref<Greenlet>>,
    fiber: RefCell<Option<Box<Fiber>>>,
}

pub enum Message {
    Values(Ref<Tuple>, Option<Ref<Dict>>),
    Error(Ref<BaseException>),
}

type Transfer = (Ref<Greenlet>, Message);

/// The greenlet that has just stopped running, and what it has sent. The next one takes them at once.
static IN_TRANSIT: Global<RefCell<Option<Transfer>>> = Global::new(RefCell::new(None));
/// The stacks of dead greenlets, since mapping one costs more than most greenlets do.
#[expect(clippy::vec_box, reason = "a fiber must not move while a switch uses it")]
static SPARE_FIBERS: Global<RefCell<Vec<Box<Fiber>>>> = Global::new(RefCell::new(Vec::new()));
const MAX_SPARE_FIBERS: usize = 32;

pub fn current(vm: &Vm) -> Ref<Greenlet> {
    vm.locals.get_str(intern!("greenlet.current")).and_then(|running| running.into_ref().ok()).unwrap_or_else(|| {
        let main = Greenlet::unstarted(None).create();
        main.stack.state.set(State::Active);
        main.stack.fiber.replace(Some(Box::new(Fiber::for_this_thread())));
        vm.locals.set_str(intern!("greenlet.current"), main.clone());
        main
    })
}

impl Message {
    /// What the parent of a greenlet that has ended gets. `GreenletExit` counts as a result.
    pub fn after_death(vm: &Vm, outcome: Result<Value, Ref<BaseException>>) -> Self {
        match outcome {
            Err(error) if !EXIT.class(vm).is_ok_and(|exit| error.header().class().is_subtype_of(exit)) => {
                Self::Error(error)
            }
            outcome => Self::Values(tuple![outcome.unwrap_or_else(Value::from)], None),
        }
    }

    fn open(self, vm: &Vm) -> PyResult {
        match self {
            Self::Values(positional, None) if positional.len() == 1 => Ok(positional[0].clone()),
            Self::Values(positional, None) => Ok(positional.into()),
            Self::Values(positional, Some(keywords)) if positional.is_empty() => Ok(keywords.into()),
            Self::Values(positional, Some(keywords)) => Ok((positional, keywords).into_value()),
            Self::Error(error) => Err(vm.restore_error(error)),
        }
    }
}

impl Greenlet {
    pub fn unstarted(parent: impl Into<Option<Ref<Self>>>) -> Self {
        let stack = Box::new(Stack { parent: OptField::new(parent), ..Stack::default() });
        Self { head: Object::NEW, run: OptField::empty(), context: OptField::empty(), stack }
    }

    pub fn parent(&self) -> &OptField<Ref<Self>> {
        &self.stack.parent
    }

    pub fn state(&self) -> State {
        self.stack.state.get()
    }

    /// This greenlet and its ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = Ref<Self>> {
        std::iter::successors(Some(self.to_ref()), |greenlet| greenlet.parent().get())
    }

    /// The main greenlet of the thread that this one runs on, or would start on.
    fn main(&self) -> Ref<Self> {
        let started =
            self.lineage().find(|greenlet| greenlet.state() != State::Unstarted).expect("a main greenlet has started");
        started.stack.main.get().unwrap_or(started)
    }

    pub fn shares_thread_with(&self, other: &Self) -> bool {
        self.main().address() == other.main().address()
    }

    pub fn context_field<'a>(&'a self, vm: &'a Vm) -> &'a OptField {
        if current(vm).address() == self.address() { &vm.context } else { &self.context }
    }

    pub fn suspended_frame(&self) -> Option<Ref<Frame>> {
        frames::frame_at(self.stack.fiber.borrow().as_ref()?.parked(), 0)
    }

    fn fiber(&self) -> *const Fiber {
        self.stack.fiber.borrow().as_deref().expect("an active greenlet has a fiber")
    }

    /// The first of this greenlet and its ancestors that is alive, with a stack to run on.
    #[expect(unsafe_code)]
    fn receiver(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        let target =
            self.lineage().find(|greenlet| greenlet.state() != State::Dead).expect("a main greenlet never dies");
        let main = current(vm).main();
        if [self, &target].iter().any(|greenlet| greenlet.main().address() != main.address()) {
            return ERROR.raise(vm, "cannot switch to a different thread");
        }
        if target.state() == State::Unstarted {
            // A subclass may have it as a method, or as a property that starts the greenlet.
            let run = vm.get_attr(target.value(), intern!("run"))?;
            if target.state() != State::Unstarted {
                return self.receiver(vm);
            }
            let fiber = SPARE_FIBERS.borrow_mut().pop().or_else(|| Fiber::with_own_stack().map(Box::new));
            let fiber = fiber.ok_or_else(|| vm.memory_error())?;
            // SAFETY: the stack is new, or its greenlet has died.
            unsafe { fiber.start_with(vm, begin) };
            target.stack.fiber.replace(Some(fiber));
            target.stack.main.set(main);
            target.stack.state.set(State::Active);
            target.run.set(run);
        }
        Ok(target)
    }

    /// Switches to this greenlet, and returns what the next switch back brings.
    pub fn send(&self, vm: &Vm, message: Message) -> PyResult {
        transfer(vm, self.receiver(vm)?, message).open(vm)
    }
}

impl Drop for Greenlet {
    fn drop(&mut self) {
        // Its calls could not be unwound, and frame objects may still point into them.
        if self.state() == State::Active && self.parent().is_set() {
            std::mem::forget(self.stack.fiber.take());
        }
    }
}

/// The waiting stack keeps no reference to either greenlet, so both can still be freed.
#[expect(unsafe_code)]
fn transfer(vm: &Vm, target: Ref<Greenlet>, message: Message) -> Message {
    let origin = current(vm);
    if origin.address() == target.address() {
        return message;
    }
    let (from, to) = (origin.fiber(), target.fiber());
    origin.context.set(vm.context.replace(target.context.take()));
    vm.locals.set_str(intern!("greenlet.current"), target);
    IN_TRANSIT.replace(Some((origin, message)));
    // SAFETY: `receiver` chose an active greenlet of this thread, and the two fields just set keep both alive.
    unsafe { Fiber::switch(vm, from, to) };
    arrive(vm)
}

fn arrive(vm: &Vm) -> Message {
    let (origin, message) = IN_TRANSIT.take().expect("a switch has just been made");
    if origin.state() == State::Dead {
        let mut spares = SPARE_FIBERS.borrow_mut();
        let has_room = spares.len() < MAX_SPARE_FIBERS;
        spares.extend(origin.stack.fiber.take().filter(|_| has_room));
    }
    let Some(trace) = trace_function(vm) else { return message };
    let event = if matches!(message, Message::Error(_)) { "throw" } else { "switch" };
    if vm.call(&trace, &tuple![event, (origin, current(vm))]).is_ok() {
        return message;
    }
    vm.locals.remove_str(intern!("greenlet.trace"));
    Message::Error(vm.take_error())
}

/// The first function on a greenlet's stack.
extern "C" fn begin() -> ! {
    let vm = Vm::current();
    let run = current(vm).run.take().unwrap_or_default();
    let outcome = match arrive(vm) {
        Message::Values(positional, keywords) => {
            vm.call_with_dict(&run, &positional, keywords.as_deref()).map_err(|_| vm.take_error())
        }
        Message::Error(error) => Err(error),
    };
    drop(run);
    let (mut message, mut heir) = (Message::after_death(vm, outcome), current(vm));
    // A parent that cannot be started passes the error on to its own, and in the end to this thread's main one.
    let target = loop {
        heir = heir.parent().get().unwrap_or_else(|| current(vm).main());
        match heir.receiver(vm) {
            Ok(target) => break target,
            Err(Raised) => message = Message::Error(vm.take_error()),
        }
    };
    drop(heir);
    current(vm).stack.state.set(State::Dead);
    transfer(vm, target, message);
    unreachable!("nothing switches to a dead greenlet")
}

//! Loading extension modules from their definitions.

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::RUNTIME;
use scoria_object::foreign::MethodDef;

use crate::calling::{call_c, failure};
use crate::functions::{self, entries};
use crate::prelude::*;
use crate::types::RECENT;

/// The start of a `PyModuleDef`, which is an object so that an init function can return it.
#[class(name = "moduledef")]
pub struct Definition {
    head: Object,
    init: usize,
    index: usize,
    copy: usize,
    name: Cell<*const c_char>,
    doc: Cell<*const c_char>,
    state_size: isize,
    methods: Cell<*const MethodDef>,
    slots: Cell<*const crate::types::SpecSlot>,
}

const CREATE_SLOT: c_int = 1;
const EXEC_SLOT: c_int = 2;
/// The other two say what the module supports, of subinterpreters and of running without the GIL.
const LAST_SLOT: c_int = 4;

type ModulesByAddress = Global<RefCell<Vec<(usize, Ref<Module>)>>>;

/// The modules of extensions that initialize in one phase, each with its init function. That runs only once.
static SINGLE_PHASE: ModulesByAddress = Global::new(RefCell::new(Vec::new()));
/// What `PyState_FindModule` finds.
static ATTACHED: ModulesByAddress = Global::new(RefCell::new(Vec::new()));
/// The full name of the module whose init function is running, which its definition may give only the end of.
static LOADING: Global<OptField<Ref<Str>>> = Global::new(OptField::empty());

impl Definition {
    unsafe fn all_slots(&self) -> impl Iterator<Item = (c_int, usize)> {
        let table = self.slots.get();
        let all = (0..).map_while(move |index| table.as_ref().map(|_| &*table.add(index)));
        all.take_while(|slot| slot.id != 0).map(|slot| (slot.id, slot.value))
    }

    unsafe fn slots(&self, wanted: c_int) -> impl Iterator<Item = usize> {
        self.all_slots().filter(move |&(id, _)| id == wanted).map(|(_, value)| value)
    }

    unsafe fn check(&self, vm: &Vm, name: &Str) -> PyResult<()> {
        if self.state_size < 0 {
            return raise!(vm, SystemError, "module {name} has a negative m_size, but initializes in several phases");
        }
        for (id, _) in self.all_slots() {
            if !(1..=LAST_SLOT).contains(&id) {
                return raise!(vm, SystemError, "module {name} uses unknown slot ID {id}");
            }
            if id != EXEC_SLOT && self.slots(id).count() > 1 {
                return raise!(vm, SystemError, "module {name} has more than one slot with ID {id}");
            }
        }
        Ok(())
    }

    unsafe fn fill(&self, vm: &Vm, module: &Value, name: &Str) -> PyResult<()> {
        if let Some(module) = module.downcast::<Module>() {
            module.c_definition.set(self.address());
            // Its code stays loaded, and keeps pointers to its state.
            std::mem::forget(module.to_ref());
        }
        add_functions(vm, module, name, self.methods.get())?;
        <Option<&str>>::from_c(self.doc.get())?
            .map_or(Ok(()), |doc| vm.set_attr(module, intern!("__doc__"), &doc.into_value()))
    }

    unsafe fn allocate_state(&self, module: &Module) {
        if self.state_size >= 0 && module.c_state.get() == 0 {
            module.c_state.set(libc::calloc(1, self.state_size.max(1) as usize) as usize);
        }
    }
}

pub unsafe fn add_functions(vm: &Vm, module: &Value, name: &Str, methods: *const MethodDef) -> PyResult<()> {
    for method in entries(methods) {
        let [module_shown, name] = [module.word(), name.address() as u64].map(|word| Some(Obj::from_word(word)));
        let function = functions::exported::PyCFunction_NewEx(vm, method, module_shown, name)?;
        vm.set_attr(module, &Str::intern(function.definition.name), function.value())?;
    }
    Ok(())
}

/// An extension may go on filling in the slots of a type after it has readied it.
fn settle_types() {
    RECENT.take().iter().for_each(|class| crate::slots::adopt_slots(class));
}

fn import_error(vm: &Vm, message: &str, name: &Str, path: &Value) -> Raised {
    let (name, path) = (Field::new(name.to_value()), Field::new(path.clone()));
    let (base, msg) = (BaseException::with_args(tuple![message]), Field::new(message.into_value()));
    vm.throw(exc::ImportFailure { base, msg, name, path, ..Default::default() }.create().base.to_ref())
}

fn find_init_function(vm: &Vm, name: &Str, path: &Value) -> PyResult<usize> {
    let short_name = name.to_str(vm)?.rsplit('.').next().unwrap_or_default();
    let symbol = match short_name.is_ascii() {
        true => format!("PyInit_{short_name}"),
        false => {
            let encoded = scoria_builtins_text::codecs::encode(vm, &Str::new(short_name), "punycode", None)?;
            format!("PyInitU_{}", String::from_utf8_lossy(&encoded).replace('-', "_"))
        }
    };
    let file = fs_c_string(vm, path)?.into_bytes();
    // Without a slash, the system would search its own directories.
    let file = CString::new([if file.contains(&b'/') { &b""[..] } else { b"./" }, &file].concat()).unwrap_or_default();
    let mode = vm.to_integer(&call_in(vm, "sys", "getdlopenflags", &[])?, "int")?;
    // SAFETY: both names are C strings. Loading runs the extension's own code, which is what was asked for.
    unsafe {
        let library = libc::dlopen(file.as_ptr(), mode);
        if library.is_null() {
            return Err(import_error(vm, &CStr::from_ptr(libc::dlerror()).to_string_lossy(), name, path));
        }
        match libc::dlsym(library, CString::new(&*symbol).unwrap_or_default().as_ptr()) as usize {
            0 => Err(import_error(
                vm,
                &format!("dynamic module does not define module export function ({symbol})"),
                name,
                path,
            )),
            function => Ok(function),
        }
    }
}

pub fn create(vm: &Vm, spec: &Value) -> PyResult {
    let (name, path) =
        (vm.attribute_name(&vm.get_attr(spec, intern!("name"))?)?, vm.get_attr(spec, intern!("origin"))?);
    vm.audit("import", || tuple![&name, &path, (), (), ()])?;
    crate::activate();
    let init = find_init_function(vm, &name, &path)?;
    if let Some((_, first)) = SINGLE_PHASE.borrow().iter().find(|(other, _)| *other == init) {
        return Ok(first.to_value());
    }
    let outer = LOADING.replace(name.clone());
    // SAFETY: the function returns a new reference to a module, or a definition, which is immortal.
    let made = unsafe { call_c!(init; => Option<Value>) };
    LOADING.set(outer);
    settle_types();
    // SAFETY: whatever it is starts with an object's header.
    if made.as_ref().is_some_and(|made| unsafe { *(made.word() as *const usize).add(1) } == 0) {
        std::mem::forget(made);
        return raise!(vm, SystemError, "init function of {name} returned uninitialized object");
    }
    let made = match (made, vm.has_error()) {
        (Some(made), false) => made,
        (None, true) => return Err(Raised),
        (None, false) => {
            return raise!(vm, SystemError, "initialization of {name} failed without raising an exception");
        }
        (Some(_), true) => {
            return Err(vm.error_from_cause(
                &exc::SystemError,
                format_args!("initialization of {name} raised unreported exception"),
            ));
        }
    };
    if let Some(definition) = made.downcast_exact::<Definition>() {
        // SAFETY: it is a whole `PyModuleDef`, and the spec outlives the call.
        return unsafe { exported::PyModule_FromDefAndSpec2(vm, definition, Obj::from_word(spec.word()), 0) };
    }
    let Some(module) = made.downcast::<Module>().filter(|module| module.c_definition.get() != 0) else {
        return raise!(vm, SystemError, "initialization of {name} did not return an extension module");
    };
    module.add("__file__", path);
    SINGLE_PHASE.borrow_mut().push((init, module.to_ref()));
    ATTACHED.borrow_mut().push((module.c_definition.get(), module.to_ref()));
    RUNTIME.modules().set_str(&name, made.clone());
    Ok(made)
}

pub fn run(vm: &Vm, module: &Value) -> PyResult<()> {
    // A module that has its state has been run.
    let Some(module) = module.downcast::<Module>().filter(|module| module.c_state.get() == 0) else { return Ok(()) };
    // SAFETY: the field is null or the module's definition.
    unsafe {
        (module.c_definition.get() as *const Definition)
            .as_ref()
            .map_or(Ok(()), |definition| exported::PyModule_ExecDef(vm, module, definition))
    }
}

#[exports]
pub mod exported {
    pub fn PyModuleDef_Init(definition: *mut Definition) -> Ptr {
        definition.cast::<Object>().write(Object::new_static(Definition::class()));
        lend(&*definition)
    }

    pub fn PyModule_Create2(vm: &Vm, definition: *mut Definition, _version: c_int) -> PyResult<Ref<Module>> {
        PyModuleDef_Init(definition);
        let (definition, given) = (&*definition, <&str>::from_c((*definition).name.get())?);
        let is_its_end =
            |full: &Ref<Str>| full.as_str().and_then(|full| full.rsplit_once('.')).is_some_and(|(_, end)| end == given);
        let name = LOADING.get().filter(is_its_end).inspect(|_| LOADING.clear()).unwrap_or_else(|| Str::intern(given));
        let module = Module::new(&name);
        definition.allocate_state(&module);
        definition.fill(vm, module.value(), &name).map(|()| module)
    }

    pub fn PyModule_FromDefAndSpec2(vm: &Vm, definition: *const Definition, spec: Obj, _version: c_int) -> PyResult {
        PyModuleDef_Init(definition.cast_mut());
        let name = vm.attribute_name(&vm.get_attr(&spec, intern!("name"))?)?;
        (*definition).check(vm, &name)?;
        let module = match (*definition).slots(CREATE_SLOT).next() {
            Some(create) => call_c!(create; spec, definition => Option<Value>).ok_or_else(|| failure(vm))?,
            None => Module::new(&name).into(),
        };
        if vm.has_error() {
            let complaint = format_args!("creation of module {name} raised unreported exception");
            return Err(vm.error_from_cause(&exc::SystemError, complaint));
        }
        if !module.is_a::<Module>() && ((*definition).state_size > 0 || (*definition).slots(EXEC_SLOT).count() > 0) {
            return raise!(vm, SystemError, "module {name} is not a module object, but has state or execution slots");
        }
        (*definition).fill(vm, &module, &name).map(|()| module)
    }

    pub fn PyModule_ExecDef(vm: &Vm, module: &Module, definition: *const Definition) -> PyResult<()> {
        (*definition).allocate_state(module);
        for execute in (*definition).slots(EXEC_SLOT) {
            let failed = call_c!(execute; module => c_int) != 0;
            settle_types();
            match (failed, vm.has_error()) {
                (false, false) => {}
                (false, true) => {
                    return Err(
                        vm.error_from_cause(&exc::SystemError, "execution of a module raised unreported exception")
                    );
                }
                (true, _) => return Err(failure(vm)),
            }
        }
        Ok(())
    }

    pub fn PyState_FindModule(definition: usize) -> Ptr {
        ATTACHED.borrow().iter().rfind(|(other, _)| *other == definition).map_or(null(), |(_, module)| lend(&**module))
    }

    pub fn PyState_AddModule(module: &Module, definition: usize) -> c_int {
        ATTACHED.borrow_mut().push((definition, module.to_ref()));
        0
    }

    pub fn _PyState_AddModule(_thread: usize, module: &Module, definition: usize) -> c_int {
        PyState_AddModule(module, definition)
    }

    pub fn PyState_RemoveModule(definition: usize) -> c_int {
        let (_removed, kept): (Vec<_>, _) = ATTACHED.take().into_iter().partition(|(other, _)| *other == definition);
        ATTACHED.replace(kept);
        0
    }
}

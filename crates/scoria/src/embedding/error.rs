//! Python exceptions as Rust errors, and the other way round.

use std::fmt;

use scoria_object::{BaseException, Class, Raised, Str, Type, Vm, exc};

use super::{Object, enter};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A Python exception. Its class's name and its message can still be read after the runtime has finished.
#[derive(Clone)]
pub struct Error {
    class_name: String,
    message: String,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Python(Object),
    /// An `errno`, which picks the subclass of `OSError`.
    System(i32),
    Rust,
}

impl Error {
    /// An exception of a builtin class, such as `"ValueError"`, for a native function to raise.
    pub fn new(class_name: &str, message: impl fmt::Display) -> Self {
        Self { class_name: class_name.to_owned(), message: message.to_string(), origin: Origin::Rust }
    }

    /// The error that raises an instance of any exception class.
    pub fn from_exception(exception: &Object) -> Self {
        let Err(error) = enter::<std::convert::Infallible>(|vm| {
            Err(vm.throw(scoria_object::native::receiver(vm, exception.value(vm))?))
        });
        error
    }

    /// The name of the exception's class, without its module.
    pub fn class_name(&self) -> &str {
        &self.class_name
    }

    /// `str(exception)`.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The exception object, for its attributes.
    pub fn exception(&self) -> Result<Object> {
        enter(|vm| {
            let Raised = self.raise(vm);
            Ok(Object::wrap(vm.take_error()))
        })
    }

    /// Whether the exception's class, or one of its bases, has this name.
    pub fn is_a(&self, class_name: &str) -> bool {
        let has_base = || -> Result<bool> {
            let bases: Vec<Object> = self.exception()?.get("__class__")?.get("__mro__")?.extract()?;
            Ok(bases.iter().any(|base| base.get("__name__").is_ok_and(|name| name.to_string() == class_name)))
        };
        self.class_name == class_name || has_base().unwrap_or(false)
    }

    /// What Python would print if nothing caught the exception.
    pub fn traceback(&self) -> Result<String> {
        let format = enter(|vm| vm.import_from("traceback", "format_exception").map(Object::wrap))?;
        Ok(format.call((self.exception()?,))?.extract::<Vec<String>>()?.concat())
    }

    /// Takes the exception that is being raised.
    pub(super) fn catch(vm: &Vm) -> Self {
        let exception = vm.take_error();
        let message = vm.run_aside(|| vm.str(exception.value()).map(|message| message.to_string()));
        Self {
            class_name: exception.value().class().short_name().to_string(),
            message: message.unwrap_or_else(|Raised| "<exception str() failed>".to_owned()),
            origin: Origin::Python(Object::wrap(exception)),
        }
    }

    pub(super) fn raise(&self, vm: &Vm) -> Raised {
        match &self.origin {
            Origin::Python(exception) => {
                let exception = exception.value(vm).downcast::<BaseException>();
                vm.restore_error(exception.expect("only `catch` makes this origin").to_ref())
            }
            Origin::System(code) => vm.os_error(&std::io::Error::from_raw_os_error(*code), &[]),
            Origin::Rust => {
                let class = scoria_object::RUNTIME.builtins().get_str(&Str::new(&self.class_name));
                match class.as_ref().and_then(|class| class.downcast::<Type>()) {
                    Some(class) if class.is_subtype_of(BaseException::class()) => vm.error(class, &self.message),
                    _ => vm.error(&exc::RuntimeError, self),
                }
            }
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self { origin: error.raw_os_error().map_or(Origin::Rust, Origin::System), ..Self::new("OSError", &error) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(output, "{}{}{}", self.class_name, if self.message.is_empty() { "" } else { ": " }, self.message)
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, output)
    }
}

impl std::error::Error for Error {}

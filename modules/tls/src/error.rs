//! `SSLError` and its subclasses, raised from OpenSSL's error queue.

use std::cell::OnceCell;

use scoria_object::prelude::*;
use scoria_object::{FromArg, MethodDescriptor, new_class, new_exception_class};

use crate::ffi::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    General,
    Verification,
    ZeroReturn,
    WantWrite,
    WantRead,
    Syscall,
    Eof,
}

pub const SSL_ERROR_EOF: c_int = 8;
pub const SSL_ERROR_INVALID_ERROR_CODE: c_int = 10;

/// In the order of `Kind`.
static CLASSES: Global<OnceCell<Vec<Ref<Type>>>> = Global::new(OnceCell::new());

pub fn add_classes(vm: &Vm, module: &Module) -> PyResult<()> {
    if CLASSES.get().is_none() {
        let describe = MethodDescriptor::new(&exc::OSError, &error_methods::TABLE.functions[0]);
        let base = new_class(vm, "ssl.SSLError", &[&exc::OSError], |dict| dict.define("__str__", describe))?;
        base.set_flag(flags::IMMUTABLETYPE, true);
        let verification = new_exception_class(vm, "ssl.SSLCertVerificationError", &[&base, &exc::ValueError])?;
        let mut classes = vec![base.clone(), verification];
        for name in ["ZeroReturn", "WantWrite", "WantRead", "Syscall", "EOF"] {
            classes.push(new_exception_class(vm, &format!("ssl.SSL{name}Error"), &[&base])?);
        }
        CLASSES.get_or_init(|| classes);
    }
    CLASSES.get().into_iter().flatten().for_each(|class| module.add_class(class));
    Ok(())
}

#[methods]
mod error_methods {
    /// Return the message, without the error number.
    #[method(name = "__str__")]
    fn describe(vm: &Vm, error: &exc::OsFailure) -> PyResult<Ref<Str>> {
        vm.str(&error.strerror.get().filter(Value::is_a::<Str>).unwrap_or_else(|| error.base.args().into()))
    }
}

impl Kind {
    pub fn class(self) -> &'static Type {
        &CLASSES.get().expect("the module has been initialized")[self as usize]
    }
}

/// An entry of OpenSSL's error queue, or zero.
#[derive(Clone, Copy)]
pub struct Failure(c_ulong);

impl Failure {
    pub const NONE: Self = Self(0);

    /// The newest entry. The queue is emptied.
    pub fn take() -> Self {
        let failure = Self(c!(ERR_peek_last_error()));
        c!(ERR_clear_error());
        failure
    }

    pub fn of(library: c_int, reason: c_int) -> Self {
        Self(ERR_PACK(library, 0, reason))
    }

    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    pub fn is(self, library: c_int, reason: c_int) -> bool {
        ERR_GET_LIB(self.0) == library && ERR_GET_REASON(self.0) == reason
    }

    fn library(self) -> Option<&'static str> {
        Some(match ERR_GET_LIB(self.0) {
            2 => "SYS",
            3 => "BN",
            4 => "RSA",
            5 => "DH",
            6 => "EVP",
            7 => "BUF",
            8 => "OBJ",
            9 => "PEM",
            10 => "DSA",
            11 => "X509",
            13 => "ASN1",
            14 => "CONF",
            15 => "CRYPTO",
            16 => "EC",
            20 => "SSL",
            32 => "BIO",
            34 => "X509V3",
            35 => "PKCS12",
            36 => "RAND",
            57 => "PROV",
            60 => "OSSL_DECODER",
            _ => return None,
        })
    }

    /// The name of the reason's constant, which its text spells out. Programs know the oldest alerts by older names.
    fn reason(self, text: &str) -> String {
        let name = text.to_ascii_uppercase().replace(' ', "_");
        name.strip_prefix("TLS_ALERT_").map_or_else(|| name.clone(), |alert| format!("SSLV3_ALERT_{alert}"))
    }

    /// Without a message, OpenSSL's own is used. A failed verification has a code and an explanation.
    pub fn raise(
        self,
        vm: &Vm,
        kind: Kind,
        number: c_int,
        message: Option<&str>,
        cause: Option<(i64, String)>,
    ) -> Raised {
        let described = text(c!(ERR_reason_error_string(self.0))).filter(|_| !self.is_none());
        let (library, reason) = (self.library(), described.as_deref().map(|text| self.reason(text)));
        let mut full = match (library, &reason) {
            (Some(library), Some(reason)) => format!("[{library}: {reason}] "),
            (Some(library), None) => format!("[{library}] "),
            _ => String::new(),
        };
        full += message.or(described.as_deref()).unwrap_or("unknown error");
        full.extend(cause.iter().flat_map(|(_, explanation)| [": ", explanation]));
        let Ok(error) = vm.new_exception(kind.class(), &[number.into_value(), full.into_value()]) else {
            return Raised;
        };
        let set = |name, value| error.header().set_own_attribute(name, value);
        set(intern!("reason"), reason.into_value());
        set(intern!("library"), library.into_value());
        if let Some((code, explanation)) = cause {
            set(intern!("verify_message"), explanation.into_value());
            set(intern!("verify_code"), code.into_value());
        }
        vm.throw(error)
    }

    pub fn raise_general<T>(self, vm: &Vm) -> PyResult<T> {
        Err(self.raise(vm, Kind::General, ERR_GET_REASON(self.0), None, None))
    }
}

/// Raises the newest entry of the queue.
pub fn queued<T>(vm: &Vm) -> PyResult<T> {
    Failure::take().raise_general(vm)
}

/// For the calls that return 1 on success.
pub fn check(vm: &Vm, result: impl Into<i64>) -> PyResult<()> {
    if result.into() > 0 { Ok(()) } else { queued(vm) }
}

pub fn fail<T>(vm: &Vm, message: &str) -> PyResult<T> {
    Failure::take();
    Err(Failure::NONE.raise(vm, Kind::General, 0, Some(message), None))
}

/// Converts the value given to a setter.
pub fn assigned<'a, T: FromArg<'a>>(vm: &Vm, name: &str, value: Option<&'a Value>) -> PyResult<T> {
    match value {
        Some(_) => scoria_object::native::assigned(vm, name, value),
        None => raise!(vm, AttributeError, "attribute '{name}' cannot be deleted"),
    }
}

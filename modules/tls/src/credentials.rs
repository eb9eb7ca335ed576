//! Loading a context's certificates and keys.
//!
//! Files are read and parsed first, without the GIL where that is slow, so that the context changes in one step.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray};

use crate::certificate::describe;
use crate::context::Context;
use crate::error::{Failure, check, fail, queued};
use crate::ffi::*;

/// For the file of trusted certificates and then their directory: the variable that names it, and the system's own.
pub fn default_locations() -> [(&'static str, PathBuf); 2] {
    let directory = openssl_probe::candidate_cert_dirs().next().map(PathBuf::from);
    [
        (openssl_probe::ENV_CERT_FILE, openssl_probe::probe().cert_file.unwrap_or_else(|| "/etc/ssl/cert.pem".into())),
        (openssl_probe::ENV_CERT_DIR, directory.unwrap_or_else(|| "/etc/ssl/certs".into())),
    ]
}

fn path_argument(vm: &Vm, name: &str, path: &Value) -> PyResult<CString> {
    let encoded = fs_c_string(vm, path).catch(vm, &exc::TypeError)?;
    encoded.map_or_else(|| raise!(vm, TypeError, "{name} should be a valid filesystem path"), Ok)
}

fn try_read(vm: &Vm, path: &[u8]) -> PyResult<io::Result<Vec<u8>>> {
    vm.blocking_call(|| std::fs::read(OsStr::from_bytes(path)))
}

pub fn read(vm: &Vm, name: &str, path: &Value) -> PyResult<Vec<u8>> {
    try_read(vm, path_argument(vm, name, path)?.as_bytes())?.map_err(|error| vm.os_error(&error, &[path]))
}

/// An empty passphrase, which keeps OpenSSL from asking on the terminal.
const NO_PASSWORD: &CStr = c"";

pub fn next_certificate(pem: *mut BIO) -> Option<Owned<X509>> {
    Owned::new(c!(PEM_read_bio_X509_AUX(pem, null_mut(), None, NO_PASSWORD.as_ptr().cast_mut().cast())), X509_free)
}

fn pem_certificates(pem: &[u8]) -> (Vec<Owned<X509>>, bool) {
    let found = reading(pem, |bio| std::iter::from_fn(|| next_certificate(bio)).collect());
    (found, Failure::take().is(ERR_LIB_PEM, REASON_NO_START_LINE))
}

fn der_certificates(der: &[u8]) -> (Vec<Owned<X509>>, bool) {
    let (mut found, mut next, end) = (Vec::new(), der.as_ptr(), der.as_ptr_range().end);
    while next < end
        && let Some(certificate) =
            Owned::new(c!(d2i_X509(null_mut(), &mut next, end.offset_from(next) as c_long)), X509_free)
    {
        found.push(certificate);
    }
    Failure::take();
    (found, next == end)
}

fn password_bytes(vm: &Vm, password: &Value, complaint: &str) -> PyResult<Vec<u8>> {
    // OpenSSL offers far less room than this, so what is cut is refused anyway.
    let enough = |bytes: &[u8]| bytes[..bytes.len().min(1 << 16)].to_vec();
    match password.downcast::<Str>() {
        Some(text) => Ok(enough(text.to_str(vm)?.as_bytes())),
        None if password.is_a::<Bytes>() || password.is_a::<ByteArray>() => Ok(enough(&Buffer::new(vm, password)?)),
        None => raise!(vm, TypeError, "{complaint}"),
    }
}

/// `source` is the password, or a function that returns it.
unsafe extern "C" fn supply_password(room: *mut c_char, size: c_int, _: c_int, source: *mut c_void) -> c_int {
    let (vm, source) = (Vm::current(), &*source.cast::<Value>());
    if vm.has_error() {
        return -1;
    }
    let password = if source.is_callable() { vm.call(source, &[]) } else { Ok(source.clone()) };
    let written = password.and_then(|password| {
        let password = password_bytes(vm, &password, "password callback must return a string")?;
        if password.len() > size as usize {
            return raise!(vm, ValueError, "password cannot be longer than {size} bytes");
        }
        room.copy_from(password.as_ptr().cast(), password.len());
        Ok(password.len() as c_int)
    });
    written.unwrap_or(-1)
}

/// Without a password, OpenSSL asks for one on the terminal if it needs to.
fn private_key(vm: &Vm, pem: &[u8], password: Option<&Value>) -> PyResult<Option<Owned<EVP_PKEY>>> {
    let parse = |supply, source| reading(pem, |bio| c!(PEM_read_bio_PrivateKey(bio, null_mut(), supply, source)));
    let key = match password {
        Some(source) => parse(Some(supply_password), std::ptr::from_ref(source).cast_mut().cast()),
        None => {
            let call = WithoutGil(|| parse(None, null_mut()));
            vm.allow_threads(|| call.run())
        }
    };
    let key = Owned::new(key, EVP_PKEY_free);
    Failure::take();
    if vm.has_error() { Err(Raised) } else { Ok(key) }
}

impl Context {
    fn store(&self) -> *mut X509_STORE {
        c!(SSL_CTX_get_cert_store(self.write()))
    }

    fn stored(&self) -> Vec<Owned<X509_OBJECT>> {
        take_items(c!(X509_STORE_get1_objects(self.store())), X509_OBJECT_free)
    }

    /// Trusts the certificates and revocation lists of a PEM file.
    fn trust_file(&self, vm: &Vm, pem: &[u8]) -> PyResult<()> {
        let parse = |bio| c!(PEM_X509_INFO_read_bio(bio, null_mut(), None, NO_PASSWORD.as_ptr()));
        let parsed = vm.allow_threads(|| reading(pem, parse));
        if parsed.is_null() {
            Failure::take();
            return Failure::of(ERR_LIB_X509, REASON_PEM_LIBRARY).raise_general(vm);
        }
        let mut count = 0;
        for entry in take_items(parsed, X509_INFO_free) {
            let PemEntry { certificate, revocations } = *c!(&*entry.get());
            if !certificate.is_null() {
                count += c!(X509_STORE_add_cert(self.store(), certificate));
            }
            if !revocations.is_null() {
                count += c!(X509_STORE_add_crl(self.store(), revocations));
            }
        }
        if count > 0 { Ok(()) } else { Failure::of(ERR_LIB_X509, REASON_NOTHING_FOUND).raise_general(vm) }
    }

    fn trust_data(&self, vm: &Vm, data: &Value) -> PyResult<()> {
        let buffer = Buffer::try_new(vm, data)?;
        let (bytes, parse, cause): (_, fn(&[u8]) -> _, _) =
            match (data.downcast::<Str>().and_then(Str::as_ascii), &buffer) {
                (Some(text), _) => (text.as_bytes(), pem_certificates, "no start line"),
                (_, Some(buffer)) => (&**buffer, der_certificates, "not enough data"),
                _ => return raise!(vm, TypeError, "cadata should be an ASCII string or a bytes-like object"),
            };
        if bytes.is_empty() {
            return raise!(vm, ValueError, "Empty certificate data");
        }
        match parse(bytes) {
            (found, _) if found.is_empty() => fail(vm, &format!("{cause}: cadata does not contain a certificate")),
            (_, false) => fail(vm, "cadata contains something that is not a certificate"),
            (found, true) => {
                found.iter().try_for_each(|one| check(vm, c!(X509_STORE_add_cert(self.store(), one.get()))))
            }
        }
    }
}

#[methods]
pub mod loading {
    /// Load the certificate to present, with the rest of its chain, and its private key.
    #[method("(certfile, keyfile=None, password=None)")]
    fn load_cert_chain(
        vm: &Vm,
        context: &Context,
        chain_path: &Value,
        key_path: Option<&Value>,
        password: Option<&Value>,
    ) -> PyResult<()> {
        if let Some(password) = password.filter(|password| !password.is_callable()) {
            password_bytes(vm, password, "password should be a string or callable")?;
        }
        let chain_pem = read(vm, "certfile", chain_path)?;
        let key_pem = key_path.map(|path| read(vm, "keyfile", path)).transpose()?;
        let unreadable = || Failure::of(ERR_LIB_SSL, REASON_PEM_LIBRARY).raise_general(vm);
        let (chain, is_whole) = pem_certificates(&chain_pem);
        let ([own, issuers @ ..], true) = (&*chain, is_whole) else { return unreadable() };
        let Some(key) = private_key(vm, key_pem.as_ref().unwrap_or(&chain_pem), password)? else { return unreadable() };
        let raw = context.write();
        check(vm, c!(SSL_CTX_use_certificate(raw, own.get())))?;
        check(vm, c!(SSL_CTX_ctrl(raw, CTRL_CHAIN, 0, null_mut())))?;
        issuers
            .iter()
            .try_for_each(|issuer| check(vm, c!(SSL_CTX_ctrl(raw, CTRL_CHAIN_CERT, 1, issuer.get().cast()))))?;
        check(vm, c!(SSL_CTX_use_PrivateKey(raw, key.get())))?;
        check(vm, c!(SSL_CTX_check_private_key(raw)))
    }

    /// Trust the certificates in a PEM file, in a hashed directory, or in PEM text or DER bytes.
    #[method("(cafile=None, capath=None, cadata=None)")]
    fn load_verify_locations(
        vm: &Vm,
        context: &Context,
        file: Option<&Value>,
        directory: Option<&Value>,
        data: Option<&Value>,
    ) -> PyResult<()> {
        if file.or(directory).or(data).is_none() {
            return raise!(vm, TypeError, "cafile, capath and cadata cannot be all omitted");
        }
        let directory = directory.map(|path| path_argument(vm, "capath", path)).transpose()?;
        data.map_or(Ok(()), |data| context.trust_data(vm, data))?;
        file.map_or(Ok(()), |path| context.trust_file(vm, &read(vm, "cafile", path)?))?;
        directory.map_or(Ok(()), |path| check(vm, c!(SSL_CTX_load_verify_dir(context.write(), path.as_ptr()))))
    }

    /// Trust the system's certificates, or those at SSL_CERT_FILE and SSL_CERT_DIR. Unusable ones are skipped.
    #[method]
    fn set_default_verify_paths(vm: &Vm, context: &Context) -> PyResult<()> {
        let [file, directory] = default_locations()
            .map(|(name, own)| std::env::var_os(name).unwrap_or_else(|| OsString::from(own)).into_vec());
        if let Ok(pem) = try_read(vm, &file)? {
            context.trust_file(vm, &pem).catch(vm, &exc::OSError)?;
        }
        c!(SSL_CTX_load_verify_dir(context.write(), CString::new(directory).unwrap_or_default().as_ptr()));
        Failure::take();
        Ok(())
    }

    /// Load the parameters for Diffie-Hellman key exchange from a PEM file.
    #[method("(path, /)")]
    fn load_dh_params(vm: &Vm, context: &Context, path: &Value) -> PyResult<()> {
        let parse = |bio| Owned::new(c!(PEM_read_bio_DHparams(bio, null_mut(), None, null_mut())), DH_free);
        let Some(parameters) = reading(&read(vm, "path", path)?, parse) else { return queued(vm) };
        check(vm, c!(SSL_CTX_set_tmp_dh(context.write(), parameters.get())))
    }

    /// Return how many certificates, authorities and revocation lists are loaded.
    #[method]
    fn cert_store_stats(context: &Context) -> Ref<Dict> {
        let (stored, counts) = (context.stored(), Dict::new());
        let count = certificates(&stored).count();
        counts.define("x509", count);
        counts.define("crl", stored.len() - count);
        counts.define("x509_ca", certificates(&stored).filter(is_authority).count());
        counts
    }

    /// Return the authorities that are loaded. Those in a directory load when first used.
    #[method("(binary_form=False)")]
    fn get_ca_certs(vm: &Vm, context: &Context, as_der: bool) -> PyResult<Vec<Value>> {
        certificates(&context.stored()).filter(is_authority).map(|authority| describe(vm, authority, as_der)).collect()
    }
}

fn certificates(stored: &[Owned<X509_OBJECT>]) -> impl Iterator<Item = *mut X509> {
    stored.iter().map(|object| c!(X509_OBJECT_get0_X509(object.get()))).filter(|certificate| !certificate.is_null())
}

fn is_authority(certificate: &*mut X509) -> bool {
    c!(X509_check_ca(*certificate)) != 0
}

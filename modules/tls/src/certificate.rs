//! Certificates, and their description as dicts.

use std::net::{Ipv4Addr, Ipv6Addr};

use scoria_object::prelude::*;

use crate::error::{Failure, queued};
use crate::ffi::*;

const ENCODING_PEM_WITH_TRUST: c_int = 0x101;
/// `XN_FLAG_RFC2253`, without the escaping of bytes above 127.
const NAME_AS_UTF8: c_ulong = 0x0111_0313;

/// An X.509 certificate.
#[class(name = "_ssl.Certificate", methods(certificate_methods))]
pub struct Certificate {
    head: Object,
    #[untraced]
    inner: Owned<X509>,
}

impl Certificate {
    pub fn sharing(certificate: *mut X509) -> Value {
        c!(X509_up_ref(certificate));
        Owned::new(certificate, X509_free).map(|inner| Self { head: Object::NEW, inner }.create()).into_value()
    }
}

#[methods]
mod certificate_methods {
    /// Return the certificate as PEM text, or as DER bytes.
    #[method("(format=1)")]
    fn public_bytes(vm: &Vm, certificate: &Certificate, format: c_int) -> PyResult {
        let certificate = certificate.inner.get();
        match format {
            X509_FILETYPE_PEM => Ok(printed_text(|out| c!(PEM_write_bio_X509(out, certificate))).into_value()),
            ENCODING_PEM_WITH_TRUST => {
                Ok(printed_text(|out| c!(PEM_write_bio_X509_AUX(out, certificate))).into_value())
            }
            X509_FILETYPE_ASN1 => describe(vm, certificate, true),
            _ => raise!(vm, ValueError, "Unsupported format"),
        }
    }

    /// Return the fields as a dict.
    #[method]
    fn get_info(vm: &Vm, certificate: &Certificate) -> PyResult {
        describe(vm, certificate.inner.get(), false)
    }

    #[slot]
    fn __repr__(vm: &Vm, certificate: &Certificate) -> PyResult<String> {
        let subject = c!(X509_get_subject_name(certificate.inner.get()));
        let subject = printed_text(|out| c!(X509_NAME_print_ex(out, subject, 0, NAME_AS_UTF8)));
        Ok(format!("<_ssl.Certificate {}>", vm.repr(&subject.into_value())?))
    }

    #[slot]
    fn __hash__(certificate: &Certificate) -> i64 {
        c!(X509_subject_name_hash(certificate.inner.get())) as i64
    }

    #[slot]
    fn compare(left: &Certificate, right: &Certificate, op: CompareOp) -> Value {
        crate::equality(op, c!(X509_cmp(left.inner.get(), right.inner.get())) == 0)
    }
}

fn printed_text(print: impl FnOnce(*mut BIO) -> c_int) -> String {
    String::from_utf8_lossy(&printed(print)).into_owned()
}

/// The long name of an object, or its dotted number.
pub fn object_text(object: *const ASN1_OBJECT, as_number: bool) -> String {
    let mut room = vec![0; c!(OBJ_obj2txt(null_mut(), 0, object, as_number.into())).max(0) as usize + 1];
    c!(OBJ_obj2txt(room.as_mut_ptr(), room.len() as c_int, object, as_number.into()));
    text(room.as_ptr()).unwrap_or_default()
}

fn contents(string: *const c_void) -> Vec<u8> {
    c!(bytes(ASN1_STRING_get0_data(string.cast()), ASN1_STRING_length(string.cast()) as usize)).to_vec()
}

fn decoded(vm: &Vm, utf8: &[u8]) -> PyResult {
    scoria_builtins_text::codecs::decode(vm, utf8, "utf-8", None).map(Value::from)
}

/// A tuple of relative names, each a tuple of (type, value) pairs.
fn distinguished_name(vm: &Vm, name: *const X509_NAME) -> PyResult {
    let entries: Vec<_> =
        (0..c!(X509_NAME_entry_count(name))).map(|index| c!(X509_NAME_get_entry(name, index))).collect();
    let pair = |entry| {
        let mut utf8 = null_mut();
        let Ok(length) = c!(ASN1_STRING_to_UTF8(&mut utf8, X509_NAME_ENTRY_get_data(entry))).try_into() else {
            return queued(vm);
        };
        let value = decoded(vm, c!(bytes(utf8, length)));
        c!(OPENSSL_free(utf8.cast()));
        Ok((object_text(c!(X509_NAME_ENTRY_get_object(entry)), false), value?).into_value())
    };
    let parts = entries.chunk_by(|&left, &right| c!(X509_NAME_ENTRY_set(left) == X509_NAME_ENTRY_set(right)));
    let parts = parts.map(|part| {
        Ok(Tuple::from_vec(part.iter().map(|entry| pair(entry.cast_const())).collect::<PyResult<_>>()?).into())
    });
    Ok(Tuple::from_vec(parts.collect::<PyResult<_>>()?).into())
}

fn alternative_name(vm: &Vm, name: *mut GENERAL_NAME) -> PyResult {
    let GENERAL_NAME { type_: kind, d: data } = *c!(&*name);
    let (label, value) = match kind {
        GEN_DIRNAME => ("DirName", distinguished_name(vm, data.cast())?),
        // These are not printed, which would end them at a NUL.
        GEN_EMAIL => ("email", decoded(vm, &contents(data))?),
        GEN_DNS => ("DNS", decoded(vm, &contents(data))?),
        GEN_URI => ("URI", decoded(vm, &contents(data))?),
        GEN_RID => ("Registered ID", object_text(data.cast(), false).into_value()),
        GEN_IPADD => {
            let octets = contents(data);
            let shown = match (<[u8; 4]>::try_from(&*octets), <[u8; 16]>::try_from(&*octets)) {
                (Ok(octets), _) => Ipv4Addr::from(octets).to_string(),
                (_, Ok(octets)) => Ipv6Addr::from(octets).segments().map(|part| format!("{part:X}")).join(":"),
                _ => "<invalid>".to_owned(),
            };
            ("IP Address", shown.into_value())
        }
        _ => {
            let shown = printed_text(|out| c!(GENERAL_NAME_print(out, name)));
            return Ok(shown.split_once(':').unwrap_or((&shown, "")).into_value());
        }
    };
    Ok((label, value).into_value())
}

fn locations(vm: &Vm, names: impl Iterator<Item = *mut GENERAL_NAME>) -> PyResult<Vec<Value>> {
    let names = names.map(|name| c!(&*name)).filter(|name| name.type_ == GEN_URI);
    names.map(|name| decoded(vm, &contents(name.d))).collect()
}

/// As DER bytes, or as the dict of `getpeercert`.
pub fn describe(vm: &Vm, certificate: *mut X509, as_der: bool) -> PyResult {
    if as_der {
        return Ok(printed(|out| c!(i2d_X509_bio(out, certificate))).into_value());
    }
    let fields = Dict::new();
    fields.define("subject", distinguished_name(vm, c!(X509_get_subject_name(certificate)))?);
    fields.define("issuer", distinguished_name(vm, c!(X509_get_issuer_name(certificate)))?);
    fields.define("version", c!(X509_get_version(certificate)) + 1);
    fields.define("serialNumber", printed_text(|out| c!(i2a_ASN1_INTEGER(out, X509_get_serialNumber(certificate)))));
    fields.define("notBefore", printed_text(|out| c!(ASN1_TIME_print(out, X509_getm_notBefore(certificate)))));
    fields.define("notAfter", printed_text(|out| c!(ASN1_TIME_print(out, X509_getm_notAfter(certificate)))));

    let extension = |id| c!(X509_get_ext_d2i(certificate, id, null_mut(), null_mut()));
    let add = |key, values: Vec<Value>| {
        if !values.is_empty() {
            fields.define(key, Tuple::from_vec(values));
        }
    };
    let names = take_items(extension(NID_subject_alt_name), GENERAL_NAME_free);
    add("subjectAltName", names.iter().map(|name| alternative_name(vm, name.get())).collect::<PyResult<_>>()?);
    let access = take_items(extension(NID_info_access), ACCESS_DESCRIPTION_free);
    for (key, method) in [("OCSP", NID_ad_OCSP), ("caIssuers", NID_ad_ca_issuers)] {
        let entries = access.iter().map(|entry| c!(&*entry.get()));
        add(
            key,
            locations(vm, entries.filter(|entry| c!(OBJ_obj2nid(entry.method)) == method).map(|entry| entry.location))?,
        );
    }
    let points = take_items(extension(NID_crl_distribution_points), DIST_POINT_free);
    let named = points.iter().filter_map(|point| c!((*point.get()).distpoint.as_ref())).filter(|name| name.type_ == 0);
    add("crlDistributionPoints", locations(vm, named.flat_map(|name| items(c!(name.name.fullname).cast())))?);
    // A malformed extension is left out.
    Failure::take();
    Ok(fields.into())
}

//! What a connection has negotiated.

use scoria_object::prelude::*;

use crate::certificate::{Certificate, describe};
use crate::connection::Connection;
use crate::ffi::*;

fn summary(cipher: *const SSL_CIPHER) -> Value {
    c!((
        text(SSL_CIPHER_get_name(cipher)),
        text(SSL_CIPHER_get_version(cipher)),
        SSL_CIPHER_get_bits(cipher, null_mut())
    ))
    .into_value()
}

fn certificates(chain: *mut stack_st_X509) -> Option<Vec<Value>> {
    (!chain.is_null()).then(|| items(chain.cast()).map(Certificate::sharing).collect())
}

impl Connection {
    pub fn is_established(&self) -> bool {
        c!(SSL_is_init_finished(self.ssl())) != 0
    }

    fn peer_certificate(&self) -> Option<Owned<X509>> {
        Owned::new(c!(SSL_get1_peer_certificate(self.ssl())), X509_free)
    }
}

#[methods]
pub mod peer_methods {
    /// Return the peer's certificate as DER bytes, or as a dict that is empty unless it was verified.
    #[method("(der=False, /)")]
    fn getpeercert(vm: &Vm, connection: &Connection, as_der: bool) -> PyResult {
        if !connection.is_established() {
            return raise!(vm, ValueError, "handshake not done yet");
        }
        let is_verified = c!(SSL_CTX_get_verify_mode(connection.context().read())) & SSL_VERIFY_PEER != 0;
        match connection.peer_certificate() {
            None => Ok(Value::none()),
            Some(_) if !as_der && !is_verified => Ok(Dict::new().into()),
            Some(certificate) => describe(vm, certificate.get(), as_der),
        }
    }

    /// Return the certificates that the peer sent.
    #[method]
    fn get_unverified_chain(connection: &Connection) -> Option<Vec<Value>> {
        let mut chain = certificates(c!(SSL_get_peer_cert_chain(connection.ssl())))?;
        // A server's copy of the chain leaves out the client's own certificate.
        if connection.server_side.get() {
            chain.insert(0, connection.peer_certificate().map(|own| Certificate::sharing(own.get())).into_value());
        }
        Some(chain)
    }

    /// Return the certificates from the peer's to a trusted one.
    #[method]
    fn get_verified_chain(connection: &Connection) -> Option<Vec<Value>> {
        certificates(c!(SSL_get0_verified_chain(connection.ssl())))
    }

    /// Return the bytes that identify this channel, by RFC 5929.
    #[method("(cb_type='tls-unique')")]
    fn get_channel_binding(vm: &Vm, connection: &Connection, kind: &str) -> PyResult<Option<Vec<u8>>> {
        if kind != "tls-unique" {
            return raise!(vm, ValueError, "'{kind}' channel binding type not implemented");
        }
        let (ssl, mut message) = (connection.ssl(), [0_u8; 128]);
        let spoke_first = (c!(SSL_session_reused(ssl)) != 0) == connection.server_side.get();
        let get = if spoke_first { SSL_get_finished } else { SSL_get_peer_finished };
        let length = c!(get(ssl, message.as_mut_ptr().cast(), message.len()));
        Ok((length > 0).then(|| message[..length.min(message.len())].to_vec()))
    }

    /// Return the cipher's name, its protocol version and its number of secret bits.
    #[method]
    fn cipher(connection: &Connection) -> Option<Value> {
        Some(c!(SSL_get_current_cipher(connection.ssl()))).filter(|cipher| !cipher.is_null()).map(summary)
    }

    /// On a server, return the ciphers that both sides offer.
    #[method]
    fn shared_ciphers(connection: &Connection) -> Option<Vec<Value>> {
        let offered = Some(c!(SSL_get_client_ciphers(connection.ssl()))).filter(|stack| !stack.is_null())?;
        let own = items::<SSL_CIPHER>(c!(SSL_get_ciphers(connection.ssl())));
        Some(own.filter(|&cipher| items(offered).any(|other| other == cipher)).map(|cipher| summary(cipher)).collect())
    }

    /// Return the name of the protocol version.
    #[method]
    fn version(connection: &Connection) -> Option<String> {
        text(c!(SSL_get_version(connection.ssl()))).filter(|_| connection.is_established())
    }

    /// Return the application protocol that was agreed.
    #[method]
    fn selected_alpn_protocol(vm: &Vm, connection: &Connection) -> PyResult<Option<Ref<Str>>> {
        let (mut name, mut length) = (null(), 0);
        c!(SSL_get0_alpn_selected(connection.ssl(), &mut name, &mut length));
        let decode = || scoria_builtins_text::codecs::decode(vm, c!(bytes(name, length as usize)), "utf-8", None);
        (!name.is_null()).then(decode).transpose()
    }

    /// Return None: OpenSSL is built without compression.
    #[method]
    fn compression(_: &Connection) {}
}

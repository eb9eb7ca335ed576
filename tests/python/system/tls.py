import hashlib
import hmac
import os
import signal
import socket
import ssl
import threading
import unittest

CERTIFICATE = os.path.join(os.path.dirname(__file__), "certificates", "localhost.pem")
raises = unittest.TestCase().assertRaises
server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
server_context.load_cert_chain(CERTIFICATE)
server_context.set_alpn_protocols(["h2", "http/1.1"])


def echo(plain):
    try:
        with server_context.wrap_socket(plain, server_side=True) as connection:
            while data := connection.recv(65536):
                connection.sendall(data)
    except OSError:
        pass


def connect(context, name):
    near, far = socket.socketpair()
    threading.Thread(target=echo, args=(far,), daemon=True).start()
    return context.wrap_socket(near, server_hostname=name)


with raises(ssl.SSLCertVerificationError) as caught:
    connect(ssl.create_default_context(), "localhost")
assert (caught.exception.library, caught.exception.reason) == ("SSL", "CERTIFICATE_VERIFY_FAILED")
assert caught.exception.verify_message == "self-signed certificate"

os.environ["SSL_CERT_FILE"] = CERTIFICATE
trusting = ssl.create_default_context()
trusting.set_alpn_protocols(["http/1.1"])
assert trusting.cert_store_stats() == {"x509": 1, "crl": 0, "x509_ca": 1}
for wrong in ("example.test", "127.0.0.2", "a", "localhost.", "local*"):
    with raises(ssl.SSLCertVerificationError) as caught:
        connect(trusting, wrong)
    assert f"not valid for '{wrong}'" in str(caught.exception)

with connect(trusting, "127.0.0.1") as client:
    assert (client.version(), client.selected_alpn_protocol()) == ("TLSv1.3", "http/1.1")
    assert client.getpeercert()["subjectAltName"] == (("DNS", "localhost"), ("IP Address", "127.0.0.1"))
    assert client.getpeercert()["subject"] == ((("organizationName", "Scoria tests"),), (("commonName", "localhost"),))
    for size in (1, 16384, 50_000):
        message = os.urandom(size)
        client.sendall(message)
        assert client.makefile("rb").read(size) == message

    client.settimeout(0.01)
    raises(TimeoutError, client.recv, 1)
    client.setblocking(False)
    raises(ssl.SSLWantReadError, client.recv, 1)
    client.setblocking(True)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        client.recv(1)

names = []
server_context.sni_callback = lambda connection, name, context: names.append(name)
connect(trusting, "localhost").close()
assert names == ["localhost"]

assert hashlib.new("ripemd160", b"abc").hexdigest() == "8eb208f7e05d987a9b044a8e98c6b087f15a0bfc"
assert hashlib.new("SHA2-256", b"abc").digest() == hashlib.sha256(b"abc").digest()
assert hashlib.shake_128().hexdigest(4) == "7f9c2ba4"
assert hmac.digest(b"key", b"", "sha3_256") == hmac.new(b"key", digestmod=lambda d=b"": hashlib.sha3_256(d)).digest()

"""A self-signed certificate, for servers that the tests start on loopback."""

import shutil
import ssl
import subprocess

import pytest


def self_signed(folder):
    """A server's context, and the file of its certificate. The key lies beside it, as `key.pem`."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    certificate = folder / "certificate.pem"
    key = folder / "key.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    )
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate

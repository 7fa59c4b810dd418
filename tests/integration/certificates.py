"""Certificates for the tests of TLS."""

import subprocess
from contextlib import contextmanager

from harness.process import give_to_server
from harness.system import HOST, temporary_folder


def _make_certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-out", f"{name}.crt", "-subj", f"/CN={name}", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / f"{name}.key").chmod(0o600)


@contextmanager
def make_certificates(user):
    """A folder with `ca` and `other-ca`, and those that `ca` signed: `server`, `misnamed` and the user's.

    `stranger` has the server's names, but `other-ca` signed it.
    """
    with temporary_folder("tls") as folder:
        _make_certificate(folder, "ca")
        _make_certificate(folder, "other-ca")
        signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        names = ["-addext", f"subjectAltName=IP:{HOST},DNS:localhost"]
        _make_certificate(folder, "server", *signed, *names)
        _make_certificate(folder, "stranger", "-CA", "other-ca.crt", "-CAkey", "other-ca.key", *names)
        _make_certificate(folder, "misnamed", *signed)
        _make_certificate(folder, user, *signed)
        give_to_server(folder, folder / "server.key", folder / "misnamed.key")
        yield folder

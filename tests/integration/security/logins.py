"""Sink settings for each way to log in, and the ACLs that the manual gives."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from harness.secured_kafka import PASSWORD, USER, Acl, SecuredBroker
from harness.system import ROOT


@dataclass
class Logins:
    broker: SecuredBroker
    certificates: Path

    def on(self, listener, protocol, properties=None, command=None):
        trust = {"ssl.ca.location": str(self.certificates / "ca.crt")} if "SSL" in protocol else {}
        return {
            "brokers": self.broker.addresses.get(listener, self.broker.address),
            "properties": {"security.protocol": protocol} | trust | (properties or {}),
            "oauth_token_command": command,
        }

    def superuser(self):
        return self.on("plaintext", "PLAINTEXT")

    def password(self, mechanism="PLAIN", password=PASSWORD, listener="sasl", protocol="SASL_SSL"):
        login = {"sasl.mechanism": mechanism, "sasl.username": USER, "sasl.password": password}
        return self.on(listener, protocol, login)

    def certificate(self, name=USER, properties=None):
        files = {
            "ssl.certificate.location": str(self.certificates / f"{name}.crt"),
            "ssl.key.location": str(self.certificates / f"{name}.key"),
        }
        return self.on("mutual", "SSL", files | (properties or {}))

    def token(self, command):
        return self.on("sasl", "SASL_SSL", command=command)


def issuing(life_s, record):
    """A command that prints a new token each time, and appends it to the file `record`."""
    script = f"from harness.tokens import make_token; print(make_token({life_s}))"
    path = shlex.quote(str(ROOT / "tests"))
    return f"PYTHONPATH={path} {shlex.join([sys.executable, '-c', script])} | tee -a {record}"


def documented_acls(command, name):
    """The command's row in the table of docs/security.md."""
    resources = [
        ("topic", f"{name}.", True),
        ("topic", f"_tailrace.{name}"),
        ("topic", f"_tailrace.{name}.control"),
        ("transactional-id", f"tailrace.{name}"),
    ]
    section = (ROOT / "docs/security.md").read_text().partition("## ACLs")[2].partition("\n#")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]
    (cells,) = [row[1:] for row in rows if f"`{command}`" in row[0]]
    return {
        Acl(operation, *resource)
        for resource, cell in zip(resources, cells, strict=True)
        for operation in cell.replace(",", " ").split()
    }

"""A broker with an authorizer, and a listener for each way to log in."""

import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AclBindingFilter,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from harness.kafka import Broker
from harness.system import HOST, Json, free_port, temporary_folder, wait_until
from harness.tokens import SCOPE, USER

PASSWORD = "kafka-s3cret-9f2"
SCRAM_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")

_TIMEOUT_S = 30
_MODULES = "org.apache.kafka.common.security"
_PROTOCOLS = {
    "tls": "SSL",
    "misnamed": "SSL",  # Its certificate is for no host.
    "mutual": "SSL",
    "sasl": "SASL_SSL",
    "bare": "SASL_PLAINTEXT",  # PLAIN alone.
}


class Acl(NamedTuple):
    """In the words of kafka-acls.sh."""

    operation: str
    resource: str  # "topic" or "transactional-id".
    name: str
    prefixed: bool = False


class SecuredBroker(Broker):
    """Clients that do not log in, as the harness's own, may do anything."""

    def __init__(self, folder: Path, certificates: Path) -> None:
        self.addresses = {listener: f"{HOST}:{free_port()}" for listener in _PROTOCOLS}
        self._keys = folder / "keys"
        self._keys.mkdir()
        self.use_certificates(certificates)
        super().__init__(folder, long_running=False, changes=self._security())

    def use_certificates(self, folder: Path) -> None:
        """From the next start on. The folder has `ca`, `server` and `misnamed`, as .crt and .key."""
        shutil.copy(folder / "ca.crt", self._keys)
        for name in ("server", "misnamed"):
            pem = "".join((folder / f"{name}.{part}").read_text() for part in ("key", "crt"))
            (self._keys / f"{name}.pem").write_text(pem)

    def _security(self) -> Json:
        plain, controller = (f"{HOST}:{free_port()}" for _ in range(2))
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        protocols = _PROTOCOLS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        passwords = f'{_MODULES}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        scram = f"{_MODULES}.scram.ScramLoginModule required;"
        return {
            "listeners": ",".join([f"PLAINTEXT://{plain}", f"CONTROLLER://{controller}", *listeners]),
            "controller.quorum.voters": f"1@{controller}",
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "num.network.threads": 1,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            # As by default, so that a look at a topic could make it.
            "auto.create.topics.enable": "true",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._keys / "server.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self._keys / "ca.crt",
            "listener.name.misnamed.ssl.keystore.location": self._keys / "misnamed.pem",
            "listener.name.mutual.ssl.client.auth": "required",
            # A session ends when its token does.
            "connections.max.reauth.ms": 3_600_000,
            "listener.name.bare.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.bare.plain.sasl.jaas.config": passwords,
            "listener.name.sasl.sasl.enabled.mechanisms": ",".join(
                ["PLAIN", "OAUTHBEARER", *SCRAM_MECHANISMS]
            ),
            "listener.name.sasl.plain.sasl.jaas.config": passwords,
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl.oauthbearer.sasl.jaas.config": (
                f"{_MODULES}.oauthbearer.OAuthBearerLoginModule required "
                f'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="{SCOPE}";'
            ),
        }

    def add_scram_user(self) -> None:
        for mechanism in SCRAM_MECHANISMS:
            kind = ScramCredentialInfo(ScramMechanism[mechanism.replace("-", "_")], 4096)
            change = UserScramCredentialUpsertion(USER, kind, PASSWORD.encode())
            self.admin.alter_user_scram_credentials([change])[USER].result(_TIMEOUT_S)

        def known() -> int:
            users = self.admin.describe_user_scram_credentials().result(_TIMEOUT_S)  # type: ignore[union-attr]
            return len(users[USER].scram_credential_infos) if USER in users else 0

        wait_until(lambda: known() == len(SCRAM_MECHANISMS), "the SCRAM user")

    def allow_only(self, acls: Iterable[Acl], principal: str = f"User:{USER}") -> None:
        """Returns once these are the broker's only ACLs."""
        wanted = {_binding(acl, principal) for acl in acls}
        present = self._acls()
        answers: list[Future[object]] = []
        if wanted - present:
            answers += self.admin.create_acls(list(wanted - present)).values()
        if present - wanted:
            answers += self.admin.delete_acls([_filter_for(acl) for acl in present - wanted]).values()
        for answer in answers:
            answer.result(_TIMEOUT_S)
        wait_until(lambda: self._acls() == wanted, "the ACLs to apply")

    def _acls(self) -> set[AclBinding]:
        everything = AclBindingFilter("any", None, "any", None, None, "any", "any")  # type: ignore[arg-type]
        return set(self.admin.describe_acls(everything).result(_TIMEOUT_S))


def _binding(acl: Acl, principal: str) -> AclBinding:
    resource = acl.resource.replace("-", "_")
    pattern = "prefixed" if acl.prefixed else "literal"
    operation = acl.operation.replace("Configs", "_Configs")
    return AclBinding(resource, acl.name, pattern, principal, "*", operation, "allow")


def _filter_for(acl: AclBinding) -> AclBindingFilter:
    return AclBindingFilter(
        acl.restype, acl.name, acl.resource_pattern_type, acl.principal, acl.host, acl.operation, "allow"
    )


@contextmanager
def secured_broker(certificates: Path) -> Iterator[SecuredBroker]:
    with temporary_folder("kafka") as folder:
        broker = SecuredBroker(folder, certificates)
        try:
            broker.start()
            broker.add_scram_user()
            yield broker
        finally:
            broker.stop(crash=True)

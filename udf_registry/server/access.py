"""Who may connect, and how: the password or a directory service, and TLS."""

import hashlib
import ipaddress
import os
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from filelock import FileLock

from udf_registry import redaction
from udf_registry.config import FILE, Config
from udf_registry.errors import ProjectError, brief
from udf_registry.spark.internals import compiler_for

HIVE = "spark.hive.server2."


@dataclass(frozen=True)
class Access:
    settings: dict[str, str]
    password: str | None  # None where LDAP or Kerberos decides.
    hint: str

    @property
    def tls(self) -> bool:
        return self.settings.get(HIVE + "use.SSL") == "true"


def hive_settings(config: Config) -> dict[str, str]:
    """The user's, in the one spelling that Spark passes on to Hive."""
    bare = ((key.removeprefix("spark.").removeprefix("hadoop."), value) for key, value in config.spark.items())
    return {f"spark.{key}": value for key, value in bare if key.startswith("hive.server2.")}


def decide_access(config: Config, host: str, scratch: Path) -> Access:
    settings = hive_settings(config) | _tls(config, scratch)
    if settings.get(HIVE + "transport.mode", "binary") != "binary":
        raise ProjectError("the HTTP transport is not supported: Spark would open it on every interface.", FILE)
    if settings.get(HIVE + "use.SSL") != "true" and not is_loopback(host):
        raise ProjectError(
            f"--host {host} is not loopback, and so needs TLS. Set `serve: {{cert: ..., key: ...}}`.", FILE
        )
    method = settings.get(HIVE + "authentication", "").upper()
    if method in ("LDAP", "KERBEROS"):
        return Access(settings, None, f"Users sign in with {method}.")
    if method:
        raise ProjectError(f"hive.server2.authentication is {method}. Leave it out, or choose LDAP or KERBEROS.", FILE)
    settings |= {HIVE + "authentication": "CUSTOM"}
    if (given := os.environ.get(redaction.PASSWORD)) is None:
        path = config.warehouse / ".password"
        return Access(settings, _generated(path), f"Any user name will do; the password is in {path}.")
    if not given.strip():
        raise ProjectError(f"{redaction.PASSWORD} is empty. Give a password, or unset it to have one generated.")
    return Access(settings, given, f"Any user name will do; the password is {redaction.PASSWORD}.")


def is_loopback(host: str) -> bool:
    try:
        return bool(host) and all(
            ipaddress.ip_address(found[4][0]).is_loopback for found in socket.getaddrinfo(host, 0)
        )
    except OSError as error:
        raise ProjectError(f"--host {host}: {error.strerror}") from error


def install_password(jvm: Any, password: str, classes: Path) -> None:
    """`classes` is on the JVM's class path, where Hive looks for the class by its name."""
    code = compiler_for(jvm, "udf_registry.server", "Password").getBytecodes()
    (classes / "Password.class").write_bytes(code["Password"])
    salt = secrets.token_hex(16)
    checker = jvm.java.lang.ClassLoader.getSystemClassLoader().loadClass("Password").newInstance()
    checker.expect(salt, hashlib.sha256((salt + password).encode()).digest())
    jvm.System.setProperty("hive.server2.custom.authentication.class", "Password")


def _generated(path: Path) -> str:
    with FileLock(f"{path}.lock"):
        path.touch(0o600)
        path.chmod(0o600)
        if not path.read_text().strip():
            path.write_text(secrets.token_hex(16))
        return path.read_text().strip()


def _tls(config: Config, scratch: Path) -> dict[str, str]:
    """Java wants the certificate and the key in one keystore."""
    serve = config.serve
    if not serve.cert and not serve.key:
        return {}
    if not serve.cert or not serve.key:
        raise ProjectError("serve: TLS needs both `cert` and `key`.", FILE)
    secret = secrets.token_hex(16)
    try:
        certificate, *chain = x509.load_pem_x509_certificates((config.root / serve.cert).read_bytes())
        key: Any = serialization.load_pem_private_key((config.root / serve.key).read_bytes(), None)
        encryption = serialization.BestAvailableEncryption(secret.encode())
        (scratch / "tls.p12").write_bytes(
            pkcs12.serialize_key_and_certificates(b"tls", key, certificate, chain, encryption)
        )
    except (OSError, TypeError, ValueError) as error:
        cause = "serve: `cert` and `key` must be a PEM certificate and its own, unencrypted key"
        raise ProjectError(f"{cause}: {brief(error)}", FILE) from error
    return {
        HIVE + "use.SSL": "true",
        HIVE + "keystore.path": str(scratch / "tls.p12"),
        HIVE + "keystore.password": secret,
    }

"""Mutual TLS, as both ends set it up."""

import codecs
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from backporter_api.errors import Code, ExecutorError

# A check can be silent for hours. Pings keep a firewall from forgetting the connection, and show
# within a minute that the other end is gone.
KEEPALIVE = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)
_MAX_PEM_BYTES = 1 << 20


@dataclass(frozen=True)
class TlsFiles:
    """PEM files: the authority that signed the other end, and our own certificate and key."""

    ca: Path
    cert: Path
    key: Path

    def read(self) -> tuple[bytes, bytes, bytes]:
        """The authority, key and certificate, checked here because gRPC would name no cause."""
        from cryptography import x509
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        ca, key, cert = map(_read, (self.ca, self.key, self.cert))
        with _holding(self.ca, "certificate"):
            x509.load_pem_x509_certificates(ca)
        with _holding(self.cert, "certificate"):
            certificate = x509.load_pem_x509_certificates(cert)[0]
        with _holding(self.key, "private key without a password"):
            public_key = load_pem_private_key(key, None).public_key()
        if public_key != certificate.public_key():
            raise _invalid(f"{self.key} is not the key of {self.cert}")
        if (end := certificate.not_valid_after_utc) < datetime.now(UTC):
            raise _invalid(f"the certificate {self.cert} expired on {end:%Y-%m-%d}")
        return ca, key, cert


def _read(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_MAX_PEM_BYTES).removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise _invalid(f"cannot read {path}: {error.strerror}") from error


@contextlib.contextmanager
def _holding(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise _invalid(f"{path} holds no PEM {what}") from error


def _invalid(problem: str) -> ExecutorError:
    return ExecutorError(Code.INVALID_ARGUMENT, problem)

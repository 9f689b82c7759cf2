"""A server's certificate and the tokens that it accepts, in `keys/` of its home."""

import hashlib
import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from filelock import FileLock

from showsay.errors import BadInputError, ShowsayError
from showsay.rpc.auth.pairing_file import PAIRING_SUFFIX, SERVER_NAME, Pairing
from showsay.utils.atomic_file import write_atomically

_LOCAL_HOLDER = "local"
_CONSOLE_HOLDER = "console"
_CERTIFICATE_LIFETIME = timedelta(days=20 * 365)


@dataclass(frozen=True)
class TokenHolder:
    """A paired machine. The fields are the keys of its token file."""

    name: str
    since: str


class KeyStore:
    """Only each token's digest is stored, as a file name. Revoking deletes the file, and acts at once."""

    def __init__(self, home: Path) -> None:
        self._home, self._directory = home, home / "keys"
        self._token_directory = self._directory / "tokens"
        self.identity_file = self._directory / "identity.pem"
        self.local_file = self._directory / f"{_LOCAL_HOLDER}{PAIRING_SUFFIX}"

    def load_identity(self) -> tuple[bytes, bytes]:
        """Return the private key and the certificate as PEM, generating them on first use.

        Raises:
            ShowsayError: The identity file is corrupt.
        """
        with self._lock_for_writing():
            if not self.identity_file.exists():
                with write_atomically(self.identity_file, durable=True) as file:
                    file.write(_generate_identity())
        identity_pem = self.identity_file.read_bytes()
        try:
            serialization.load_pem_private_key(identity_pem, None)
            return identity_pem, x509.load_pem_x509_certificate(identity_pem).public_bytes(
                serialization.Encoding.PEM
            )
        except ValueError:
            raise ShowsayError(
                f"{self.identity_file} is damaged. Restore it, or delete it and pair every machine again."
            ) from None

    def is_valid_token(self, token: str) -> bool:
        """Return whether `token` was issued and has not been revoked."""
        return self._get_token_path(token).exists()

    def list_holders(self) -> list[TokenHolder]:
        """Return the paired machines, sorted by name."""
        return sorted(self._read_holders().values(), key=lambda holder: holder.name)

    def issue_token(self, name: str, address: str) -> Pairing:
        """Return a new pairing with the server at `address`.

        An invalid or taken `name` raises `BadInputError`.
        """
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise BadInputError(
                f"The machine name {name!r} is invalid. Use 1 to 64 letters, digits, dots, dashes or"
                " underscores."
            )
        pairing = Pairing(address, self.load_identity()[1].decode(), secrets.token_urlsafe(32))
        with self._lock_for_writing():
            if any(holder.name == name for holder in self.list_holders()):
                raise BadInputError(f'"{name}" is paired already. Choose another name, or revoke it first.')
            holder = TokenHolder(name, datetime.now(UTC).isoformat(timespec="seconds"))
            with write_atomically(self._get_token_path(pairing.token), durable=True) as file:
                file.write(json.dumps({"name": holder.name, "since": holder.since}).encode())
        return pairing

    def revoke_token(self, name: str) -> None:
        """Revoke the token of the machine `name`. An unknown one raises `BadInputError`."""
        if not (paths := [path for path, holder in self._read_holders().items() if holder.name == name]):
            raise BadInputError(f'No machine is paired as "{name}". See `showsay pair --list`.')
        for path in paths:
            path.unlink(missing_ok=True)

    def write_local_pairing(self, address: str) -> None:
        """Write the pairing with `address` for commands on the server itself.

        Its token is issued once, and can be revoked.
        """
        if self.local_file.exists():
            certificate = self.load_identity()[1].decode()
            pairing = replace(Pairing.from_file(self.local_file), address=address, certificate=certificate)
        else:
            with suppress(BadInputError):
                self.revoke_token(_LOCAL_HOLDER)
            pairing = self.issue_token(_LOCAL_HOLDER, address)
        with write_atomically(self.local_file, durable=True) as file:
            file.write(pairing.to_json().encode())

    def ensure_console_token(self) -> Path:
        """Return the file with the token that signs a browser in. A revoked one is replaced."""
        path = self._directory / f"{_CONSOLE_HOLDER}.token"
        if not (path.exists() and self.is_valid_token(path.read_text().strip())):
            with suppress(BadInputError):
                self.revoke_token(_CONSOLE_HOLDER)
            token = self.issue_token(_CONSOLE_HOLDER, "").token
            with write_atomically(path, durable=True) as file:
                file.write(f"{token}\n".encode())
        self.load_identity()
        return path

    def _read_holders(self) -> dict[Path, TokenHolder]:
        return {
            path: TokenHolder(**json.loads(path.read_bytes()))
            for path in self._token_directory.glob("*.json")
        }

    def _get_token_path(self, token: str) -> Path:
        return self._token_directory / f"{hashlib.sha256(token.encode(errors='replace')).hexdigest()}.json"

    def _lock_for_writing(self) -> FileLock:
        for directory in self._home, self._directory, self._token_directory:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._directory / "lock")


def _generate_identity() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime.fromtimestamp(0, UTC))  # a robot's clock may have been reset
        .not_valid_after(datetime.now(UTC) + _CERTIFICATE_LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)

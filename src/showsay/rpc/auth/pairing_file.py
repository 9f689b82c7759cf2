"""The one file that lets a machine call a server: its address, its certificate and a token."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from showsay.errors import BadInputError

PAIRING_SUFFIX = ".pairing"
SERVER_NAME = "showsay"  # in every certificate. A client trusts the one that it holds, at any address
_MAX_FILE_BYTES = 2**16


@dataclass(frozen=True)
class Pairing:
    """The content of a pairing file. The fields are its JSON keys."""

    address: str
    certificate: str
    token: str = field(repr=False)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read the pairing file at `path`. An unreadable or malformed one raises `BadInputError`."""
        try:
            with path.open("rb") as file:
                fields = json.loads(file.read(_MAX_FILE_BYTES))
            pairing = cls(fields["address"], fields["certificate"], fields["token"])
            if pairing.address.isascii() and pairing.certificate.isascii() and _is_valid_token(pairing.token):
                return pairing
        except OSError as error:
            raise BadInputError(f"The pairing file {path} cannot be read ({error.strerror}).") from None
        except ValueError, KeyError, TypeError, AttributeError:
            pass
        raise BadInputError(f"{path} is not a pairing file. Make one with `showsay pair` on the server.")


def resolve_pairing(server: str) -> Pairing | None:
    """Return the pairing that `server` names as FILE or FILE@ADDRESS, or None if it is a plain address."""
    file, separator, address = server.rpartition(f"{PAIRING_SUFFIX}@")
    if separator:
        return replace(Pairing.from_file(Path(file + PAIRING_SUFFIX).expanduser()), address=address)
    is_file = server.endswith(PAIRING_SUFFIX) or (
        ":" not in server and ("/" in server or Path(server).is_file())
    )
    return Pairing.from_file(Path(server).expanduser()) if is_file else None


def _is_valid_token(text: str) -> bool:
    return text.isascii() and text.isprintable()

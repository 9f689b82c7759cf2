"""Write docs/contracts.md from protos/ and their comments."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/contracts.md"
_ORDER = "ptmove", "live", "review", "upkeep", "episode", "common"  # what a client needs comes first
_HEAD = """# The gRPC contracts

`make protos` writes this page from `protos/showsay/v1`. [Calling showsay over gRPC](grpc.md) has an example.
"""
# Field numbers in descriptor.proto, by which a comment says what it is about.
_MESSAGE, _ENUM, _SERVICE, _SYNTAX, _MEMBER, _NESTED = 4, 5, 6, 12, 2, 3


def describe() -> str:
    with NamedTemporaryFile() as compiled:
        options = "-Iprotos", "--include_source_info", f"--descriptor_set_out={compiled.name}"
        protos = sorted(path.relative_to(ROOT) for path in ROOT.glob("protos/**/*.proto"))
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *protos], cwd=ROOT, check=True)
        files = {Path(file.name).stem: file for file in FileDescriptorSet.FromString(compiled.read()).file}
    names = [*_ORDER, *sorted(files.keys() - _ORDER)]
    contents = " · ".join(f"[{name}](#{name}proto)" for name in names)
    return "\n".join([_HEAD, contents, *(line for name in names for line in _file(files[name]))]) + "\n"


def _file(file: FileDescriptorProto) -> Iterator[str]:
    comments = {
        tuple(place.path): place.leading_comments + place.trailing_comments
        for place in file.source_code_info.location
    }

    def note(*path: int) -> str:
        return " ".join(comments.get(path, "").split()).replace("<", "&lt;")

    def section(name: str, path: tuple[int, ...], members: Iterable[str]) -> Iterator[str]:
        yield f"\n### {name}\n{note(*path)}".rstrip()
        for index, member in enumerate(members):
            yield f"- {member}. {note(*path, _MEMBER, index)}".rstrip()

    def fields(message: DescriptorProto, *path: int) -> Iterator[str]:
        yield from section(
            message.name, path, (f"`{one.name}`: {_type(one, message)}" for one in message.field)
        )
        for index, nested in enumerate(message.nested_type):
            if not nested.options.map_entry:
                yield from fields(nested, *path, _NESTED, index)

    yield f"\n## {Path(file.name).name}"
    if opening := comments.get((_SYNTAX,)):
        yield f"\n```text\n{opening}```"
    for index, service in enumerate(file.service):
        calls = (
            f"`{call.name}`: {'stream ' * call.client_streaming}{_link(call.input_type)}"
            f" to {'stream ' * call.server_streaming}{_link(call.output_type)}"
            for call in service.method
        )
        yield from section(service.name, (_SERVICE, index), calls)
    for index, message in enumerate(file.message_type):
        yield from fields(message, _MESSAGE, index)
    for index, enum in enumerate(file.enum_type):
        yield from section(enum.name, (_ENUM, index), (f"`{value.name}`" for value in enum.value))


def _type(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{message.name}.{entry.name}"):
            return "map of " + " to ".join(_type(part, entry) for part in entry.field)
    name = _link(field.type_name) if field.type_name else field.Type.Name(field.type)[5:].lower()
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, as the one `{message.oneof_decl[field.oneof_index].name}`"
    return f"repeated {name}" if field.label == field.LABEL_REPEATED else name


def _link(full_name: str) -> str:
    name = full_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})"


if __name__ == "__main__":
    PAGE.write_text(describe(), "utf-8")

"""Writes inputs of any size for the benchmarks of growth and of long runs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

WIDTH = 4


def node(kind: str, name: str, *inputs: str, rest: str = "") -> str:
    sources = "".join(f" input: '{each}'" for each in inputs)
    return f"node {{ type: '{kind}'{sources} output {{ name: '{name}' }} {rest}}}\n"


def source(kind: str, name: str, rows: int) -> str:
    meta = f"dtype: 'f32' shape: [{rows}, {WIDTH}]"
    return f"node {{ type: '{kind}' name: '{name}' output {{ name: '{name}' {meta} }} }}\n"


def result(name: str) -> str:
    return f"node {{ type: 'output' input: '{name}' attr {{ name: 'name' text: 'y{name}' }} }}\n"


def blocks(count: int, rows: int = 8) -> Iterator[str]:
    """Residual blocks of four ops, each with its weights and its scope."""
    yield source("input", "x0", rows)
    for i in range(count):
        scope = f"scope: 'net/block{i}' "
        yield source("variable", f"w{i}", WIDTH)
        yield node("linear", f"h{i}", f"x{i}", f"w{i}", rest=scope)
        yield node("tanh", f"a{i}", f"h{i}", rest=scope)
        yield node("add", f"x{i + 1}", f"a{i}", f"x{i}", rest=scope)
    yield result(f"x{count}")


def fan(count: int) -> Iterator[str]:
    """One tensor that every op reads, and one op that reads them all."""
    yield source("input", "x", 8)
    yield source("variable", "w", WIDTH)
    for i in range(count):
        yield node("linear", f"h{i}", "x", "w")
    yield node(
        "concat", "all", *(f"h{i}" for i in range(count)), rest="attr { name: 'axis' int: 1 } "
    )
    yield result("all")


def ports(count: int) -> Iterator[str]:
    """Many inputs and outputs."""
    for i in range(count):
        yield source("input", f"x{i}", 8)
        yield node("tanh", f"a{i}", f"x{i}")
        yield result(f"a{i}")


def write_job(path: Path, nodes: Iterable[str]) -> None:
    with path.open("w") as file:
        file.write("format: 'weir' version: 1 job { device: 'reference'\n")
        file.writelines(nodes)
        file.write("}\n")


def write_model(path: Path, count: int, rows: int = 8) -> None:
    """A job of `blocks` that can run: weights of zeros lie beside it."""
    write_job(path, blocks(count, rows))
    size = 4 * WIDTH * WIDTH
    entries = ",".join(
        f'"w{i}":{{"dtype":"F32","shape":[{WIDTH},{WIDTH}],'
        f'"data_offsets":[{i * size},{(i + 1) * size}]}}'
        for i in range(count)
    )
    header = f"{{{entries}}}".encode()
    weights = len(header).to_bytes(8, "little") + header + bytes(count * size)
    path.with_suffix(".safetensors").write_bytes(weights)


def field(number: int, payload: bytes) -> bytes:
    """A length-prefixed protobuf field."""
    out, length = bytearray([number << 3 | 2]), len(payload)
    while length > 127:
        out.append(length & 127 | 128)
        length >>= 7
    return bytes(out) + bytes([length]) + payload


def write_onnx(path: Path, count: int) -> None:
    """A chain of tanh."""
    graph = bytearray()
    for i in range(count):
        ends = field(1, b"x%d" % i) + field(2, b"x%d" % (i + 1))
        graph += field(1, ends + field(3, b"/net/block%d/Tanh" % i) + field(4, b"Tanh"))
    floats = field(2, field(1, b"\x08\x01" + field(2, field(1, b"\x08\x04"))))
    graph += field(11, field(1, b"x0") + floats) + field(12, field(1, b"x%d" % count) + floats)
    path.write_bytes(b"\x08\x08" + field(7, bytes(graph)) + field(8, b"\x10\x11"))


def write_oneflow(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.write("net {\n")
        for i in range(count):
            reads = f"input {{ key: 'x' value {{ s: 'op{i - 1}/y_0' }} }}" if i else ""
            makes = f"output {{ key: 'y' value {{ s: 'op{i}/y_0' }} }}"
            file.write(
                f"op {{ name: 'op{i}' user_conf {{ op_type_name: 'tanh' {reads} {makes} }} }}\n"
            )
        file.write("}\n")


def write_schedule(path: Path, ranks: int, micro_batches: int) -> None:
    """GPipe's."""
    with path.open("w") as file:
        for rank in range(ranks):
            cells = (f"{rank}{kind}{i}" for kind in "FB" for i in range(micro_batches))
            file.write(",".join(cells) + "\n")

"""Ways to damage a file. Each takes its bytes and a `Random`."""

import io
import json
import re
import struct
import zipfile

import onnx
from test_records_damaged import ODD, places

WORDS = [0, 1, 2, 3, 17, 255, 2**16, 2**24, 2**31 - 1, -1, -2, -(2**31)]
NUMBERS = [*map(str, WORDS), "", "nan", "inf", "-inf", "1e308", "1e-320", "0.5", "9" * 30, "[]"]


def any_bytes(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 8])):
        at, other = random.randrange(len(data)), random.randrange(len(data))
        match random.randrange(6):
            case 0:
                return bytes(data[:at])
            case 1:
                data[at : at + random.randrange(3)] = data[other : other + random.randrange(1, 40)]
            case 2 | 3:
                word = struct.pack(random.choice(["<i", ">i"]), random.choice(WORDS))
                data[at & ~3 : (at & ~3) + 4] = word
            case _:
                data[at] ^= 1 << random.randrange(8)
    return bytes(data)


def a_number(data, random):
    found = random.choice(list(re.finditer(rb"-?\d[\d.]*([eE][-+]?\d+)?", data)))
    return data[: found.start()] + random.choice(NUMBERS).encode() + data[found.end() :]


def a_line(data, random):
    lines = data.split(b"\n")
    at = random.randrange(len(lines))
    other = lines[at].partition(b"=")[0] + b"=" + random.choice(lines).partition(b"=")[2]
    lines[at : at + 1] = random.choice([[], [other], [lines[at], other], [random.choice(lines)]])
    return b"\n".join(lines)


def a_field(data, random):
    document = json.loads(data)
    part = random.choice(list(document))  # Else the largest would get nearly all the damage.
    inside = places(document[part]) if isinstance(document[part], dict | list) else ()
    every = [(document, part), *inside]
    named = [(node, key) for node, key in every if isinstance(key, str)]
    (node, key), (other, its) = random.choice(random.choice([every, named])), random.choice(every)
    new = random.choice([random.choice(ODD), random.choice(WORDS), other[its], [node[key]] * 2])
    node[key] = json.loads(json.dumps(new))
    if random.random() < 0.2:
        del node[key]
    return json.dumps(document).encode()


def a_member(data, random):
    """Of a zip archive, whose checksums would catch any other damage."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        chosen = random.choice(["schema.json", random.choice(old.namelist())])
        for name in old.namelist():
            damage = random.choice([a_field, a_number]) if name == "schema.json" else any_bytes
            new.writestr(name, damage(old.read(name), random) if name == chosen else old.read(name))
    return out.getvalue()


def a_node(data, random):
    graph = (model := onnx.load_model_from_string(data)).graph
    node, other, tensor = *random.choices(graph.node, k=2), random.choice(graph.initializer)
    attributes = [own for node in graph.node for own in node.attribute]
    lists = [own.ints for own in attributes if own.ints] + [tensor.dims] * bool(tensor.dims)
    whole = [own.int64_data for own in graph.initializer if own.int64_data]
    match random.randrange(6):
        case 0:
            node.op_type = other.op_type
        case 1:
            node.input[random.randrange(len(node.input))] = random.choice(
                [tensor.name, *other.output]
            )
        case 2:
            random.choice(attributes).i = random.choice(WORDS)
        case 3:
            random.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = random.choice(
                WORDS
            )
        case _:
            own = random.choice(lists + whole)
            own[random.randrange(len(own))] = random.choice(WORDS)
    return model.SerializeToString()

"""arrays.py QNNSCOPE: reads whatever NumPy's writer can write, and writes what its reader reads."""

import io
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np


def save(path, array, version=None):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        np.lib.format.write_array(file, array, version)


def qnnscope(*arguments):
    return subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, check=False)


random = np.random.default_rng(1)
types = ["b1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
shapes = [(), (5,), (3, 1, 4), (2, 3) + (1,) * 13 + (2,)]
expected = {}
for index, (code, end, order, shape) in enumerate(itertools.product(types, "<>", "CF", shapes)):
    array = np.array(random.uniform(0 if code[0] in "bu" else -100, 100, shape), order=order).astype(end + code)
    save(Path(f"arrays/t{index}.npy"), array, (1 + index % 3, 0))
    expected[index] = array.astype("<f4").tobytes(order="C")
done = qnnscope("compare", "arrays", "arrays", "--pairs", "pairs")
assert done.returncode == 0, done.stderr
for index, values in expected.items():
    assert Path(f"pairs/t{index}_cpu.raw").read_bytes() == values, np.load(f"arrays/t{index}.npy")

for array, reason in [
    (np.array([{}]), "pickled"),
    (np.zeros(2, "c8"), "no plain"),
    (np.zeros(2, "M8[s]"), "no plain"),
    (np.zeros(2, np.longdouble), "no plain"),
    (np.array(["text"]), "no plain"),
    (np.zeros(2, [("descr", "<f4"), ("shape", "<f4")]), "no plain"),
    (np.zeros((1,) * 17), "rank"),
]:
    save(Path("odd.npy"), array)
    done = qnnscope("compare", "odd.npy", "odd.npy")
    assert done.returncode == 2 and reason in done.stderr, (array, done)

for shape, (name, code) in itertools.product(shapes, [("u8", "u1"), ("i16", "i2")]):
    values = np.array(random.integers(0, 100, shape))
    save(Path("in.npy"), values.astype("f4"))
    done = qnnscope("quantize", "in.npy", "--to", "out.npy", "--dtype", name, "--scale", "1", "--offset", "0")
    assert done.returncode == 0, done.stderr
    found = np.load("out.npy")
    assert found.dtype == code and np.array_equal(found, values)
    written = Path("out.npy").read_bytes()
    file = io.BytesIO(written)
    assert np.lib.format.read_magic(file) == (1, 0)
    np.lib.format.read_array_header_1_0(file)
    assert file.tell() % 64 == 0 and written[file.tell() - 1] == ord("\n"), "the format aligns the data"

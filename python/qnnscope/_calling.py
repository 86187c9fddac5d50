"""From a call to a command line, and from the command's reply to a result.

The program parses and checks every option, so this knows none of them. What only a child process needs is imported
there, as the `qnnscope` command imports this module each time it starts.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Optional, TypeVar

from . import _native
from ._errors import Error, RuntimeFailure
from ._result import Result

R = TypeVar("R", bound=Result)

# Above `call` and the command's function.
CALLERS_FRAME = 3


class Side(NamedTuple):
    """Arrays in place of a reference's or a device's files."""

    label: str
    tensors: Any


class Samples(NamedTuple):
    """Arrays in place of an input list."""

    samples: Any


def is_path(value: object) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


def side(label: str, value: Any) -> Any:
    return value if value is None or is_path(value) else Side(f"<{label}>", value)


def inputs(value: Any) -> Any:
    return value if value is None or is_path(value) else Samples(value)


def call(result: type[R], command: str, paths: Sequence[Any], options: Mapping[str, Any]) -> R:
    """A command that only reads is answered in this process, and any other in a child."""
    lent: dict[str, Any] = {}

    def lend(given: Any) -> str:
        if isinstance(given, Samples):
            return "<inputs>"
        from . import _arrays

        lent[given.label] = _arrays.named(given.tensors, given.label)
        return str(given.label)

    answered = _native.ask(["qnnscope", command, *_arguments(paths, options, lend)], lent)
    json_and_page, passed, notes = answered or _in_a_child(command, paths, options)
    reply, page_start = json.JSONDecoder().raw_decode(json_and_page)
    if error := reply.get("error"):
        kind = RuntimeFailure if error["is_runtime_failure"] else Error
        raise kind(error["message"], error["next_step"])
    for note in notes:
        warnings.warn(note, stacklevel=CALLERS_FRAME)
    answer = reply["answer"]
    return result(answer["json"], answer["text"], json_and_page[page_start:], passed)


def _arguments(paths: Sequence[Any], options: Mapping[str, Any], place: Callable[[Any], str]) -> list[str]:
    """`place` gives the path that stands for arrays."""
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.rstrip("_").replace("_", "-")
        # NumPy's scalars, such as the result of a comparison.
        if getattr(value, "ndim", None) == 0 and value.dtype.kind == "b":
            value = bool(value)
        if value is True:
            words.append(flag)
        elif isinstance(value, (Side, Samples)):
            words.append(f"{flag}={place(value)}")
        elif value is not None and value is not False:
            words.extend(f"{flag}={text}" for text in _values(value))
    # After this, a path can start with a dash.
    words.append("--")
    for path in paths:
        if isinstance(path, Side):
            words.append(place(path))
        elif is_path(path):
            words.append(os.fsdecode(path))
        elif path is not None:
            raise Error(f"a path is needed, and this is of the type {type(path).__name__}", "Save it to a file.")
    return words


def _values(value: Any) -> list[str]:
    if is_path(value):
        return [os.fsdecode(value)]
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, Iterable):
        return [text for item in value for text in _values(item)]
    return [str(value)]


def _in_a_child(command: str, paths: Sequence[Any], options: Mapping[str, Any]) -> tuple[str, bool, list[str]]:
    """Its progress and its warnings go to our stderr."""
    import subprocess
    import tempfile

    from . import _program

    with tempfile.TemporaryDirectory(prefix="qnnscope-arrays-") as folder:

        def save(given: Any) -> str:
            from . import _arrays

            if isinstance(given, Samples):
                return _arrays.save_input_list(given.samples, folder)
            return _arrays.save(given.tensors, given.label, folder)

        words = [sys.executable, "-S", _program.__file__, command, "--reply", *_arguments(paths, options, save)]
        # In text mode, the page's line ends would be translated.
        with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
            try:
                printed, _ = child.communicate()
            except BaseException:
                # On this signal it stops its own children and removes its temporary files, which a kill would skip.
                child.terminate()
                child.wait()
                raise
    if not printed or child.returncode not in range(4):
        raise RuntimeFailure(f"`qnnscope {command}` ended without an answer: {_ending(child.returncode)}")
    # The folder is gone, and its files are named after the arguments that they held.
    in_the_page = folder + os.sep
    in_the_json = json.dumps(in_the_page, ensure_ascii=False)[1:-1]
    reply = printed.decode().replace(in_the_json, "").replace(in_the_page, "")
    return reply, child.returncode == 0, []


def _ending(status: int) -> Optional[str]:
    import signal

    return signal.strsignal(-status) if status < 0 else f"its exit status is {status}"

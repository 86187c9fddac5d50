"""What a call does to the interpreter around it, and the command as a script. These need Unix."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import qnnscope
from support import DATA, noisy_pair

PROFILE = DATA / "onnxruntime/cnn_a8w8/profile.log"
PATIENCE_S = 60


def test_other_threads_run_during_a_call():
    # The call can end only if Python runs meanwhile.
    os.mkfifo("pipe")
    writer = threading.Thread(target=lambda: Path("pipe").write_bytes(PROFILE.read_bytes()))
    writer.start()
    assert qnnscope.profile("pipe").graphs == qnnscope.profile(PROFILE).graphs
    writer.join()


def test_each_call_reads_the_environment_anew(monkeypatch):
    qnnscope.profile(PROFILE)
    for folder in "first", "second":
        monkeypatch.setenv("QNNSCOPE_REMOTE_DIR", folder)
        with pytest.raises(qnnscope.Error, match=f"invalid value '{folder}'"):
            qnnscope.debug("float.onnx", "quantized.onnx", "inputs.txt", "run")
    monkeypatch.delenv("QNNSCOPE_REMOTE_DIR")
    with pytest.raises(qnnscope.Error, match=r"\.onnx|inputs\.txt"):
        qnnscope.debug("float.onnx", "quantized.onnx", "inputs.txt", "run")


@pytest.fixture
def hearing_ctrl_c():
    """A shell starts a job in the background with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("options", [{}, {"output": "in_a_child.json"}])
def test_ctrl_c_is_a_keyboard_interrupt(hearing_ctrl_c, options):
    os.mkfifo("pipe")
    held_open = []

    def interrupt_the_reader():
        held_open.append(os.open("pipe", os.O_WRONLY))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_the_reader).start()
    with pytest.raises(KeyboardInterrupt):
        qnnscope.profile("pipe", **options)
    os.close(held_open[0])
    assert os.listdir() == ["pipe"] and qnnscope.profile(PROFILE).graphs
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_a_forked_child_can_compare_too():
    pair = noisy_pair()
    here = qnnscope.compare(*pair)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(qnnscope.compare, pair).get(PATIENCE_S) == here


def test_ctrl_c_ends_the_command(hearing_ctrl_c, program):
    os.mkfifo("pipe")
    with subprocess.Popen([program, "profile", "pipe"], stderr=subprocess.PIPE) as process:
        with open("pipe", "wb"):
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE_S) == -signal.SIGINT
        assert process.stderr.read() == b""


def test_the_import_loads_no_other_package():
    code = "import sys, qnnscope; print(*{'numpy', 'pandas', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"\n"


def test_a_child_imports_nothing_from_the_working_folder():
    for name in ("signal", "qnnscope", "_native"):
        Path(f"{name}.py").write_text("raise SystemExit(9)")
    assert qnnscope.demo("run").compare.verdict.cause == "clipping"


def test_the_module_is_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "qnnscope", "--version"], text=True)
    assert printed == f"qnnscope {qnnscope.__version__}\n"

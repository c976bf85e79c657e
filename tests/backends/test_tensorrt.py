"""TensorRT as far as it goes without a GPU, and then the checks that need one."""

import ctypes
import importlib.util
import types
from unittest import mock

import numpy as np
import pytest
from engines import TARGETS

from multiverse_p2p.backends import nvidia, programs, tensorrt_build
from multiverse_p2p.backends.tensorrt_build import build_engine, engine_path, with_engine
from multiverse_p2p.lab.checks.gpu import gpu_checks
from multiverse_p2p.system.compiling import watching_engines
from multiverse_p2p.system.errors import BackendError
from multiverse_p2p.worlds.loading import program_of

CARD = nvidia.Gpu("A card", (8, 9), 8 << 30, 13000)


@pytest.fixture
def trt():
    return pytest.importorskip("tensorrt_rtx", reason="needs the tensorrt extra")


@pytest.mark.parametrize("fixture", ["world", "tour"])
def test_the_real_tensorrt_rtx_builds_the_shipped_world_for_each_rtx_generation(trt, request, fixture):
    world = request.getfixturevalue(fixture)
    model = program_of(world.bundle).onnx("tensorrt")
    for target in TARGETS.values():
        shares = []
        with watching_engines(shares.append):
            plan = build_engine(trt, model, None, None, target)
        assert len(plan) > sum(layer.weight.size for layer in world.bundle.layers())
        assert shares == sorted(shares) and shares[0] == 0 and 0.5 < shares[-1] <= 1
    with pytest.raises(BackendError, match="cannot parse"):
        build_engine(trt, b"no model", None, None)


def test_an_engine_is_kept_for_one_world_card_and_version(trt):
    older = types.SimpleNamespace(__name__=trt.__name__, __version__="0.9")
    cases = (trt, "a", b"", CARD), (trt, "b", b"", CARD), (trt, "a", b"x", CARD), (older, "a", b"", CARD)
    assert len({engine_path(*case) for case in (*cases, (trt, "a", b"", CARD._replace(name="Another")))}) == 5


def test_a_damaged_or_stale_engine_is_built_again_and_a_wrong_one_is_not_kept(tmp_path):
    path, plans, refused = tmp_path / "engines" / "e", iter([b"one", b"two", b"three", b"four", b"five"]), set()

    def use(plan):
        if bytes(plan) in refused:
            raise BackendError("refused")
        return bytes(plan)

    def load():
        return with_engine(path, lambda: next(plans), use)

    assert load() == load() == b"one"
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    assert load() == b"two"
    refused |= {b"two", b"four"}
    assert load() == load() == b"three"
    path.write_bytes(b"")
    with pytest.raises(BackendError):
        load()
    assert load() == b"five"


class HostCuda:
    """A mock, not a GPU: it keeps "device" memory on the host, to test the order of our calls and the freeing.

    Each call first goes to the real binding, which checks its arguments' types before it misses the driver.
    """

    def __init__(self, real, fails=()):
        self.real, self.fails, self.live, self.recording, self.launches = real, set(fails), {}, None, 0

    def make(self, thing, payload=None):
        self.live[int(thing)] = payload
        return thing

    def allocate(self, size):
        buffer = ctypes.create_string_buffer(size)
        return self.make(ctypes.addressof(buffer), buffer)

    def enqueue(self, work):
        return work() if self.recording is None else self.recording.append(work)

    def end_capture(self):
        work, self.recording = self.recording, None
        return self.make(self.real.cudaGraph_t(2), work)

    def launch(self, executable):
        self.launches += 1
        for work in self.live[int(executable)]:
            work()

    def __getattr__(self, name):
        real = getattr(self.real, name)
        if isinstance(real, type) or not callable(real):
            return real
        acts = {
            "cudaMalloc": self.allocate,
            "cudaMallocHost": self.allocate,
            "cudaStreamCreateWithFlags": lambda flags: self.make(self.real.cudaStream_t(1)),
            "cudaMemcpyAsync": lambda to, source, size, *_: self.enqueue(lambda: ctypes.memmove(to, source, size)),
            "cudaStreamBeginCapture": lambda *_: setattr(self, "recording", []),
            "cudaStreamEndCapture": lambda stream: self.end_capture(),
            "cudaGraphInstantiate": lambda graph, flags: self.make(self.real.cudaGraphExec_t(3), self.live[int(graph)]),
            "cudaGraphLaunch": lambda executable, stream: self.launch(executable),
        }

        def call(*arguments):
            status, *results = real(*arguments)
            assert status != self.real.cudaError_t.cudaSuccess
            if name in self.fails:
                return status, *results
            freeing = "Free" in name or "Destroy" in name
            result = self.live.pop(int(arguments[0])) if freeing else acts.get(name, lambda *_: None)(*arguments)
            return self.real.cudaError_t.cudaSuccess, *[result] * len(results)

        call.__name__ = name
        return call


def mock_engine(trt, cuda, cannot_capture):
    """Adds its two inputs. It has only the attributes that the real classes have."""
    addresses, runtime = {}, mock.Mock(spec=trt.Runtime)
    engine = runtime.deserialize_cuda_engine.return_value = mock.Mock(spec=trt.ICudaEngine)
    context = engine.create_execution_context.return_value = mock.Mock(spec=trt.IExecutionContext)
    config = engine.create_runtime_config.return_value = mock.Mock(spec=trt.IRuntimeConfig)
    config.create_runtime_cache.return_value = mock.Mock(spec=trt.IRuntimeCache)
    assert {"num_io_tensors", "device_memory_size_v2"} <= set(dir(trt.ICudaEngine))
    engine.num_io_tensors, engine.device_memory_size_v2 = 3, 1000
    engine.get_tensor_name.side_effect = "abc".__getitem__
    engine.get_tensor_shape.return_value, engine.get_tensor_dtype.return_value = trt.Dims([2, 3]), trt.uint8
    engine.get_tensor_mode.side_effect = lambda name: trt.TensorIOMode.OUTPUT if name == "c" else trt.TensorIOMode.INPUT
    context.set_tensor_address.side_effect = lambda name, address: addresses.update({name: address}) or True

    def add():
        a, b, c = (np.frombuffer(cuda.live[addresses[name]], np.uint8) for name in "abc")
        c[:] = a + b

    context.execute_async_v3.side_effect = lambda stream: (
        not (cannot_capture and cuda.recording) and not cuda.enqueue(add)
    )
    return runtime


@pytest.mark.skipif(nvidia.first_gpu() is not None, reason="the mock's handles must not reach a real driver")
@pytest.mark.parametrize("trouble", [None, "capture", "cudaGraphInstantiate", "cudaMalloc", "memory"])
def test_with_a_mock_the_runner_falls_back_and_frees_everything(trt, monkeypatch, trouble):
    from multiverse_p2p.backends import tensorrt_run

    cuda = HostCuda(tensorrt_run.cuda, [trouble])
    runtime = mock_engine(trt, cuda, cannot_capture=trouble == "capture")
    tensorrt_build.logger(trt)
    monkeypatch.setattr(tensorrt_run, "cuda", cuda)
    monkeypatch.setattr(trt, "Runtime", lambda logger: runtime)
    if trouble in ("cudaMalloc", "memory"):
        with pytest.raises(BackendError, match=r"cudaMalloc failed|may take"):
            tensorrt_run.TensorRtBackend(trt, memoryview(b""), 10 if trouble == "memory" else 1 << 20)
    else:
        backend = tensorrt_run.TensorRtBackend(trt, memoryview(b""), 1 << 20)
        results = [backend(np.full((2, 3), n, np.uint8), np.ones((2, 3), np.uint8)) for n in (4, 9)]
        assert [result.tolist() for result in results] == [[[5] * 3] * 2, [[10] * 3] * 2]
        assert (backend.captured, cuda.launches) == ((False, 0) if trouble else (True, 2)) and cuda.live
        del backend
    assert cuda.live == {}


@pytest.mark.skipif(nvidia.first_gpu() is not None, reason="the mock's handles must not reach a real driver")
def test_with_a_mock_the_cards_kernels_are_kept_unless_their_answer_is_wrong(trt, world, monkeypatch, tmp_path):
    from multiverse_p2p.backends import tensorrt_run

    cuda = HostCuda(tensorrt_run.cuda)
    runtime = mock_engine(trt, cuda, cannot_capture=False)
    engine = runtime.deserialize_cuda_engine.return_value
    config = engine.create_runtime_config.return_value
    kernels = config.create_runtime_cache.return_value
    kernels.serialize.return_value = b"compiled"
    monkeypatch.setenv("MULTIVERSE_P2P_CACHE", str(tmp_path))
    monkeypatch.setattr(tensorrt_run, "cuda", cuda)
    monkeypatch.setattr(trt, "Runtime", lambda logger: runtime)
    monkeypatch.setattr(programs, "first_gpu", lambda: CARD)
    monkeypatch.setattr(programs, "build_engine", lambda *_: b"plan")

    def launch(*proofs):
        """What TensorRT was given of earlier launches' kernels."""
        kernels.deserialize.reset_mock()
        programs.build(program_of(world.bundle), "tensorrt", mock.Mock(side_effect=proofs)).close()
        return [bytes(call.args[0]) for call in kernels.deserialize.call_args_list]

    assert launch("right") == []
    assert launch("right") == [b"compiled"]
    assert launch(BackendError("wrong"), "right") == [b"compiled"]  # and not to the engine that was built again
    config.set_runtime_cache.assert_called_with(kernels)
    engine.create_execution_context.assert_called_with(config)
    assert cuda.live == {}


@pytest.mark.parametrize("name", ["tensorrt", "cuda"])
@pytest.mark.parametrize(
    ("card", "cause"),
    [
        (CARD._replace(driver_cuda=12090), "driver is too old for CUDA 13; update it to version 580 or later"),
        (CARD._replace(name="GTX 1060", capability=(6, 1)), "RTX 20 or a later card, and this is a GTX 1060"),
    ],
)
def test_an_old_driver_or_card_is_named_before_any_work(trt, world, monkeypatch, name, card, cause):
    monkeypatch.setattr(programs, "first_gpu", lambda: card)
    monkeypatch.setattr("multiverse_p2p.backends.onnx_runtime.CUDA_VERSION", "13.0")
    with pytest.raises(BackendError, match=cause):
        programs.build(program_of(world.bundle), name, prove=id)
    card.check_runs("12.8")


@pytest.mark.parametrize("name", ["tensorrt_rtx", "tensorrt", "cuda", "torch"])
@pytest.mark.parametrize("fixture", ["world", "tour"])
def test_on_a_real_gpu(request, fixture, name):
    world = request.getfixturevalue(fixture)
    if name == "torch":
        torch = pytest.importorskip("torch", reason="needs the torch extra")
        if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
            pytest.skip("torch sees no GPU")
    elif nvidia.first_gpu() is None:
        pytest.skip("there is no NVIDIA GPU")
    elif name != "cuda" and importlib.util.find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    assert "equal to the CPU" in gpu_checks(world.bundle)[name]()

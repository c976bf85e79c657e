"""TensorRT as far as it goes without a GPU, and then the checks that need one."""

import copy
import importlib.util
import mmap
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import pytest
from engines import TARGETS
from fake_card import FakeCard, Says
from toy_onnx import write_doubler

from multiverse_p2p import load_onnx
from multiverse_p2p.backends import nvidia, programs, tensorrt_build
from multiverse_p2p.backends.graph import Graph
from multiverse_p2p.backends.tensorrt_build import build_engine, engine_path, with_engine
from multiverse_p2p.lab.checks.gpu import gpu_checks
from multiverse_p2p.system.compiling import watching_engines
from multiverse_p2p.system.errors import BackendError
from multiverse_p2p.worlds import loading
from multiverse_p2p.worlds.loading import program_of
from multiverse_p2p.worlds.own.onnx_file import launching
from multiverse_p2p.worlds.painter import Quality
from multiverse_p2p.worlds.parts import decoder

CARD = nvidia.Gpu("A card", (8, 9), 8 << 30, 13000)
LOGGER = tensorrt_build.logger  # the fake shares the real library's, as there is one for the process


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
            plan = build_engine(trt, model, None, target)
        assert len(plan) > sum(layer.weight.size for layer in world.bundle.layers())
        assert shares == sorted(shares) and shares[0] == 0 and 0.5 < shares[-1] <= 1
    with pytest.raises(BackendError, match="cannot parse"):
        build_engine(trt, b"no model", None, CARD)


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


@pytest.fixture(params=["tensorrt_rtx", "tensorrt"])
def card(trt, request, monkeypatch, tmp_path):
    """A fake card, under either library. Each test must keep every rule, and free all that it took."""
    if nvidia.first_gpu() is not None:
        pytest.skip("the fake's handles must not reach a real driver")
    from multiverse_p2p.backends import tensorrt_run

    card = FakeCard(trt, tensorrt_run.cuda, rtx=request.param == "tensorrt_rtx")
    monkeypatch.setattr(tensorrt_run, "cuda", card.cuda)
    monkeypatch.setattr(tensorrt_run, "logger", lambda _: LOGGER(trt))
    monkeypatch.setattr(tensorrt_build, "logger", lambda _: LOGGER(trt))
    monkeypatch.setattr(programs, "bindings", lambda: card.trt)
    monkeypatch.setattr(programs, "first_gpu", lambda: CARD)
    monkeypatch.setattr(programs, "engine_path", lambda *_: tmp_path / "kept.engine")
    yield card
    assert card.broken == [] and card.live == {}


class Adder:
    """A program that adds its two inputs."""

    key = "adder"
    folder = None

    def onnx(self, backend):
        graph = Graph()
        terms = [graph.cast(graph.input(name, np.uint8, (2, 3)), np.float32) for name in "ab"]
        return graph.finish(graph.cast(graph("Add", *terms), np.uint8), np.uint8, (2, 3))


def adds(backend, number):
    return (backend(np.full((2, 3), number, np.uint8), np.ones((2, 3), np.uint8)) == number + 1).all()


def test_each_error_text_that_the_fake_cites_is_in_the_real_library(trt):
    libraries = Path(importlib.util.find_spec("tensorrt_rtx_libs").origin).parent
    library = max(libraries.iterdir(), key=lambda path: path.stat().st_size)
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
        assert [text for text in Says if code.find(text.encode()) < 0] == []


@pytest.mark.parametrize("sharp", [False, True])
def test_the_real_tensorrt_rtx_builds_the_decoders_for_the_oldest_and_newest_cards(trt, tour, sharp):
    model = tour.decoder.program(sharp).onnx("tensorrt")
    for series in ("RTX 20", "RTX 50"):
        assert len(build_engine(trt, model, None, TARGETS[series])) > 50_000


def test_on_the_fake_the_picture_is_decoded_on_the_card_and_on_the_cpu_once_that_fails(card, tour, caplog):
    world = copy.copy(tour)
    world.backend = types.SimpleNamespace(name="tensorrt")
    state = tour.start()

    def error():
        [picture] = world.painter().paint(state, [0], Quality.PLAIN)
        return abs(picture.astype(int) - tour.decoder(state.cells[0])).max()

    assert error() <= 1 and card.launches == 2  # its proof, and the picture
    engine = decoder._engine(world.screen_decoder, False).current
    card.trouble = "cudaGraphLaunch"
    assert error() == 0 and "carrying on with the cpu" in caplog.text
    engine.close()
    decoder._engine.cache_clear()
    card.trouble = "cudaMalloc"
    assert error() == 0 and "the picture is decoded on the CPU" in caplog.text
    decoder._engine.cache_clear()


def test_on_the_fake_the_tour_gives_its_known_answer(card, tour):
    backend = loading.proven(tour.bundle, program_of(tour.bundle), "tensorrt").backend.current
    assert backend.captured and card.launches > tour.signature_ticks
    backend.close()


def test_on_the_fake_a_users_file_runs_with_the_shape_of_its_first_call(card, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where the fake looks for weights
    write_doubler(tmp_path / "net.onnx")
    with launching("tensorrt") as launch:
        assert load_onnx(tmp_path / "net.onnx")([[1, 2, 3]]).tolist() == [[2, 4, 6]]
    ((backend, _),) = launch.chosen
    assert backend.captured and card.borrowed == 1
    backend.close()


def test_the_fake_refuses_a_context_that_allocates_for_itself_under_tensorrt_rtx(card):
    plan = build_engine(card.trt, Adder().onnx("tensorrt"), None, CARD)
    runtime = card.trt.Runtime(LOGGER(card.real))
    engine = runtime.deserialize_cuda_engine(plan)
    assert (engine.create_execution_context(engine.create_runtime_config()) is None) == card.rtx
    assert card.broken == [Says.NEEDS_USER_MANAGED] * card.rtx
    card.broken.clear()
    del engine


@pytest.mark.parametrize("trouble", [None, "not capturable", "cudaGraphInstantiate", "no working memory"])
def test_on_the_fake_the_runner_falls_back_to_plain_launches_and_frees_everything(card, trouble):
    card.trouble = trouble
    backend = programs.build(Adder(), "tensorrt", prove=id)
    assert adds(backend, 4) and adds(backend, 9) and card.live
    captured = trouble in (None, "no working memory")
    assert (backend.captured, card.launches) == (captured, 2 * captured)


@pytest.mark.parametrize("trouble", ["cudaMalloc", "cudaMallocHost", "cudaMemcpyAsync", "large"])
def test_on_the_fake_a_failure_is_named_and_frees_everything(card, trouble):
    card.trouble = trouble
    with pytest.raises(BackendError, match="may take 4096" if trouble == "large" else f"{trouble} failed"):
        programs.build(Adder(), "tensorrt", prove=id)


@pytest.mark.parametrize("trouble", [None, "not capturable"])
def test_on_the_fake_other_threads_share_an_engine_and_close_it(card, trouble):
    card.trouble = trouble
    backend = programs.build(Adder(), "tensorrt", prove=id)
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda number: adds(backend, number), range(60)))
        pool.submit(backend.close).result()


def test_on_the_fake_the_cards_kernels_are_kept_unless_their_answer_is_wrong(card):
    def launch(*proofs):
        """What TensorRT was given of earlier launches' kernels."""
        card.kernels_given.clear()
        programs.build(Adder(), "tensorrt", mock.Mock(side_effect=proofs)).close()
        return card.kernels_given

    kept = [b"compiled"] * card.rtx
    assert launch("right") == []
    assert launch("right") == kept
    assert launch(BackendError("wrong"), "right") == kept  # and not to the engine that was built again


def test_on_the_fake_weights_in_a_file_outlive_the_parser(card, tmp_path):
    graph = Graph()
    total = graph("Add", graph.input("a", np.float32, (4,)), np.ones(4, np.float32))
    model = onnx.load_from_string(graph.finish(total, np.float32, (4,)))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="one.bin", size_threshold=0)
    assert build_engine(card.trt, (tmp_path / "model.onnx").read_bytes(), tmp_path, CARD)
    assert card.borrowed == 1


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

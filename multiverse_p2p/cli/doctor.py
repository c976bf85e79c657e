"""`doctor`: what this machine can run, how fast, and what to install for more."""

import importlib.metadata
import platform
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from ..backends.nvidia import CUDA_INSTALL, first_gpu
from ..backends.programs import BACKEND_NAMES, TORCH_INSTALL
from ..backends.tensorrt_build import INSTALL as TENSORRT_INSTALL
from ..lab.checks.kernels import kernels_compile
from ..system.errors import BackendError, MultiverseError, first_line
from ..system.fixed import TICK_RATE
from ..system.libraries import unloadable
from ..system.version import __version__
from ..worlds.bundle import GAME_WORLD, Bundle
from ..worlds.fitness import check_loaded
from ..worlds.loading import class_of, find_bundle, load_world, name_of, network_s, program_of, proven
from ..worlds.registry import CODE
from ..worlds.world import AnyWorld
from .route import check_route

_PACKAGES = ("numpy", "numba", "onnxruntime", "onnxruntime-gpu", "torch", "tensorrt", "tensorrt-rtx", "cuda-bindings")
_NATIVE_LIBRARIES = ("onnxruntime", "onnx", "numba", "zmq", "pygame")
_INSTALL = {"tensorrt": TENSORRT_INSTALL, "cuda": CUDA_INSTALL, "torch": TORCH_INSTALL}
_NOT_RUN = ("no NVIDIA GPU", "not installed", "needs the package", "no GPU")  # in a check's error


def _machine() -> dict[str, str]:
    versions = []
    for package in _PACKAGES:
        try:
            versions.append(f"{package} {importlib.metadata.version(package)}")
        except importlib.metadata.PackageNotFoundError:
            continue
    return {
        "version": __version__,
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "packages": ", ".join(versions),
        "NVIDIA GPU": str(first_gpu() or "none"),
    }


def _try_backend(bundle: Bundle, name: str) -> dict[str, Any]:
    """Its row in the report."""
    try:
        world = proven(bundle, program_of(bundle), name)
    except BackendError as error:
        return {"available": False, "problem": str(error).split("cannot run: ")[-1], "install": _INSTALL.get(name)}
    return {"available": True, "exact": world.abilities.exact, "network_ms": network_s(world) * 1000}


def _backend_line(row: dict[str, Any]) -> str:
    if row["available"]:
        answer = "exact" if row["exact"] else "gives the known picture"
        return f"{answer}, {row['network_ms']:.2f} ms a network call"
    problem = row["problem"]
    lacks_gpu = "GPU" in problem and "reproduce" not in problem
    if lacks_gpu and row["install"] and row["install"] not in problem:
        return f"no: {problem}. With one, run: {row['install']}"
    return f"no: {problem}"


def _show(rows: dict[str, str]) -> None:
    for name, text in rows.items():
        print(f"  {name:14}{text}", flush=True)


def _check_libraries(machine: dict[str, str]) -> None:
    """One that is not installed is left to the check that needs it."""
    broken: dict[str, Exception] = {}
    for name in _NATIVE_LIBRARIES:
        try:
            importlib.import_module(name)
        except ModuleNotFoundError:
            continue
        except (ImportError, OSError) as error:
            broken[name] = error
    if broken:
        _show(machine | {name: f"does not load: {first_line(error)}" for name, error in broken.items()})
        raise MultiverseError(unloadable(next(iter(broken.values()))))


def _gpu_report(bundle: Bundle, report: dict[str, Any]) -> None:
    from ..lab.checks.gpu import gpu_checks

    if bundle.kind == CODE or not class_of(bundle).abilities.exact:
        raise MultiverseError(
            "--gpu checks for identical bits, which an imported world or a model of your own does not give; "
            "leave out --world"
        )
    results: dict[str, str] = {}
    report["gpu_checks"] = results
    for name, check in gpu_checks(bundle).items():
        try:
            results[name] = f"pass: {check()}"
        except BackendError as error:
            absent = any(words in str(error) for words in _NOT_RUN)
            results[name] = f"{'not run' if absent else 'FAIL'}: {error}"
    print("Paste this into a bug report:\n\n```")
    _show(report["machine"] | results)
    print("```")
    if failed := [name for name, result in results.items() if result.startswith("FAIL")]:
        raise MultiverseError(f"the GPU checks failed for {', '.join(failed)}")


def _check_world(world: AnyWorld, backend: str, report: dict[str, Any]) -> None:
    print(f"\nThe world {world.bundle.name}", flush=True)
    check = check_loaded(world, backend)
    report["check"] = asdict(check)
    again = "yes" if check.same_when_loaded_again else "until it is loaded again, so peers will differ"
    rows = {
        "sync test": f"passed, over {check.ticks} ticks",
        "repeatable": again,
        "a step": f"{check.step_ms:.2f} ms, so {check.tick_rate} ticks a second of {TICK_RATE}",
    }
    if check.patch_bytes is not None:
        mbit_per_s = 8 * check.patch_bytes * check.tick_rate / 1e6
        rows["follow mode"] = f"{check.patch_bytes:,} bytes a tick, or {mbit_per_s:.1f} Mbit/s, if peers' floats differ"
    _show(rows)


def run(args: Namespace, report: dict[str, Any]) -> None:
    if args.route:
        check_route(args.relay, report)
        return
    report["machine"] = _machine()
    _check_libraries(report["machine"])
    bundle = find_bundle(args.world or GAME_WORLD)
    for name in bundle.files:
        bundle.checked_path(name)
    report["machine"]["world"] = f"{bundle.name} ({bundle.identity})"
    if args.gpu:
        _gpu_report(bundle, report)
        return
    print("This machine")
    _show(report["machine"])
    print("\nBack ends")
    report["backends"] = {}
    names = BACKEND_NAMES[1:] if args.backend == "auto" else [args.backend]
    for name in () if bundle.kind == CODE else names:
        report["backends"][name] = _try_backend(bundle, name)
        _show({name: _backend_line(report["backends"][name])})
    world = load_world(name_of(bundle), args.backend)
    report["auto"] = world.backend.name
    _show({"in a race": f"{world.backend.name}, since {world.why}"})
    if bundle.kind != CODE:
        report["compiled"] = kernels_compile()
        uncompiled = "numba cannot run, so the step is slower and the picture plain"
        _show({"kernels": "compiled" if report["compiled"] else uncompiled})
    if args.world:
        _check_world(world, args.backend, report)

    from ..ui.devices import list_gamepads

    report["gamepads"] = list_gamepads()
    print("\nGamepads", *(f"  {name}" for name in report["gamepads"] or ["none"]), sep="\n")

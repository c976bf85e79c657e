"""A fake NVIDIA card, under CUDA's runtime and either TensorRT. It enforces the rules that they state.

The parser and the builder's settings are the real TensorRT-RTX's, and every CUDA call first goes to the real binding,
which checks its arguments' types before it misses the driver. An engine runs on ONNX Runtime's CPU, in host memory.
Work waits in the stream until that is synchronised. None of this shows what a real card computes.

A broken rule fails as the library does, where it does, and is noted in `broken`. Each rule cites its source:
- `Says`: the error texts in libtensorrt_rtx 1.7. TensorRT 11.4's runtime has the same, but for those marked RTX.
- "docstring": the Python bindings' own.
"""

import enum
import gc
import itertools
import pickle
import threading
import time
import types
import weakref

import numpy as np
import onnx

from multiverse_p2p.backends.onnx_runtime import OnnxBackend

ALIGNMENT = 256  # set_device_memory's docstring, and what cudaMalloc promises
RTX_ONLY = {"ComputeCapability", "IRuntimeCache", "is_stream_capturable", "create_runtime_cache", "set_runtime_cache"}


class Says(enum.StrEnum):
    NEEDS_USER_MANAGED = (  # RTX
        "Engine was built with BuilderFlag::kREQUIRE_USER_ALLOCATION. Execution context creation requires "
        "ExecutionContextAllocationStrategy::kUSER_MANAGED allocation strategy."
    )
    NOT_USER_MANAGED = "Context not created with user managed device memory, cannot set buffer"
    NO_MEMORY = "IExecutionContext::setDeviceMemoryV2 should be called before enqueue/execute."
    NULL_MEMORY = "setDeviceMemoryV2: Cannot set memory to nullptr."
    SMALL_MEMORY = "setDeviceMemoryV2: The provided memory size is too small."
    UNALIGNED = "The provided address must be aligned to "
    NO_INPUT = "Address is not set for input tensor "
    NO_OUTPUT = "Neither address or allocator is set for output tensor "
    DEFAULT_STREAM = "Using default stream in enqueueV3() may lead to performance issues"
    ALLOCATES_IN_CAPTURE = "CUDA does not permit cudaMalloc during capture."  # RTX
    NOT_IN_CAPTURE = "operation not permitted when stream is capturing"
    CACHE_READ_WITHOUT_CONTEXT = "No current CUDA context to validate against; rejecting cache."  # RTX
    CACHE_SAVED_WITHOUT_CONTEXT = "cannot serialize runtime cache. This can happen if there is no active CUDA"  # RTX
    RUNTIME_FIRST = "Destroying a runtime before destroying deserialized engines created by the runtime"
    ENGINE_FIRST = "Destroying an engine object before destroying the IExecutionContext objects it created"
    SECOND_LOGGER = "differs from one already registered for an existing builder, runtime, or refitter."


class FakeCard:
    """`trouble` names a CUDA function that fails, or the engine: "large", "not capturable" or "no working memory"."""

    def __init__(self, real_trt, real_cuda, rtx):
        self.real = real_trt
        self.rtx = rtx
        self.trouble = None
        self.broken = []
        self.live = {}  # by address or handle: memory, the stream's waiting work, and each graph's work
        self.launches = 0
        self.kernels_given = []
        self.borrowed = 0
        self.logger = None
        self.cuda = Cuda(self, real_cuda)
        self.trt = Library(self)

    def holds(self, kept, rule):
        if not kept:
            self.broken.append(rule)
            if self.logger:
                self.logger.log(self.real.ILogger.Severity.ERROR, rule)
        return bool(kept)

    def register(self, logger):
        self.holds(self.logger in (None, logger), Says.SECOND_LOGGER)
        self.logger = logger


class Memory:
    def __init__(self, size, on_device):
        self.block = np.full(size + ALIGNMENT, 0xA5, np.uint8)  # neither kind comes cleared
        self.bytes = self.block[-self.block.ctypes.data % ALIGNMENT :][:size]
        self.on_device = on_device


class Cuda:
    """`cuda.bindings.runtime`, in which one stream is captured at a time."""

    def __init__(self, card, real):
        self.card = card
        self.real = real
        self.handles = itertools.count(1)
        self.streams = set()
        self.recording = None
        self.invalidated = False
        self.threads = set()  # the runtime gives a thread its context at the thread's first call

    def __getattr__(self, name):
        real = getattr(self.real, name)
        if isinstance(real, type) or not callable(real):
            return real

        def call(*arguments):
            failure, *results = real(*arguments)
            assert failure != self.real.cudaError_t.cudaSuccess
            self.threads.add(threading.get_ident())
            time.sleep(0)  # the real binding lets other threads run
            if name == self.card.trouble or (name == "cudaStreamEndCapture" and self.end_invalidated_capture()):
                return failure, *results
            result = getattr(self, name.replace("cuda", "do"))(*arguments)
            return self.real.cudaError_t.cudaSuccess, *[result] * len(results)

        call.__name__ = name
        return call

    def has_context(self):
        return threading.get_ident() in self.threads

    def make(self, handle, content):
        self.card.live[int(handle)] = content
        return handle

    def memory(self, address, size, on_device):
        memory = self.card.live.get(address)
        fits = isinstance(memory, Memory) and memory.on_device == on_device and size <= len(memory.bytes)
        self.card.holds(fits, "docstring of cudaMemcpyAsync: the pointers must match the direction of the copy")
        return memory.bytes[:size]

    def enqueue(self, stream, work):
        (self.card.live[int(stream)] if self.recording is None else self.recording).append(work)

    def allocate(self, size, on_device):
        self.card.holds(self.recording is None, Says.ALLOCATES_IN_CAPTURE)
        memory = Memory(size, on_device)
        return self.make(memory.bytes.ctypes.data, memory) if size else 0

    def free(self, address):
        rule = "docstring of execute_async_v3: memory is not released before the stream is synchronised"
        self.card.holds(not any(self.card.live.get(stream) for stream in self.streams), rule)
        if address:
            del self.card.live[address]

    def destroy(self, handle):
        del self.card.live[int(handle)]

    def end_invalidated_capture(self):
        """Docstring of cudaStreamEndCapture: a capture that broke a rule ends with no graph."""
        if not self.invalidated:
            return False
        self.recording = None
        self.invalidated = False
        return True

    doFree = doFreeHost = free
    doStreamDestroy = doGraphDestroy = doGraphExecDestroy = destroy

    def doGetLastError(self):
        pass

    def doMalloc(self, size):
        return self.allocate(size, on_device=True)

    def doMallocHost(self, size):
        return self.allocate(size, on_device=False)

    def doStreamCreateWithFlags(self, flags):
        self.streams.add(handle := next(self.handles))
        return self.make(self.real.cudaStream_t(handle), [])

    def doMemcpyAsync(self, to, source, size, kind, stream):
        upload = kind == self.real.cudaMemcpyKind.cudaMemcpyHostToDevice
        self.enqueue(stream, lambda: np.copyto(self.memory(to, size, upload), self.memory(source, size, not upload)))

    def doStreamSynchronize(self, stream):
        self.card.holds(self.recording is None, Says.NOT_IN_CAPTURE)
        waiting = self.card.live[int(stream)]
        while waiting:
            waiting.pop(0)()

    def doStreamBeginCapture(self, stream, mode):
        rule = "docstring of cudaThreadExchangeStreamCaptureMode: a global capture forbids other threads' calls"
        self.card.holds(mode != self.real.cudaStreamCaptureMode.cudaStreamCaptureModeGlobal, rule)
        self.recording = []

    def doStreamEndCapture(self, stream):
        graph = self.make(self.real.cudaGraph_t(next(self.handles)), self.recording)
        self.recording = None
        return graph

    def doGraphInstantiate(self, graph, flags):
        return self.make(self.real.cudaGraphExec_t(next(self.handles)), list(self.card.live[int(graph)]))

    def doGraphLaunch(self, executable, stream):
        self.card.launches += 1
        for work in self.card.live[int(executable)]:
            self.enqueue(stream, work)


class Mimic:
    """It offers only the names that its real class has, in the library that it stands for."""

    def __init__(self, card, real_class):
        self._card = card
        self._real_class = real_class

    def __getattribute__(self, name):
        if name[0] != "_" and (not hasattr(self._real_class, name) or (name in RTX_ONLY and not self._card.rtx)):
            raise AttributeError(name)
        return super().__getattribute__(name)


class Library:
    """The module `tensorrt_rtx`, or `tensorrt`."""

    def __init__(self, card):
        self._card = card
        self._model = None  # the last that was parsed

    def __getattr__(self, name):
        if name in RTX_ONLY and not self._card.rtx:
            raise AttributeError(name)
        return getattr(self._card.real, name)

    def Runtime(self, logger):
        self._card.register(logger)
        return Runtime(self._card)

    def OnnxParser(self, network, logger):
        return Parser(self._card, self._card.real.OnnxParser(network, logger))

    def Builder(self, logger):
        self._card.register(logger)
        real = self._card.real.Builder(logger)
        return types.SimpleNamespace(
            create_network=real.create_network,
            create_builder_config=real.create_builder_config,
            build_serialized_network=lambda network, config: pickle.dumps(
                (self._model, config.get_flag(self.BuilderFlag.REQUIRE_USER_ALLOCATION))
            ),
        )


class Parser:
    def __init__(self, card, real):
        self._card = card
        self._real = real
        self._lenders = []

    def __getattr__(self, name):
        return getattr(self._real, name)

    def load_model_proto(self, model):
        self._card.trt._model = model
        return self._real.load_model_proto(model)

    def load_initializer(self, name, address, size):
        maps = (thing for thing in gc.get_objects() if type(thing) is np.memmap)
        self._lenders += [weakref.ref(next(mapped for mapped in maps if mapped.ctypes.data == address))]
        self._card.borrowed += 1
        return self._real.load_initializer(name, address, size)

    def __del__(self):
        rule = "docstring of load_initializer: the lifetime of the data must exceed the lifetime of the parser"
        self._card.holds(all(lender() is not None for lender in self._lenders), rule)


class Runtime(Mimic):
    def __init__(self, card):
        super().__init__(card, card.real.Runtime)
        self._engines = weakref.WeakSet()

    def deserialize_cuda_engine(self, plan):
        engine = Engine(self._card, *pickle.loads(plan))
        self._engines.add(engine)
        return engine

    def __del__(self):
        self._card.holds(not self._engines, Says.RUNTIME_FIRST)


class Engine(Mimic):
    def __init__(self, card, model, requires_user_allocation):
        super().__init__(card, card.real.ICudaEngine)
        graph = onnx.load_from_string(model).graph
        self._ports = {port.name: port.type.tensor_type for port in (*graph.input, *graph.output)}
        self._network = OnnxBackend(model, optimised=False)
        self._requires_user_allocation = requires_user_allocation
        self._contexts = weakref.WeakSet()
        self.num_io_tensors = len(self._ports)
        self.device_memory_size_v2 = {"large": 1 << 40, "no working memory": 0}.get(card.trouble, 1000)

    def get_tensor_name(self, index):
        return list(self._ports)[index]

    def get_tensor_shape(self, name):
        return self._card.real.Dims([side.dim_value for side in self._ports[name].shape.dim])

    def get_tensor_dtype(self, name):
        assert self._ports[name].elem_type == onnx.TensorProto.UINT8
        return self._card.real.uint8

    def get_tensor_mode(self, name):
        modes = self._card.real.TensorIOMode
        return modes.OUTPUT if name == list(self._ports)[-1] else modes.INPUT

    def create_runtime_config(self):
        return Config(self._card)

    def create_execution_context(self, config=None):
        user_managed = config is not None and config._user_managed
        if not self._card.holds(user_managed or not self._requires_user_allocation, Says.NEEDS_USER_MANAGED):
            return None
        context = Context(self._card, self, user_managed, config and config._cache)
        self._contexts.add(context)
        return context

    def __del__(self):
        self._card.holds(not self._contexts, Says.ENGINE_FIRST)


class Config(Mimic):
    def __init__(self, card):
        super().__init__(card, card.real.IRuntimeConfig)
        self._user_managed = False  # docstring of ExecutionContextAllocationStrategy: the default is STATIC
        self._cache = None

    def set_execution_context_allocation_strategy(self, strategy):
        self._user_managed = strategy == self._card.real.ExecutionContextAllocationStrategy.USER_MANAGED

    def create_runtime_cache(self):
        return KernelCache(self._card)

    def set_runtime_cache(self, cache):
        self._cache = cache
        return True


class KernelCache(Mimic):
    def __init__(self, card):
        super().__init__(card, card.real.IRuntimeCache)
        self._kernels = b""

    def deserialize(self, blob):
        self._card.kernels_given.append(bytes(blob))
        return self._card.holds(self._card.cuda.has_context(), Says.CACHE_READ_WITHOUT_CONTEXT)

    def serialize(self):
        has_context = self._card.holds(self._card.cuda.has_context(), Says.CACHE_SAVED_WITHOUT_CONTEXT)
        return self._kernels if has_context else None


class Context(Mimic):
    def __init__(self, card, engine, user_managed, cache):
        super().__init__(card, card.real.IExecutionContext)
        self._shapes = {name: tuple(engine.get_tensor_shape(name)) for name in engine._ports}
        self._network = engine._network
        self._working_bytes = engine.device_memory_size_v2
        self._user_managed = user_managed
        self._working_memory = None
        self._addresses = {}
        self._has_run = False
        if cache:
            cache._kernels = b"compiled"

    def set_device_memory(self, memory, size):
        holds = self._card.holds
        if (
            holds(self._user_managed, Says.NOT_USER_MANAGED)
            and holds(memory or not self._working_bytes, Says.NULL_MEMORY)
            and holds(size >= self._working_bytes, Says.SMALL_MEMORY)
            and holds(memory % ALIGNMENT == 0, Says.UNALIGNED)
        ):
            self._working_memory = memory

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return self._card.holds(memory % ALIGNMENT == 0, Says.UNALIGNED)

    def is_stream_capturable(self, stream):
        return self._card.trouble != "not capturable"

    def execute_async_v3(self, stream):
        holds = self._card.holds
        *inputs, output = self._shapes
        ready = (
            holds(self._working_memory or not (self._user_managed and self._working_bytes), Says.NO_MEMORY)
            and holds(self._addresses.keys() >= set(inputs), Says.NO_INPUT)
            and holds(output in self._addresses, Says.NO_OUTPUT)
            and holds(stream, Says.DEFAULT_STREAM)
        )
        if self._card.cuda.recording is not None and not (ready and self._may_be_captured()):
            self._card.cuda.invalidated = True
            return False
        if ready:
            self._has_run = True
            self._card.cuda.enqueue(stream, self._run)
        return ready

    def _may_be_captured(self):
        """trtexec's sampleInference.cpp enqueues once first, so that no setting up is captured."""
        if self._card.trouble == "not capturable":
            # TensorRT 11.4 only fails the call, saying that "this TRT engine is not stream capturable."
            rule = "TensorRT-RTX 1.2's release notes, and Torch-TensorRT's runner: ask is_stream_capturable first"
            self._card.holds(not self._card.rtx, rule)
            return False
        return self._card.holds(self._has_run, Says.ALLOCATES_IN_CAPTURE)

    def _run(self):
        memory = self._card.cuda.memory
        if self._working_memory:
            memory(self._working_memory, self._working_bytes, on_device=True).fill(1)
        *inputs, output = (
            memory(self._addresses[name], np.prod(shape), on_device=True).reshape(shape)
            for name, shape in self._shapes.items()
        )
        output[...] = self._network(*inputs)

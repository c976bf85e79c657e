"""The integer network on a processor that has AVX2 and no VNNI.

There ONNX Runtime widens every pair of products to 32 bits, which doubles the multiplications. A network's weights are
small and known, so long runs of its products can be summed in 16 bits first, with no overflow for any input.
"""

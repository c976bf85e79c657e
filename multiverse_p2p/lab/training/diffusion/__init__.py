"""Training the U-Net and the decoders of any world that makes its picture as worlds/parts/latents.py lays out."""

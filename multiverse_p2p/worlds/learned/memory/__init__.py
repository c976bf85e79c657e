"""The memory of the place: a textured ground, and blobs for the scenery, the sky and the cars. All in integers."""

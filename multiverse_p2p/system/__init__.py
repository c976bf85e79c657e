"""What every other folder may use: errors, folders, safe writes, the kernel cache and fixed-point helpers."""

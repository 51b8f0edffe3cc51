"""DiffuDetox: the canvas, the denoiser, the scheduler and the pipeline."""

//! Builds the GPU Operator's driver image, and asks registries for it.

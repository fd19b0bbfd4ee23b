//! The GPU Operator's driver images: who publishes them, and how they are tagged.

//! What the GPU Operator is given, and what a file may ask of it.

mod compatibility;
mod hosts;
mod values;

//! The driver's life under the GPU Operator: real Helm, real CRDs and a real API server, and a stand-in for the controllers.

mod controller;
mod hand_over;
mod resources;
mod rig;
mod rollout;

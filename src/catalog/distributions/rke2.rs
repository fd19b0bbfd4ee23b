//! RKE2: its releases, its packages and where it keeps things.

/// Its own containerd's.
pub const CONTAINERD_SOCKET: &str = "/run/k3s/containerd/containerd.sock";

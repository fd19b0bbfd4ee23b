//! driver_image

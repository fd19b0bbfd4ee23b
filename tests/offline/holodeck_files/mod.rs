//! holodeck_files

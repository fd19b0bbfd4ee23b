//! holodeck_commands

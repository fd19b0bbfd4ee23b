//! The vendors' images on AWS, and what an instance type's name says.

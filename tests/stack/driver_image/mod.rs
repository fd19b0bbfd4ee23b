//! The operator's driver images: their names, the question to a registry, and what `driver-image build` is told.

mod build;
mod check;
mod names;
mod next_boot;
mod registry;

use sheerleg::catalog::OsRelease;
use sheerleg::recipes::driver::image::{self, DriverImage};
use sheerleg::spec::Spec;

use crate::support::{file, parse};

const KERNEL: &str = "6.4.0-150700.53.6-default";

fn release(id: &str, version: &str) -> OsRelease {
    OsRelease::parse(&format!("ID=\"{id}\"\nVERSION_ID=\"{version}\""))
}

fn spec(text: &str) -> Spec {
    parse(text).unwrap_or_else(|problems| panic!("{}", problems.render(false))).spec
}

/// `driver` and `operator` are the fields of those sections.
fn operated(os: &str, driver: &str, operator: &str) -> String {
    let gpu = format!("gpu: {{driver: {{managedBy: operator, {driver}}}, operator: {{{operator}}}}}");
    file(os, "x86_64", &format!("{gpu}\nkubernetes: {{}}\n"))
}

fn wanted(text: &str) -> Option<DriverImage> {
    let pool = &spec(text).pools[0];
    image::wanted(pool.gpu.as_ref().unwrap(), pool.os.as_ref().unwrap())
}
